"""The calls of the hardware page: one box at a time is connected, checked and calibrated."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal

from rig.console.desk import Desk
from rig.errors import BadInput
from rig.hardware import checks, weighing
from rig.hardware.bench import Bench, Stopped
from rig.hardware.calibration import Weighing, store_calibration
from rig.hardware.rig_file import read_rig
from rig.units import Volume

CALLS = ["wiring", "attached", "connect", "levels", "drive", "calibrate"]


def wiring(desk: Desk, box: str) -> dict[str, Any]:
    wired, lines = read_rig(desk.room.rig).box(box), []
    for name, (board, line) in wired.lines.items():
        device = wired.devices[name.partition(".")[0]]
        amounts = {"pulse": device.pulse, "flow": (device.calibration or device).flow}
        lines.append(
            {
                "name": name,
                "type": device.type,
                "direction": line.direction,
                "line": f"{board}/{line.address}",
                "holds": not (line.max_open or line.safe_on),
                "amounts": [f"{key} {value}" for key, value in amounts.items() if value],
                "calibrated": device.calibration and device.calibration.date,
            }
        )
    return {"lines": lines, "warnings": checks.doubts(wired, {})}


def attached(desk: Desk) -> list[dict[str, str]]:
    return checks.attached()


def connect(desk: Desk, box: str) -> dict[str, Any]:
    """Holds the box's boards until `release`."""
    ticket = desk.hold(Bench(read_rig(desk.room.rig), box))
    try:
        report = checks.report(desk.held(ticket))
        if report.absent:
            raise BadInput("\n".join(report.absent.values()))
    except BaseException:
        desk.release([ticket])
        raise
    return {"ticket": ticket, "boards": report.boards, "warnings": report.warnings}


def levels(desk: Desk, ticket: int) -> dict[str, Any]:
    with _bench(desk, ticket) as (bench, box):
        active = bench.levels(box)
        return {
            "active": active,
            "changes": {name: bench.changes[box, name] for name in active},
            "volts": {name: volts for (_, name), volts in bench.volts.copy().items()},
            "faults": list(bench.faults),
        }


def drive(
    desk: Desk,
    ticket: int,
    action: Literal["on", "off", "fire", "flush", "stop"],
    name: str = "",
    seconds: float = 0,
) -> None:
    with _bench(desk, ticket) as (bench, box):
        if action == "stop":
            bench.stop()
        elif action == "fire":
            bench.fire(box, name)
        elif action == "flush":
            bench.flush(box, name, seconds)
        else:
            bench.switch(box, name, action == "on")


def calibrate(
    desk: Desk,
    ticket: int,
    valve: str,
    reward: Volume,
    grams: list[float],
    density: float = 1.0,
    action: Literal["look", "dispense", "store"] = "look",
) -> dict[str, Any]:
    """Given the weighings so far, the next batch of drops, or at the end the calibration."""
    with _bench(desk, ticket) as (bench, box):
        if valve not in bench.valves(box):
            raise BadInput(f'{box} has no valve "{valve}".')
        device, done = bench.rig.box(box).devices[valve], list[Weighing]()
        while (step := weighing.next_step(device, reward, done)) and len(done) < len(grams):
            done.append(step.weighed(grams[len(done)], density))
        if step:
            if action == "dispense":
                bench.pulses(box, valve, step.open, step.drops)
            return {"open": str(step.open), "drops": step.drops, "of": len(weighing.AIMS) + 1}
        calibration = weighing.conclude(reward, done)
        if action == "store":
            store_calibration(bench.rig.path, box, valve, calibration)
        return {
            "flow": str(calibration.flow),
            "open_ms": calibration.open_time(reward) * 1000,
            "points": sorted((w.open * 1000, w.volume * 1000) for w in calibration.weighings),
        }


@contextmanager
def _bench(desk: Desk, ticket: int) -> Iterator[tuple[Bench, str]]:
    bench = desk.held(ticket)
    try:
        yield bench, bench.wanted[0].name
    except Stopped:
        raise BadInput("Stopped; every output is off.") from None
