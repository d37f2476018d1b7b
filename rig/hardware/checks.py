"""What `rig check` finds out: the attached devices, each board's health, and what looks wrong."""

import time
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from statistics import median
from typing import Any

from rig import plugins
from rig.hardware.bench import Bench
from rig.hardware.calibration import STALE_DAYS
from rig.hardware.rig_file import BoxWiring, read_rig

ROUND_TRIPS = 20
SLOW_ROUND_TRIP = 10.0  # ms
LISTEN = 0.25  # seconds spent listening for inputs that change by themselves


@dataclass(frozen=True)
class BoardReport:
    description: dict[str, Any]
    round_trip: tuple[float, float] | None  # the median and the worst, in ms

    @property
    def advice(self) -> str | None:
        if self.round_trip and self.round_trip[0] > SLOW_ROUND_TRIP:
            return (
                "That is slow: plug it straight into the computer, close other programs, and set "
                "an FTDI adapter's latency timer to 1 ms."
            )
        return None


@dataclass(frozen=True)
class Report:
    boards: dict[str, BoardReport]
    absent: dict[str, str]  # why each other board could not be connected
    inputs: dict[str, dict[str, bool | float]]  # by box: active or not, or an analog line's volts
    warnings: list[str]


def attached() -> list[dict[str, str]]:
    """Every device that a driver can see, as its keys in a rig file and a `description`."""
    return [
        {"driver": name} | found
        for name in plugins.names("driver")
        for found in plugins.load("driver", name, "rig check").discover()
    ]


def check(rig: str | Path = "rig.yaml", box: str | None = None) -> Report:
    """Connects to the boards, moves no output, and reports."""
    with Bench(read_rig(rig), box) as bench:
        return report(bench)


def report(bench: Bench) -> Report:
    before, boards, warnings = bench.changes.copy(), {}, []
    for name in [name for name in bench.rig.boards if name in bench.links]:
        board = bench.links[name].board
        trips = [took / 1000 for _ in range(ROUND_TRIPS) if (took := board.round_trip())]
        boards[name] = BoardReport(board.describe(), (median(trips), max(trips)) if trips else None)
    if not all(link.board.simulated for link in bench.links.values()):
        time.sleep(LISTEN)
    inputs: dict[str, dict[str, bool | float]] = {}
    for box in bench.boxes:
        levels = bench.levels(box)
        inputs[box] = levels | {name: v for (b, name), v in bench.volts.items() if b == box}
        restless = [n for n in levels if bench.changes[box, n] - before[box, n] >= 4]
        wiring = bench.rig.box(box)
        warnings += [
            f"{box}.{name} keeps changing; if nothing is touching it, it needs a pull resistor"
            for name in restless
            if wiring.devices[name.partition(".")[0]].type != "ttl_in"
        ]
        warnings += doubts(wiring, {n: on for n, on in levels.items() if n not in restless})
    return Report(boards, dict(bench.absent), inputs, warnings + list(bench.faults))


def doubts(box: BoxWiring, levels: dict[str, bool]) -> list[str]:
    """Names each input that is active at rest, and each calibration that is missing or stale."""
    found = [
        f"{box.name}.{name} is active; if nothing is touching it, it is stuck or blocked, or its "
        "`active` level in the rig file is the wrong way round"
        for name, active in levels.items()
        if active and box.devices[name.partition(".")[0]].type != "ttl_in"
    ]
    for name, device in box.devices.items():
        mend = f"run `rig calibrate {name} --box {box.name}`"
        if device.calibration:
            if (age := (date.today() - device.calibration.date).days) > STALE_DAYS:
                found.append(f"{box.name}.{name} was calibrated {age} days ago; {mend}")
        elif device.type == "valve" and not (device.flow or device.pulse):
            found.append(f"{box.name}.{name} has no calibration or flow; {mend}")
    return found
