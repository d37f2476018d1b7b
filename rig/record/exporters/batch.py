"""Exports sessions. One that cannot be read stops no other."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from rig.errors import BadInput, suggest
from rig.files.folder import writable
from rig.record.exporters import tables
from rig.record.exporters.subjects import Ask, checked, details_of, read_subjects
from rig.record.session import load
from rig.record.store import find_sessions


@dataclass(frozen=True)
class Exported:
    files: list[Path] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    unfitted: list[Path] = field(default_factory=list)  # exported without measures or fits
    hidden: list[Path] = field(default_factory=list)  # exported without their condition


def export(
    paths: Iterable[str | Path],
    to: str,
    out: str | Path = "export",
    *,
    species: str | None = None,
    sex: str | None = None,
    age: str | None = None,
    subjects: str | Path | None = None,
    ask: Ask | None = None,
    reveal: bool = False,
) -> Exported:
    """Writes "csv" tables or "nwb" files. NWB needs each subject's species, sex, and age or date
    of birth: from the record, the `subjects` table, the arguments, or else by calling `ask`.
    The conditions of a blind study are written only with `reveal`."""
    if (to := to.lower()) not in ("csv", "nwb"):
        raise BadInput(f'--to: "{to}" is not a format; {suggest(to, ["csv", "nwb"])}')
    if to == "nwb" and not find_spec("pynwb"):
        raise BadInput('NWB needs pynwb; in the rig\'s environment, run: pip install "pynwb>=4.0"')
    paths, result = list(paths), Exported()
    empty = [path for path in paths if not find_sessions([path])]
    result.problems.extend(f"{path}: holds no session; check the path" for path in empty)
    if len(empty) == len(paths):
        raise BadInput("\n".join(result.problems) or "name a session, or a folder of them")
    given = checked({"species": species, "sex": sex, "age": age}, "options")
    told = defaultdict(dict, read_subjects(subjects) if subjects else {})
    if to == "csv":
        tables.check_free(Path(out))
    out, parts, stems = writable(out), [], dict[str, Path]()
    for folder in find_sessions(paths):
        try:
            session = load(folder)
            if hide := session.info.get("hidden") and session.info.get("condition") and not reveal:
                session.info = _blinded(session.info)
            stem = tables.file_stem(session)
            if stems.setdefault(stem.lower(), folder) != folder:
                raise BadInput(f"{folder}: has the name of {stems[stem.lower()]}; export it apart")
            if to == "csv":
                parts.append(tables.tables(session))
                result.files.extend(tables.write_analog(session, out))
            else:
                details = details_of(session, given, told[session.subject.casefold()], ask)
                from rig.record.exporters.nwb import write_nwb

                write_nwb(session, details, out / f"{stem}.nwb")
                result.files.append(out / f"{stem}.nwb")
            if not session.results:
                result.unfitted.append(folder)
            if hide:
                result.hidden.append(folder)
        except BadInput as error:
            if str(error) not in result.problems:
                result.problems.append(str(error))
    if parts:
        result.files.extend(tables.write_tables(parts, out))
    return result


def _blinded(info: dict[str, Any]) -> dict[str, Any]:
    """session.json, less all that tells one condition from another."""
    telling = info.get("hidden_settings", ())
    settings = {k: v for k, v in info.get("settings", {}).items() if k not in telling}
    kept = {k: v for k, v in info.items() if k not in ("dose", "order", "animal")}
    return kept | {"condition": "hidden", "settings": settings}
