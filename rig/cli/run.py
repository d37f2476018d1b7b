from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from rig.cli import before_start, lab_options, options


def command(
    subject: Annotated[str, Option(help="The animal's name.")],
    protocol: Annotated[
        str | None,
        Argument(help="A preset's name, a .py file or a YAML file.", show_default="what is due"),
    ] = None,
    rig: Annotated[Path | None, Option(help="The rig file.", show_default="rig.yaml")] = None,
    box: options.Box = None,
    seed: options.Seed = None,
    settings: options.Set = None,
    out: options.OutOrDefault = None,
    animal: options.Animal = None,
    inputs: options.Inputs = None,
    yes: options.Yes = False,
    experiment: lab_options.ExperimentFile = lab_options.EXPERIMENT,
    operator: lab_options.Operator = "",
    weight: before_start.WeightOption = "",
    dosed: before_start.Dosed = "",
    override: before_start.Override = "",
) -> None:
    """Run a live session: the protocol named, or what is due in the experiment."""
    from rig.cli.outcome import see_through
    from rig.live.sessions import prepare

    given = {"protocol": protocol, "subject": subject, "rig": rig, "box": box, "out": out}
    given = {key: value for key, value in given.items() if value is not None}
    answers = before_start.Answers(yes, operator, weight, dosed, override)
    chosen = before_start.choose(given, options.parse_settings(settings), seed, experiment, answers)
    ready = prepare(**chosen, seed=seed, animal=animal, inputs=inputs)
    see_through(ready, yes, lambda: before_start.check_dose(chosen))
