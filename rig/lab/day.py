"""What is due today, and what must hold before it starts. A hidden condition never leaves here,
except in the `details` that go into session.json."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from rig.errors import BadInput
from rig.hardware.rig_file import read_rig
from rig.lab import dosing
from rig.lab.design import FINISHED, Stage, Subject
from rig.lab.experiment import Experiment
from rig.lab.records import Lab
from rig.lab.training import Standing, counts, progress, standing
from rig.lab.weights import planned_ration, weights_of
from rig.live.plan import Layer, make_plan
from rig.live.source import find_protocol


@dataclass(frozen=True)
class Due:
    subject: str
    group: str
    box: str | None
    stage: str
    protocol: str | None
    session: int  # the next one's number in its stage
    progress: str
    ready: bool  # it has met its criteria, and moves on when a person confirms that
    state: str  # due, running, interrupted, done, finished or excluded
    condition: str | None
    weight: float | None
    percent: float | None
    ration: float | None  # planned for today
    needs_weight: bool
    below_floor: bool
    dose: str | None
    dosed: datetime | None
    wait: float  # seconds
    questions: list[str]


def today(lab: Lab, running: Collection[str] = (), reveal: bool = False) -> list[Due]:
    """`reveal` names hidden conditions, for whoever prepares the doses."""
    cohort: dict[str, tuple[bool, str]] = {}
    return [_due(lab, s, running, reveal, cohort) for s in lab.experiment.subjects.values()]


def due(lab: Lab, subject: str, running: Collection[str] = ()) -> Due:
    return _due(lab, lab.experiment.subject(subject), running, False, {})


def _due(
    lab: Lab,
    subject: Subject,
    running: Collection[str],
    reveal: bool,
    cohort: dict[str, tuple[bool, str]],
) -> Due:
    experiment, name, day = lab.experiment, subject.subject, lab.day
    place, weights = standing(lab, name), weights_of(lab, name)
    stage, grams, floor = place.stage, weights.by_day.get(day), experiment.weights.floor
    ready, words = progress(lab, place, cohort)
    state, questions = _state(lab, name, stage)
    dose, given = dosing.instruction(lab, name, place, grams, reveal), dosing.open_dose(lab, name)
    dosed, wait = None, 0.0
    if given:
        dosed, state = datetime.fromisoformat(given["given"]), "due" if state == "done" else state
        wait = max(0.0, (dosing.start_time(lab, given) - lab.now).total_seconds())
    for_dose = dose and not given and dosing.volume(lab, place.condition or "", grams) is None
    percent = weights.percent(day)
    return Due(
        name,
        subject.group,
        experiment.box(subject, stage),
        stage.name if stage else FINISHED,
        experiment.sources[stage.name].name if stage else None,
        place.number,
        f"excluded: {lab.excluded(name)}" if state == "excluded" else words,
        ready and state != "excluded",
        "running" if name in running else state,
        place.condition if reveal else dosing.label(lab, name, place),
        grams,
        percent,
        planned_ration(lab, grams),
        grams is None and bool(floor or for_dose) and not lab.virtual(name),
        bool(floor and percent and percent < floor),
        dose,
        dosed,
        wait,
        questions,
    )


def _state(lab: Lab, subject: str, stage: Stage | None) -> tuple[str, list[str]]:
    day = lab.day
    ran = [row for row in lab.own_sessions(subject) if row["day"] == day]
    # An animal that has worked is done for the day, even if the session is then excluded.
    whole = [row for row in ran if counts(row | {"excluded": None}, day)]
    stages = [lab.experiment.stages.get(row.get("stage", ""), stage) for row in whole]
    allowed = min((s.sessions_a_day for s in (stage, *stages) if s), default=1)
    questions = []
    if len(ran) >= allowed:
        questions.append(f"{subject} already ran today, at {ran[-1]['start'][11:16]}.")
    if lab.excluded(subject):
        return "excluded", questions
    if ran and not ran[-1]["end_reason"] and not ran[-1]["excluded"]:
        path = lab.data / ran[-1]["file"]
        return "interrupted", [f"{subject} has a session with no end; see `rig resume {path}`."]
    return FINISHED if not stage else "done" if len(whole) >= allowed else "due", questions


def is_due(lab: Lab, subject: str, protocol: str | Path | None) -> bool:
    """Naming the protocol that is due is the same as naming none."""
    if protocol is None:
        return True
    if not (stage := standing(lab, subject).stage):
        return False
    source, named = lab.experiment.sources[stage.name], find_protocol(protocol)
    return (named.name, named.entry) == (source.name, source.entry)


def check(lab: Lab, subject: str, protocol: str | Path | None = None) -> None:
    """Refuses a subject that has nothing to run."""
    if why := lab.excluded(subject):
        raise BadInput(f"{subject} is excluded ({why}); undo that with `rig amend --include`")
    if protocol is None and not standing(lab, subject).stage:
        raise BadInput(
            f"{subject} has finished every stage; name a protocol for an extra session, "
            f"or use `rig stage {subject} --to STAGE`"
        )


def arguments(
    lab: Lab,
    subject: str,
    operator: str = "",
    override: str = "",
    protocol: str | Path | None = None,
    box: str | None = None,
    settings: dict[str, Any] | None = None,
    before_dose: bool = False,
) -> dict[str, Any]:
    """The keyword arguments of `rig.live.sessions.prepare`, once the session may start.

    `override` names who allows a start below the floor. Another `protocol` than the one due makes
    an extra session, outside the stages. `before_dose` is for checking all else first.
    """
    experiment, animal = lab.experiment, lab.experiment.subject(subject)
    name = animal.subject
    check(lab, name, protocol)
    now, place, scheduled = due(lab, name), standing(lab, name), is_due(lab, name, protocol)
    box = box or experiment.box(animal, place.stage if scheduled else None)
    if scheduled and now.dose or now.dosed:
        dosing.check_box(lab, name, box)
    if now.needs_weight:
        raise BadInput(f"{name} has no weight today; give --weight GRAMS, or use `rig weigh`")
    if now.below_floor and not override.strip():
        raise BadInput(
            f"{name} is at {now.percent:.1f}% of its baseline, below the floor of "
            f"{experiment.weights.floor:g}%; feed it, or name who allows this with --override NAME"
        )
    if scheduled and now.dose and not now.dosed and not before_dose:
        raise BadInput(f"{name} needs {now.dose}; give it, then say when with --dosed HH:MM")
    details = {
        "experiment": experiment.name,
        "species": experiment.document.species,
        **animal.model_dump(include={"group", "sex", "date_of_birth"}),
        "weight": now.weight,
        "baseline": weights_of(lab, name).baseline(lab.day),
        "operator": operator.strip(),
        "floor_override": now.below_floor and override.strip(),
    }
    details = {key: value for key, value in details.items() if value} | {"compared": False}
    layers: list[Layer] = []
    given = dosing.open_dose(lab, name)
    condition = given["condition"] if given else place.condition if scheduled else None
    if condition:
        details |= {"condition": condition} | _hiding(experiment)
    if given:
        details["dose"] = dosing.as_recorded(given)
    if scheduled and (stage := place.stage):
        details |= {"stage": stage.name, "stage_session": place.number}
        details |= {"order": place.order} if place.order else {}
        details["compared"] = _compared(experiment, place, stage, condition)
        layers, protocol = experiment.layers(animal, stage, condition), _entry(experiment, stage)
    return {
        "protocol": protocol,
        "subject": name,
        "rig": experiment.rig_path,
        "box": box,
        "settings": layers + [("--set", settings)] if settings else layers,
        "out": lab.data,
        "details": details,
    }


def try_out(lab: Lab, given: dict[str, Any], seed: int | None = None) -> None:
    """Refuses bad `arguments` with no hardware touched, so that no animal is dosed in vain."""
    rig = lab.experiment.rig or read_rig(given["rig"])
    source, wired = find_protocol(given["protocol"]), (rig, rig.box(given["box"]))
    make_plan(source, given["subject"], given["settings"], seed, wired)


def _hiding(experiment: Experiment) -> dict[str, Any]:
    names = {name for condition in experiment.conditions.values() for name in condition.settings}
    return {"hidden": True, "hidden_settings": sorted(names)} if experiment.blind else {}


def _compared(experiment: Experiment, place: Standing, stage: Stage, condition: str | None) -> bool:
    """Unless the file says, only sessions with a condition; or, with none, the last stage's."""
    if place.number < stage.compare_from or place.schedule and not condition:
        return False
    if stage.compare is not None:
        return stage.compare
    if any(experiment.orders.values()):
        return bool(condition)
    return stage.name == list(experiment.stages)[-1]


def _entry(experiment: Experiment, stage: Stage) -> str:
    source = experiment.sources[stage.name]
    return source.layers[0][0] if source.layers else source.entry
