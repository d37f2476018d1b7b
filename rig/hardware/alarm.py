"""A thread that calls functions on time: it sleeps, then spins through the last half ms."""

import sys
import time
from collections.abc import Callable
from heapq import heappop, heappush
from itertools import count
from threading import Condition, Thread
from typing import Any

from rig.clock import now

SPIN = 500
HARD_SPIN = 120  # sleep(0) lets other threads run, and can itself take this long
# A lock's time-out moves in 15.6 ms ticks on Windows, where sleep() is finer.
NAPPING = 20_000 if sys.platform == "win32" else 0


class Alarm:
    def __init__(self, name: str) -> None:
        self._heap: list[list[Any]] = []
        self._order = count()
        self._changed = Condition()
        self._closed = False
        Thread(target=self._run, name=name, daemon=True).start()

    def at(self, due: int, action: Callable[[], Any], precise: bool = True) -> list[Any]:
        """`due` is on `rig.clock`. The timer that is returned can be cancelled."""
        timer = [due, next(self._order), action, precise]
        with self._changed:
            heappush(self._heap, timer)
            if self._heap[0] is timer:
                self._changed.notify()
        return timer

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify()

    def _run(self) -> None:
        heap = self._heap
        while True:
            with self._changed:
                if self._closed:
                    return
                if not heap:
                    self._changed.wait()
                    continue
                due, _, action, precise = heap[0]
                left = due - now()
                lead = SPIN + NAPPING if precise else 0
                if action and left > lead:
                    self._changed.wait((left - lead) / 1e6)
                    continue
                if not action or left <= HARD_SPIN:
                    heappop(heap)
            if action and left > HARD_SPIN:
                time.sleep(min(max(0, left - SPIN), 1000) / 1e6)
            elif action:
                while now() < due:
                    pass
                action()
