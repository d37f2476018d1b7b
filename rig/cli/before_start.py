"""What `rig run` asks before a subject of an experiment starts."""

import math
import time
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rig.cli.lab_options import EXPERIMENT, agreed, answer, warn
from rig.errors import BadInput

if TYPE_CHECKING:
    from rig.lab.records import Lab

WeightOption = Annotated[str, typer.Option(metavar="GRAMS", help="Log the subject's weight today.")]
Override = Annotated[
    str, typer.Option(metavar="NAME", help="Who allows a start below the welfare floor.")
]
Dosed = Annotated[str, typer.Option(metavar="HH:MM", help='When the dose was given, or "now".')]


@dataclass(frozen=True)
class Answers:
    """What the command line has said already. With `yes`, nothing more is asked."""

    yes: bool
    operator: str
    weight: str
    dosed: str
    override: str


def choose(
    given: dict[str, Any], settings: dict[str, Any], seed: int | None, file: Path, said: Answers
) -> dict[str, Any]:
    """The arguments of `prepare`, from those `given` on the command line and the experiment."""
    protocol = given.get("protocol")
    if protocol and file == EXPERIMENT and not file.exists():
        return _outside(given, settings, said)
    if not protocol and not file.exists():
        raise BadInput(
            f"name a protocol, as in `rig run fr1`: there is no {file} to say what is due"
        )
    from rig.lab import day
    from rig.lab.experiment import is_listed
    from rig.lab.records import open_lab

    if protocol and not is_listed(file, given["subject"]):
        warn([f"{given['subject']} is not in {file}, so this session is outside it."])
        return _outside(given, settings, said)
    lab = open_lab(file, given.get("out"), given.get("rig"))
    name = lab.experiment.subject(given["subject"]).subject
    day.check(lab, name, protocol)
    scheduled = day.is_due(lab, name, protocol)
    _confirm(lab, name, scheduled, said.yes)
    if not said.yes:
        said = replace(said, operator=answer("Your name:", said.operator))
    said = _weigh(lab, name, said)
    choices = said.operator, said.override, protocol, given.get("box"), settings
    day.try_out(lab, day.arguments(lab, name, *choices, before_dose=True), seed)
    if scheduled:
        _dose(lab, name, said)
    chosen = day.arguments(lab, name, *choices)
    if not (said.yes and lab.virtual(name)):
        _count_down(day.due(lab, name).wait)
    return chosen


def check_dose(chosen: dict[str, Any]) -> None:
    if "dose" in chosen["details"]:
        from rig.lab.dosing import check_not_withdrawn

        check_not_withdrawn(chosen["out"], chosen["details"])


def _outside(given: dict[str, Any], settings: dict[str, Any], said: Answers) -> dict[str, Any]:
    if said.dosed or said.override:
        raise BadInput("--dosed and --override are for a subject of an experiment; drop them")
    details: dict[str, Any] = {"operator": said.operator} if said.operator else {}
    if said.weight:
        from rig.lab.weights import in_grams

        details["weight"] = in_grams(said.weight)
    return given | {"settings": settings, "details": details}


def _confirm(lab: "Lab", name: str, scheduled: bool, yes: bool) -> None:
    from rig.lab import day
    from rig.live.sessions import running

    due = day.due(lab, name)
    if due.state == "interrupted" and any(status["subject"] == name for status in running()):
        raise BadInput(f"{name} is running now; check the subject")
    if scheduled:
        typer.echo(f"{name} is due for session {due.session} of {due.stage}.")
    else:
        typer.echo(f"{name} is in {due.stage}; this session is an extra one.")
    if due.ready:
        warn([f"{name} may move on, with `rig stage {name} --confirm`."])
    for question in due.questions:
        if yes:
            warn([question])
        elif not agreed(f"{question} Run another?"):
            raise BadInput("Not started.")


def _weigh(lab: "Lab", name: str, said: Answers) -> Answers:
    from rig.cli.weigh import ask_weight
    from rig.lab import day, weights

    due = day.due(lab, name)
    if said.weight:
        why = None if said.yes else weights.doubt(lab, name, said.weight)
        sure = bool(why and agreed(f"{why} Is it right?"))
        weights.log_weight(lab, name, said.weight, said.operator, confirmed=sure)
    elif not said.yes and due.weight is None and (due.needs_weight or lab.experiment.weighs):
        ask_weight(lab, name, said.operator)
    if said.yes or not day.due(lab, name).below_floor:
        return said
    question = f"{name} is below the welfare floor. To start all the same, name who allows it:"
    return replace(said, override=answer(question, said.override))


def _dose(lab: "Lab", name: str, said: Answers) -> None:
    from rig.lab import day, dosing

    due, operator, dosed = day.due(lab, name), said.operator, said.dosed
    if due.dosed:
        return typer.echo(f"{name} was dosed at {due.dosed:%H:%M}; do not give it again.")
    if due.dose and said.yes and lab.virtual(name):
        dosed, operator = dosed or "now", operator or "mock rig"
    elif due.dose and not (said.yes or dosed):
        if not operator:
            raise BadInput("a dose needs the name of who gives it; type it, or give --operator")
        dosed = "now" if agreed(f"Give {name} {due.dose}. Given?") else ""
    if dosed:
        dosing.record_dose(lab, name, operator, _time_today(dosed))


def _time_today(text: str) -> datetime | None:
    if text.lower() == "now":
        return None
    try:
        return datetime.combine(datetime.now(), datetime.strptime(text, "%H:%M").time())
    except ValueError:
        raise BadInput(f'--dosed: "{text}" is no time; write it as 14:05, or "now"') from None


def _count_down(seconds: float) -> None:
    end = time.monotonic() + seconds
    try:
        while (left := end - time.monotonic()) > 0:
            minutes, rest = divmod(math.ceil(left), 60)
            typer.echo(f"\rStart in {minutes}:{rest:02} (Ctrl-C to break off) ", nl=False)
            time.sleep(left % 1 or 1)
    except KeyboardInterrupt:
        if not agreed("\nStart early?"):
            raise BadInput("Not started. The dose is logged: the same command goes on.") from None
    if seconds:
        typer.echo("\a")
