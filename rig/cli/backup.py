from pathlib import Path
from typing import Annotated

import typer

from rig.cli.lab_options import EXPERIMENT, ExperimentFile, warn
from rig.errors import BadInput, Fault


def command(
    destination: Annotated[
        Path | None, typer.Argument(help="The second folder.", show_default="the experiment's")
    ] = None,
    verify: Annotated[bool, typer.Option("--verify", help="Only check the copy.")] = False,
    data: Annotated[
        Path | None, typer.Option(help="The folder to copy.", show_default="the experiment's")
    ] = None,
    experiment: ExperimentFile = EXPERIMENT,
) -> None:
    """Copy finished sessions and journals to a second folder, and verify them there."""
    from rig.lab.backup import back_up
    from rig.lab.experiment import read_experiment

    if not (data and destination) and (experiment.exists() or experiment != EXPERIMENT):
        study = read_experiment(experiment)
        data, destination = data or study.data, destination or study.backup
    if not destination:
        raise BadInput(f"name the folder to copy to, or give it as `backup:` in {experiment}")
    done = back_up(data or "data", destination, verify)
    counts = f"files copied: {done.copied}; files verified: {done.verified}"
    typer.echo(f"Sessions: {done.sessions}; {counts}, in {destination}")
    warn(f"{folder}: not copied, as it has not ended" for folder in done.unfinished)
    if done.problems:
        raise Fault("\n".join([*done.problems[:50], f"Problems: {len(done.problems)}"]))
