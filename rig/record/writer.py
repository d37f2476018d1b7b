"""Writes a live session's record without ever making the engine wait for a disk.

One thread hands lines to the operating system as they come, so a kill loses none. Another
syncs them twice a second, so a power cut loses under a second. If a write fails for good,
nothing more is written: the log stays a true beginning of the session.
"""

import os
import shutil
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from threading import Event as Flag
from threading import Thread
from typing import Any

import orjson

from rig.clock import now
from rig.errors import BadInput
from rig.record.analog import AnalogWriter
from rig.record.log import Event, encode
from rig.record.store import EVENTS

HEARTBEAT, RESERVE = "heartbeat.json", ".reserve"
SYNC_EVERY = 0.4
ROOM_NEEDED = 100_000_000
RESERVE_BYTES = 256_000  # given back when the disk fills, so that the end can be logged

Item = Event | Callable[[], Any]  # a line, or a thing to do once the lines before it are written


def check_room(folder: Path, more: float = 0) -> None:
    free, needed = shutil.disk_usage(folder).free, ROOM_NEEDED + more
    if free < needed:
        raise BadInput(
            f"{folder}: only {free / 1e6:.0f} MB is free; make room for {needed / 1e6:.0f} MB"
        )


def read_heartbeat(folder: Path) -> dict[str, Any] | None:
    """How far the session had run, unless the log has since lost lines that it had then."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        beat = orjson.loads((folder / HEARTBEAT).read_bytes())
        beat = {key: int(beat[key]) for key in ("t", "bytes", "wall", "clock")}
        if beat["bytes"] <= (folder / EVENTS).stat().st_size:
            return beat
    return None


def _sync(file: int) -> None:
    os.fsync(file)
    if sys.platform == "darwin":  # where fsync stops at the drive's cache
        import fcntl

        with suppress(OSError):  # a network folder cannot do it
            fcntl.fcntl(file, fcntl.F_FULLFSYNC)


class LogWriter:
    def __init__(self, folder: Path, on_error: Callable[[OSError], None], ending: bytes) -> None:
        self.folder, self._on_error = folder, on_error
        self.reached: int | None = None  # every line up to this log time has been added
        self.broken = False
        self._queue: SimpleQueue[Sequence[Item] | None] = SimpleQueue()
        self.add: Callable[[Sequence[Item]], None] = self._queue.put
        self._analog: dict[str, AnalogWriter] = {}
        self._closing = Flag()
        (folder / RESERVE).write_bytes(os.urandom(RESERVE_BYTES))
        (folder / HEARTBEAT).touch()
        self._log = (folder / EVENTS).open("ab", buffering=0)
        # Windows would make a write wait for a sync of the same handle.
        self._syncing = (folder / EVENTS).open("ab", buffering=0)
        self._heartbeat = (folder / HEARTBEAT).open("r+b", buffering=0)
        self._write(ending)
        self._threads = [Thread(target=job, daemon=True) for job in (self._syncs, self._writes)]
        for thread in self._threads:
            thread.start()

    def add_samples(self, name: str, t: int, period: float, volts: Any) -> None:
        def append() -> None:
            if name not in self._analog:
                self._analog[name] = AnalogWriter(self.folder, name)
            self._analog[name].append(t, period, volts)

        self.add([lambda: self._guarded(append)])

    def flush(self) -> None:
        self.add([(written := Flag()).set])
        written.wait()

    def close(self, ended: bool) -> None:
        self._closing.set()
        self._threads[0].join()
        self._queue.put(None)
        self._threads[1].join()
        with suppress(OSError):
            self._log.close()
            self._syncing.close()
            self._heartbeat.close()
            for analog in self._analog.values():
                analog.close()
            (self.folder / RESERVE).unlink(missing_ok=True)
            if ended and not self.broken:
                (self.folder / HEARTBEAT).unlink()

    def _writes(self) -> None:
        lines: list[Event] = []

        def write_lines() -> None:
            self._write(encode(lines))
            lines.clear()

        for items in iter(self._queue.get, None):
            for item in items:
                if isinstance(item, dict):
                    lines.append(item)
                else:
                    write_lines()
                    item()
            if self._queue.empty() or len(lines) >= 500:
                write_lines()
        write_lines()

    def _write(self, data: bytes) -> None:
        failures = 0
        while data and not self.broken:
            try:
                data = data[self._log.write(data) :]
            except OSError as error:
                failures += 1
                self.broken = failures > 1
                self._failed(error)

    def _syncs(self) -> None:
        synced, last = 0, False
        while not last:
            last = self._closing.wait(SYNC_EVERY)
            beat = {"t": self.reached, "wall": time.time_ns() // 1000, "clock": now()}
            self.flush()
            size = beat["bytes"] = self._log.tell()
            if size != synced:
                self._guarded(lambda: _sync(self._syncing.fileno()))
            synced = size
            for analog in list(self._analog.values()):
                self._guarded(analog.sync)
            if beat["t"] is not None and not self.broken:
                with suppress(OSError):  # it only sharpens the time left on resuming
                    self._heartbeat.seek(0)
                    self._heartbeat.write(orjson.dumps(beat).ljust(120))
                    os.fsync(self._heartbeat.fileno())

    def _guarded(self, action: Callable[[], Any]) -> None:
        try:
            action()
        except OSError as error:
            self._failed(error)

    def _failed(self, error: OSError) -> None:
        with suppress(OSError):
            (self.folder / RESERVE).unlink()
        self._on_error(error)
