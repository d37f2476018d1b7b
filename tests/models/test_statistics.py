import numpy as np
import pandas as pd
import pingouin
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats.multitest import multipletests

from rig.models import statistics
from rig.models.statistics import Untestable

RANDOM = np.random.default_rng(3)
GROUPS = [RANDOM.normal(i / 4, 1, (n, 4)).cumsum(axis=1) for i, n in enumerate([7, 12, 9])]


def long(groups):
    rows = [
        (f"{g}-{s}", g, level, value)
        for g, group in enumerate(groups)
        for (s, level), value in np.ndenumerate(group)
    ]
    return pd.DataFrame(rows, columns=["subject", "group", "level", "y"])


def numbers(finding):
    return pytest.approx([finding.statistic, finding.df1, finding.df2, finding.p])


def test_paired_t_matches_pingouin():
    control, treated = GROUPS[1].T[:2]
    ours, theirs = statistics.paired_t(control, treated), pingouin.ttest(treated, control, True)
    assert [theirs["T"].item(), theirs.dof.item(), None, theirs.p_val.item()] == numbers(ours)
    assert ours.interval == pytest.approx(tuple(theirs.CI95.item()), abs=0.005)
    assert ours.effect_size == pytest.approx((treated - control).mean() / control.std(ddof=1))


@pytest.mark.parametrize("decimals", [0, 9])
def test_mann_whitney_matches_pingouin(decimals):
    a, b = (group[:, 3].round(decimals) for group in GROUPS[1:])
    theirs = pingouin.mwu(a, b).iloc[0]
    u = min(theirs.U_val, len(a) * len(b) - theirs.U_val)
    assert [u, None, None, theirs.p_val] == numbers(statistics.mann_whitney(a, b))


def test_ties_do_not_make_three_against_three_significant():
    assert statistics.mann_whitney([1, 1, 1], [2, 2, 2]).p == pytest.approx(2 / 20)


def test_one_way_anova_matches_pingouin():
    ours = statistics.one_way_anova([group[:, 0] for group in GROUPS])
    theirs = pingouin.anova(long(GROUPS).query("level == 0"), "y", "group").iloc[0]
    assert list(theirs[["F", "ddof1", "ddof2", "p_unc"]]) == numbers(ours)


def test_repeated_anova_matches_pingouin():
    plain, corrected = statistics.repeated_anova(GROUPS[1])
    theirs = pingouin.rm_anova(long(GROUPS[1:2]), "y", "level", "subject", True, effsize="np2")
    assert list(theirs.iloc[0][["F", "ddof1", "ddof2", "p_unc"]]) == numbers(plain)
    assert corrected.p == pytest.approx(theirs.p_GG_corr.item())
    assert plain.effect_size == pytest.approx(theirs.np2.item())


def test_mixed_anova_of_unequal_groups_matches_pingouin():
    ours = statistics.mixed_anova(GROUPS)
    theirs = pingouin.mixed_anova(long(GROUPS), "y", "level", "subject", "group", True)
    for finding, (_, row) in zip(ours, theirs.iterrows(), strict=False):
        assert list(row[["F", "DF1", "DF2", "p_unc"]]) == numbers(finding)
        assert finding.effect_size == pytest.approx(row.np2)
    assert [finding.p for finding in ours[3:]] == pytest.approx(list(theirs.p_GG_corr[1:]))


@given(st.lists(st.floats(0, 0.999), min_size=1, max_size=8))
def test_holm_sidak_matches_statsmodels(p):
    assert statistics.holm_sidak(p) == pytest.approx(multipletests(p, method="holm-sidak")[1])


def test_two_groups_contrast_is_students_t():
    a, b = GROUPS[0][:, 0], GROUPS[1][:, 0]
    theirs = stats.ttest_ind(b, a)
    (ours,) = statistics.group_contrasts([a, b], ["b - a"])
    assert [theirs.statistic, theirs.df, None, theirs.pvalue] == numbers(ours)


@given(st.floats(-1e3, 1e3), st.floats(1e-3, 1e3))
def test_the_unit_of_measure_changes_no_p(shift, scale):
    moved = statistics.mixed_anova([shift + scale * group for group in GROUPS])
    assert [f.p for f in moved] == pytest.approx(
        [f.p for f in statistics.mixed_anova(GROUPS)], rel=1e-5
    )


def test_tests_hold_five_percent_under_the_null_and_intervals_cover():
    random, runs, wrong = np.random.default_rng(1), 2000, []
    for _ in range(runs):
        groups = [random.normal(size=(n, 3)) + random.normal(size=(n, 1)) for n in (9, 12, 6)]
        averages = [group.mean(axis=1) for group in groups]
        low, high = statistics.paired_t(groups[0][:, 0], groups[0][:, 1] + 2).interval
        p = [
            *(finding.p for finding in statistics.mixed_anova(groups)[:3]),
            statistics.repeated_anova(groups[0])[0].p,
            statistics.paired_t(*groups[0].T[:2]).p,
            statistics.mann_whitney(*averages[:2]).p,
            min(finding.p for finding in statistics.condition_contrasts(groups, "abcdef")),
            min(finding.p for finding in statistics.group_contrasts(averages, "abc")),
        ]
        wrong.append([*(np.array(p) < 0.05), not low < 2 < high])
    assert np.mean(wrong, axis=0) == pytest.approx(0.05, abs=0.015)


def test_the_sphericity_correction_restores_five_percent():
    walks = np.random.default_rng(2).normal(size=(2000, 12, 14)).cumsum(axis=2)
    p = np.array([[finding.p for finding in statistics.repeated_anova(walk)] for walk in walks])
    plain, corrected = (p < 0.05).mean(axis=0)
    assert plain > 0.1
    assert corrected == pytest.approx(0.05, abs=0.015)


@pytest.mark.parametrize(
    ("test", "data", "reason"),
    [
        (statistics.paired_t, ([1], [2]), "two subjects"),
        (statistics.paired_t, ([0.1, 0.2, 0.3], [0.2, 0.3, 0.4]), "change alike"),
        (statistics.paired_t, ([1, 2, np.nan], [1, 3, 4]), "missing"),
        (statistics.mann_whitney, ([3, 3], [3, 3]), "same value"),
        (statistics.one_way_anova, ([[1, 1], [2, 2]],), "do not vary"),
        (statistics.repeated_anova, (np.zeros((5, 3)),), "not at all"),
        (statistics.repeated_anova, ([[1], [2]],), "two conditions"),
        (statistics.mixed_anova, ([GROUPS[0], GROUPS[1][:1]],), "two subjects"),
        (statistics.mixed_anova, (GROUPS[:1],), "two groups"),
    ],
)
def test_data_that_support_no_test_get_a_statement(test, data, reason):
    with pytest.raises(Untestable, match=reason):
        test(*data)
