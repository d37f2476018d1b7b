import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rig.analysis.sync import NoMatch, align


def train(seed, count=400):
    return np.cumsum(np.random.default_rng(seed).uniform(0.5, 9.5, count))


@given(
    seed=st.integers(0, 999),
    drift=st.floats(-1e-3, 1e-3),
    offset=st.floats(-1e4, 1e4),
    missing=st.floats(0, 0.3),
    period=st.sampled_from([0.001, 1 / 130, 0.05]),
    jump=st.sampled_from([0, 0.02, -0.7, 40]),
)
def test_clocks_align_through_drift_missing_pulses_and_a_gap(
    seed, drift, offset, missing, period, jump
):
    true = train(seed)
    true = true[(true < 900) | (true > 1000)]  # the rig was down, and misjudged for how long

    def logged(t):
        return t + jump * (t > 950)

    def recorded(t):
        return t * (1 + drift) + offset

    seen = true[20:][np.random.default_rng(seed).random(len(true) - 20) >= missing]
    theirs = np.ceil(recorded(seen) / period) * period
    alignment = align(logged(true), theirs, period, [(900, 1000 + jump)])
    probes = np.array([200, 890, 1010, 1800])
    assert alignment.session_time(recorded(probes)) == pytest.approx(logged(probes), abs=period)
    assert len(alignment.times) == len(seen)
    assert np.abs(alignment.residuals).max() < period


def test_time_around_a_recorders_dropout_is_left_out():
    ours = train(1)
    theirs = ours - 2 * (ours > 1000)
    alignment = align(ours, theirs, 0.001, [])
    before, after = theirs[ours < 1000][-1], theirs[ours > 1000][0]
    mapped = alignment.session_time(np.array([500, (before + after) / 2, 1500]))
    assert mapped == pytest.approx([500, np.nan, 1502], nan_ok=True)


@given(st.integers(1, 999), st.sampled_from([0.001, 0.05]))
def test_another_sessions_pulses_are_refused(seed, period):
    with pytest.raises(NoMatch):
        align(train(0), train(seed), period, [])


def test_even_pulses_are_refused():
    with pytest.raises(NoMatch, match="evenly spaced"):
        align(np.arange(100.0), np.arange(90.0) + 0.3, 0.001, [])
