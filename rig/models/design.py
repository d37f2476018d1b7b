"""Picks the tests that fit a design, and says who was left out of them and why."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import combinations
from math import comb
from typing import Any

import pandas as pd

from rig.errors import BadInput, suggest
from rig.models import statistics
from rig.models.statistics import Finding, Untestable

# The usual names of a control, likeliest first.
CONTROLS = "control ctrl saline sal vehicle veh placebo sham baseline pre wt young"


@dataclass(frozen=True)
class Tested:
    measure: str
    # A row a subject, indexed by group and subject, and a column a level of the within factor.
    # Controls come first, and a factor that was not given has the one level "".
    means: pd.DataFrame
    findings: list[Finding]
    notes: list[str]


def compare_measure(
    rows: pd.DataFrame,
    measure: str,
    between: str | None = None,
    within: str | None = None,
    controls: Collection[str] = (),
    ranks: bool = False,
) -> Tested:
    """Tests one column of a table that has `subject` and the factors. Repeats are averaged.

    With `ranks`, and no within factor, any number of groups is compared by rank tests.
    """
    for column in filter(None, ("subject", measure, between, within)):
        if column not in rows:
            raise BadInput(f'there is no column "{column}"; {suggest(column, map(str, rows))}')
    keys = [rows[name].fillna("").astype(str) if name else "" for name in (between, within)]
    cells = pd.DataFrame({"group": keys[0], "subject": rows["subject"], "level": keys[1]})
    if between:
        refuse_shared_subjects(rows, between)
    values = rows[measure].astype(float).groupby([cells[name] for name in cells])
    means = values.mean().unstack().loc[in_order(cells.group, controls)]
    means = means[in_order(means.columns, controls)]
    notes: list[str] = []
    try:
        complete = _complete(means, between, within, notes)
        findings = _tests(complete, between, within, ranks, notes)
    except Untestable as reason:
        findings = []
        notes.append(f"Not tested: {reason}.")
    return Tested(measure, means, findings, notes)


def refuse_shared_subjects(rows: pd.DataFrame, between: str) -> None:
    pairs = rows[["subject", between]].drop_duplicates()
    if len(twice := pairs[pairs.duplicated("subject", keep=False)]):
        subject = twice.subject.iloc[0]
        groups = listed(twice[between][twice.subject == subject])
        raise BadInput(
            f'subject "{subject}" has more than one {between} ({groups}); if it is one animal, '
            f"compare {between} within subjects, and if not, give each its own name"
        )


def in_order(levels: Iterable[str], controls: Collection[str] = ()) -> list[str]:
    """The control first, then the rest as people sort them, with 2 before 10."""
    likeliest = [name.lower() for name in (*controls, *CONTROLS.split())]

    def key(level: str) -> tuple[int, list[Any], str]:
        name = level.lower()
        parts = re.split(r"(\d+(?:\.\d+)?)", name)
        rank = likeliest.index(name) if name in likeliest else len(likeliest)
        return rank, [float(part) if i % 2 else part for i, part in enumerate(parts)], level

    return sorted(pd.unique(pd.Series(levels)), key=key)


def listed(names: Iterable[Any]) -> str:
    return ", ".join(map(str, names))


def _complete(
    means: pd.DataFrame, between: str | None, within: str | None, notes: list[str]
) -> pd.DataFrame:
    """The subjects and levels that can be tested."""
    if not (held := means.count()).any():
        raise Untestable("no session has a value")
    # One stray condition would otherwise leave every other subject incomplete.
    if len(rare := means.columns[held < held.max() / 2]):
        notes.append(f"Left out, as under half of the subjects have it: {within} {listed(rare)}.")
        means = means.drop(columns=rare)
    lacking = means.isna()
    if lacking.any(axis=None):
        names = [
            f"{subject} ({listed(row.index[row])})" if within else subject
            for (_, subject), row in lacking[lacking.any(axis=1)].iterrows()
        ]
        notes.append(f"Left out for a missing value: {listed(names)}.")
    sizes = (~lacking.any(axis=1)).groupby("group", sort=False).sum()
    if between and len(small := sizes.index[sizes < 2]):
        notes.append(f"Left out, with under two subjects to test: {between} {listed(small)}.")
        means = means.drop(index=small, level="group")
    if len(means := means.dropna()) < 2:
        raise Untestable("a test needs two subjects or more with every value")
    return means


def _tests(
    means: pd.DataFrame, between: str | None, within: str | None, ranks: bool, notes: list[str]
) -> list[Finding]:
    samples = {str(name): rows.to_numpy() for name, rows in means.groupby("group", sort=False)}
    names, groups, levels = list(samples), list(samples.values()), list(means.columns)
    for factor, found in ((between, names), (within, levels)):
        if factor and len(found) == 1:
            notes.append(f"No test of {factor}: {found[0]} has nothing to be compared with.")
    group_pairs = [f"{b} - {a}" for a, b in combinations(names, 2)]
    level_pairs = [f"{level} - {levels[0]}" for level in levels[1:]]
    averages = [group.mean(axis=1) for group in groups]
    if group_pairs and level_pairs:
        findings = statistics.mixed_anova(groups, str(between), str(within))
        level_pairs = [f"{name}: {pair}" for name in names for pair in level_pairs]
    elif len(level_pairs) == 1:
        return [statistics.paired_t(groups[0][:, 0], groups[0][:, 1], level_pairs[0])]
    elif level_pairs:
        findings = statistics.repeated_anova(groups[0], str(within))
    elif len(group_pairs) == 1:
        if 2 / comb(len(means), len(groups[0])) >= 0.05:
            notes.append("With groups this small, a rank test cannot reach p < 0.05.")
        return [statistics.mann_whitney(averages[0], averages[1], group_pairs[0])]
    elif group_pairs and ranks:
        return statistics.rank_contrasts(averages, group_pairs)
    elif group_pairs:
        findings = [statistics.one_way_anova(averages, str(between))]
    else:
        return []
    if level_pairs and within != "session":  # the first of a run of days is no control
        findings += statistics.condition_contrasts(groups, level_pairs)
    if group_pairs:
        findings += statistics.group_contrasts(averages, group_pairs)
    return findings
