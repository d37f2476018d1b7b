"""Corrections and exclusions. Each is a new dated file; no record is edited."""

from datetime import datetime
from pathlib import Path
from typing import Any

from rig.errors import BadInput, suggest
from rig.lab import weights
from rig.lab.design import NO_CONDITION
from rig.lab.records import Lab, required, signed
from rig.record.session import Session, load
from rig.record.store import amend

WITH_SUBJECT = "subject"  # the value of `excluded` on the sessions of an excluded subject


def amend_session(
    lab: Lab | None,
    folder: str | Path,
    reason: str,
    operator: str,
    subject: str | None = None,
    weight: float | str | None = None,
    condition: str | None = None,
    excluded: bool | None = None,
) -> dict[str, Any]:
    """Returns the changes. With a `lab`, names are checked, and what follows from them mended."""
    session, changes = load(folder), dict[str, Any]()
    day = datetime.fromisoformat(session.info["start"]).date().isoformat()
    if subject is not None:
        changes["subject"] = required(subject, "The right subject", "--subject ID")
        changes |= _as_subject(lab, subject, day) if lab else {}
    if weight is not None:
        changes["weight"] = weights.in_grams(weight)
    if condition is not None:
        changes |= _as_condition(lab, session, condition)
    if excluded is not None:
        changes["excluded"] = excluded
    if not changes:
        raise BadInput("nothing to amend; give --subject, --weight, --condition or --exclude")
    reason, operator = signed(reason, operator)
    amend(session.path, changes, reason, operator)
    name = changes.get("subject", session.subject)
    if lab and weight is not None and name in lab.experiment.subjects:
        own = not session.info.get("simulated") or lab.virtual(name)
        if own and day <= lab.day:
            weights.log_weight(lab, name, weight, operator, day, confirmed=True)
    return changes


def _as_subject(lab: Lab, name: str, day: str) -> dict[str, Any]:
    subject = lab.experiment.subject(name)
    known = weights.weights_of(lab, subject.subject)
    changes = subject.model_dump(include={"subject", "group", "sex", "date_of_birth"})
    changes |= {"weight": known.by_day.get(day), "baseline": known.baseline(day)}
    return changes | ({"excluded": WITH_SUBJECT} if lab.excluded(subject.subject) else {})


def _as_condition(lab: Lab | None, session: Session, name: str) -> dict[str, Any]:
    changes: dict[str, Any] = {"condition": None if name == NO_CONDITION else name}
    if not lab:
        return changes
    experiment, dose = lab.experiment, session.info.get("dose") or {}
    codes = {c.code: known for known, c in experiment.conditions.items() if c.code}
    name = codes.get(name, name)
    if name == NO_CONDITION:
        return changes | {"compared": False, "dose": dose and {"entry": dose.get("entry")} or None}
    if name not in experiment.conditions:
        mend = suggest(name, [*experiment.conditions, *codes, NO_CONDITION])
        raise BadInput(f'{experiment.path}, conditions: no condition "{name}"; {mend}')
    changes = {"condition": name} | ({"hidden": True} if experiment.blind else {})
    if dose or experiment.conditions[name].drug:
        what = experiment.conditions[name].model_dump(include={"drug", "dose", "route"})
        changes["dose"] = dose | what
    stage = experiment.stages.get(session.info.get("stage", ""))
    if stage and experiment.orders[stage.name] and stage.compare is not False:
        changes["compared"] = session.info.get("stage_session", 1) >= stage.compare_from
    return changes


def exclude_subject(
    lab: Lab, subject: str, reason: str, operator: str, excluded: bool = True
) -> list[Path]:
    """Takes a subject out of the day and of statistics, or puts it back. Returns the sessions
    amended; one that was excluded for a reason of its own stays so."""
    subject = lab.experiment.subject(subject).subject
    reason, operator = signed(reason, operator)
    lab.log(subject, "exclusion", operator, excluded=excluded, reason=reason)
    amended = []
    for row in lab.sessions[subject]:
        session = load(lab.data / row["file"])
        was = session.info.get("excluded")
        if (not was) if excluded else was == WITH_SUBJECT:
            amend(session.path, {"excluded": excluded and WITH_SUBJECT}, reason, operator)
            amended.append(session.path)
    return amended
