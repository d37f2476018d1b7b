"""The requests that the real-time process serves. Each box starts, stops and fails singly."""

import gc
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from threading import Lock
from typing import Any

from filelock import FileLock, Timeout

from rig.clock import now
from rig.engine.animal import Animal, Rehearsal
from rig.engine.engine import Engine
from rig.errors import BadInput, Fault
from rig.hardware.rig_file import Rig, parse_rig
from rig.live.board import LiveBoard
from rig.live.box import LiveBox
from rig.live.cast import cast
from rig.live.channel import Message, digest, runtime_lock
from rig.live.loop import Loop
from rig.live.plan import Plan, build_engine
from rig.live.recovery import last_moment, reopen
from rig.live.source import find_protocol
from rig.live.status import Status, status_of


@dataclass
class _Session:
    box: LiveBox
    plan: Plan
    engine: Engine | None = None
    animal: Animal | None = None
    lock: FileLock | None = None  # on the record, which has one writer
    zero: int | None = None  # set if it is being resumed
    started: bool = False


class Host:
    def __init__(self, loop: Loop, tell: Callable[[Message], None]) -> None:
        self.loop, self.tell = loop, tell
        self.sessions: dict[int, _Session] = {}
        self._wiring = Lock()  # boards are opened and closed one request at a time

    def prepare(
        self, number: int, rig: Message, plan: Plan, resume: Message | None = None
    ) -> Message:
        """Connects the box and builds its engine. No output moves."""
        session = _Session(LiveBox(number, self.loop, {}), plan)
        try:
            wired = parse_rig(rig["document"], Path(rig["path"]))
            self._connect(session, wired)
            boards = {n: self.loop.boards[wired.identity(n)] for n in wired.box(plan["box"]).boards}
            if resume:
                self._reopen(session, **resume)
                source = find_protocol(resume.get("protocol") or plan["protocol"]["entry"])
            else:
                source = find_protocol(plan["protocol"]["entry"])
                if source.sha256 != plan["protocol"]["sha256"]:
                    raise BadInput(f"{source.entry}: changed just now; start again")
                plan["board_reflexes"] = [
                    [name for _, name in board.routes.values() if _ is session.box]
                    for board in boards.values()
                    if board.board.runs_reflexes
                ]
                session.engine = build_engine(source, plan, source.name)
            assert session.engine
            if any(
                not session.box.lines[line][0].board.runs_reflexes
                for _, line in session.engine.box.board_reflexes
            ):
                raise BadInput(f"{plan['box']}: the board's firmware has changed; run `rig flash`")
            if plan["simulated"] and plan.get("animal"):
                session.animal = cast(source, plan, session.engine)
        except BaseException:
            self._release(session)
            raise
        self.sessions[number] = session
        gc.freeze()  # so that no full collection walks what has been imported
        lines = wired.box(plan["box"]).lines.items()
        return {
            "board_reflexes": plan.get("board_reflexes", []),
            "boards": {name: _describe(board) for name, board in boards.items()},
            "levels": {n: boards[b].link.levels.get(line.address, False) for n, (b, line) in lines},
        }

    def start(self, number: int, folder: str, confirmed: bool) -> Status | None:
        session = self.sessions[number]
        box, engine, resuming = session.box, session.engine, session.zero is not None
        assert engine
        if not resuming:
            self._lock(session, Path(folder))
            box.attach(engine, Path(folder))

        def opening() -> None:
            if not resuming:
                engine.start()
            box.take_levels(at=None if resuming else box.zero)
            if resuming:
                box.report("recovered", "the session was resumed", "host", confirmed=confirmed)
            for board in {board for board, _ in box.lines.values() if board.trouble}:
                box.report("board_lost", str(board.trouble), board.board.name)
            if session.animal:
                box.rehearsal = Rehearsal(engine, session.animal)
            box.step(None)

        def closed() -> None:
            self._release(session)
            self.tell({"closed": number})

        session.started = True
        with self.loop.lock:
            box.begin(0 if session.zero is None else now() - session.zero, opening, closed)
            return self.status(number)

    def cancel(self, number: int) -> None:
        if (session := self.sessions.get(number)) and not session.started:
            self._release(session)

    def seal(self, number: int, **resume: Any) -> None:
        """Puts what happened into an interrupted session's record, and leaves it so."""
        session = _Session(LiveBox(number, self.loop, {}), {})
        try:
            self._reopen(session, **resume)
        finally:
            self._release(session)

    def command(self, number: int, name: str, value: Any) -> None:
        session = self.sessions.get(number)
        if not session or not session.box.live:
            raise BadInput("that session is not running")
        if name != "input":
            session.box.step("operator", name, value)
        elif session.plan["simulated"]:
            session.box.sense(str(value[0]), bool(value[1]), None)
        else:
            raise BadInput("only the mock rig takes inputs by hand")

    def status(self, number: int) -> Status | None:
        """Call it under the loop's lock."""
        session = self.sessions.get(number)
        if not session or not session.started or not (engine := session.engine):
            return None
        settings = session.plan["settings"] | engine.edited
        return status_of(engine, session.plan) | {"number": number, "settings": settings}

    def stop_all(self) -> None:
        for box in list(self.loop.boxes.values()):
            box.step("operator", "stop", "stopped")

    def abandon(self) -> None:
        """The supervisor has gone, so nothing would notice a hang."""
        if self.loop.lock.acquire(timeout=0.2):
            for box in list(self.loop.boxes.values()):
                box.tick()
                box.report("crash", "the supervisor died", "host")
                if box.live:
                    box.close()
            self.loop.lock.release()
            deadline = time.monotonic() + 5
            while any(s.started for s in list(self.sessions.values())):
                if time.monotonic() > deadline:
                    break
                time.sleep(0.01)
        for board in list(self.loop.boards.values()):
            board.link.close()

    def _connect(self, session: _Session, rig: Rig) -> None:
        wiring, boards = rig.box(session.plan["box"]), self.loop.boards
        role_of = {name: role for role, name in session.plan["roles"].items()}
        with self._wiring:
            for name, (board_name, line) in wiring.lines.items():
                wanted, identity = rig.boards[board_name], rig.identity(board_name)
                board = boards.get(identity) or boards.setdefault(identity, LiveBoard(wanted))
                if line.address in board.routes:
                    raise BadInput(
                        f"{wiring.name}: is in use; stop its session, or use another box"
                    )
                if not board.is_wired_as(wanted):
                    raise BadInput(
                        f"{wanted.place}: its wiring has changed while another box runs on it; "
                        "let that finish first"
                    )
                device, dot, part = name.partition(".")
                name = role_of.get(device, device) + dot + part
                board.routes[line.address] = (session.box, name)
                session.box.lines[name] = (board, line)

    def _reopen(
        self, session: _Session, folder: str, protocol: str | None = None, cause: Any = None
    ) -> None:
        self._lock(session, Path(folder))
        replayed = reopen(Path(folder), protocol)
        reached, session.zero = last_moment(Path(folder), replayed)
        box, engine = session.box, replayed.engine
        session.engine = engine
        box.attach(engine, Path(folder), replayed.log.ending)
        box.writer.add(replayed.unlogged)
        if engine.gaps != {"host"}:
            cause = dict(cause or {"message": "the computer or the rig's processes stopped"})
            t = max(reached, engine.timers.now)
            engine.feed(t, "fault", "crash", cause.pop("message"), {"source": "host", **cause})
        box.hand_over()
        box.writer.flush()
        if box.writer.broken:
            raise Fault(f"{folder}: its record cannot be written; check the disk")
        if engine.ended:
            raise BadInput(f"{folder}: was already stopping, and has now ended")

    def _lock(self, session: _Session, folder: Path) -> None:
        lock = runtime_lock(f"session-{digest(str(folder.resolve()))}")
        try:
            lock.acquire(timeout=3)
        except Timeout:
            raise BadInput(f"{folder}: is still running; `rig stop` ends it") from None
        session.lock = lock

    def _release(self, session: _Session) -> None:
        if not session.started and hasattr(session.box, "writer"):
            session.box.writer.close(session.box.engine.ended)
        if session.lock:
            session.lock.release()
        with self._wiring:
            for board, line in session.box.lines.values():
                del board.routes[line.address]
            for identity, board in list(self.loop.boards.items()):
                if not board.routes:
                    self.loop.boards.pop(identity).close()
        self.sessions.pop(session.box.number, None)


def _describe(live: LiveBoard) -> dict[str, Any]:
    if live.trouble:
        raise Fault(f"{live.board.place}: {live.trouble}")
    trips = [trip for _ in range(3) if (trip := live.board.round_trip()) is not None]
    return live.board.describe() | {"round_trip": statistics.median(trips) / 1e6 if trips else None}
