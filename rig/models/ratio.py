"""Q-learning with choice traces in ratio tasks (Ihara et al. 2023).

`actions` lists a session's steps by name, or by their places in `ACTIONS`.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from rig.errors import BadInput, suggest
from rig.models import ratio_loops as loops
from rig.models.estimate import AT_BOUND, LOOSE, Estimate, Fit, Optimum, TooLittleData, scored
from rig.models.optimiser import Floats, Problem, minimise
from rig.models.ratio_loops import ACTIVE, BETA, LOSS, PHI, Q0, REWARD, TAU, WIN, Codes

ACTIONS = ("active", "magazine", "inactive", "reward")
FEWEST_CHOICES = 30


@dataclass(frozen=True)
class Model:
    slots: dict[str, int]
    redundant: int = 0  # parameters that no data could fix, which AIC and BIC leave out

    @property
    def free(self) -> int:
        return len(self.slots) - self.redundant


_VALUES = {"beta": BETA} | {f"q0_{action}": Q0 + i for i, action in enumerate(ACTIONS[:3])}
_TRACES = {"tau": TAU} | {f"phi_{action}": PHI + i for i, action in enumerate(ACTIONS[:3])}
MODELS = {
    "simple_q": Model({"alpha": WIN} | _VALUES),
    "asymmetry": Model({"alpha_win": WIN, "alpha_loss": LOSS} | _VALUES),
    "perseverance": Model({"alpha": WIN} | _VALUES | _TRACES),
    "no_learn": Model(_VALUES | _TRACES, redundant=2),
}
COMBINATIONS = ("magazine_bias", "inactive_bias", "active_decay")

_UNUSED = np.array([-50.0] * 2 + [0] * 8)  # a rate of e⁻⁵⁰ moves no value
LOW = np.array([math.log(1e-8)] * 2 + [0, -1, -1, -1, 0, -50, -50, -50])
HIGH = np.array([0.0, 0, 100, 1, 1, 1, 1, 50, 50, 50])
PRIOR_MEAN = np.array([math.log(3e-4)] * 2 + [10, 0.6, 0.6, 0.6, 0.5, 0, 0, 0])
PRIOR_SD = np.array([1.5, 1.5, 10, 0.3, 0.3, 0.3, 0.3, 10, 20, 10])


def fit(actions: ArrayLike, model: str = "perseverance") -> Fit:
    """The posterior mode with 95% intervals, and the maximum-likelihood scores."""
    steps = _fittable(actions)
    estimate, optimum = posterior(steps, model), maximum_likelihood(steps, model)
    return scored(estimate, optimum, MODELS[model].free, int((steps != REWARD).sum()))


def maximum_likelihood(actions: ArrayLike, model: str = "perseverance") -> Optimum:
    problem, slots = _problem(_fittable(actions), model), MODELS[model].slots
    rates = (1e-4, 2e-3, 0.03, 0.4)
    starts = [
        _start(win, loss, tau, q0)
        for win in (rates if WIN in slots.values() else [1])
        for loss in (rates if LOSS in slots.values() else [1])
        for tau in ((0.003, 0.05, 0.4, 0.9) if TAU in slots.values() else [0])
        for q0 in ((0.5, -0.5) if WIN in slots.values() else [0.5])
    ]
    early = sorted((minimise(problem, x, steps=12) for x in starts), key=lambda found: found.cost)
    best = min((minimise(problem, found.x) for found in early[:6]), key=lambda found: found.cost)
    return Optimum(_named(best.x, slots), best.cost, _at_bounds(best.x, slots))


def posterior(actions: ArrayLike, model: str = "perseverance") -> Estimate:
    """The posterior mode (MAP), with intervals from the curvature there (Laplace's method)."""
    steps = _fittable(actions)
    problem, slots = _problem(steps, model), MODELS[model].slots
    guesses = ((3e-4, 0.7, 0.5), (3e-4, 0.1, -0.3), (0.02, 0.4, 0.5))
    starts = (_start(rate, rate, tau, q0) for rate, tau, q0 in guesses)
    modes = [minimise(problem, x, prior=(PRIOR_MEAN, PRIOR_SD**-2)) for x in starts]
    used = np.ix_(list(slots.values()), list(slots.values()))
    # The mode with the most mass: a tall, narrow one can be a fluke.
    best = min(modes, key=lambda mode: mode.cost + np.linalg.slogdet(mode.curvature[used])[1] / 2)
    x, covariance = best.x, np.zeros(best.curvature.shape)
    covariance[used] = np.linalg.inv(best.curvature[used])
    sd = np.sqrt(covariance.diagonal())
    low, high = (_named(np.clip(x + z * sd, LOW, HIGH), slots) for z in (-1.96, 1.96))
    for name in [name for name, slot in slots.items() if slot <= LOSS]:
        # On a log scale no interval would reach zero, which the data often allow.
        low[name] = math.exp(x[slots[name]]) * max(0.0, 1 - 1.96 * float(sd[slots[name]]))
    intervals = {name: (low[name], high[name]) for name in slots}
    values = combinations(_named(x, slots))
    for name, slope in zip(values, _combination_slopes(x, slots), strict=False):
        margin = 1.96 * math.sqrt(slope @ covariance @ slope)
        intervals[name] = (values[name] - margin, values[name] + margin)
    cautions = {name: LOOSE for name, slot in slots.items() if sd[slot] > 0.9 * PRIOR_SD[slot]}
    for code, action in enumerate(ACTIONS[:3]):
        if code not in steps:
            unseen = (name for name in intervals if action in name.split("_"))
            cautions |= dict.fromkeys(unseen, "the animal never did this")
    cautions |= dict.fromkeys(_at_bounds(x, slots), AT_BOUND)
    return Estimate(_named(x, slots), intervals, values, cautions)


def combinations(parameters: Mapping[str, float]) -> dict[str, float]:
    """What the data fix well: the first log odds of a check and of an inactive press against an
    active one, and how far the active lever's log weight falls with each press."""
    beta, active = parameters["beta"], parameters["q0_active"]
    values = [beta * (parameters[name] - active) for name in ("q0_magazine", "q0_inactive")]
    values += [parameters[n] * beta * active for n in ("alpha", "alpha_loss") if n in parameters]
    return dict(zip(COMBINATIONS, values, strict=False))


def latent(actions: ArrayLike, parameters: Mapping[str, float]) -> dict[str, Floats]:
    """Before each step, each action's value `q_`, trace `c_` and probability `p_`; and the
    step's `prediction_error`."""
    steps = as_codes(actions)
    series = np.empty((3, 3, len(steps)))
    loops.follow(steps, as_slots(parameters), series)
    weights = np.exp(series[2] - series[2].max(axis=0))
    series[2] = weights / weights.sum(axis=0)
    named = {
        f"{prefix}_{action}": row
        for prefix, rows in zip("qcp", series, strict=True)
        for action, row in zip(ACTIONS, rows, strict=False)
    }
    chosen = np.where(steps == REWARD, loops.MAGAZINE, steps)
    return named | {"prediction_error": (steps == REWARD) - series[0, chosen, range(len(steps))]}


def error_trends(actions: ArrayLike, parameters: Mapping[str, float]) -> dict[str, float | None]:
    """The prediction error's slope from one reward, and from one check, to the next.

    The error at a check is negative, so a positive slope means that it shrinks.
    """
    steps = as_codes(actions)
    errors = latent(steps, parameters)["prediction_error"]
    series = {"reward": errors[steps == REWARD], "check": errors[steps == loops.MAGAZINE]}
    return {
        f"{name}_error_slope": float(np.polyfit(range(len(y)), y, 1)[0]) if len(y) > 2 else None
        for name, y in series.items()
    }


def as_codes(actions: ArrayLike) -> Codes:
    given = np.asarray(actions)
    codes = np.full(given.shape, -1, np.int64)
    for code, name in enumerate(ACTIONS):
        codes[given == (code if given.dtype.kind in "iuf" else name)] = code
    if codes.ndim != 1 or (codes < 0).any():
        raise BadInput(f"give the steps as one row, each of them one of: {', '.join(ACTIONS)}")
    return codes


def as_slots(parameters: Mapping[str, float]) -> Floats:
    x = _UNUSED.copy()
    for name, slot in (_VALUES | _TRACES).items():
        x[slot] = parameters[name] if name in _VALUES else parameters.get(name, 0)
    for name, slot in (("alpha_win", WIN), ("alpha_loss", LOSS)):
        if rate := parameters.get(name, parameters.get("alpha")):
            x[slot] = math.log(rate)
    return x


def _fittable(actions: ArrayLike) -> Codes:
    steps = as_codes(actions)
    counts = np.bincount(steps, minlength=4)[:REWARD]
    if counts.sum() < FEWEST_CHOICES:
        raise TooLittleData(
            f"A fit needs {FEWEST_CHOICES} presses and checks, and this session has {counts.sum()}."
        )
    if np.count_nonzero(counts) < 2:
        raise TooLittleData("The animal made only one kind of response, so it shows no choice.")
    return steps


def _problem(steps: Codes, model: str) -> Problem:
    if model not in MODELS:
        raise BadInput(f'there is no ratio model "{model}"; {suggest(model, MODELS)}')
    used = np.zeros(len(LOW), bool)
    used[list(MODELS[model].slots.values())] = True
    decisions = int(2 * (steps != REWARD).sum() - (steps == ACTIVE).sum())
    limits = np.where(used, LOW, _UNUSED), np.where(used, HIGH, _UNUSED)
    return Problem(partial(loops.fill, steps, not used[LOSS]), decisions, *limits)


def _start(alpha_win: float, alpha_loss: float, tau: float, q0: float) -> Floats:
    return np.array([math.log(alpha_win), math.log(alpha_loss), 5, q0, q0, q0, tau, 0, 0, 0])


def _named(x: Floats, slots: dict[str, int]) -> dict[str, float]:
    return {name: math.exp(x[at]) if at <= LOSS else float(x[at]) for name, at in slots.items()}


def _at_bounds(x: Floats, slots: dict[str, int]) -> list[str]:
    return [name for name, slot in slots.items() if not LOW[slot] < x[slot] < HIGH[slot]]


def _combination_slopes(x: Floats, slots: dict[str, int]) -> Floats:
    nudged = [x, *(x + 1e-6 * np.eye(len(x)))]
    values = np.array([list(combinations(_named(at, slots)).values()) for at in nudged])
    return (values[1:] - values[0]).T / 1e-6
