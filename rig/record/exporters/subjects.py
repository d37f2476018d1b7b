"""The details of a subject that NWB needs. They come from the record or the user, or not at all."""

import re
from collections.abc import Callable
from datetime import date
from pathlib import Path

from rig.errors import BadInput
from rig.files.subject_columns import SPELLINGS
from rig.files.table import read_table
from rig.record.session import Session

Ask = Callable[[str], str]
KEYS = ("species", "sex", "date_of_birth", "age")

_SPECIES = {"mouse": "Mus musculus", "rat": "Rattus norvegicus"}
_SEXES = {"male": "M", "female": "F", "unknown": "U", "other": "O"}
_QUESTIONS = {
    "species": "species (mouse, rat, or a Latin name)",
    "sex": "sex (M, F or unknown)",
    "age": "date of birth (2027-01-31) or age (12 weeks)",
}


def read_subjects(path: str | Path) -> dict[str, dict[str, str]]:
    """By name in lower case, since m1 and M1 are one animal."""
    table = read_table(path, [["subject", key] for key in KEYS], SPELLINGS)
    frame = table.frame
    twice = frame["subject"].str.casefold().duplicated()
    table.refuse(twice, "subject", "is listed twice; keep one row")
    if "date_of_birth" in frame:
        born = table.dates("date_of_birth", optional=True)
        frame = frame.assign(date_of_birth=born.dt.strftime("%Y-%m-%d").fillna(""))
    known = frame.set_index("subject").filter(KEYS).to_dict("index")
    return {name.casefold(): checked(row, f"{path}, subject {name}") for name, row in known.items()}


def checked(details: dict[str, str | None], place: str) -> dict[str, str]:
    """The details that are given, as NWB spells them."""
    try:
        return dict(_spelled(key, str(text).strip()) for key, text in details.items() if text)
    except ValueError as error:
        raise BadInput(f"{place}: {error}") from None


def _spelled(key: str, text: str) -> tuple[str, str]:
    if key == "species":
        species = _SPECIES.get(text.lower(), text.capitalize())
        if not re.fullmatch(r"[A-Z][a-z]+ [a-z]+", species):
            raise ValueError(f'species "{text}" should be mouse, rat, or a two-word Latin name')
        return key, species
    if key == "sex":
        if (sex := _SEXES.get(text.lower(), text.upper())) not in _SEXES.values():
            raise ValueError(f'sex "{text}" should be M, F, unknown or other')
        return key, sex
    if re.fullmatch(r"P\d+[DWMY](/(P\d+[DWMY])?)?", text.upper()):
        return "age", text.upper()
    if age := re.fullmatch(r"(\d+)(?: ?(?:-|to) ?(\d+))? ?(day|week|month|year)s?", text.lower()):
        return "age", "/".join(f"P{n}{age[3][0].upper()}" for n in age.groups()[:2] if n)
    try:
        return "date_of_birth", date.fromisoformat(text[:10]).isoformat()
    except ValueError:
        raise ValueError(
            f'"{text}" should be a date such as 2027-01-31, or an age such as "12 weeks"'
        ) from None


def details_of(
    session: Session, given: dict[str, str], told: dict[str, str], ask: Ask | None
) -> dict[str, str]:
    """The record's own details come first, then those `told` for this subject, which gains any
    answers, then those `given` for all."""
    recorded = checked({key: session.info.get(key) for key in KEYS}, str(session.path))
    known = given | told | recorded
    missing = [key for key in _QUESTIONS if key not in known]
    if "date_of_birth" in known and "age" in missing:
        missing.remove("age")
    if missing and not ask:
        raise BadInput(
            f"subject {session.subject}: NWB needs its {', '.join(missing)}; give "
            f"{' '.join(f'--{key}' for key in missing)}, or a table of subjects with --subjects"
        )
    for key in missing:
        problem, answer = "", dict[str, str]()
        while ask and not answer:
            try:
                reply = ask(f"{problem}Subject {session.subject}: {_QUESTIONS[key]}")
                answer = checked({key: reply}, "Not understood")
            except BadInput as error:
                problem = f"{error}\n"
        told |= answer
    known = given | told | recorded
    if known.get("date_of_birth", "") > session.info["start"][:10]:
        raise BadInput(f"{session.path}: it is before the date of birth, {known['date_of_birth']}")
    return known
