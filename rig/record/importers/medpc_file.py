"""MED-PC's two text layouts, read into headers and numbers. What the numbers mean is the map's."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import isfinite
from string import ascii_uppercase

import numpy as np

from rig.errors import BadInput

SEAL = -987.987  # a program writes this to end an array early
CUT_SHORT = "the file is cut short; copy it again from the MED-PC computer"

_SESSION = re.compile(r"\nStart Date:", re.IGNORECASE)
_VARIABLE = re.compile(r"\n([A-Z]):")
_COMMENT = re.compile(r"\n\\([^\n]*)")
_FILE = re.compile(r"\nFile:([^\n]*)")
_AFTER_TAB = re.compile(r"(\d: +[^\t\n]*\d)\t[^\n]*")
_STRIPPED = re.compile(r"\s*(\d{1,4} *\n){6}(.*\n){3}( *\d+ *\n){9} *0?[.,]3 *\n")
_STRIPPED_HEADER = 19  # lines before the 26 lengths


@dataclass(frozen=True)
class Printout:
    """One session as MED-PC saved it."""

    header: dict[str, str]  # by lower-case label: "start date", "subject", "msn", "file"
    scalars: dict[str, float]
    arrays: dict[str, np.ndarray]
    comments: list[str]
    open_end: str = ""  # the array that ends the file, if nothing shows that it is whole
    mid_line: bool = False  # the file ends with no line break, as MED-PC never leaves it


def is_medpc(text: str) -> bool:
    return bool(_SESSION.search("\n" + text) and _VARIABLE.search(text) or _STRIPPED.match(text))


def read_printouts(text: str, place: str) -> Iterator[Printout | BadInput]:
    """Each session of a file, or what is wrong with it: a bad one spoils no other."""
    return (_stripped if _STRIPPED.match(text) else _annotated)(text, place)


def _annotated(text: str, place: str) -> Iterator[Printout | BadInput]:
    text = "\n" + text
    starts = [found.start() for found in _SESSION.finditer(text)]
    named = _FILE.search(text, 0, starts[0])
    earlier: list[Printout] = []
    for number, (start, end) in enumerate(zip(starts, [*starts[1:], len(text)], strict=True), 1):
        body = text[start:end]
        try:
            printout = _session(body, named[1].strip() if named else "")
            if end == len(text):
                _check_whole(printout, body, earlier)
                open_end = _open_end(printout, body)
                printout = replace(printout, open_end=open_end, mid_line=body[-1] != "\n")
        except ValueError as error:
            yield BadInput(f"{place}, session {number}: {error}")
        else:
            earlier.append(printout)
            yield printout
        named = _FILE.search(body) or named


def _session(body: str, file: str) -> Printout:
    comments = _COMMENT.findall(body) if "\\" in body else []
    if comments or "File:" in body:
        body = _FILE.sub("", _COMMENT.sub("", body) if comments else body)
    top, *parts = _VARIABLE.split(body)
    labelled = (line.partition(":") for line in top.splitlines())
    header = {label.strip().lower(): value.strip() for label, _, value in labelled if label}
    if not parts:
        raise ValueError(f"it has a header and no variables: {CUT_SHORT}")
    scalars, arrays = {}, {}
    for letter, block in zip(parts[::2], parts[1::2], strict=True):
        if letter in scalars or letter in arrays:
            raise ValueError(f'{letter} comes twice: a "Start Date:" line is missing before it')
        if "\t" in block:
            block = _AFTER_TAB.sub(r"\1", block)  # notes typed beside the numbers
        block = block.replace(",", ".")  # Windows' decimal sign; MED-PC groups no thousands
        if ":" in block or not block.strip():
            arrays[letter] = _array(letter, block)
        else:
            scalars[letter] = _number(block.strip().split("\t")[0], letter)
    return Printout(header | {"file": file}, scalars, arrays, comments)


def _array(letter: str, block: str) -> np.ndarray:
    """Rows of `index: values`, converted in one call and checked against their indices."""
    rows = block.count(":")
    if not rows:
        return np.empty(0)
    width = len(block[block.index(":") + 1 :].split("\n", 1)[0].split())
    try:
        numbers = np.fromstring(block.replace(":", " "), sep=" ")
    except ValueError:
        return _array_by_row(letter, block)
    indices = numbers[:: width + 1]
    if (
        len(numbers) % (width + 1) == 1
        or not np.array_equal(indices, np.arange(rows) * width)
        or not np.isfinite(numbers).all()
    ):
        return _array_by_row(letter, block)
    return np.delete(numbers, slice(None, None, width + 1))


def _array_by_row(letter: str, block: str) -> np.ndarray:
    values: list[float] = []
    for row in filter(None, map(str.strip, block.splitlines())):
        index, _, cells = row.partition(":")
        if index != str(len(values)) or not cells:
            raise ValueError(
                f'array {letter} should go on from element {len(values)}, and has "{row[:40]}": '
                "the file is cut short or was edited; copy it again from the MED-PC computer"
            )
        values += [_number(cell, f"{letter}, row {index}") for cell in cells.split()]
    return np.array(values)


def _number(text: str, place: str) -> float:
    try:
        if isfinite(number := float(text)):
            return number
    except ValueError:
        pass
    raise ValueError(f'{place} holds "{text[:40]}", which is not a number; mend that line')


def _check_whole(printout: Printout, body: str, earlier: list[Printout]) -> None:
    """The layout has no end mark, so a cut shows only against the rest of the file."""
    before, _, last = body.rpartition("\n")
    if last and not last.startswith("\\"):
        decimals = len(["", *re.findall(r"\d[.,](\d+)$", before[-200:], re.MULTILINE)][-1])
        ending = rf"[.,]\d{{{decimals}}}" if decimals else r"\d"
        # Whole numbers are aligned to the right, so one that is cut ends before the one above.
        above = before.rpartition("\n")[2]
        early = not decimals and above[:1] == " " and above[len(last) - 1 :][:2].isdecimal()
        if (early and len(above) > len(last)) or not re.fullmatch(rf".*:.*{ending}\s*", last):
            raise ValueError(f'it stops in the middle of the line "{last.strip()}": {CUT_SHORT}')
    alike = [other for other in earlier if other.header.get("msn") == printout.header.get("msn")]
    final = max(printout.arrays, default="")
    for letter in ascii_uppercase if alike else "":
        others = [other.arrays.get(letter, np.empty(0)) for other in alike]
        size, least = len(printout.arrays.get(letter, ())), min(map(len, others))
        padded = all(len(other) == least > 100 and not other[-1] for other in others)
        if size < least and (letter > final or (letter == final and padded)):
            raise ValueError(
                f"array {letter} has {size} values, and at least {least} in the same "
                f"program's other sessions: {CUT_SHORT}"
            )


def _open_end(printout: Printout, body: str) -> str:
    """Padding, a seal, a short last row, a comment or an empty line each close an array."""
    letter, values = next(reversed(printout.arrays.items()), ("", np.empty(0)))
    if not len(values):
        return letter if body.endswith((f"\n{letter}:", f"\n{letter}:\n")) else ""
    if values[-1] <= 0:
        return ""
    rows = body.rpartition(f"\n{letter}:")[2].lstrip().splitlines() or [""]
    full = rows[-1][:1] != "\\" and len(rows[-1].split()) >= len(rows[0].split())
    return letter if full or not body.endswith("\n") else ""


def _stripped(text: str, place: str) -> Iterator[Printout | BadInput]:
    lines, at, number = text.strip().split("\n"), 0, 0
    while at < len(lines):
        number += 1
        try:
            printout, at = _stripped_session(lines, at)
        except ValueError as error:
            yield BadInput(f"{place}, session {number}: {error}")
            return  # without its lengths, the next session cannot be found
        yield printout


def _stripped_session(lines: list[str], at: int) -> tuple[Printout, int]:
    top = [line.strip() for line in lines[at : at + _STRIPPED_HEADER]]
    if not _STRIPPED.match("\n".join(top) + "\n"):
        raise ValueError(f"line {at + 1} should start a session's header: {CUT_SHORT}")
    header = dict(zip(("subject", "experiment", "group", "box"), top[6:10], strict=True))
    header |= {"start date": "/".join(top[:3]), "end date": "/".join(top[3:6])}
    header |= {"start time": ":".join(top[10:13]), "end time": ":".join(top[13:16])}
    at += _STRIPPED_HEADER
    lengths = _lines_as_numbers(lines, at, 26, "the list of lengths")
    if ((lengths < 0) | (lengths % 1 != 0)).any():
        raise ValueError(f"lines {at + 1} to {at + 26} should be the lengths of A to Z")
    at += 26
    variables = {}
    for letter, length in zip(ascii_uppercase, map(int, lengths), strict=True):
        variables[letter] = _lines_as_numbers(lines, at, length, f"array {letter}")
        at += length
    comments = []
    while at < len(lines) and lines[at].strip()[:1] in ("", "\\"):
        comments += [lines[at].strip()[1:]] if lines[at].strip() else []
        at += 1
    # The layout does not tell a variable from an array of one, so those are both.
    scalars = {letter: float(one[0]) for letter, one in variables.items() if len(one) == 1}
    return Printout(header, scalars, variables, comments), at


def _lines_as_numbers(lines: list[str], at: int, count: int, what: str) -> np.ndarray:
    chosen = lines[at : at + count]
    if len(chosen) < count:
        raise ValueError(f"{what} has {len(chosen)} of its {count} values: {CUT_SHORT}")
    numbered = enumerate(chosen, at + 1)
    return np.array([_number(line.replace(",", "."), f"line {n}") for n, line in numbered])
