"""What the console knows of its folder, and what each open page holds."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from itertools import count
from pathlib import Path
from threading import Lock
from typing import Any

from rig.console.feed import Feed
from rig.errors import BadInput
from rig.hardware.rig_file import read_rig
from rig.lab.experiment import read_experiment
from rig.lab.records import Lab, open_lab
from rig.record.store import INFO


class Room:
    """A lab folder. Its files are read again for each call; only moving them needs a restart."""

    def __init__(self, folder: Path, demo: bool) -> None:
        self.folder, self.demo = folder, demo
        self.experiment = folder / "experiment.yaml"
        self.rig, self.data = folder / "rig.yaml", (folder / "data").resolve()
        self.backup: str | None = None
        if self.experiment.exists():
            experiment = read_experiment(self.experiment)
            self.rig, self.data = experiment.rig_path, experiment.data.resolve()
            self.backup = experiment.document.backup
        elif not self.rig.exists():
            mend = "go to the lab's folder, make one with `rig init`, or try `rig console --demo`"
            raise BadInput(f"{folder}: has no rig.yaml or experiment.yaml; {mend}")
        read_rig(self.rig)
        # Stop all in a demo must not end a real session.
        self.feed = Feed(self.rig, only_this_rig=demo)
        self.desks: set[Desk] = set()

    def lab(self) -> Lab:
        return open_lab(self.experiment, self.data)

    def session(self, given: str) -> Path:
        """A page can name only a session in the data folder, or one that has a tile."""
        folder = Path(given)
        # Checked before the disk is touched: on Windows a path can name another computer.
        inside = folder.is_relative_to(self.data) and ".." not in folder.parts
        if not ((inside or given in self.feed.traces) and (folder / INFO).is_file()):
            raise BadInput(f"{given}: not a session in {self.data}")
        return folder


class Desk:
    """Holds boxes for one page, ready to start or under check, and lets go when the page does."""

    def __init__(self, room: Room) -> None:
        self.room = room
        self._held: dict[int, tuple[Any, ExitStack]] = {}
        self._tickets, self._lock = count(1), Lock()
        room.desks.add(self)

    def hold(self, thing: AbstractContextManager[Any]) -> int:
        with ExitStack() as stack:
            entered = stack.enter_context(thing)
            with self._lock:
                if self in self.room.desks:
                    self._held[ticket := next(self._tickets)] = entered, stack.pop_all()
                    return ticket
        raise BadInput("The page was closed.")

    def held(self, ticket: int) -> Any:
        if entry := self._held.get(ticket):
            return entry[0]
        raise BadInput("The box is no longer held for this; close it and begin again.")

    @contextmanager
    def taken(self, ticket: int) -> Iterator[Any]:
        """For a last use, which the page's closing then cannot cut short."""
        with self._lock:
            self.held(ticket)
            thing, stack = self._held.pop(ticket)
        with stack:
            yield thing

    def release(self, tickets: list[int] | None = None) -> None:
        with ExitStack() as stacks, self._lock:
            for ticket in [t for t in self._held if tickets is None or t in tickets]:
                stacks.push(self._held.pop(ticket)[1])

    def close(self) -> None:
        with self._lock:
            self.room.desks.discard(self)
        self.release()
