"""Runs a session's logged inputs through its protocol again, and compares every line."""

from dataclasses import dataclass
from pathlib import Path

from rig.engine.engine import Engine, Event, is_input
from rig.errors import BadInput, Fault
from rig.live.plan import Plan, build_engine
from rig.live.source import Source, find_protocol, split_entry
from rig.record.log import Log, encode, read_log
from rig.record.store import EVENTS, INFO, read_info
from rig.units import microseconds

# What the computer measured, and not the protocol.
UNREPEATABLE = ("late", "traceback", "unsent")


@dataclass(frozen=True)
class Replayed:
    engine: Engine  # as it stood at the end of the log
    plan: Plan
    source: Source
    log: Log
    unlogged: list[Event]  # what a crash kept from being written

    @property
    def protocol_changed(self) -> bool:
        return self.source.sha256 != self.plan["protocol"].get("sha256")


def replay(session: str | Path, protocol: str | Path | None = None) -> Replayed:
    """Raises Fault at the first line that differs. `protocol` finds a file that has moved."""
    folder = Path(session)
    plan = read_info(folder)
    source = recorded_protocol(folder, plan, protocol)
    engine = build_engine(source, plan, str(folder / INFO))
    try:
        log = read_log(folder / EVENTS)
    except BadInput as damage:
        raise Fault(str(damage)) from None
    logged, made, checked = log.events, list[Event](), 0
    engine.emit = made.append

    def compare(through: int, refusal: str = "nothing") -> None:
        nonlocal checked
        for index in range(checked, through):
            again = made[index - checked] if index - checked < len(made) else None
            if again is None or (again != logged[index] and _bare(again) != _bare(logged[index])):
                raise Fault(
                    f"{folder / EVENTS}, line {log.line_number(index)}: differs on replay\n"
                    f"  logged:   {_shown(logged[index])}\n"
                    f"  replayed: {_shown(again) if again else refusal}"
                )
        del made[: through - checked]
        checked = through

    engine.start()
    for index, event in enumerate(logged):
        if is_input(event):
            more = {key: value for key, value in _bare(event).items() if key != "t"}
            try:
                kind, name, value = more.pop("kind"), more.pop("name"), more.pop("value")
                engine.feed(microseconds(event["t"]), kind, name, value, more)
            except (BadInput, AttributeError, KeyError, TypeError) as refusal:
                compare(index + 1, f"a refusal ({refusal})")
            compare(index + 1)
    if checked + len(made) < len(logged):
        engine.advance(max(microseconds(event["t"]) for event in logged[checked:]))
    compare(len(logged))
    return Replayed(engine, plan, source, log, made)


def recorded_protocol(folder: Path, plan: Plan, given: str | Path | None = None) -> Source:
    """The installed preset, or the lab's own file. The copy in session.json is never run."""
    if given:
        return find_protocol(given)
    entry = str(plan["protocol"].get("entry") or "")
    if not entry or plan.get("imported"):
        raise BadInput(f"{folder}: was imported, so it has no protocol to run again")
    path = split_entry(entry)[0]
    if path.suffix:
        foreign = not path.is_absolute() or path.resolve().is_relative_to(folder.resolve())
        if foreign or path.suffix != ".py" or not path.is_file():
            raise BadInput(f"{folder / INFO}: its protocol is not at {path}; give --protocol FILE")
    return find_protocol(entry)


def _bare(event: Event) -> Event:
    return {key: value for key, value in event.items() if key not in UNREPEATABLE}


def _shown(event: Event) -> str:
    return encode([_bare(event)]).decode().strip()[:400]
