"""Latency and pulse width, measured through one wire from an output to an input."""

import random
from dataclasses import dataclass
from pathlib import Path

from rig.clock import now
from rig.errors import BadInput, Fault
from rig.hardware.bench import Bench, Edge
from rig.hardware.driver import Train
from rig.hardware.rig_file import Rig, parse_rig, read_rig
from rig.units import microseconds

PATIENCE = 1_000_000
MOST_PULSES = 10_000


@dataclass(frozen=True)
class Loopback:
    """A value in ms for each pulse that came back."""

    latencies: list[float]  # from the command until the computer heard the edge
    width_errors: list[float]  # measured less commanded
    missed: int
    stamped: bool  # the widths are from the board's stamps, not from when edges were heard


def loopback(
    output: str,
    input: str,
    rig: str | Path = "rig.yaml",
    box: str | None = None,
    pulses: int = 100,
    width: float = 0.01,
) -> Loopback:
    """The ends are two devices of a box, or two spare lines such as `uno/8` and `uno/2`."""
    if not (0 < pulses <= MOST_PULSES and 0.001 <= width <= 5):
        raise BadInput(f"loopback: give 1 to {MOST_PULSES} pulses, each from 1 ms to 5 s wide")
    wired = read_rig(rig)
    if "/" in output + input:
        wired, box, output, input = _with_spare(wired, output, input), "loopback", "from", "to"
    box = wired.box(box).name
    with Bench(wired, box) as bench:
        line, sensed = bench.find(box, output, "output")[1], bench.find(box, input, "input")[1]
        if line.max_open or line.safe_on:
            raise BadInput(f"{line.place}: must not be pulsed for a test; use a spare line")
        if sensed.debounce >= microseconds(width):
            raise BadInput(f"{sensed.place}: its debounce hides so short a pulse; use a ttl_in")
        return _measure(bench, box, output, input, pulses, microseconds(width), sensed.debounce)


def _with_spare(rig: Rig, output: str, input: str) -> Rig:
    ends = {"from": {"type": "ttl_out", "output": output}, "to": {"type": "ttl_in", "input": input}}
    # The other boxes stay, so that their outputs are held safe and their lines are refused.
    boxes = rig.document["boxes"] | {"loopback": ends}
    return parse_rig(rig.document | {"boxes": boxes}, rig.path)


def _measure(
    bench: Bench, box: str, output: str, input: str, pulses: int, width: int, debounce: int
) -> Loopback:
    latencies, errors, missed, stamped = [], [], 0, False
    with bench.acting(box, output) as (link, line):
        bench.wait(1)  # the guard's start would be measured too
        for _ in range(pulses):
            bench.wait(debounce / 1e6 + random.uniform(0.005, 0.015))  # out of step with USB
            bench.edges.clear()
            edges: list[Edge] = []
            sent = now()
            link.pulse(line.address, Train(width))
            while len(edges) < 2 and now() < sent + width + PATIENCE:
                bench.wait(width / 1e6 + 0.005)
                edges = [edge for edge in bench.edges.copy() if edge.name == input]
            bench.find(box, input, "input")  # raises if the board was lost
            if len(edges) == 2:
                rise, fall = edges
                stamped = rise.stamp is not None
                measured = (fall.stamp or fall.heard) - (rise.stamp or rise.heard)
                latencies.append((rise.heard - sent) / 1000)
                errors.append((measured - width) / 1000)
            elif (missed := missed + 1) >= 3 and not latencies:
                break
    if not latencies:
        raise Fault("no pulse came back; check the wire from the output to the input, and ground")
    return Loopback(latencies, errors, missed, stamped)
