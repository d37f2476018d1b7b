"""Pins' names, and the wiring that an Arduino cannot serve."""

import re
from collections.abc import Collection, Iterable, Mapping

from rig.errors import BadInput
from rig.hardware.driver import Line


def canonical(address: str) -> str:
    name = re.fullmatch(r"(?:d|(a))?([0-9]{1,3})", address.strip().lower())
    if not name or int(name[2]) > (15 if name[1] else 127):
        raise ValueError(f'"{address}" is no Arduino pin; write it as on the board: 2, D2 or A0')
    if not name[1] and int(name[2]) < 2:
        raise ValueError("pins 0 and 1 carry the USB link; use pin 2 or above")
    return f"{'A' if name[1] else ''}{int(name[2])}"


def check(line: Line) -> None:
    if line.direction == "analog":
        raise BadInput(f"{line.place}: an Arduino records no analog signal; use an NI card")
    if line.address == "13" and line.max_open is not None:
        raise BadInput(
            f"{line.place}: pin 13 blinks whenever the board resets, which would give rewards; "
            "use another pin"
        )


def pulled_up(line: Line) -> bool:
    """A switch to ground needs the pull-up, so active-low inputs have it unless told."""
    return line.active_low if line.pull_up is None else line.pull_up


def number(
    lines: Iterable[Line], digital: Collection[int], analog: Mapping[int, int]
) -> dict[int, Line]:
    """The lines by pin number, on a board whose pin `analog[0]` is marked A0."""
    pins: dict[int, Line] = {}
    for line in lines:
        name = line.address
        pin = analog.get(int(name[1:]), -1) if name[0] == "A" else int(name)
        if pin not in digital:
            marked = [channel for channel, pin in analog.items() if pin in digital]
            last = max(set(digital) - set(analog.values()), default=2)
            also = f" or A0 to A{max(marked)}" if marked else ""
            raise BadInput(
                f"{line.place}: this board has no digital pin {name}; use 2 to {last}{also}"
            )
        if pin in pins:
            raise BadInput(
                f"{line.place}: {name} is the same pin as {pins[pin].address}, which is taken "
                f"({pins[pin].place}); use another pin"
            )
        pins[pin] = line
    return pins
