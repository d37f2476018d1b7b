import numpy as np
import pytest
from scipy import stats
from scipy.special import expit, logsumexp

from rig.errors import BadInput
from rig.models import binomial_posterior
from rig.models.group_curve import group_curve, probability_above


def cohort(random, curve, sd=0.4, subjects=10, trials=30):
    total = random.poisson(trials, (subjects, len(curve)))
    return random.binomial(total, expit(curve + random.normal(0, sd, (subjects, 1)))), total


def test_posterior_and_waic_at_ceiling_match_brute_force():
    correct, total = np.array([[1, 3, 4], [2, 4, 4]]), np.full((2, 3), 4)
    random, n = np.random.default_rng(0), 600_000
    step_sd, subject_sd = random.uniform(0.01, 10, n), random.uniform(0.01, 1, n)
    steps = np.c_[random.uniform(-5, 6, n), step_sd[:, None] * random.normal(size=(n, 2))]
    curve, offsets = steps.cumsum(axis=1), subject_sd[:, None] * random.normal(size=(n, 2))
    p = expit(curve[:, None] + offsets[..., None]).clip(1e-12, 1 - 1e-12)
    log_p = stats.binom.logpmf(correct, total, p)
    weight = np.exp(log_p.sum(axis=(1, 2)))
    kept = random.choice(n, 20_000, p=weight / weight.sum())
    expected = np.c_[curve, step_sd, subject_sd][kept]
    waic = -2 * (logsumexp(log_p[kept], axis=0) - np.log(len(kept)) - log_p[kept].var(axis=0))

    fitted = group_curve(correct, total, draws=16_000)
    drawn = np.c_[fitted.log_odds, fitted.step_sd, fitted.subject_sd]
    assert fitted.converged
    assert (abs(drawn.mean(axis=0) - expected.mean(axis=0)) < 0.1 * expected.std(axis=0)).all()
    assert drawn.std(axis=0) == pytest.approx(expected.std(axis=0), rel=0.1)
    assert fitted.waic == pytest.approx(waic.sum(), abs=0.4)


def test_weights_alone_and_moves_in_stages_agree_near_ceiling(monkeypatch):
    counts = cohort(np.random.default_rng(3), np.array([-1, 2, 4, 4.5, 5, 5]))

    def drawn(enough):
        monkeypatch.setattr(binomial_posterior, "ENOUGH", enough)
        fitted = group_curve(*counts, draws=30_000)
        return np.c_[fitted.log_odds, fitted.step_sd, fitted.subject_sd]

    weighted, moved = drawn(0), drawn(2)
    gap = np.quantile(weighted, [0.05, 0.5, 0.95], axis=0)
    gap -= np.quantile(moved, [0.05, 0.5, 0.95], axis=0)
    assert abs(gap / moved.std(axis=0)).max() < 0.15
    assert abs((weighted - moved).mean(axis=0) / moved.std(axis=0)).max() < 0.04


@pytest.mark.parametrize("model", ["state-space", "glm"])
def test_95_percent_bands_cover_the_true_curve(model):
    random, covered = np.random.default_rng(4), []
    for seed in range(100):
        steps = (
            random.normal(0.1, 0.3, 8) if model == "state-space" else [random.normal(0, 0.2)] * 8
        )
        truth, sd = np.cumsum(steps), random.uniform(0.01, 1)
        lower, upper = group_curve(*cohort(random, truth, sd), model, 500, seed).band()
        covered.append((lower < expit(truth)) & (expit(truth) < upper))
    assert np.mean(covered) == pytest.approx(0.95, abs=0.035)


def test_groups_part_only_where_their_curves_do():
    random = np.random.default_rng(1)
    flat = cohort(random, np.zeros(6))
    rising = cohort(random, np.array([-1.5, -1.5, 0, 0, 1.5, 1.5]))
    above = probability_above(group_curve(*rising).log_odds, group_curve(*flat).log_odds)
    assert above[0] < 0.01 < above[2] < 0.99 < above[5]
    same = probability_above(group_curve(*flat).log_odds, group_curve(*flat, seed=1).log_odds)
    assert same == pytest.approx(0.5, abs=0.05)


def test_a_session_that_all_missed_is_bridged_and_a_seed_repeats():
    correct, total = cohort(np.random.default_rng(2), np.arange(5.0) - 2)
    correct[:, 2] = total[:, 2] = 0
    fitted = group_curve(correct, total)
    assert (np.diff(fitted.probability) > 0).all()
    assert np.diff(fitted.band(), axis=0).argmax() == 2
    assert fitted.waic == group_curve(correct, total).waic


@pytest.mark.parametrize(
    ("correct", "reason"),
    [([[1, 2, 3]], "two subjects"), ([[1, 2]] * 4, "three sessions"), ([[5] * 3] * 2, "correct")],
)
def test_too_little_data_gets_a_statement(correct, reason):
    with pytest.raises(BadInput, match=reason):
        group_curve(correct, 5)
