"""Picking up a session whose real-time process died."""

import time
from datetime import datetime
from pathlib import Path

from rig.clock import now
from rig.errors import BadInput, Fault
from rig.live.replay import Replayed, recorded_protocol, replay
from rig.record.log import read_log
from rig.record.store import EVENTS, read_info
from rig.record.writer import read_heartbeat
from rig.units import microseconds


def reopen(folder: Path, protocol: str | Path | None = None) -> Replayed:
    """Replays an interrupted session, or says why it cannot go on."""
    plan, events = read_info(folder), read_log(folder / EVENTS).events
    if events and events[-1]["kind"] == "end":
        raise BadInput(f"{folder}: has ended ({events[-1]['name']}); start a new session instead")
    source = recorded_protocol(folder, plan, protocol)
    if source.sha256 != plan["protocol"].get("sha256"):
        raise BadInput(
            f"{folder}: {source.entry} has changed since the session began; put back the "
            "version that session.json holds"
        )
    try:
        return replay(folder, protocol)
    except Fault as difference:
        raise BadInput(f"{difference}\nso the session cannot be resumed") from None


def last_moment(folder: Path, replayed: Replayed) -> tuple[int, int]:
    """The last log time that the session is known to have reached, and its zero on `rig.clock`.

    The clock starts again at a reboot and the wall clock can be set back. Each can only
    understate the gap, so the longer of their two answers is taken.
    """
    logged = microseconds(replayed.log.events[-1]["t"]) if replayed.log.events else 0
    clock, wall = now(), time.time_ns() // 1000
    if beat := read_heartbeat(folder):
        reached = max(logged, beat["t"])
        present = beat["t"] + max(clock - beat["clock"], wall - beat["wall"])
    else:
        reached = logged
        present = wall - microseconds(datetime.fromisoformat(replayed.plan["start"]).timestamp())
    return reached, clock - max(present, reached)
