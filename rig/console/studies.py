"""The calls behind today's list and the subjects' pages."""

from dataclasses import asdict
from datetime import date, datetime, time
from pathlib import Path
from typing import Any

from rig.console.desk import Desk, Room
from rig.lab import amendments, day, dosing, history, training, weights
from rig.lab.backup import Backup, back_up
from rig.lab.experiment import read_experiment
from rig.lab.index import scan
from rig.live import analyst
from rig.record.store import AMENDMENTS, EVENTS

CALLS = ["today", "subjects", "subject", "weigh", "ration", "dose", "confirm_stage", "set_stage"]
CALLS += ["withdraw", "withdraw_dose", "amend", "exclude", "backup"]


def today(desk: Desk) -> dict[str, Any]:
    lab = desk.room.lab()
    rows = day.today(lab, running=[status["subject"] for status in desk.room.feed.running()])
    fed = {row.subject: weights.weights_of(lab, row.subject).rations.get(lab.day) for row in rows}
    return {
        "day": lab.day,
        "rows": [asdict(row) | {"fed": fed[row.subject]} for row in rows],
        "notes": lab.notes,
    }


def subjects(desk: Desk) -> list[dict[str, Any]]:
    """The experiment's, then any other that has a folder of sessions."""
    room = desk.room
    known = read_experiment(room.experiment).subjects if room.experiment.exists() else {}
    keys = {"subject", "group", "sex", "date_of_birth", "box"}
    listed = {name.casefold(): one.model_dump(include=keys) for name, one in known.items()}
    for row in scan(room.data)[0]:
        entry = listed.setdefault(row["subject"].casefold(), {"subject": row["subject"]})
        entry |= {"sessions": entry.get("sessions", 0) + 1, "last": row["day"]}
    return list(listed.values())


def subject(desk: Desk, subject: str) -> dict[str, Any]:
    lab = desk.room.lab() if desk.room.experiment.exists() else None
    if not lab or subject not in lab.experiment.subjects:
        return _outside_experiment(desk.room, subject)
    return {
        "due": asdict(day.due(lab, subject)),
        "stages": list(lab.experiment.stages),
        "conditions": {stage: sorted(dosing.labels(lab, stage)) for stage in lab.experiment.stages},
        "sessions": history.history(lab, subject),
        "curve": history.learning_curve(lab, subject),
        "daily": history.daily(lab, subject),
        "notes": list(lab.notes),
    }


def _outside_experiment(room: Room, subject: str) -> dict[str, Any]:
    rows, _, notes = scan(room.data)
    keys = ("start", "protocol", "end_reason", "excluded", "simulated", "measures")
    own = [row for row in rows if row["subject"].casefold() == subject.casefold()]
    sessions = [{key: row[key] for key in keys} | {"path": room.data / row["file"]} for row in own]
    return {"sessions": sessions, "notes": notes}


def weigh(
    desk: Desk,
    subject: str,
    grams: str,
    operator: str = "",
    on: str | None = None,
    baseline: bool = False,
    confirmed: bool = False,
) -> str | None:
    """Gives a question, and logs nothing, if the weight is implausible and not `confirmed`."""
    lab = desk.room.lab()
    if not confirmed and (doubt := weights.doubt(lab, subject, grams, on)):
        return doubt
    weights.log_weight(lab, subject, grams, operator, on, baseline, confirmed)
    return None


def ration(desk: Desk, subject: str, grams: str, operator: str = "", on: str | None = None) -> None:
    weights.log_ration(desk.room.lab(), subject, grams, operator, on)


def withdraw(desk: Desk, subject: str, operator: str = "", on: str | None = None) -> None:
    weights.withdraw(desk.room.lab(), subject, operator, on)


def dose(desk: Desk, subject: str, operator: str, at: time | None = None) -> None:
    given = datetime.combine(date.today(), at) if at else None
    dosing.record_dose(desk.room.lab(), subject, operator, given)


def withdraw_dose(desk: Desk, subject: str, reason: str, operator: str) -> None:
    dosing.withdraw_dose(desk.room.lab(), subject, reason, operator)


def confirm_stage(desk: Desk, subject: str, operator: str) -> None:
    training.confirm_stage(desk.room.lab(), subject, operator)


def set_stage(desk: Desk, subject: str, stage: str, reason: str, operator: str) -> None:
    training.set_stage(desk.room.lab(), subject, stage, reason, operator)


def amend(
    desk: Desk,
    session: str,
    reason: str,
    operator: str,
    subject: str | None = None,
    weight: str | None = None,
    condition: str | None = None,
    excluded: bool | None = None,
) -> None:
    room = desk.room
    lab, folder = room.lab() if room.experiment.exists() else None, room.session(session)
    amendments.amend_session(lab, folder, reason, operator, subject, weight, condition, excluded)


def exclude(desk: Desk, subject: str, reason: str, operator: str, excluded: bool) -> None:
    amendments.exclude_subject(desk.room.lab(), subject, reason, operator, excluded)


def backup(desk: Desk, destination: str) -> Backup:
    return back_up(desk.room.data, desk.room.folder / Path(destination.strip()).expanduser())


def refresh_report(folder: Path) -> None:
    """Makes a session's report if it has none, or if the session has changed since."""
    report, sources = folder / "report.html", [folder / EVENTS, *folder.glob(f"{AMENDMENTS}/*")]
    if not report.exists() or report.stat().st_mtime < max(s.stat().st_mtime for s in sources):
        analyst.request(folder)
        analyst.wait_for_report(folder)
