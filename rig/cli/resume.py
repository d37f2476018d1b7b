from pathlib import Path
from typing import Annotated

from typer import Option

from rig.cli import options


def command(
    session: options.Session,
    rig: Annotated[Path | None, Option(help="The rig file, if it has moved.")] = None,
    protocol: options.MovedProtocol = None,
    yes: options.Yes = False,
) -> None:
    """Carry on with a session that a crash or a power cut interrupted."""
    from rig.cli.outcome import see_through
    from rig.live.sessions import prepare_resume

    see_through(prepare_resume(session, rig=rig, protocol=protocol), yes)
