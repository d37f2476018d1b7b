"""The lines of events.jsonl.

The log is only ever appended to. A line cut short by a crash is passed over: it is either the
last one, or the next writer closed it with TORN. Damage anywhere else is refused.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import orjson

from rig.errors import BadInput
from rig.files.folder import read_bytes

Event = dict[str, Any]

MAX_BYTES = 2_000_000_000
TORN = b" <torn>"
KINDS = frozenset({"input", "output", "state", "trial", "operator", "fault", "end"})


@dataclass(frozen=True)
class Log:
    events: list[Event]
    torn: list[int]  # line numbers
    ending: bytes  # what a writer must append before its first line

    def line_number(self, index: int) -> int:
        number = index + 1
        for torn in self.torn:
            number += torn <= number
        return number


def encode(events: Iterable[Event]) -> bytes:
    option = orjson.OPT_APPEND_NEWLINE | orjson.OPT_SERIALIZE_NUMPY
    lines = bytearray()
    for event in events:  # not joined: orjson reserves kilobytes for each line that is kept
        lines += orjson.dumps(event, option=option)
    return bytes(lines)


def read_log(path: Path) -> Log:
    lines = read_bytes(path, MAX_BYTES).split(b"\n")
    events, torn, ending = [], [], b"\n" if lines[-1] else b""
    for number, line in enumerate(lines, 1):
        if event := _decode(line):
            events.append(event)
        elif line.rstrip().endswith(TORN):
            torn.append(number)
        elif line and number == len(lines):
            torn.append(number)
            ending = TORN + b"\n"
        elif line.strip():
            raise BadInput(f"{path}, line {number}: damaged; restore the file from a backup")
    return Log(events, torn, ending)


def _decode(line: bytes) -> Event | None:
    try:
        event = orjson.loads(line)
        whole = (
            abs(event["t"]) < 1e10
            and event["kind"] in KINDS
            and type(event["name"]) is str
            and (event["kind"] != "trial" or type(event["row"]) is dict)
        )
    except (orjson.JSONDecodeError, KeyError, TypeError):
        return None
    return event if whole and "value" in event else None
