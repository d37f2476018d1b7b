"""Reinforcement learning in two-choice tasks (Verharen et al. 2020).

`right` is 1 for a right choice and 0 for a left one; `rewarded` is 1 for a win.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, partial
from itertools import product

import numpy as np
from numpy.typing import ArrayLike

from rig.errors import BadInput, suggest
from rig.models import two_choice_loops as loops
from rig.models.estimate import LOOSE, Estimate, Fit, Optimum, TooLittleData, scored
from rig.models.optimiser import Floats, Problem, minimise
from rig.models.rules import right_logit


@dataclass(frozen=True)
class Model:
    rule: int
    slots: dict[str, int]  # each parameter's place among two rates, beta and stickiness

    @property
    def free(self) -> int:
        return len(self.slots)


MODELS = {
    "random": Model(loops.ONE_RATE, {}),
    "rw1": Model(loops.ONE_RATE, {"alpha": 0, "beta": 2}),
    "rw2": Model(loops.BY_OUTCOME, {"alpha_win": 0, "alpha_loss": 1, "beta": 2}),
    "rw3": Model(loops.BY_OUTCOME, {"alpha_win": 0, "alpha_loss": 1, "beta": 2, "stickiness": 3}),
    "pearce_hall": Model(loops.PEARCE_HALL, {"alpha": 0, "eta": 1, "beta": 2}),
}
FEWEST_TRIALS = 20

_LOW = np.array([0, 0, 0, -loops.MOST_STICKINESS])
_HIGH = np.array([1, 1, loops.MOST_BETA, loops.MOST_STICKINESS])
_RATES = (0, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 0.6, 1)
_PRIOR_SPANS = ((0.061, 0.939), (0.061, 0.939), (0.16, 6.07), (-0.48, 1.48))  # the central 95%
_BINS = 32


def fit(right: ArrayLike, rewarded: ArrayLike, model: str = "rw3") -> Fit:
    """Posterior means with 95% intervals, and the maximum-likelihood scores."""
    optimum = maximum_likelihood(right, rewarded, model)
    estimate = posterior(right, rewarded, model)
    return scored(estimate, optimum, MODELS[model].free, np.size(right))


def maximum_likelihood(right: ArrayLike, rewarded: ArrayLike, model: str = "rw3") -> Optimum:
    """Scores a grid of rates, each at its best beta and stickiness, and polishes the best."""
    trials, spec = _fittable(right, rewarded), _model(model)
    if not spec.slots:
        return Optimum({}, trials.shape[1] * math.log(2), [])
    used = np.zeros(4)
    used[list(spec.slots.values())] = 1
    points = np.array([(a, b, 0.0, 0.0) for a, b in product(_RATES, _RATES if used[1] else [0])])
    nlls = np.empty(len(points))
    loops.profile(spec.rule, bool(used[3]), trials, points, nlls)
    fill = partial(loops.fill, spec.rule, trials)
    problem = Problem(fill, trials.shape[1], _LOW * used, _HIGH * used)
    found = (minimise(problem, points[start]) for start in _starts(nlls))
    best = min(found, key=lambda minimum: minimum.cost)
    return Optimum(
        {name: float(best.x[slot]) for name, slot in spec.slots.items()},
        best.cost,
        [name for name, slot in spec.slots.items() if not _LOW[slot] < best.x[slot] < _HIGH[slot]],
    )


def posterior(right: ArrayLike, rewarded: ArrayLike, model: str = "rw3") -> Estimate:
    """Posterior means and central 95% intervals, by importance sampling on a fixed sequence.

    The rates are drawn from bins that start fine near zero, where some sessions have a narrow
    mode, and that move towards the mass after each round.
    """
    trials, spec = _fittable(right, rewarded), _model(model)
    if not spec.slots:
        return Estimate({}, {})
    even = np.linspace(0, 1, _BINS + 1)
    edges = {slot: even**2.5 for slot in spec.slots.values() if slot < 2}
    for count in (512, 512, 2048 * len(edges)):
        points, log_weights = _spread(count).copy(), np.empty(count)
        bins = (points * _BINS).astype(int)
        for slot, at in edges.items():
            points[:, slot] = np.interp(points[:, slot], even, at)
        loops.weigh(spec.rule, 3 in spec.slots.values(), trials, points, log_weights)
        weights = np.exp(log_weights - log_weights.max())
        for slot, at in edges.items():  # the Beta(1.5, 1.5) prior, over the bins' density
            weights *= np.sqrt(points[:, slot] * (1 - points[:, slot])) * np.diff(at)[bins[:, slot]]
        weights /= weights.sum()
        for slot, at in edges.items():
            mass = np.sqrt(np.bincount(bins[:, slot], weights**2, _BINS))
            mass = np.convolve(mass / mass.sum(), [0.25, 0.5, 0.25], "same") + 0.2 / _BINS
            edges[slot] = np.interp(even, np.append(0, mass.cumsum() / mass.sum()), at)
    means, intervals, cautions = {}, {}, {}
    for name, slot in spec.slots.items():
        order = points[:, slot].argsort()
        below = weights[order].cumsum() - weights[order] / 2
        low, high = np.interp([0.025, 0.975], below, points[order, slot]).tolist()
        means[name], intervals[name] = float(weights @ points[:, slot]), (low, high)
        least, most = _PRIOR_SPANS[slot]
        if min(high, most) - max(low, least) > 0.9 * (most - least):
            cautions[name] = LOOSE
    return Estimate(means, intervals, cautions=cautions)


def latent(
    right: ArrayLike, rewarded: ArrayLike, model: str, parameters: Mapping[str, float]
) -> dict[str, Floats]:
    """Each trial's `q_left`, `q_right` and `p_right` before the choice, and `prediction_error`."""
    trials = _trials(right, rewarded)
    side, reward, stay = trials
    first, second, beta, stickiness = as_slots(model, parameters)
    gaps, chosen = np.empty((2, len(side)))
    loops.follow(MODELS[model].rule, first, second, trials, gaps, chosen)
    odds = side * right_logit(gaps, stay, beta, stickiness)  # type: ignore[arg-type]
    return {
        "q_left": np.where(side > 0, chosen - gaps, chosen),
        "q_right": np.where(side > 0, chosen, chosen - gaps),
        "p_right": 1 / (1 + np.exp(-odds)),
        "prediction_error": reward - chosen,
    }


def as_slots(model: str, parameters: Mapping[str, ArrayLike], *runs: int) -> Floats:
    x = np.zeros((4, *runs))
    for name, slot in _model(model).slots.items():
        x[slot] = parameters[name]
    return x


def limits(model: str) -> dict[str, tuple[float, float]]:
    """Each parameter's range."""
    return {name: (_LOW[slot], _HIGH[slot]) for name, slot in _model(model).slots.items()}


def _model(name: str) -> Model:
    if name not in MODELS:
        raise BadInput(f'there is no two-choice model "{name}"; {suggest(name, MODELS)}')
    return MODELS[name]


def _trials(right: ArrayLike, rewarded: ArrayLike) -> Floats:
    """Rows of the side, the reward, and +1 for a stay or -1 for a switch."""
    right, rewarded = np.asarray(right), np.asarray(rewarded)
    binary = all(((x == 0) | (x == 1)).all() for x in (right, rewarded))
    if right.ndim != 1 or right.shape != rewarded.shape or not binary:
        raise BadInput("give the choices and the rewards as two equally long rows of 0s and 1s")
    trials = np.zeros((3, len(right)))
    trials[0], trials[1] = 2.0 * right - 1, rewarded
    trials[2, 1:] = trials[0, 1:] * trials[0, :-1]
    return trials


def _fittable(right: ArrayLike, rewarded: ArrayLike) -> Floats:
    trials = _trials(right, rewarded)
    count = trials.shape[1]
    if count < FEWEST_TRIALS:
        raise TooLittleData(f"A fit needs {FEWEST_TRIALS} trials, and this session has {count}.")
    if abs(trials[0].sum()) == count:
        raise TooLittleData("The animal never switched sides, so its choices show no learning.")
    return trials


def _starts(nlls: Floats) -> list[int]:
    """The best points of the grid, and the floor of each other valley that comes close."""
    grid = nlls.reshape(len(_RATES), -1)
    floor = np.ones(grid.shape, bool)
    for values, lowest in ((grid, floor), (grid.T, floor.T)):
        lowest[1:] &= values[1:] < values[:-1]
        lowest[:-1] &= values[:-1] <= values[1:]
    order = nlls.argsort(kind="stable")
    valleys = order[floor.ravel()[order] & (nlls[order] < nlls[order[0]] + 3)]
    return list(dict.fromkeys([*order[:7], *valleys[:5]]))


@cache
def _spread(count: int) -> Floats:
    """Points spread evenly in the unit 4-cube: Halton's sequence."""
    points, bases = np.zeros((count, 4)), np.array([2, 5, 3, 7])
    digits, place = np.arange(1, count + 1)[:, None] * np.ones(4, int), np.ones(4)
    while digits.any():
        place /= bases
        points += digits % bases * place
        digits //= bases
    return points
