"""`rig compare`: from sessions or tables to a study's statistics."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from rig.analysis import comparison_report, page
from rig.analysis.batch import Paths, fit_paths, sort_paths
from rig.analysis.cohort import cohorts, labelled, planned
from rig.analysis.cohort_results import CohortResults, analyse_cohort
from rig.analysis.fitting import results_folder
from rig.analysis.workers import Progress
from rig.errors import BadInput, suggest
from rig.files.table import column_key, write_table
from rig.models.design import listed, refuse_shared_subjects

MOST_LEVELS = 20  # of a factor other than the session; every pair of groups is tested
STATISTICS = ["measure", "test", "effect", "statistic", "df1", "df2", "p"]
EFFECTS = ["measure", "test", "effect", "effect_size", "difference", "lower", "upper"]
_WRITTEN = "statistics effects subjects model_selection learning curves group_curves above waic"


@dataclass(frozen=True)
class Comparison:
    tables: dict[str, pd.DataFrame]  # what is written to `out`, by the file's stem
    notes: list[str]  # the sessions that were left out or flagged, and why
    cohorts: list[CohortResults]

    @property
    def statistics(self) -> pd.DataFrame:
        return self.tables["statistics"]

    def summary(self) -> list[str]:
        """Lines for a terminal."""
        notes = self.notes + [note for cohort in self.cohorts for note in cohort.all_notes()]
        lines = [note if len(note) < 300 else f"{note[:296]} ..." for note in notes[:20]]
        lines += [f"The report has {len(notes) - 20} more notes."] * (len(notes) > 20)
        for cohort in self.cohorts:
            verdict, found = comparison_report.headlines(cohort)
            lines.append(f"{cohort.cohort.name}: {cohort.design} {verdict}")
            lines += [f"  {measure}: {'; '.join(effects)}" for measure, effects in found.items()]
        return lines


def compare(
    paths: Paths,
    between: str | None = None,
    within: str | None = None,
    out: str | Path | None = None,
    control: str | Collection[str] = (),
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Comparison:
    """Compares groups and conditions. With `out`, the tables and report.html are written there.

    With neither factor named, `group` and `condition` are used where they vary. `control` names
    the level of a factor that the others are set against.
    """
    between, within = (name and column_key(name) for name in (between, within))
    if between in ("subject", "session") or within == "subject" or (within and within == between):
        raise BadInput(
            "--between takes what differs between animals, such as group, and --within what "
            "each animal has several of, such as condition or session"
        )
    folders, tables = sort_paths(paths)
    out = None if out is None else results_folder(out, _WRITTEN.split(), tables)
    notes: list[str] = []
    folders, infos = planned(folders, notes)
    batch = fit_paths(folders + tables, scheduler, progress, cache=out and out / "fitted.json")
    if batch.sessions.simulated.any():
        notes.insert(0, "Simulated: no animal ran these sessions.")
    notes += batch.notes
    for row in batch.sessions[batch.sessions.gaps > 0].itertuples():
        notes.append(f"{row.subject}, {row.session}: kept, but has gaps when the box was stopped.")
    rows = labelled(batch, infos, tables, [name for name in (between, within) if name])
    between, within = _factors(rows, between, within, notes)
    factors = [name for name in (between, within) if name]
    controls = _controls(control, rows[factors])
    found = cohorts(batch, rows, factors, notes)
    results = [analyse_cohort(cohort, between, within, controls) for cohort in found]
    notes += ["No session is left to compare."] * (not results)
    comparison = Comparison(_tables(results), notes, results)
    if out:
        for name, table in comparison.tables.items():
            write_table(table, out / f"{name}.csv")
        title = f"Comparison by {' and '.join(factors)}" if factors else "Comparison"
        page.write_page(out / "report.html", title, comparison_report.blocks(notes, results))
    return comparison


def _factors(
    rows: pd.DataFrame, between: str | None, within: str | None, notes: list[str]
) -> tuple[str | None, str | None]:
    levels = {
        name: set(rows[name]) - {""} for name in {"group", "condition", between, within} if name
    }
    if not between and not within:
        between, within = (
            name if len(levels[name]) > 1 else None for name in ("group", "condition")
        )
        if within and rows[rows.condition != ""].groupby("subject").condition.nunique().max() == 1:
            between, within = between or within, None  # each animal had one condition
    for name in sorted(levels):
        if name in (between, within) and not levels[name]:
            notes.append(f"No test of {name}: no session has one.")
        elif name not in (between, within) and len(levels[name]) > 1:
            notes.append(f"Taken together, as {name} is no factor: {listed(sorted(levels[name]))}.")
        elif name != "session" and len(levels[name]) > MOST_LEVELS:
            raise BadInput(f"{name} has {len(levels[name])} levels; the limit is {MOST_LEVELS}")
        spellings = pd.Series(sorted(map(str, levels[name])), dtype=str)
        if len(alike := spellings[spellings.str.lower().duplicated(keep=False)]):
            raise BadInput(f"{name} is spelt in more than one way ({listed(alike)}); use one")
    between, within = (name if name and levels[name] else None for name in (between, within))
    if named := between or ("group" if levels["group"] and within != "group" else None):
        refuse_shared_subjects(rows[rows[named] != ""], named)
    return between, within


def _controls(control: str | Collection[str], factors: pd.DataFrame) -> list[str]:
    controls = [control] if isinstance(control, str) else list(control)
    levels = sorted({str(level) for name in factors for level in factors[name]} - {""})
    for name in controls:
        if name.lower() not in map(str.lower, levels):
            raise BadInput(f'--control: no group or condition is "{name}"; {suggest(name, levels)}')
    return controls


def _tables(results: list[CohortResults]) -> dict[str, pd.DataFrame]:
    findings, parts = [], dict[str, list[pd.DataFrame]]()
    for result in results:
        prefix = f"{result.cohort.name}: " if len(results) > 1 else ""
        tested = [replace(one, measure=prefix + one.measure) for one in result.all_tested()]
        for one in tested:
            for finding in one.findings:
                lower, upper = finding.interval or (None, None)
                findings.append(
                    vars(finding) | {"measure": one.measure, "lower": lower, "upper": upper}
                )
        for name, table in result.tables(tested).items():
            named = table.assign(cohort=result.cohort.name) if prefix else table
            parts.setdefault(name, []).append(named)
    return {
        "statistics": pd.DataFrame(findings, columns=STATISTICS),
        "effects": pd.DataFrame(findings, columns=EFFECTS),
    } | {name: pd.concat(tables, ignore_index=True) for name, tables in parts.items()}
