"""What to give before a session, in words that keep a hidden condition hidden."""

from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from rig.errors import BadInput
from rig.lab.design import NO_CONDITION
from rig.lab.index import Row, scan
from rig.lab.quantities import VolumeByWeight
from rig.lab.records import Lab, required, signed
from rig.lab.training import Standing, counts, order_of, standing
from rig.lab.weights import weights_of

_KEYS = ("drug", "dose", "route", "volume", "weight", "given", "operator")
LATE = timedelta(hours=6)  # past its start time, for which an earlier day's dose still holds


def label(lab: Lab, subject: str, place: Standing) -> str | None:
    """The next condition's name; if that is hidden, what its vial or syringe is marked with."""
    return place.condition and _mark(lab, place.condition, subject, place.number)


def _mark(lab: Lab, condition: str, subject: str, number: int) -> str:
    if not lab.experiment.blind:
        return condition
    return lab.experiment.conditions[condition].code or f"{subject}-{number}"


def to_come(lab: Lab, subject: str, place: Standing) -> list[str]:
    """For whoever fills the syringes: each condition left in the stage, after any label."""
    names = {at + 1: place.schedule[at] for at in place.left}
    marks = {n: _mark(lab, name, subject, n) for n, name in names.items() if name != NO_CONDITION}
    return [f'"{marks[n]}" = {x}' if marks.get(n, x) != x else x for n, x in names.items()]


def labels(lab: Lab, stage: str) -> dict[str, str]:
    """The condition behind each label that the operator can meet in a stage."""
    found = {}
    for subject in lab.experiment.subjects if lab.experiment.orders.get(stage) else ():
        order = order_of(lab, subject, stage)
        for number, condition in enumerate(lab.experiment.orders[stage][order], 1):
            if condition != NO_CONDITION:
                found[_mark(lab, condition, subject, number)] = condition
    return found


def volume(lab: Lab, condition: str, grams: float | None) -> float | None:
    """In mL, or None if that depends on a weight that is not known."""
    amount = lab.experiment.conditions[condition].amount
    if isinstance(amount, VolumeByWeight):
        return round(amount * grams / 1000, 6) if grams else None
    return amount and float(amount)


def instruction(
    lab: Lab, subject: str, place: Standing, grams: float | None, reveal: bool = False
) -> str | None:
    condition = lab.experiment.conditions.get(place.condition or "")
    if not condition or not condition.drug or not place.condition:
        return None
    what = f"{condition.drug} ({condition.dose})" if condition.dose else condition.drug
    if lab.experiment.blind:
        what = f'"{label(lab, subject, place)}"' + f" = {what}" * reveal
    if (amount := volume(lab, place.condition, grams)) is None:
        much = str(condition.amount)
    else:
        much = f"{amount:.3g} mL" if amount >= 0.01 else f"{amount * 1000:.3g} uL"
    when = f", {condition.wait} before the start" if condition.wait else ""
    return f"{much} of {what}, {condition.route}{when}"


def doses_of(lab: Lab, subject: str) -> list[Row]:
    """Those logged and not withdrawn."""
    withdrawn = {entry["entry"] for entry in lab.own_entries(subject, "dose_withdrawal")}
    return [dose for dose in lab.own_entries(subject, "dose") if dose["id"] not in withdrawn]


def open_dose(lab: Lab, subject: str) -> Row | None:
    """The last dose, until its session has run, or both its day and its time have passed. After
    a false start or an extra session it is not given again."""
    day = lab.day
    if not (doses := [entry for entry in doses_of(lab, subject) if entry["day"] <= day]):
        return None
    dose = doses[-1]
    given, start = datetime.fromisoformat(dose["given"]), start_time(lab, dose)
    if dose["day"] < day and lab.now > start + max(LATE, (start - given) / 2):
        return None
    used = any(
        row["dose"] == dose["id"]
        and (row["moved"] or "stage" in row and counts(row | {"excluded": None}, day))
        for rows in lab.sessions.values()
        for row in rows[-50:]
    )
    return None if used else dose


def start_time(lab: Lab, dose: Row) -> datetime:
    condition = lab.experiment.conditions.get(dose["condition"])
    wait = timedelta(seconds=condition.wait if condition else 0)
    return datetime.fromisoformat(dose["given"]) + wait


def as_recorded(dose: Row) -> dict[str, Any]:
    """A journal's entry, as session.json holds it."""
    return {key: dose.get(key) for key in _KEYS} | {"entry": dose["id"]}


def check_box(lab: Lab, subject: str, box: str | None) -> None:
    """A real animal is never dosed for a session that will be simulated."""
    rig = lab.experiment.rig
    mock = lab.experiment.mock or rig and box and rig.is_simulated(rig.box(box))
    if mock and not lab.virtual(subject):
        raise BadInput(
            f"{subject} is a real animal with a dose due, and its box in "
            f"{lab.experiment.rig_path} is a mock; use a real box"
        )


def record_dose(lab: Lab, subject: str, operator: str, at: datetime | None = None) -> None:
    """Logs that the dose which is due has been given, now or `at` an earlier time today."""
    subject = lab.experiment.subject(subject).subject
    place, grams = standing(lab, subject), weights_of(lab, subject).by_day.get(lab.day)
    if lab.excluded(subject) or not place.condition or not instruction(lab, subject, place, grams):
        raise BadInput(f"{subject} has no dose due; see `rig today`")
    check_box(lab, subject, lab.experiment.box(lab.experiment.subjects[subject], place.stage))
    if given := open_dose(lab, subject):
        raise BadInput(f"{subject} was already dosed at {given['given'][11:16]}; start its session")
    if (amount := volume(lab, place.condition, grams)) is None and not lab.virtual(subject):
        raise BadInput(f"{subject}'s dose depends on today's weight; log it with `rig weigh`")
    at = at.astimezone() if at and not at.tzinfo else at or lab.now
    if at > lab.now:
        raise BadInput(f"--dosed: {at:%H:%M} has not come yet; give the time it was given")
    lab.log(
        subject,
        "dose",
        required(operator, "The name of who gave the dose", "--operator"),
        condition=place.condition,
        **lab.experiment.conditions[place.condition].model_dump(include={"drug", "dose", "route"}),
        volume=amount,
        weight=grams,
        given=at.isoformat(timespec="seconds"),
    )


def withdraw_dose(lab: Lab, subject: str, reason: str, operator: str) -> datetime:
    """Takes back a dose that was logged but not given, and returns the time logged for it."""
    subject = lab.experiment.subject(subject).subject
    if not (dose := open_dose(lab, subject)):
        raise BadInput(
            f"{subject} has no unused dose; if a session used one that was not given, "
            "amend that session's condition"
        )
    for row in lab.sessions[subject]:
        # A false start, an extra session or one still running would stay on record as dosed.
        if row["dose"] == dose["id"] and "condition" in row and not row["excluded"]:
            raise BadInput(
                f"{lab.data / row['file']}: began with this dose; stop it if it is running, "
                "and exclude it, then withdraw the dose"
            )
    reason, operator = signed(reason, operator)
    lab.log(subject, "dose_withdrawal", operator, entry=dose["id"], reason=reason)
    return datetime.fromisoformat(dose["given"])


def check_not_withdrawn(data: Path, details: dict[str, Any]) -> None:
    """Reads the journals afresh: a dose can be withdrawn while its session waits to start."""
    if entry := (details.get("dose") or {}).get("entry"):
        for row in scan(data)[1]:
            if row["kind"] == "dose_withdrawal" and row["entry"] == entry:
                raise BadInput(
                    f"Not started: {row['operator']} has withdrawn {row['subject']}'s dose; "
                    "begin again."
                )
