"""Timers on a clock that only its owner moves.

They fire in order of due time, then of making, and `now` is the due time while one fires. So
lateness never accumulates, and a replay gives the same order.
"""

from collections.abc import Callable
from heapq import heapify, heappop, heappush
from itertools import count
from typing import Any

from rig.units import Duration

NEVER = 1 << 62
Timer = list[Any]  # [due, order, action or None once cancelled, whether it stops in a pause]


class Timers:
    def __init__(self) -> None:
        self.now = 0  # log time, in microseconds
        self.paused_at: int | None = None
        self._paused_for = 0
        self._heap: list[Timer] = []
        self._held: list[Timer] = []
        self._order = count()
        self._tidy_at = 64

    @property
    def protocol_now(self) -> int:
        return (self.now if self.paused_at is None else self.paused_at) - self._paused_for

    @property
    def next_due(self) -> int:
        heap = self._heap
        while heap and heap[0][2] is None:
            heappop(heap)
        return heap[0][0] if heap else NEVER

    def after(self, delay: int, action: Callable[[], Any], pauses: bool = False) -> Timer:
        """A timer on log time, or on protocol time if it `pauses`."""
        timer: Timer = [self.now + delay, next(self._order), action, pauses]
        if pauses and self.paused_at is not None:
            timer[0] = self.paused_at + delay
            self._held.append(timer)
            return timer
        heappush(self._heap, timer)
        if len(self._heap) > self._tidy_at:  # cancelled long time-outs would pile up
            self._keep([timer for timer in self._heap if timer[2]])
            self._tidy_at = 2 * len(self._heap) + 64
        return timer

    def advance(self, t: int) -> None:
        heap = self._heap
        while heap and heap[0][0] <= t:
            due, _, action, _ = heappop(heap)
            if action:
                self.now = due
                action()
        if t > self.now:
            self.now = t

    def pause(self) -> None:
        self.paused_at = self.now
        self._held = [timer for timer in self._heap if timer[3]]
        self._keep([timer for timer in self._heap if not timer[3]])

    def resume(self) -> None:
        assert self.paused_at is not None
        pause, self.paused_at = self.now - self.paused_at, None
        self._paused_for += pause
        for timer in self._held:
            timer[0] += pause
        self._keep(self._heap + self._held)
        self._held = []

    def clear(self) -> None:
        self._keep([])

    def _keep(self, timers: list[Timer]) -> None:
        self._heap[:] = timers
        heapify(self._heap)


def span(seconds: float | str) -> int:
    """A length of time given in code, as microseconds."""
    length = round((Duration(seconds) if isinstance(seconds, str) else seconds) * 1e6)
    if length < 0:
        raise ValueError(f"a length of time cannot be negative, and this is {seconds}")
    return length


def cancel(timer: Timer | None) -> None:
    if timer:
        timer[2] = None
