"""A rig's boards, connected for setting up and with no session.

It holds the locks that sessions take. Nothing here turns a reward output on without an end,
and every action leaves its output safe however it is interrupted.
"""

import threading
from collections import Counter, deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any, Self

from rig.clock import now
from rig.errors import BadInput, Fault, suggest
from rig.hardware.driver import Line, Train
from rig.hardware.guard import guard
from rig.hardware.link import Link
from rig.hardware.locks import lock_board
from rig.hardware.rig_file import Rig
from rig.units import Duration, microseconds

TRIAL = {"valve": 0.1, "ttl_out": 0.05, "sync": 0.05}  # seconds; anything else gets one
LONGEST_FLUSH, LONGEST_DROPS = Duration("2 min"), Duration("10 min")


@dataclass(frozen=True)
class Edge:
    box: str
    name: str
    active: bool
    heard: int  # on `rig.clock`
    stamp: int | None


class Stopped(Exception):
    """`Bench.stop` cut an action short."""


class Bench:
    """Use it in a `with`. Lines go by their names in the log: `feeder`, `left_lever.extend`."""

    def __init__(self, rig: Rig, box: str | None = None) -> None:
        self.rig = rig
        self.wanted = [rig.box(box)] if box else list(rig.boxes.values())
        self.links: dict[str, Link] = {}
        self.absent: dict[str, str] = {}  # why each board that is not connected is not
        self.faults: deque[str] = deque(maxlen=100)
        self.edges: deque[Edge] = deque(maxlen=1000)  # the latest; whoever shows them pops them
        self.changes: Counter[tuple[str, str]] = Counter()  # by box and name
        self.volts: dict[tuple[str, str], float] = {}
        self._boards = self.wanted[0].boards if box else list(rig.boards)
        self._stop, self._closed = threading.Event(), threading.Event()
        self._acting, self._guarded = threading.Lock(), False
        self._undo = ExitStack()

    def __enter__(self) -> Self:
        try:
            threading.Thread(target=self._beat, daemon=True).start()
            with ThreadPoolExecutor(32) as pool:  # an Arduino takes seconds to start
                list(pool.map(self._connect, self._boards))
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        self.stop()
        self._undo.close()

    def _connect(self, board: str) -> None:
        link = Link(self.rig.boards[board], _Ear(self, board))
        try:
            with ExitStack() as undo:
                undo.callback(lock_board(self.rig, board).release)
                link.connect()
                undo.callback(link.close)
                self._undo.push(undo.pop_all())
            self.links[board] = link
        except BadInput as error:
            self.absent[board] = str(error)

    def _beat(self) -> None:
        while not self._closed.wait(0.05):
            for link in list(self.links.values()):
                link.board.heartbeat()

    @property
    def boxes(self) -> list[str]:
        """Those whose boards are all connected."""
        return [box.name for box in self.wanted if not self.absent.keys() & box.boards]

    def names(self, box: str, direction: str) -> list[str]:
        lines = self.rig.box(box).lines
        return [name for name, (_, line) in lines.items() if line.direction == direction]

    def valves(self, box: str) -> list[str]:
        return [name for name, d in self.rig.box(box).devices.items() if d.type == "valve"]

    def find(self, box: str, name: str, direction: str) -> tuple[Link, Line]:
        if name not in (names := self.names(box, direction)):
            place = f"{self.rig.path}, {box}"
            raise BadInput(f'{place}: no {direction} "{name}"; {suggest(name, names)}')
        board, line = self.rig.box(box).lines[name]
        if board in self.absent:
            raise (Fault if board in self.links else BadInput)(self.absent[board])
        return self.links[board], line

    def levels(self, box: str) -> dict[str, bool]:
        found = {name: self.find(box, name, "input") for name in self.names(box, "input")}
        return {name: link.levels[line.address] for name, (link, line) in found.items()}

    def switch(self, box: str, name: str, on: bool) -> None:
        """Holds a light or a lever until it is switched again, or `stop`."""
        link, line = self.find(box, name, "output")
        if on and line.max_open:
            raise BadInput(f"{line.place}: gives reward, so it cannot be held on; fire or flush it")
        self._guard()
        link.write(line.address, on)

    def fire(self, box: str, name: str) -> None:
        """Gives one pellet or drop, or a second of anything else; a fan stops for that second."""
        _, line = self.find(box, name, "output")
        device = self.rig.box(box).devices[name.partition(".")[0]]
        seconds = min(device.pulse or TRIAL.get(device.type, 1.0), device.max_open or float("inf"))
        if line.safe_on:
            with self.acting(box, name) as (link, _):
                link.write(line.address, False)
                self.wait(seconds)
        else:
            self.pulses(box, name, seconds, 1)

    def flush(self, box: str, valve: str, seconds: float) -> None:
        """Opens a valve for this long in all, in stretches no longer than its `max_open`."""
        if valve not in (valves := self.valves(box)):
            raise BadInput(f'{self.rig.path}, {box}: no valve "{valve}"; {suggest(valve, valves)}')
        if not 0 < seconds <= LONGEST_FLUSH:
            raise BadInput(f"flush: must be above zero and at most {LONGEST_FLUSH}")
        stretches = -(-microseconds(seconds) // (self.find(box, valve, "output")[1].max_open or 1))
        self.pulses(box, valve, seconds / stretches, stretches)

    def pulses(
        self, box: str, name: str, seconds: float, count: int, each: Callable[[], Any] = tuple
    ) -> None:
        """Commands each pulse only when it is due, so that none outlives an interruption."""
        _, line = self.find(box, name, "output")
        device = self.rig.box(box).devices[name.partition(".")[0]]
        width, rest = microseconds(seconds), device.rest or 0.02
        if not 0 < width <= (line.max_open or width):
            raise BadInput(f"{line.place}: must open for over zero and at most {device.max_open}")
        if not 0 < count * (seconds + rest) <= LONGEST_DROPS:
            raise BadInput(f"{line.place}: give at least one pulse, and at most {LONGEST_DROPS}")
        with self.acting(box, name) as (link, _):
            for _ in range(count):
                link.pulse(line.address, Train(width))
                self.wait((link.busy_until(line.address) - now()) / 1e6 + rest)
                self.find(box, name, "output")  # raises if the board was lost
                each()

    @contextmanager
    def acting(self, box: str, name: str) -> Iterator[tuple[Link, Line]]:
        """Lends one output at a time, and makes it safe afterwards."""
        link, line = self.find(box, name, "output")
        if not self._acting.acquire(blocking=False):
            raise BadInput("another output is being fired; let it finish, or stop it")
        try:
            self._stop.clear()
            self.wait(0)
            self._guard()
            yield link, line
        finally:
            link.write(line.address, line.safe_on)
            self._acting.release()

    def wait(self, seconds: float) -> None:
        if self._stop.wait(max(seconds, 0)) or self._closed.is_set():
            raise Stopped

    def stop(self) -> None:
        """From any thread: ends the running action, and makes every output safe."""
        self._stop.set()
        for link in self.links.values():
            for line in link.board.lines.values():
                if line.direction == "output":
                    link.write(line.address, line.safe_on)

    def _guard(self) -> None:
        real = {n: link.board.describe() for n, link in self.links.items()}
        real = {name: found for name, found in real.items() if not self.rig.boards[name].simulated}
        if real and not self._guarded:
            self._guarded, links = True, self._undo.pop_all()
            self._undo.enter_context(guard(self.rig, real))
            self._undo.push(links)  # the guard is dismissed only after the boards are closed


class _Ear:
    """One board's listener."""

    def __init__(self, bench: Bench, board: str) -> None:
        self.bench, self.board = bench, board
        self.names = {
            line.address: (box.name, name)
            for box in bench.wanted
            for name, (its_board, line) in box.lines.items()
            if its_board == board
        }

    def edge(self, address: str, active: bool, stamp: int | None) -> None:
        if key := self.names.get(address):
            self.bench.edges.append(Edge(*key, active, now(), stamp))
            self.bench.changes[key] += 1

    def samples(self, address: str, stamp: int, period: float, volts: Any) -> None:
        if key := self.names.get(address):
            self.bench.volts[key] = float(volts.mean())

    def reflex(self, output: str, news: str, stamp: int | None) -> None:
        """A bench arms none."""

    def fault(self, name: str, message: str) -> None:
        self.bench.faults.append(message)

    def lost(self, message: str) -> None:
        self.bench.absent[self.board] = message
        if self.board in self.bench.links:  # otherwise `connect` says why
            self.bench.faults.append(message)
