"""A group's learning curve: the hierarchical state-space model and GLM of Kapellusch et al.

The log odds of a correct trial are the group's curve at that session plus the subject's offset.
The curve is a random walk (`state-space`) or a straight line (`glm`).
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, gammaln

from rig.errors import BadInput
from rig.models.binomial_approximation import Floats, Term
from rig.models.binomial_posterior import sample
from rig.models.learning_curve import FEWEST_STEPS, as_counts

Model = Literal["state-space", "glm"]
MODELS: tuple[Model, ...] = ("state-space", "glm")


@dataclass(frozen=True)
class GroupCurve:
    log_odds: Floats  # posterior draws by sessions, for the group's typical subject
    subject_sd: Floats  # posterior draws
    step_sd: Floats | None  # posterior draws; None for the GLM
    offsets: Floats  # posterior draws by subjects
    counts: tuple[Floats, Floats]  # correct and total
    converged: bool  # False if the sampler gave up; then use none of the above

    @property
    def probability(self) -> Floats:
        """The posterior median of the probability of a correct trial, by session."""
        return expit(np.median(self.log_odds, axis=0))

    @cached_property
    def pointwise_waic(self) -> Floats:
        """Subjects by sessions."""
        return _waic(*self.counts, self.offsets, self.log_odds)

    @property
    def waic(self) -> float:
        return float(self.pointwise_waic.sum())

    def band(self, mass: float = 0.95) -> Floats:
        """The lower and upper limits of `probability`."""
        return expit(np.quantile(self.log_odds, [(1 - mass) / 2, (1 + mass) / 2], axis=0))


def obstacle(correct: ArrayLike, total: ArrayLike) -> str:
    """Why these counts cannot give a group's curve, or "" if they can."""
    hits, trials = as_counts(correct, total)
    if trials.ndim != 2 or np.count_nonzero(trials.sum(axis=1)) < 2:
        return "a group's curve needs two subjects or more"
    if np.count_nonzero(trials.sum(axis=0)) < FEWEST_STEPS:
        return "a group's curve needs three sessions or more"
    if hits.sum() in (0, trials.sum()):
        return f"every trial was {'correct' if hits.sum() else 'wrong'}, so there is no curve"
    return ""


def group_curve(
    correct: ArrayLike,
    total: ArrayLike,
    model: Model = "state-space",
    draws: int = 4000,
    seed: int = 0,
) -> GroupCurve:
    """Counts have a row a subject and a column a session; a missed session has a total of 0."""
    if model not in MODELS:
        raise BadInput(f'there is no model "{model}"; use one of: {", ".join(MODELS)}')
    if reason := obstacle(correct, total):
        raise BadInput(reason)
    hits, trials = as_counts(correct, total)
    subjects, sessions = hits.shape
    if model == "glm":
        trend = Term(np.arange(sessions, dtype=float)[:, None], 100, 100)
    else:
        trend = Term(np.tri(sessions, sessions - 1, -1), 0.01, 10)
    random = np.random.default_rng(seed)
    drawn = sample(hits, trials, Term(np.eye(subjects), 0.01, 1), trend, draws, random)
    return GroupCurve(
        drawn.columns,
        drawn.row_sd,
        None if model == "glm" else drawn.column_sd,
        drawn.rows,
        (hits, trials),
        drawn.converged,
    )


def probability_above(first: Floats, second: Floats) -> Floats:
    """By session, the probability that the first group does better, given each `log_odds`."""
    pairs = zip(first.T, np.sort(second, axis=0).T, strict=True)
    return np.array([np.searchsorted(b, a).mean() for a, b in pairs]) / len(second)


def _waic(correct: Floats, total: Floats, offsets: Floats, curve: Floats) -> Floats:
    waic = -2 * (gammaln(total + 1) - gammaln(correct + 1) - gammaln(total - correct + 1))
    curve = np.ascontiguousarray(curve.T)
    odds = np.exp(curve)
    for subject, offset in enumerate(np.ascontiguousarray(offsets.T)):
        log_p = np.log(1 + odds * np.exp(offset))
        log_p *= -total[subject, :, None]
        log_p += correct[subject, :, None] * (curve + offset)
        peak, variance = log_p.max(axis=1), log_p.var(axis=1, ddof=1)
        log_p -= peak[:, None]
        waic[subject] -= 2 * (peak + np.log(np.exp(log_p, out=log_p).mean(axis=1)) - variance)
    return waic
