from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from rig.cli import options
from rig.cli.lab_options import EXPERIMENT


def command(
    which: Annotated[
        str | None, Argument(help="A subject or a session's folder, if several were interrupted.")
    ] = None,
    rig: Annotated[Path | None, Option(help="The rig file, if it has moved.")] = None,
    protocol: options.MovedProtocol = None,
    yes: options.Yes = False,
) -> None:
    """Carry on with a session that a crash or a power cut interrupted."""
    from rig.cli.outcome import see_through
    from rig.live.sessions import prepare_resume

    session = Path(which or "")
    if not (which and (session / "session.json").exists() or len(session.parts) > 1):
        from rig.lab.interrupted import find_interrupted

        session = find_interrupted(which, EXPERIMENT)
    see_through(prepare_resume(session, rig=rig, protocol=protocol), yes)
