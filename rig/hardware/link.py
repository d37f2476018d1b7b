"""A connected board, with whatever it cannot do itself done on the host.

Pulses end on a thread of their own, which waits for no disk and no protocol. A reward output
is never on for longer than its `max_open`, and its pulses never run into each other.
"""

from threading import Lock
from typing import Any

from rig.clock import now
from rig.hardware.alarm import Alarm
from rig.hardware.driver import Board, Listener, Train

REWARD_REST = 5_000


class Link:
    def __init__(self, board: Board, listener: Listener) -> None:
        self.board, self.listener = board, listener
        self.levels: dict[str, bool] = {}  # of the inputs, debounced
        self.samples, self.reflex = listener.samples, listener.reflex
        self.fault, self.lost = listener.fault, listener.lost
        self._raw: dict[str, tuple[bool, int | None]] = {}  # unsettled: level, stamp
        self._deaf_until: dict[str, int] = {}
        self._inputs_lock, self._outputs_lock = Lock(), Lock()
        self._turns: dict[str, int] = {}  # a command voids what earlier ones left to do
        self._busy_until: dict[str, int] = {}
        self._closed_at: dict[str, int | None] = {}  # of reward outputs; None while open
        self._alarms: list[Alarm] = []

    def connect(self) -> None:
        self.levels, self._raw = {}, {}
        self._alarms = [Alarm("pulses"), Alarm("debounce")]
        try:
            found = self.board.connect(self)
        except BaseException:
            self.close()
            raise
        with self._inputs_lock:
            self.levels = found | self.levels  # an edge may have come already

    def close(self) -> None:
        with self._outputs_lock:
            self._turns = {address: turn + 1 for address, turn in self._turns.items()}
            self._busy_until.clear()
            self._closed_at.clear()
        for alarm in self._alarms:
            alarm.close()
        self.board.close()

    def busy_until(self, address: str) -> int:
        """When the pulses commanded on this output will be over, on `rig.clock`."""
        return self._busy_until.get(address, 0)

    def write(self, address: str, on: bool) -> None:
        if on and (max_open := self.board.lines[address].max_open):
            return self.pulse(address, Train(max_open))
        with self._outputs_lock:
            self.board.write(address, on)
            self._turns[address] = self._turns.get(address, 0) + 1
            self._busy_until.pop(address, None)
            self._closed_at.pop(address, None)

    def pulse(self, address: str, train: Train, rest: int = REWARD_REST) -> None:
        """A reward is one pulse, which starts no sooner than `rest` after the last one."""
        max_open = self.board.lines[address].max_open
        with self._outputs_lock:
            t = now()
            turn = self._turns[address] = self._turns.get(address, 0) + (not max_open)
            if max_open:
                width = min(train.width, max_open)
                self._busy_until[address] = max(t, self.busy_until(address) + rest) + width
                self._dispense(address, turn, width, rest)
            else:
                self._busy_until[address] = t + train.length
                self._rise(address, turn, train, t)

    def _dispense(self, address: str, turn: int, width: int, rest: int) -> None:
        """Goes by when things happened, not when they were due: a late thread must neither
        merge two rewards nor shorten one."""
        t, closed = now(), self._closed_at.get(address, -rest)
        if closed is None or t < closed + rest:
            due = t + REWARD_REST if closed is None else closed + rest
            return self._later(
                due, address, turn, lambda: self._dispense(address, turn, width, rest)
            )
        self._busy_until[address] = max(self.busy_until(address), t + width)
        if self.board.times_pulses:
            self._closed_at[address] = t + width
            return self.board.pulse(address, Train(width))

        def close() -> None:
            self.board.write(address, False)
            self._closed_at[address] = now()

        self.board.write(address, True)
        self._closed_at[address] = None
        self._later(t + width, address, turn, close)

    def _rise(self, address: str, turn: int, train: Train, start: int) -> None:
        if self.board.times_pulses:
            return self.board.pulse(address, train)
        self.board.write(address, True)
        self._later(start + train.width, address, turn, lambda: self.board.write(address, False))
        if train.count > 1:
            rest, due = Train(train.width, train.count - 1, train.period), start + train.period
            self._later(due, address, turn, lambda: self._rise(address, turn, rest, due))

    def _later(self, due: int, address: str, turn: int, action: Any) -> None:
        def act() -> None:
            with self._outputs_lock:
                if self._turns[address] == turn:
                    action()

        self._alarms[0].at(due, act)

    def edge(self, address: str, active: bool, stamp: int | None) -> None:
        with self._inputs_lock:
            if address in self._raw:
                self._raw[address] = (active, stamp)
            elif (until := self._deaf_until.get(address, 0)) > (stamp or now()):
                self._raw[address] = (active, stamp)
                self._alarms[1].at(until, lambda: self._settle(address), precise=False)
            else:
                self._pass_on(address, active, stamp)

    def _settle(self, address: str) -> None:
        with self._inputs_lock:
            if address in self._raw:
                self._pass_on(address, *self._raw.pop(address))

    def _pass_on(self, address: str, active: bool, stamp: int | None) -> None:
        if self.levels.get(address) != active:
            self.levels[address] = active
            self.listener.edge(address, active, stamp)
            if not self.board.debounces and (debounce := self.board.lines[address].debounce):
                self._deaf_until[address] = (stamp or now()) + debounce
