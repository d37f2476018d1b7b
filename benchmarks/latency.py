"""From an input's bytes to an output's, through fake Firmata boards on ptys.

Ours is a real session, with its log, debouncing and supervisor. Each peer has a process and a
board of its own, and they take turns edge by edge, so that all meet the same machine.
"""

import random
import select
import subprocess
import sys
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np

from benchmarks.result import Result, show
from rig.clock import now
from rig.live import sessions
from tests import bench
from tests.console.room import Console, open_browser
from tests.fake_firmata import FakeFirmata

EDGES, BOXES, EDGES_A_SECOND = 300, 16, 20
SET_UPS = 4  # pooled, since a median moves by a tenth with where the processes happen to run
DEVICES = {"beam": "beam, input: {0}", "light": "light, output: {1}"}
ECHO = """
from rig import Beam, Light, Protocol

class Echo(Protocol):
    beam: Beam
    light: Light

    async def run(self):
        while True:
            await self.beam
            self.light.on()
            await self.beam.offset
            self.light.off()
"""
PEERS = {
    "pyfirmata2": """
import sys, time, pyfirmata2
board = pyfirmata2.Arduino(sys.argv[1])
board.samplingOn()
light, beam = board.get_pin("d:3:o"), board.get_pin("d:2:i")
beam.register_callback(light.write)
beam.enable_reporting()
print(flush=True)
time.sleep(600)
""",
    "bare pyserial": """
import sys, serial
port = serial.Serial(sys.argv[1], 57600)
port.write(bytes([0xF4, 2, 0, 0xD0, 1]))
print(flush=True)
while True:
    port.write(bytes([0x90, (port.read(3)[1] & 4) << 1, 0]))
""",
}


def time_edges(turns: list[tuple[FakeFirmata, int]], rounds: int, period: int) -> np.ndarray:
    """Microseconds, a row a round and a column a turn. A turn is a board and its input pin."""
    boards, draw = {board.cable.end: board for board, _ in turns}, random.Random(1)
    times, began = np.empty((rounds, len(turns))), now()

    def serve_until(due: int) -> None:
        while (left := due - now()) > 0:
            for end in select.select(list(boards), [], [], left / 1e6)[0]:
                boards[end].take_commands()

    for board in boards.values():
        board.stop_thread()
    for n, (k, (board, pin)) in ((n, turn) for n in range(rounds) for turn in enumerate(turns)):
        serve_until(began + round(period * (n + (k + draw.random() * 0.6) / len(turns))))
        sent = board.set(pin, level := n % 2 == 0)
        while board.level(pin + 1) != level:
            assert select.select([board.cable.end], [], [], 5)[0], "an edge was lost"
            times[n, k] = now() - sent
            board.take_commands()
    return times


def start_peer(stack: ExitStack, name: str) -> FakeFirmata:
    board = stack.enter_context(FakeFirmata())
    command = [sys.executable, "-c", PEERS[name], board.port]
    peer = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE))
    stack.callback(peer.kill)
    peer.stdout.readline()
    return board


def start_boxes(stack: ExitStack, lab: Path, count: int) -> tuple[FakeFirmata, list[Path]]:
    board = stack.enter_context(FakeFirmata(pins=70, analog=16))
    (lab / "echo.py").write_text(ECHO, encoding="utf-8")
    boxes = [bench.box(DEVICES, first=2 + 2 * n, name=f"box{n}") for n in range(count)]
    rig_file = bench.write_rig(lab, {"uno": board}, *boxes)
    return board, [
        bench.start(lab / "echo.py", rig_file, f"M{n}", box=f"box{n}") for n in range(count)
    ]


def spread(times: np.ndarray) -> str:
    return "median {:.0f} µs, p99 {:.0f} µs".format(*np.percentile(times, [50, 99]))


def one_box() -> np.ndarray:
    with bench.scratch_lab() as lab, ExitStack() as stack:
        peers = [start_peer(stack, name) for name in PEERS]
        boards = [start_boxes(stack, lab, 1)[0], *peers]
        return time_edges([(board, 2) for board in boards], EDGES, 21_000).T


def many_boxes() -> tuple[np.ndarray, int]:
    with bench.scratch_lab() as lab, ExitStack() as stack, open_browser() as browser:
        board, folders = start_boxes(stack, lab, BOXES)
        page = browser.new_page(viewport={"width": 1920, "height": 1080})
        page.goto(stack.enter_context(closing(Console(lab))).url)
        page.locator("[data-phase=running]").nth(BOXES - 1).wait_for()
        page.wait_for_timeout(8000)  # the console's analyst loads
        turns = [(board, 2 + 2 * n) for n in range(BOXES)]
        times = time_edges(turns, 15 * EDGES_A_SECOND, 1_000_000 // EDGES_A_SECOND)
        sessions.stop()
        return times, times.size - sum(len(bench.logged(folder, "input")) for folder in folders)


def measure() -> list[Result]:
    ours, stock, bare = np.hstack([one_box() for _ in range(SET_UPS)])
    lead, floor = np.median(stock) / np.median(ours), np.median(ours) / np.median(bare)
    busy, lost = many_boxes()
    busy_lead, name = np.median(stock) / np.median(busy), "Input to output"
    many = f"{name}, {BOXES} boxes at {EDGES_A_SECOND} edges a second, console open"
    return [
        Result(
            name, spread(ours), f"pyfirmata2: {spread(stock)} ({lead:.1f}×)", "4× below", lead >= 4
        ),
        Result(
            name,
            spread(ours),
            f"bare pyserial: {spread(bare)} ({floor:.2f}×)",
            "within 1.6×",
            floor <= 1.6,
        ),
        Result(
            many,
            f"{spread(busy)}; {lost} lost",
            f"pyfirmata2, one box ({busy_lead:.1f}×)",
            "2× below, none lost",
            busy_lead >= 2 and not lost,
        ),
    ]


if __name__ == "__main__":
    show(measure())
