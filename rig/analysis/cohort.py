"""Which sessions a comparison uses, labelled by its factors. A session left out is named."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from rig.analysis import learning
from rig.analysis.batch import Batch
from rig.analysis.behaviour import RATIO, TABLES, TWO_CHOICE, W_TRACK, table_keys
from rig.analysis.measures import KEYS, KINDS
from rig.errors import BadInput, suggest
from rig.files.table import read_table
from rig.models.design import listed
from rig.models.two_choice import FEWEST_TRIALS
from rig.record.session import load

PAPERS_MODEL = {TWO_CHOICE: "rw3", RATIO: "perseverance"}
_HOUSEKEEPING = ["manual_rewards", "undelivered_rewards", "uncertain_rewards"]
_RATES = ["reversals_per_100", "fraction_rewarded", "win_stay", "lose_switch", "median_latency"]

Infos = dict[Path, dict[str, Any]]


@dataclass(frozen=True)
class Cohort:
    """Sessions of one task, which can be averaged with each other."""

    name: str
    task: str
    rows: pd.DataFrame  # a row a session: KEYS, the factors, the measures and the parameters
    measures: list[str]
    parameters: list[str]  # of the paper's model
    aic: pd.DataFrame  # indexed as `rows`, with a column a model
    doubtful: Counter[str]  # by parameter, the sessions whose estimate carries a caution
    counts: pd.DataFrame  # KEYS, the factors, kind, correct, total


def planned(folders: list[Path], notes: list[str]) -> tuple[list[Path], Infos]:
    """The folders that their experiment means to be compared, and each session.json."""
    infos = {}
    for folder in folders:
        with suppress(BadInput):  # the batch will name it
            infos[folder] = load(folder).info
    training = {folder for folder, info in infos.items() if info.get("compared") is False}
    if not training or len(training) == len(infos):
        return folders, infos
    notes.append(f"Left out, as the experiment does not compare them: {len(training)} sessions.")
    return [folder for folder in folders if folder not in training], infos


def labelled(batch: Batch, infos: Infos, tables: list[Path], factors: list[str]) -> pd.DataFrame:
    """A row a session, tables of counts included: KEYS, task, recorded, protocol, the factors."""
    rows = batch.sessions[[*KEYS, "task"]].assign(recorded=[e.recorded for e in batch.entries])
    known = [infos.get(entry.path, {}) for entry in batch.entries]
    rows["protocol"] = [info.get("protocol", {}).get("name", "") for info in known]
    counted = batch.counts[KEYS].drop_duplicates().assign(task=W_TRACK, recorded=False, protocol="")
    counted = counted[~counted.session.isin(rows.session[rows.recorded.astype(bool)])]
    rows = pd.concat([rows, counted], ignore_index=True).astype({"recorded": bool})
    for factor in factors:
        if factor in {*batch.measures, *batch.fits, "task", "recorded"} - {*KEYS, "model"}:
            raise BadInput(f'"{factor}" is also the name of a result; rename that column or key')
        if factor in KEYS or (factor == "protocol" and not tables):
            continue
        values = [info.get(factor) for info in known] + [None] * len(counted)
        rows[factor] = ["" if value is None else str(value) for value in values]
        for path in tables:
            rows[factor] = _from_table(path, factor, rows).fillna(rows[factor])
        if not (rows[factor] != "").any():
            names = {*KEYS[1:], *(k for info in known for k in info if isinstance(info[k], str))}
            raise BadInput(f'no session has a "{factor}"; {suggest(factor, sorted(names))}')
    return rows


def _from_table(path: Path, factor: str, rows: pd.DataFrame) -> pd.Series:
    table = read_table(path, TABLES)
    if factor not in table.frame:
        raise BadInput(f'{path}, header: no column "{factor}"; {suggest(factor, table.frame)}')
    if table.shape == 2:
        labels = learning.counts_from_table(table).set_index(table.frame.index)[KEYS]
    else:
        labels = table_keys(table)
    labels = labels.assign(label=table.frame[factor]).drop_duplicates()
    table.refuse(labels.duplicated(KEYS), factor, "differs within one session; give it one value")
    return rows[KEYS].merge(labels.astype(rows[KEYS].dtypes), how="left")["label"]


def cohorts(
    batch: Batch, rows: pd.DataFrame, factors: list[str], notes: list[str]
) -> Iterator[Cohort]:
    """Splits by task; and by protocol, if a subject's mean would otherwise mix two of them."""
    for factor in factors:
        if (blank := rows[factor] == "").any():
            notes.append(f"Left out, having no {factor}: {_names(rows[blank])}.")
            rows = rows[~blank]
    cell = ["subject", *(factor for factor in factors if factor != "session")]
    for task, of_task in rows.groupby("task"):
        mixes = of_task.groupby(cell).protocol.nunique().max() > 1
        if not mixes and "protocol" not in factors and of_task.protocol.nunique() > 1:
            notes.append(
                f"These protocols are compared as one: {listed(of_task.protocol.unique())}."
            )
        for name, part in of_task.groupby("protocol" if mixes else "task"):
            yield _cohort(str(name or task), str(task), batch, part, notes)


def _cohort(name: str, task: str, batch: Batch, rows: pd.DataFrame, notes: list[str]) -> Cohort:
    measures = batch.measures.drop(columns=KEYS).reindex(rows.index).dropna(axis=1, how="all")
    if (lost := measures.filter(_HOUSEKEEPING[1:]).sum(axis=1) > 0).any():
        notes.append(f"Kept, though a reward failed or may have: {_names(rows[lost])}.")
    if task == TWO_CHOICE and (short := measures.trials < FEWEST_TRIALS).any():
        notes.append(f"Under {FEWEST_TRIALS} trials is too few for rates: {_names(rows[short])}.")
        measures.loc[short, measures.columns.intersection(_RATES)] = float("nan")
    measures = measures.drop(columns=_HOUSEKEEPING, errors="ignore")
    aic, estimates, cautions = {}, {}, []
    for row in rows.index.intersection(batch.sessions.index):
        models = batch.entries[row].results["models"]
        aic[row] = {model: fit["aic"] for model, fit in models.items()}
        if fit := models.get(PAPERS_MODEL.get(task)):
            estimates[row] = fit["parameters"] | fit["combinations"] | fit.get("trends", {})
            cautions += fit["cautions"]
    parameters = pd.DataFrame.from_dict(estimates, orient="index", dtype=float)
    counts = _counts(batch, rows, measures) if task == W_TRACK else pd.DataFrame()
    if len(counts):
        fractions = (counts.correct / counts.total).groupby([counts.index, counts.kind]).mean()
        measures = fractions.unstack().add_suffix("_fraction_correct").join(measures, how="outer")
    # Each folder has a name of its own; what subjects share is the order.
    recorded = rows[rows.recorded]
    order = learning.session_order(recorded.session)
    numbers = order.groupby(recorded.subject).rank(method="first").astype(int)
    rows = rows.assign(session=[numbers.get(row, label) for row, label in rows.session.items()])
    return Cohort(
        name,
        task,
        rows.join(measures).join(parameters),
        list(measures),
        list(parameters),
        pd.DataFrame.from_dict(aic, orient="index").dropna(),
        Counter(cautions),
        counts.join(rows).reset_index(drop=True),
    )


def _counts(batch: Batch, rows: pd.DataFrame, measures: pd.DataFrame) -> pd.DataFrame:
    """kind, correct and total, indexed as `rows`."""
    tabled = rows.loc[~rows.recorded, KEYS].astype(object).reset_index(names="row")
    parts = [tabled.merge(batch.counts.astype(object)).set_index("row").drop(columns=KEYS)]
    for kind in KINDS if rows.recorded.any() else ():
        names = {f"{kind}_correct": "correct", f"{kind}_total": "total"}
        parts.append(
            measures.loc[rows.recorded, list(names)].rename(columns=names).assign(kind=kind)
        )
    return pd.concat(parts).astype({"correct": int, "total": int})


def _names(rows: pd.DataFrame) -> str:
    return "; ".join(f"{row.subject}, {row.session}" for row in rows.itertuples())
