"""How long the NI driver's emergency stop takes against the fake device, first call included."""

import time

from benchmarks.result import Result, show
from rig.hardware.driver import Line
from rig_drivers.nidaq.board import NiDaq
from tests.fake_daq import FakeDaq


def measure() -> list[Result]:
    lines, worst = [Line(f"port0/line{n}", "output", "") for n in range(32)], 0.0
    with FakeDaq("no-watchdog") as daq:
        board = NiDaq("daq", "", NiDaq.Options(device=daq.device, grpc=daq.address), lines)
        for _ in range(10):
            began = time.perf_counter()
            board.emergency_off()
            worst = max(worst, (time.perf_counter() - began) * 1000)
    name = "NI emergency stop, 32 outputs, worst of 10 (fake device)"
    return [Result(name, f"{worst:.0f} ms", "", "100 ms", worst <= 100)]


if __name__ == "__main__":
    show(measure())
