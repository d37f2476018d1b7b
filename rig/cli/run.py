from pathlib import Path
from typing import Annotated

from typer import Option

from rig.cli import options


def command(
    protocol: options.Protocol,
    subject: Annotated[str, Option(help="The animal's name.")],
    rig: Annotated[Path, Option(help="The rig file.")] = Path("rig.yaml"),
    box: options.Box = None,
    seed: options.Seed = None,
    settings: options.Set = None,
    out: options.Out = Path("data"),
    animal: options.Animal = None,
    inputs: options.Inputs = None,
    yes: options.Yes = False,
) -> None:
    """Run a live session."""
    from rig.cli.outcome import see_through
    from rig.live.sessions import prepare

    ready = prepare(
        protocol,
        subject=subject,
        rig=rig,
        box=box,
        seed=seed,
        settings=options.parse_settings(settings),
        out=out,
        animal=animal,
        inputs=inputs,
    )
    see_through(ready, yes)
