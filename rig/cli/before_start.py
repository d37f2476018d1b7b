"""What `rig run` asks before a subject of an experiment starts."""

import math
import time
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

import typer

from rig.cli.lab_options import EXPERIMENT, agreed, answer, warn
from rig.errors import BadInput

WeightOption = Annotated[str, typer.Option(metavar="GRAMS", help="Log the subject's weight today.")]
Override = Annotated[
    str, typer.Option(metavar="NAME", help="Who allows a start below the welfare floor.")
]
Dosed = Annotated[str, typer.Option(metavar="HH:MM", help='When the dose was given, or "now".')]


def ask_what_is_due(
    given: dict[str, Any],
    experiment: Path,
    yes: bool,
    weight: str = "",
    operator: str = "",
    override: str = "",
    dosed: str = "",
) -> dict[str, Any] | None:
    """The arguments of `prepare`, from those `given` on the command line; or None, if the subject
    is in no experiment."""
    protocol = given["protocol"]
    if protocol and experiment == EXPERIMENT and not experiment.exists():
        return None
    from rig.cli.weigh import ask_weight
    from rig.lab import day, dosing, weights
    from rig.lab.records import open_lab

    lab = open_lab(experiment, given.get("out"), given.get("rig"))
    try:
        name = lab.experiment.subject(given["subject"]).subject
    except BadInput:
        if not protocol:
            raise
        warn([f"{given['subject']} is not in {experiment}, so this session is outside it."])
        return None
    day.check(lab, name, protocol)
    due, scheduled = day.due(lab, name), day.is_due(lab, name, protocol)
    if scheduled:
        where = f" in {given.get('box') or due.box}" if due.box else ""
        typer.echo(f"{name}: {due.stage}, session {due.session} ({due.protocol}){where}")
    for question in due.questions[: len(due.questions) - bool(due.wait)]:
        if yes:
            warn([question])
        elif not agreed(f"{question} Run another?"):
            raise BadInput("Not started.")
    operator = operator if yes else answer("Your name:", operator)
    if weight:
        why = None if yes else weights.doubt(lab, name, weight)
        sure = bool(why and agreed(f"{why} Is it right?"))
        weights.log_weight(lab, name, weight, operator, confirmed=sure)
    elif not yes and due.weight is None and (due.needs_weight or lab.experiment.weighs):
        ask_weight(lab, name, operator)
    due = day.due(lab, name)
    if due.below_floor and not yes:
        warn([f"{name} is at {due.percent:.1f}% of its baseline, below the welfare floor."])
        override = answer("To start all the same, name who allows it:", override)

    def arguments(before_dose: bool) -> dict[str, Any]:
        choices = protocol, given.get("box"), given.get("settings")
        return day.arguments(lab, name, operator, override, *choices, before_dose)

    day.try_out(lab, arguments(True), given.get("seed"))
    if scheduled and due.dose and not due.dosed:
        if yes and lab.virtual(name):
            dosed, operator = dosed or "now", operator or "mock rig"
        elif not (yes or dosed):
            operator = answer("A dose needs the name of who gives it:", operator)
            dosed = "now" if operator and agreed(f"Give {name} {due.dose}. Given?") else ""
        if dosed:
            dosing.record_dose(lab, name, operator, _time_today(dosed))
    ready = arguments(False)
    if not (yes and lab.virtual(name)):
        _count_down(day.due(lab, name).wait)
    return ready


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
