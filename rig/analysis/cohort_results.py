"""Every analysis of one cohort: tests of measures and parameters, model selection, learning."""

from collections.abc import Collection
from dataclasses import dataclass

import pandas as pd

from rig.analysis.cohort import Cohort
from rig.analysis.group_learning import GroupLearning, group_learning
from rig.models.design import Tested, compare_measure, in_order, listed
from rig.models.selection import select_models

EVERY_SESSION = "all"


@dataclass(frozen=True)
class CohortResults:
    cohort: Cohort
    between: str | None
    within: str | None
    measures: list[Tested]
    parameters: list[Tested]
    # sessions, subjects, model, frequency, exceedance, protected_exceedance
    selection: pd.DataFrame
    learning: GroupLearning | None

    @property
    def design(self) -> str:
        rows, roles = self.cohort.rows, {"between": self.between, "within": self.within}
        factors = [f"{name} {role} subjects" for role, name in roles.items() if name]
        return (
            f"Subjects: {rows.subject.nunique()}. Sessions: {len(rows)}. "
            f"Factors: {listed(factors) or 'none, so there is nothing to compare'}."
        )

    def all_tested(self) -> list[Tested]:
        return self.measures + self.parameters + (self.learning.tested if self.learning else [])

    def all_notes(self) -> list[str]:
        return shared_notes(self.all_tested()) + (self.learning.notes if self.learning else [])

    def tables(self, tested: list[Tested]) -> dict[str, pd.DataFrame]:
        means = pd.concat({one.measure: one.means.stack() for one in tested}, names=["measure"])
        subjects = means.dropna().rename("value").reset_index()
        factors = {"group": self.between, "level": self.within}
        subjects = subjects.drop(columns=[name for name in factors if not factors[name]])
        tables = {"subjects": subjects.rename(columns=factors)}
        if len(self.selection):
            tables["model_selection"] = self.selection
        if fitted := self.learning:
            tables |= vars(fitted.each)
            tables |= {"group_curves": fitted.curves, "above": fitted.above, "waic": fitted.waic}
        return tables


def analyse_cohort(
    cohort: Cohort, between: str | None, within: str | None, controls: Collection[str]
) -> CohortResults:
    learned = group_learning(cohort.counts, between, controls) if len(cohort.counts) else None
    within = within or ("session" if learned else None)
    measures, parameters = (
        [compare_measure(cohort.rows, name, between, within, controls) for name in names]
        for names in (cohort.measures, cohort.parameters)
    )
    factors = [name for name in (within, between) if name and name != "session"]
    selection = _selection(cohort, factors, controls)
    return CohortResults(cohort, between, within, measures, parameters, selection, learned)


def shared_notes(tested: list[Tested]) -> list[str]:
    """Each note once, with the measures that it holds for unless it holds for all."""
    measures: dict[str, list[str]] = {}
    for one in tested:
        for note in one.notes:
            measures.setdefault(note, []).append(one.measure)
    return [
        note if len(names) == len(tested) else f"{note} ({listed(names)})"
        for note, names in measures.items()
    ]


def _selection(cohort: Cohort, factors: list[str], controls: Collection[str]) -> pd.DataFrame:
    """A subject follows one model, so the evidence of its sessions adds up."""
    rows = cohort.rows.loc[cohort.aic.index]
    subsets = [(EVERY_SESSION, rows)] + [
        (level, rows[rows[factor] == level])
        for factor in factors
        for level in in_order(rows[factor], controls)
    ]
    tables = []
    for name, subset in subsets:
        evidence = (-cohort.aic.loc[subset.index] / 2).groupby(subset.subject).sum()
        if min(evidence.shape) > 1:
            table = pd.DataFrame(vars(select_models(evidence))).rename_axis("model").reset_index()
            table.insert(0, "sessions", name)
            table.insert(1, "subjects", len(evidence))
            tables.append(table)
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()
