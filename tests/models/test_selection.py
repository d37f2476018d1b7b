import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from rig.errors import BadInput
from rig.models.selection import select_models


def decisive(*wins):
    return pd.DataFrame(np.repeat(100 * np.eye(len(wins)), wins, axis=0))


def test_decisive_subjects_give_the_exact_beta_binomial_answer():
    chosen = select_models(decisive(9, 3))
    equal, free = 0.5**12, 1 / (13 * 220)
    assert chosen.frequency[0] == pytest.approx(10 / 14)
    assert chosen.exceedance[0] == pytest.approx(stats.beta.sf(0.5, 10, 4), abs=1e-5)
    assert chosen.omnibus_risk == pytest.approx(risk := equal / (equal + free))
    protected = chosen.exceedance[0] * (1 - risk) + risk / 2
    assert chosen.protected_exceedance[0] == pytest.approx(protected)


def test_exceedance_among_many_models_matches_sampling():
    shares = np.random.default_rng(0).dirichlet([8, 6, 1, 4], 200_000)
    sampled = np.bincount(shares.argmax(axis=1)) / len(shares)
    assert list(select_models(decisive(7, 5, 0, 3)).exceedance) == pytest.approx(sampled, abs=0.005)


def test_one_outlier_cannot_outvote_the_group():
    evidence = pd.DataFrame({"a": [5] * 19 + [-1e5], "b": 0})
    assert select_models(evidence).protected_exceedance["a"] > 0.99


@given(st.lists(st.lists(st.floats(-500, 0), min_size=3, max_size=3), min_size=1, max_size=20))
def test_only_differences_within_a_subject_matter(rows):
    evidence = pd.DataFrame(rows)
    chosen = select_models(evidence).protected_exceedance
    shifted = select_models(evidence.sub(1000 * np.arange(len(rows)), axis=0))
    assert chosen.sum() == pytest.approx(1)
    assert list(shifted.protected_exceedance) == pytest.approx(list(chosen), abs=1e-6)


def test_missing_evidence_is_refused():
    with pytest.raises(BadInput, match="every cell"):
        select_models(pd.DataFrame({"a": [1, np.nan], "b": 0}))
