"""FED3 logs. A poke's row is written when the poke ends, and a pellet's when it is taken."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from rig.errors import BadInput
from rig.files.table import Table, read_table
from rig.record.importers.import_map import ImportMap
from rig.record.importers.recording import Recording, edge
from rig.record.log import Event

NAME = "FED3"
_TIME = "mm:dd:yyyy_hh:mm:ss"
_COUNTS = {"left": "left_poke_count", "right": "right_poke_count", "pellet": "pellet_count"}


def recognises(text: str) -> bool:
    return bool(re.search("left.poke.count", text[:5000], re.IGNORECASE))


def read(path: Path, text: str, meaning: ImportMap) -> Iterator[Recording]:
    table = read_table(path, [[_TIME, *_COUNTS.values()]])
    frame, notes = table.frame, list[str]()
    if not text.endswith("\n") and not frame.iloc[-1, -1] and all(frame.iloc[:-1, -1]):
        raise BadInput(
            f"{path}, line {frame.index[-1]}: the file is cut short; copy it again from the card, "
            "or delete that line"
        )
    when = _times(table, meaning)
    if len(when) > 10 and not when.dt.second.any():
        notes.append("its times are whole minutes, as a spreadsheet saves them; use the original")
    rows = pd.DataFrame({"t": (when - when.iloc[0]).dt.total_seconds(), "event": _kinds(table)})
    rows["active"] = _text(table, "high_prob_poke", "active_poke").str.lower()
    for name, *columns in (("ratio", "fr", "fr_ratio"), ("wait", "retrieval_time")):
        rows[name] = pd.to_numeric(_text(table, *columns).str.replace(",", "."), errors="coerce")
    sides = set(rows["active"]) & {"left", "right"}
    choosing = "high_prob_poke" in frame or (len(sides) == 2 and not (rows["ratio"] > 1).any())
    ratio = bool(sides) and not choosing and rows["event"].isin(["left", "right"]).any()
    events, trials = _events(rows, ratio)
    device = _text(table, "device_number").iloc[0].removesuffix(".0")
    yield Recording(
        subject=f"FED{device:0>3}" if device else path.stem,
        start=when.iloc[0].to_pydatetime(),
        program=_text(table, "session_type").iloc[0] or "fed3",
        events=events,
        labels={"box": device},
        details={"library": _text(table, "library_version", "fed_version").iloc[0]},
        trials=trials if choosing else None,
        devices=frozenset({"feeder", "active_lever"} if ratio else {"feeder"}),
        notes=notes,
    )


def _text(table: Table, *columns: str) -> pd.Series:
    """The first of the names that library versions give one column."""
    found = (table.frame[column] for column in columns if column in table.frame)
    return next(found, pd.Series("", index=table.frame.index))


def _times(table: Table, meaning: ImportMap) -> pd.Series:
    text = table.frame[_TIME]
    # The device writes the month first, as the column's name says; a spreadsheet may not.
    order = r"\3-\2-\1" if meaning.dates == "day/month/year" else r"\3-\1-\2"
    as_written = text.str.replace(r"^(\d\d?)/(\d\d?)/(\d{4})", order, regex=True)
    when = pd.to_datetime(as_written, format="%Y-%m-%d %H:%M:%S", errors="coerce")
    if when.isna().any():
        when = table.dates(_TIME)
    back = when.diff() < pd.Timedelta(0)
    table.refuse(back, _TIME, "is before the row above; split the file where the clock was set")
    return when


def _kinds(table: Table) -> pd.Series:
    """Each row's event. Where it is not named, as by the first libraries, the counts show it."""
    named = _text(table, "event").str.lower()
    counts = pd.DataFrame({kind: table.numbers(column) for kind, column in _COUNTS.items()})
    risen = counts.diff().fillna(counts) > 0
    counted = risen[["pellet", "left", "right"]].idxmax(axis=1).where(risen.any(axis=1), "")
    return named.where(named.str.fullmatch(r"\w+", flags=re.ASCII) & (named != "poke"), counted)


def _events(rows: pd.DataFrame, ratio: bool) -> tuple[list[Event], list[dict[str, Any]]]:
    """The events, and the trials if each poke is a choice."""
    events: list[Event] = []
    trials: list[dict[str, Any]] = []
    poked = ready = 0.0
    for t, event, active, required, wait in rows.itertuples(index=False):
        known = {"ratio": int(required)} if ratio and required >= 1 else {}
        if event in ("left", "right"):
            lever = "active_lever" if event == active else "inactive_lever"
            events.append(edge(t, lever if ratio else f"{event}_poke", side=event, **known))
            high = active if active in ("left", "right") else None
            trials.append(
                {"choice": event, "high_side": high, "rewarded": 0, "start": ready, "response": t}
            )
            poked = ready = t
        elif event == "pellet":
            # After a minute the device stops timing; the pellet then fell at the last poke.
            fell = max(ready, t - wait) if wait >= 0 else poked if poked >= ready > 0 else t
            events += [edge(fell, "feeder", **known), edge(t, "magazine")]
            if trials:
                trials[-1]["rewarded"] = 1
            ready = t
        elif event:  # a poke that did not count, such as LeftWithPellet
            events.append(edge(t, re.sub(r"^(left|right)", r"\1_", event)))
    return sorted(events, key=lambda event: event["t"]), trials
