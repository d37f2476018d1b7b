"""From sessions, folders and tables to a row for each session. A bad one costs only itself."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from rig.analysis import session as one
from rig.analysis.behaviour import W_TRACK, Behaviour, from_table
from rig.analysis.measures import KEYS, KINDS
from rig.analysis.results import Results, fingerprint, fit_behaviour
from rig.analysis.workers import Progress, spread
from rig.errors import BadInput
from rig.record.session import load
from rig.record.store import EVENTS, INFO, find_sessions, read_json, write_json

Paths = str | Path | Iterable[str | Path]


@dataclass
class Entry:
    """One session, on its way through a batch."""

    keys: tuple[str, ...]  # as in KEYS
    path: Path
    recorded: bool  # a session folder, and not part of a table
    results: Results
    behaviour: Behaviour | None = None  # None for a folder whose results are up to date
    simulated: bool = False
    excluded: str | None = None
    origin: str = ""  # these two as in Session
    revision: tuple[int, int] = (0, 0)
    hidden: bool = False  # its condition, from the operator

    @property
    def name(self) -> str:
        return f"{self.keys[0]}, {self.keys[1]}"

    @property
    def fitted(self) -> bool:
        return "models" in self.results


@dataclass(frozen=True)
class Batch:
    """Every table starts with `KEYS`. Excluded sessions are named in `notes`, and are in none."""

    sessions: pd.DataFrame  # task, simulated, gaps, path, best_model
    measures: pd.DataFrame
    fits: pd.DataFrame  # model, nll, aic, bic, then parameters
    intervals: pd.DataFrame  # model, parameter, estimate, lower, upper, caution
    free_runs: pd.DataFrame  # model, measure, real, simulated, lower, upper
    counts: pd.DataFrame  # kind, correct, total
    notes: list[str]
    reused: int = 0  # sessions that were already fitted
    entries: list[Entry] = field(default_factory=list, repr=False)


def fit_paths(
    paths: Paths,
    scheduler: str | None = None,
    progress: Progress | None = None,
    *,
    store: bool = False,
    cache: Path | None = None,
) -> Batch:
    """Fits what is not yet fitted. `store` rebuilds the files in the sessions' own folders, and
    the file `cache` keeps the results of tables."""
    folders, tables = sort_paths(paths)
    entries, counts = _read_tables(tables, cache)
    opened = spread(_open, folders, "Reading", progress)
    notes = [f"Passed over: {entry}" for entry in opened if isinstance(entry, str)]
    entries += [entry for entry in opened if isinstance(entry, Entry)]
    if not entries and not counts:
        raise BadInput(str(opened[0]))
    waiting = [entry for entry in entries if not entry.fitted]
    behaviours = [entry.behaviour for entry in waiting if entry.behaviour]
    fitted = spread(fit_behaviour, behaviours, "Fitting", progress, scheduler)
    for entry, results in zip(waiting, fitted, strict=True):
        entry.results |= results
    if store:
        troubles = spread(_store, [e for e in waiting if e.recorded], "Reporting", progress)
        notes += filter(None, troubles)
    if cache and (kept := {e.results["fingerprint"]: e.results for e in entries if not e.recorded}):
        write_json(cache, kept)
    counted = _counted(entries, notes, real_counts=bool(counts))
    return _batch(counted, counts, notes, len(entries) - len(waiting))


def sort_paths(paths: Paths) -> tuple[list[Path], list[Path]]:
    """The session folders and the tables that `paths` name."""
    given = [Path(path) for path in ([paths] if isinstance(paths, str | Path) else paths)]
    given = [path.parent if path.name in (INFO, EVENTS) else path for path in given]
    if not given:
        raise BadInput("name a session, a folder of sessions or a table")
    for path in given:
        if not path.exists():
            raise BadInput(f"{path}: no such file or folder; check the path")
        if path.is_dir() and not find_sessions([path]):
            raise BadInput(
                f"{path}: holds no session; name a table itself, or bring in other programs' "
                "files with `rig import`"
            )
    tables = {path.resolve(): path for path in given if not path.is_dir()}
    return find_sessions(given), list(tables.values())


def _read_tables(tables: list[Path], cache: Path | None) -> tuple[list[Entry], list[pd.DataFrame]]:
    known: dict[str, Results] = {}
    with suppress(BadInput):
        known = read_json(cache) if cache and tables else {}
    entries: dict[tuple[str, ...], Entry] = {}
    counts = []
    for path in tables:
        if isinstance(found := from_table(path), pd.DataFrame):
            counts.append(found)
            continue
        for keys, behaviour in found.items():
            if keys in entries:
                raise BadInput(
                    f"{path}: subject {keys[0]}, session {keys[1]} is in {entries[keys].path} "
                    "too; tell them apart by subject and session columns"
                )
            rows = behaviour.rows
            mark = fingerprint(
                f"{list(rows)}{behaviour.notes}".encode(), rows.to_numpy(float).tobytes()
            )
            results = known[mark] if _current(known.get(mark), mark) else {"fingerprint": mark}
            entries[keys] = Entry(keys, path, False, results, behaviour)
    return list(entries.values()), counts


def _current(results: Any, mark: str) -> bool:
    return bool(results) and results.get("fingerprint") == mark and not results.get("failed")


def _open(folder: Path) -> Entry | str:
    try:
        session, behaviour, results = load(folder), None, {}
        with suppress(BadInput):  # damaged results are simply made again
            results = session.results
        whole = all((folder / name).is_file() for name in one.OUTPUTS)
        if not (whole and _current(results, one.session_fingerprint(session))):
            behaviour, results = one.read(session)
        labels = (str(session.info.get(key) or "") for key in KEYS[2:])
        keys = (session.subject, folder.resolve().name, *labels)
        simulated, hidden = (bool(session.info.get(key)) for key in ("simulated", "hidden"))
        facts = simulated, session.excluded, session.origin, session.revision, hidden
        return Entry(keys, folder, True, results, behaviour, *facts)
    except BadInput as error:
        return str(error)
    except Exception as error:
        return f"{folder}: cannot be analysed ({error!r}); restore it from a backup"


def _store(entry: Entry) -> str | None:
    try:
        assert entry.behaviour
        one.store(load(entry.path), entry.behaviour, entry.results)
    except Exception as error:
        return f"{entry.name}: fitted, but its own files were not rebuilt. {error}"
    return None


def _counted(entries: list[Entry], notes: list[str], real_counts: bool) -> list[Entry]:
    """The sessions that belong in statistics. `notes` gains a line for each of the others."""
    real = real_counts or any(not entry.simulated for entry in entries)
    kept: dict[tuple[str, ...], Entry] = {}
    latest = {(e.origin, e.keys[1]): e for e in sorted(entries, key=lambda e: e.revision)}
    for entry in entries:
        identity = (*entry.keys, entry.results["fingerprint"])
        if (later := latest[entry.origin, entry.keys[1]]).revision > entry.revision:
            notes.append(f"{entry.path}: left out, as an earlier copy of {later.path}.")
        elif entry.excluded:
            notes.append(f"{entry.name}: excluded ({entry.excluded}).")
        elif entry.simulated and real:
            notes.append(f"{entry.name}: left out, because it is simulated and others are real.")
        elif kept.setdefault(identity, entry) is not entry:
            notes.append(f"{entry.path}: left out, as a copy of {kept[identity].path}.")
        else:
            if entry.recorded and not entry.results["end_reason"]:
                notes.append(f"{entry.name}: has no end; it is running, or was cut short.")
            notes += [f"{entry.name}: {note}" for note in entry.results["notes"]]
    return list(kept.values())


def _batch(
    entries: list[Entry], counts: list[pd.DataFrame], notes: list[str], reused: int
) -> Batch:
    sessions, measures, fits, intervals, free_runs, scores = [], [], [], [], [], []
    for entry in entries:
        keys, results, best = entry.keys, entry.results, entry.results["best_model"]
        named, found = dict(zip(KEYS, keys, strict=True)), results["measures"]
        gaps = results.get("gaps", 0)
        sessions.append((*keys, results["task"], entry.simulated, gaps, str(entry.path), best))
        measures.append(named | found)
        for model, fit in results["models"].items():
            values = fit["parameters"] | fit["combinations"]
            scored = {"model": model} | {score: fit[score] for score in ("nll", "aic", "bic")}
            fits.append(named | scored | values | fit.get("trends", {}))
            intervals += [
                (*keys, model, name, value, *fit["intervals"][name], fit["cautions"].get(name))
                for name, value in values.items()
            ]
        for name, compared in results.get("free_run", {}).items():
            free_runs.append((*keys, best, name, *compared.values()))
        if results["task"] == W_TRACK:
            scores += [(*keys, k, found[f"{k}_correct"], found[f"{k}_total"]) for k in KINDS]
    scored_counts = _frame(scores, "kind", "correct", "total")
    measured = pd.DataFrame(measures) if measures else _frame([])
    return Batch(
        _frame(sessions, "task", "simulated", "gaps", "path", "best_model"),
        _numeric(measured, len(KEYS)),
        _numeric(pd.DataFrame(fits) if fits else _frame([], "model", "nll", "aic", "bic"), 5),
        _frame(intervals, "model", "parameter", "estimate", "lower", "upper", "caution"),
        _frame(free_runs, "model", "measure", "real", "simulated", "lower", "upper"),
        pd.concat(counts + [scored_counts] * bool(scores or not counts), ignore_index=True),
        notes,
        reused,
        entries,
    )


def _frame(rows: list[Any], *columns: str) -> pd.DataFrame:
    return pd.DataFrame(rows, columns=[*KEYS, *columns])


def _numeric(frame: pd.DataFrame, first: int) -> pd.DataFrame:
    """A column that is undefined in every session is still a column of numbers."""
    return frame.astype(
        {name: float for name in frame.columns[first:] if frame[name].dtype == object}
    )
