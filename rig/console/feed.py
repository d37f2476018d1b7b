"""Follows running sessions for the tiles. It only reads, so nothing here can hold one up."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from threading import Lock
from typing import Any

import orjson

from rig.errors import BadInput
from rig.live import sessions
from rig.live.channel import Channel, Gone, cards
from rig.live.status import Status
from rig.record.log import Event
from rig.record.store import EVENTS, read_info, read_json

# A page that opens late in a long session catches up in steps, while its lamps stay live.
BYTES_A_STEP, MARKS_A_STEP = 200_000, 2_000

Mark = list[Any]  # [t, "on" | "reward" | "trial" | "note", a name, a row or a text]


@dataclass
class Trace:
    """One session's latest status, and what its log has added to the plot."""

    folder: Path
    about: dict[str, Any]
    status: Status
    marks: list[Mark] = field(default_factory=list)
    levels: dict[str, bool] = field(default_factory=dict)
    onsets: Counter[str] = field(default_factory=Counter)
    offset: int = 0
    paused: bool = False
    end: Event | None = None

    def read(self) -> bool:
        """Takes the log's new whole lines, and says whether it has caught up."""
        with (self.folder / EVENTS).open("rb") as log:
            log.seek(self.offset)
            data = log.read(BYTES_A_STEP) + log.readline()
        whole = data[: data.rfind(b"\n") + 1]
        self.offset += len(whole)
        for line in whole.splitlines():
            try:
                self._take(orjson.loads(line))
            except (orjson.JSONDecodeError, KeyError, TypeError):
                continue  # torn by a crash; the analysis reports damage
        return len(data) < BYTES_A_STEP

    def lamps(self) -> Status:
        """From the log, which is up to a tenth of a second ahead of the status."""
        lit = {
            key: {name: self.levels.get(name, bool(on)) for name, on in self.status[key].items()}
            for key in ("inputs", "outputs")
        }
        return lit | {"counts": {name: self.onsets[name] for name in self.status["counts"]}}

    def _take(self, event: Event) -> None:
        t, kind, name, value = event["t"], event["kind"], event["name"], event["value"]
        if kind in ("input", "output"):
            self.levels[name] = value == 1
        if kind == "input" and value == 1 and not self.paused and "initial" not in event:
            self.marks.append([t, "on", name])
            self.onsets[name] += 1
        elif kind == "output" and value and "reward" in event and "retry" not in event:
            self.marks.append([t, "reward", name])
        elif kind == "trial":
            self.marks.append([t, "trial", event["row"]])
        elif kind == "operator" and name == "note":
            self.marks.append([t, "note", value])
        elif kind == "state" and name == "session.paused":
            self.paused = bool(value)
        elif kind == "end":
            self.end = event


class Feed:
    """The running sessions, and the last one to end in each box."""

    def __init__(self, rig: Path, only_this_rig: bool = False) -> None:
        self.rig, self.only_this_rig = str(rig.resolve()), only_this_rig
        self.traces: dict[str, Trace] = {}
        self.lock = Lock()  # held while polling, and while reading the traces
        self._channels: dict[str, Channel] = {}

    def running(self) -> list[Status]:
        return list(filter(self._shows, sessions.running()))

    def _shows(self, status: Status) -> bool:
        return status["rig"] == self.rig or not self.only_this_rig

    def _statuses(self) -> list[Status]:
        """As `running`, without a new handshake with every supervisor at every frame."""
        statuses, kept = [], {}
        for card in cards():
            with suppress(Gone):
                channel = self._channels.get(card.get("key", "")) or Channel(card)
                statuses += channel.ask("status")
                kept[card["key"]] = channel
        self._channels = kept
        return statuses

    def poll(self) -> None:
        live = {status["session"]: status for status in self._statuses() if self._shows(status)}
        busy = {(status["rig"], status["box"]) for status in live.values()}
        for key in {**self.traces, **live}:
            try:
                if key in live:
                    self._follow(key, live[key])
                elif (self.traces[key].status["rig"], self.traces[key].status["box"]) in busy:
                    del self.traces[key]
                else:
                    self._settle(self.traces[key])
            except (OSError, BadInput):  # its folder was moved, or its drive is away
                if key not in live:
                    del self.traces[key]

    def _follow(self, key: str, status: Status) -> None:
        # The tile and its Stop button do not wait on a readable folder.
        trace = self.traces.setdefault(key, Trace(Path(key), {}, {}))
        trace.status = status | {"here": status["rig"] == self.rig, "settings": {}}
        trace.about = trace.about or _about(trace.folder)
        hidden = trace.about["hidden_settings"]
        trace.status["settings"] = {k: v for k, v in status["settings"].items() if k not in hidden}
        if trace.read():
            trace.status |= trace.lamps()

    def _settle(self, trace: Trace) -> None:
        if "analysed" not in trace.status and trace.read():
            trace.status = trace.status | _outcome(trace) | {"analysed": False}
        path = trace.folder / "results.json"  # written after the report
        if trace.end and trace.status.get("analysed") is False and path.is_file():
            results = read_json(path)
            if results.get("end_reason"):  # else they are from before it was resumed
                keys = ("rewards", "manual_rewards", "volume")
                totals = {key: results["measures"].get(key) or 0 for key in keys}
                trace.status = trace.status | totals | {"analysed": True}


class Viewer:
    """What one page has been sent, so that it is sent only changes."""

    def __init__(self, feed: Feed) -> None:
        self.feed = feed
        self.sent: dict[str, tuple[Trace, Status, int]] = {}

    def news(self) -> dict[str, Any]:
        """By session, the status keys that changed and the new marks; None once it is gone."""
        with self.feed.lock:
            self.feed.poll()
            return self._changes()

    def _changes(self) -> dict[str, Any]:
        news: dict[str, Any] = dict.fromkeys(self.sent.keys() - self.feed.traces.keys())
        self.sent = {key: sent for key, sent in self.sent.items() if key not in news}
        for key, trace in self.feed.traces.items():
            known, before, count = self.sent.get(key, (trace, {}, 0))
            if known is not trace:  # dropped and found again between two looks
                news[key] = None
                del self.sent[key]
                continue
            status = trace.about | trace.status
            changes = {k: v for k, v in status.items() if k not in before or before[k] != v}
            marks = trace.marks[count : count + MARKS_A_STEP]
            self.sent[key] = (trace, status, count + len(marks))
            if changes or marks:
                news[key] = {"status": changes, "marks": marks}
        return news


def _outcome(trace: Trace) -> Status:
    """The last status that was seen is a moment short of the end, so the log completes it."""
    status, end = trace.status, trace.end
    found = trace.lamps() | {k: dict.fromkeys(status[k], False) for k in ("inputs", "outputs")}
    found["trials"] = sum(kind == "trial" for _, kind, _ in trace.marks)
    if not end:
        return found | {"phase": "interrupted"}
    left = status["duration"] - end["value"]
    return found | {"phase": "ended", "reason": end["name"], "t": end["t"], "time_left": left}


def _about(folder: Path) -> dict[str, Any]:
    """Only these keys leave session.json, which may also hold a hidden condition."""
    info = read_info(folder)
    return {
        "columns": info["protocol"].get("columns", []),
        "stage": info.get("stage"),
        "virtual": bool(info.get("animal")),
        "hidden_settings": info.get("hidden_settings", []) if info.get("hidden") else [],
    }
