import typer

from rig.cli import options


def command(session: options.Session, protocol: options.MovedProtocol = None) -> None:
    """Check that a session's logged inputs give its logged outputs and trials again."""
    from rig.live.replay import replay

    replayed = replay(session, protocol)
    log = replayed.log
    typer.echo(f"Confirmed: all {len(log.events)} events are the same on replay.")
    if log.torn:
        typer.echo(f"Passed over, torn by a crash: line {', '.join(map(str, log.torn))}.")
    if not log.events or log.events[-1]["kind"] != "end":
        typer.echo("The log has no end: the session is running, or was interrupted.")
    if replayed.protocol_changed:
        typer.echo("The protocol's source has changed since, without changing this session.")
