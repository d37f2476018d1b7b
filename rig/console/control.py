"""The calls that start, steer and stop sessions."""

import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import date, timedelta
from pathlib import Path
from typing import Any

from rig import plugins
from rig.console.desk import Desk, Room
from rig.errors import BadInput, Fault
from rig.hardware.rig_file import read_rig
from rig.lab import day, dosing
from rig.lab.records import Lab
from rig.live import sessions
from rig.live.catalogue import describe
from rig.record.session import load

CALLS = ["overview", "defaults", "prepare", "prepare_resume", "start", "release", "command"]
CALLS += ["stop_all"]
_A_PROTOCOL = re.compile(rb"^(protocol:|class \w+\(.*\n(?s:.*)async def run\()", re.M)


def overview(desk: Desk) -> dict[str, Any]:
    room = desk.room
    found: dict[str, Any] = {
        "name": "Demo" if room.demo else room.folder.name,
        "experiment": room.experiment.exists(),
        "protocols": _protocols(room.folder),
        "interrupted": _interrupted(room),
        "problems": [],
        "backup": room.backup,
    }
    try:
        rig = read_rig(room.rig)
    except BadInput as error:  # the page keeps the boxes that it knew
        return found | {"problems": [str(error)]}
    boxes = [
        {"name": name, "boards": box.boards, "simulated": rig.is_simulated(box)}
        for name, box in rig.boxes.items()
    ]
    return found | {"boxes": boxes}


def defaults(desk: Desk, protocol: str) -> dict[str, str]:
    settings = describe(_entry(desk.room, protocol)).settings
    return {name: value for name, (value, _) in settings.items()}


def prepare(
    desk: Desk,
    subject: str,
    box: str | None = None,
    protocol: str = "",
    settings: dict[str, str] | None = None,
    virtual: bool = False,
    operator: str = "",
    override: str = "",
) -> dict[str, Any]:
    """Holds a box until `start` or `release`. With no protocol, it is the one that is due."""
    room, subject = desk.room, subject.strip()
    entry = _entry(room, protocol) if protocol else None
    lab = room.lab() if room.experiment.exists() else None
    if lab:  # m1 is M1, and must not slip past its weight, dose and floor as a stranger
        subject = lab.experiment.spelling(subject)
    if lab and (subject in lab.experiment.subjects or not entry):
        due = day.due(lab, subject)
        questions, wait = _questions(lab, due, entry, override), due.wait
        arguments = day.arguments(lab, subject, operator, override, entry, box, settings)
    elif entry:
        arguments = {"protocol": entry, "subject": subject, "rig": room.rig, "box": box}
        arguments |= {"settings": settings, "out": room.data}
        arguments["details"] = {"operator": operator} if operator else None
        questions, wait = [f"{subject} is not in the experiment."] if lab else [], 0
    else:
        raise BadInput(f"Choose a protocol for {subject}.")
    if virtual:
        arguments["animal"] = "default"
    ticket = desk.hold(sessions.prepare(**arguments))
    warnings = desk.held(ticket).warnings
    return {"ticket": ticket, "warnings": questions + warnings, "wait": wait}


def _questions(lab: Lab, due: day.Due, protocol: str | None, override: str) -> list[str]:
    """Says here, with the page's own mend, what the command line would mend with an option."""
    subject = due.subject
    if due.state == "excluded":
        raise BadInput(f"{subject} is {due.progress}; include it again on its page.")
    if due.needs_weight:
        raise BadInput(f"{subject} has no weight today; enter it on Today.")
    if due.below_floor and not override.strip():
        raise BadInput(f"{subject} is below the welfare floor; feed it, or name who allows this.")
    if due.state == "finished" and not protocol:
        raise BadInput(f"{subject} has finished; choose a protocol, or set its stage on its page.")
    if due.dose and not due.dosed and day.is_due(lab, subject, protocol):
        raise BadInput(f"{subject} needs {due.dose}; give it, then record it on Today.")
    if due.state == "interrupted":
        return [f"{subject} has an interrupted session, which can be resumed instead."]
    return due.questions


def prepare_resume(desk: Desk, session: str) -> dict[str, Any]:
    ticket = desk.hold(sessions.prepare_resume(desk.room.session(session)))
    return {"ticket": ticket, "warnings": list(desk.held(ticket).warnings)}


def start(desk: Desk, ticket: int) -> Path:
    with desk.taken(ticket) as ready:
        dosing.check_not_withdrawn(desk.room.data, ready.plan)
        return ready.start()


def release(desk: Desk, tickets: list[int]) -> None:
    desk.release(tickets)


def command(desk: Desk, session: str, name: str, value: Any = None) -> None:
    if session not in desk.room.feed.traces:
        raise BadInput("That session is not running.")
    sessions.command(session, name, value)


def stop_all(desk: Desk) -> None:
    """Side by side, so that a box that does not answer delays no other."""
    running, desks = desk.room.feed.running(), list(desk.room.desks)
    with ThreadPoolExecutor(len(running) + len(desks) + 1) as pool:
        stops = [pool.submit(sessions.command, s["session"], "stop") for s in running]
        for page in desks:
            pool.submit(page.release)
    still = [status["session"] for status in desk.room.feed.running()]
    failures = [
        f"{status['box']}: {stop.exception()}"
        for status, stop in zip(running, stops, strict=True)
        if stop.exception() and status["session"] in still
    ]
    if failures:
        raise Fault("\n".join(failures))


def _protocols(folder: Path) -> list[str]:
    """The presets, then the lab's own files, in its folder or its `protocols` folder."""
    own = []
    for path in sorted([*folder.glob("*.*"), *folder.glob("protocols/*.*")]):
        with suppress(OSError):
            if path.suffix in (".py", ".yaml", ".yml") and (
                path.parent != folder or _A_PROTOCOL.search(path.read_bytes())
            ):
                own.append(path.relative_to(folder).as_posix())
    return plugins.names("protocol") + own


def _entry(room: Room, protocol: str) -> str:
    if protocol in plugins.names("protocol"):
        return protocol
    if protocol not in _protocols(room.folder):
        raise BadInput(f'No protocol "{protocol}"; put its file in {room.folder / "protocols"}.')
    return str(room.folder / protocol)


def _interrupted(room: Room) -> list[dict[str, Any]]:
    """Today's and yesterday's. A heartbeat file outlives only a session that did not end."""
    days = date.today(), date.today() - timedelta(1)
    beats = {beat.parent for d in days for beat in room.data.glob(f"*/{d}_*/heartbeat.json")}
    running, found = {Path(s["session"]) for s in sessions.running()}, []
    for folder in beats - running:
        with suppress(BadInput):  # its subject's page names what is wrong with it
            session = load(folder)
            if session.info.get("rig") == room.feed.rig and not (
                session.excluded or session.end_reason
            ):
                keys = {key: session.info.get(key) for key in ("subject", "box", "start")}
                found.append(keys | {"session": folder})
    return sorted(found, key=lambda session: session["start"], reverse=True)
