"""Copies finished sessions and journals to a second folder, and proves the copy by reading it.

A record in the copy is never replaced: if it differs, either side may be the damaged one.
"""

import os
import shutil
import time
from dataclasses import dataclass, field
from hashlib import file_digest
from pathlib import Path
from uuid import uuid4

from rig.errors import BadInput
from rig.files.folder import move, writable
from rig.lab.journal import JOURNAL
from rig.record.session import load
from rig.record.store import EVENTS, INFO, find_sessions

REBUILT = ("trials.csv", "series.csv", "results.json", "report.html")


@dataclass
class Backup:
    sessions: int = 0
    copied: int = 0  # files
    verified: int = 0  # files, the copied ones included
    unfinished: list[Path] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


def back_up(data: str | Path, destination: str | Path, verify_only: bool = False) -> Backup:
    data, destination = Path(data), Path(destination).expanduser()
    here, there = data.resolve(), destination.resolve()
    if not data.is_dir():
        raise BadInput(f"{data}: no such folder; name the data folder with --data")
    if here.is_relative_to(there) or there.is_relative_to(here):
        raise BadInput(f"{destination}: overlaps {data}; choose a folder apart from it")
    if not verify_only:
        writable(destination)
    result, files = Backup(), list[Path]()
    for folder in find_sessions([data]):
        try:
            finished = load(folder).end_reason or _abandoned(folder)
        except BadInput as error:
            finished = True  # a damaged session is still worth a copy
            result.problems.append(str(error))
        if not finished:
            result.unfinished.append(folder)
            continue
        result.sessions += 1
        # session.json goes last, so that half a copy is never taken for a session.
        files += sorted(folder.rglob("*"), key=lambda file: file == folder / INFO)
    files += sorted(data.glob(f"**/{JOURNAL}/*.json"))
    for file in files:
        if file.is_file() and not file.name.startswith("."):
            _mirror(file, destination / file.relative_to(data), result, verify_only)
    return result


def _abandoned(folder: Path) -> bool:
    """A session that crashed, and has not been resumed in a day, will not be."""
    return time.time() - (folder / EVENTS).stat().st_mtime > 86400


def _mirror(file: Path, copy: Path, result: Backup, verify_only: bool) -> None:
    try:
        digest, there = _digest(file), copy.exists()
        if there and _digest(copy) == digest:
            result.verified += 1
        elif there and file.name not in REBUILT and not _grew(file, copy):
            result.problems.append(f"{copy}: differs from {file}; neither was changed")
        elif verify_only:
            result.problems.append(f"{copy}: {'out of date' if there else 'missing'}")
        else:
            _copy(file, copy, digest)
            result.copied += 1
            result.verified += 1
    except OSError as error:
        result.problems.append(f"{copy}: {error.strerror or error}")


def _grew(file: Path, copy: Path) -> bool:
    """Whether the copy is only the beginning of a log that has since been resumed."""
    return file.name == EVENTS and file.read_bytes().startswith(copy.read_bytes())


def _copy(file: Path, copy: Path, digest: bytes) -> None:
    copy.parent.mkdir(parents=True, exist_ok=True)
    draft = copy.with_name(f".{uuid4().hex}.part")
    try:
        shutil.copyfile(file, draft)
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        if _digest(draft) != digest:
            raise OSError("the copy did not read back the same; try again, or check the disk")
        move(draft, copy)
    finally:
        draft.unlink(missing_ok=True)


def _digest(path: Path) -> bytes:
    with path.open("rb") as file:
        return file_digest(file, "sha256").digest()
