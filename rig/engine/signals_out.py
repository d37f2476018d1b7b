"""TTLs for other instruments, which the rig file asks for and no protocol sees."""

from collections.abc import Callable
from functools import partial
from random import Random
from typing import Any

from rig.engine.outputs import Outputs

MARK = 10_000  # the pulse for an event that has no length


def mirror(outputs: Outputs) -> Callable[[str, str, Any], None]:
    """Gives the function that copies each logged event to the TTLs that mirror it."""
    mirrors, state = outputs.box.mirrors, ""

    def drive(source: str, on: bool, least: int | None = None) -> None:
        for output, width in mirrors.get(source, ()):
            if not (width := width or least):
                outputs.set(output, on)
            elif on:
                outputs.pulse(output, width)

    def copy(kind: str, name: str, value: Any) -> None:
        nonlocal state
        if kind in ("input", "output") or name.startswith("session."):
            drive(name, value == 1)
        elif kind == "state":
            drive(state, False)
            drive(state := f"state.{name}", True)
        else:
            drive(kind, True, MARK)

    return copy


def start_sync(outputs: Outputs, random: Random) -> None:
    """Pulses at random intervals, so that recordings can be matched by their pattern."""

    def pulse(name: str, first: bool = False) -> None:
        width, mean = outputs.box.syncs[name]
        if not first:
            outputs.pulse(name, width)
        outputs.timers.after(round(mean * (0.1 + 1.8 * random.random())), partial(pulse, name))

    for name in outputs.box.syncs:
        pulse(name, first=True)
