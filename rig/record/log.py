"""The lines of events.jsonl.

The log is only ever appended to. A line cut short by a crash is passed over: it is either the
last one, or the next writer closed it with TORN. Damage anywhere else is refused.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from types import NoneType
from typing import Any

import orjson

from rig.errors import BadInput
from rig.files.folder import read_bytes

Event = dict[str, Any]

MAX_BYTES = 2_000_000_000
TORN = b" <torn>"
KINDS = frozenset({"input", "output", "state", "trial", "operator", "fault", "end"})
# The further keys that readers compute with, and the types that each may have.
_TYPES = dict.fromkeys(("t_board", "late", "width", "reward"), (int, float)) | {
    "volume": (int, float, NoneType),
    "trial": (int, NoneType),
    "device": (str,),
    "unsent": (list,),
}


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
    events, torn, ending = list[Event](), [], b"\n" if lines[-1] else b""
    for number, line in enumerate(lines, 1):
        if (event := _decode(line)) and ("unsent" not in event or _names_rewards(event, events)):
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
    for key in event if len(event) > 4 else ():
        if key in _TYPES and type(event[key]) not in _TYPES[key]:
            return None
    return event if whole and "value" in event else None


def _names_rewards(end: Event, before: list[Event]) -> bool:
    given = {event["reward"] for event in before if "reward" in event}
    return all(type(number) is int and number in given for number in end["unsent"])
