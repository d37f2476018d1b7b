"""What a connection does with either firmware: a reader thread that ends in at most one `lost`."""

import threading
from abc import ABC, abstractmethod
from typing import Any

from rig.clock import now
from rig.errors import BadInput
from rig.hardware.driver import Listener

from .port import Port


class Lost(Exception):
    """Ends the sentence "The board ..."."""


class Link(ABC):
    PATIENCE = 0.05  # the longest that the reader sleeps, in seconds
    firmware: str
    fingerprint: Any  # tells this board from others, as far as its firmware can

    def __init__(self, place: str, port: Port) -> None:
        self.place, self.port = place, port
        self.levels: dict[str, bool] = {}
        self._lock = threading.Lock()  # over commands; never held while the listener runs
        self._over = False
        self._answered = threading.Event()

    @abstractmethod
    def configure(self) -> None:
        """Makes the outputs safe, and fills `levels`."""

    @abstractmethod
    def write(self, address: str, on: bool) -> None: ...

    @abstractmethod
    def _take(self, message: bytes) -> None: ...

    @abstractmethod
    def _tend(self) -> None:
        """Runs on the reader after each read, whether or not it brought anything."""

    @abstractmethod
    def _ping(self) -> None:
        """Asks something whose answer sets `_answered`. The caller holds the lock."""

    @abstractmethod
    def _make_safe(self) -> None:
        """The last command of a connection. The caller holds the lock."""

    def gone(self) -> BadInput:
        what = self.port.broken or "stopped answering"
        return BadInput(f"{self.place}: the board on {self.port.name} {what}. Check its cable.")

    def start(self, name: str, listener: Listener) -> None:
        self.listener = listener
        threading.Thread(target=self._read, args=(name,), name=name, daemon=True).start()

    def _read(self, name: str) -> None:
        port, feed, take = self.port, self.port.splitter.feed, self._take
        try:
            while not self._over:
                if data := port.read(self.PATIENCE):
                    for message in feed(data):
                        if not self._over:
                            take(message)
                if port.broken:
                    raise Lost(port.broken)
                self._tend()
        except Exception as error:
            why = str(error) if isinstance(error, Lost) else f"can no longer be read ({error!r})"
            if self._end():
                self.listener.lost(f'The board "{name}" on {port.name} {why}.')

    def _end(self) -> bool:
        with self._lock:
            first, self._over = not self._over, True
            if first:
                self._make_safe()
        return first

    def round_trip(self) -> int | None:
        with self._lock:
            if self._over:
                return None
            self._answered.clear()
            asked = now()
            self._ping()
        return now() - asked if self._answered.wait(0.5) else None

    def close(self) -> None:
        self._end()
        self.port.close()
