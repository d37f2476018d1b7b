"""pyControl sessions: .txt up to version 1.8, and .tsv from 2.0."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path

from rig.errors import BadInput
from rig.record.importers.import_map import ImportMap
from rig.record.importers.recording import Recording, edge
from rig.record.log import Event

NAME = "pyControl"
Row = tuple[float, str, str]  # seconds, type, content

_TSV = re.compile(r"\s*time\ttype\tsubtype\tcontent\s", re.IGNORECASE)
_TXT = re.compile(r"^I (Subject ID|Task name|Experiment name) *:", re.MULTILINE)
_OFFSET = re.compile(r"(.+)_(out|off|release)")
_CUT_SHORT = "the file is cut short; copy it again, or delete that line"


def recognises(text: str) -> bool:
    return bool(_TSV.match(text) or _TXT.search(text, 0, 2000))


def read(path: Path, text: str, meaning: ImportMap) -> Iterator[Recording]:
    new = bool(_TSV.match(text))
    info, rows = (_tsv if new else _txt)(path, text)
    try:
        start = datetime.fromisoformat(
            info["start_time" if new else "start_date"].replace("/", "-")
        )
    except (KeyError, ValueError):
        raise BadInput(f"{path}: its header has no readable start; copy the file again") from None
    rows.sort(key=lambda row: row[0])
    unfinished = "it has no end_time, so pyControl crashed or the file is cut short"
    yield Recording(
        subject=info.get("subject_id", ""),
        start=_in_lab_zone(start, path) if new else start,
        program=info.get("task_name", "pycontrol"),
        events=_events(rows, meaning),
        duration=rows[-1][0] if rows else 0,
        labels={"box": info.get("setup_id", ""), "experiment": info.get("experiment_name", "")},
        details={"header": info},
        devices=frozenset(name.split()[0] for name in meaning.names.values()),
        notes=[unfinished] if new and "end_time" not in info else [],
    )


def _in_lab_zone(start: datetime, path: Path) -> datetime:
    """The header's time is UTC, and the one in the file's name is the lab's."""
    start = start if start.tzinfo else start.replace(tzinfo=UTC)
    try:
        local = datetime.strptime(path.stem[-17:], "%Y-%m-%d-%H%M%S").replace(tzinfo=UTC)
        quarter_hours = round((local - start).total_seconds() / 900)
        return start.astimezone(timezone(timedelta(minutes=15 * quarter_hours)))
    except ValueError:
        return start.astimezone()


def _tsv(path: Path, text: str) -> tuple[dict[str, str], list[Row]]:
    info, rows, lines = {}, [], text.split("\n")
    for number, line in enumerate(lines, 1):
        if not line.strip() or _TSV.match(line + "\n"):
            continue
        found = re.fullmatch(r"(\d+(?:[.,]\d*)?)\t(\w+)\t([^\t]*)\t(.*)", line)
        if not found or (
            number == len(lines) and "end_time" not in line and "end_time" not in info
        ):
            raise BadInput(f'{path}, line {number}: "{line[:40]}" is not whole: {_CUT_SHORT}')
        t, kind, subtype, content = map(str.strip, found.groups())
        if kind == "info":
            if subtype in info:
                raise BadInput(f"{path}, line {number}: a second session starts; split the file")
            info[subtype] = content
        rows.append((float(t.replace(",", ".")), kind, content))
    return info, rows


def _txt(path: Path, text: str) -> tuple[dict[str, str], list[Row]]:
    info: dict[str, str] = {}
    known: dict[str, tuple[str, str]] = {}
    rows: list[Row] = []
    lines, latest = text.split("\n"), 0.0
    for number, line in enumerate(lines, 1):
        tag, _, rest = line.strip().partition(" ")
        milliseconds, _, content = rest.partition(" ")
        if tag == "I":
            label, _, value = rest.partition(":")
            if (key := label.strip().lower().replace(" ", "_")) in info:
                raise BadInput(f"{path}, line {number}: a second session starts; split the file")
            info[key] = value.strip()
        elif tag in ("S", "E") and rest.startswith("{"):
            pairs = re.findall(r"""['"]([^'"]+)['"]\s*:\s*(\d+)""", rest)
            known |= {code: ("state" if tag == "S" else "event", name) for name, code in pairs}
        elif tag == "D":
            # With no line break after it, "1" may be what is left of "12".
            cut = number == len(lines) and sum(code.startswith(content) for code in known) > 1
            if cut or not milliseconds.isdecimal() or content not in known:
                raise BadInput(f'{path}, line {number}: "{line[:40]}" is not whole: {_CUT_SHORT}')
            latest = int(milliseconds) / 1000
            rows.append((latest, *known[content]))
        elif tag in ("P", "V") and re.fullmatch(r"-1|\d+", milliseconds):  # -1 is after the end
            t = latest if milliseconds == "-1" else int(milliseconds) / 1000
            rows.append((t, "print" if tag == "P" else "variable", content))
        elif tag:  # an error, or a further line of a message
            rows.append((latest, "error" if tag[0] == "!" else "print", line.lstrip("! ")))
    if not known:
        raise BadInput(f"{path}: no tables of states and events; the file is cut short")
    return info, rows


def _events(rows: list[Row], meaning: ImportMap) -> list[Event]:
    seen = {content for _, kind, content in rows if kind == "event"}
    offsets = {}
    for name in seen - set(meaning.names):
        if found := _OFFSET.fullmatch(name):
            onsets = (found[1] + suffix for suffix in ("", "_in", "_on", "_press"))
            if onset := next((onset for onset in onsets if onset in seen), None):
                offsets[name] = f"{onset} off"
    events = []
    for t, kind, content in rows:
        if kind == "event":
            events.append(edge(t, offsets.get(content, content)))
        elif kind == "state":
            events.append({"t": t, "kind": "state", "name": content, "value": 1})
            if content in meaning.names or content in (meaning.rewards or ()):
                events.append(edge(t, content))  # pyControl logs no outputs; a state stands in
        elif kind in ("error", "warning"):
            events.append({"t": t, "kind": "fault", "name": kind, "value": content})
        elif kind != "info":
            events.append({"t": t, "kind": "operator", "name": kind, "value": content})
    return events
