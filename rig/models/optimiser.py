"""Bounded Levenberg-Marquardt for any model of yes-or-no decisions.

A model fills in the log odds of what the animal did at each decision, and their slopes by each
parameter. That gives the gradient and the curvature at once, so a fit takes tens of steps.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numba import njit
from numba.extending import register_jitable
from numpy.typing import NDArray

from rig.models import rules

Floats = NDArray[np.float64]

# Sums may be reordered, so that they vectorise; infinities and NaN keep their meaning.
_LIBERTIES = {"reassoc", "contract", "nsz", "arcp"}
compiled = njit(cache=True, nogil=True, error_model="numpy", fastmath=_LIBERTIES)
BLOCK = 1000  # so many factors of at most 2 cannot overflow

for _rule in (rules.learn, rules.learn_by_outcome, rules.right_logit, rules.action_logit):
    register_jitable(_rule)


@dataclass(frozen=True)
class Problem:
    fill: Callable[[Floats, Floats, Floats], None]  # (parameters, log odds out, slopes out)
    decisions: int
    low: Floats  # a parameter whose limits are equal is held there
    high: Floats


@dataclass(frozen=True)
class Minimum:
    cost: float  # the negative log likelihood, plus the prior's penalty
    x: Floats
    curvature: Floats


def minimise(
    problem: Problem, start: Floats, steps: int = 300, prior: tuple[Floats, Floats] | None = None
) -> Minimum:
    """`prior` holds the means and precisions of independent normal priors."""
    size, low, high = len(start), problem.low, problem.high
    mean, precision = prior or (np.zeros(size), np.zeros(size))
    odds, slopes = np.empty(problem.decisions), np.zeros((size, problem.decisions))
    scratch = np.empty((2, problem.decisions))
    x, trial = np.minimum(np.maximum(start, low), high), np.empty(size)
    # Each row holds a row of the curvature, then the gradient.
    system, trial_system, work = np.zeros((3, size, size + 1))

    def evaluate(at: Floats, into: Floats) -> float:
        problem.fill(at, odds, slopes)
        return _expand(odds, slopes, at, mean, precision, low, high, scratch, into)

    cost, damping, growth = evaluate(x, system), 1.0, 2.0
    for _ in range(steps):
        promised = _step(x, system, damping, low, high, work, trial)
        if 0 <= promised < 1e-7 or damping > 1e15:
            break
        trial_cost = evaluate(trial, trial_system)
        if trial_cost < cost and promised > 0:
            kept = min((cost - trial_cost) / promised, 1)
            damping, growth = max(damping * max(0.1, 1 - (2 * kept - 1) ** 3), 1e-4), 2.0
            cost, x, trial, system, trial_system = trial_cost, trial, x, trial_system, system
        else:
            damping, growth = damping * growth, growth * 2
    return Minimum(cost, x, system[:, :size])


@register_jitable(fastmath={"contract"})
def lesser_odds(log_odds: float) -> float:
    """exp(-|x|) to 1e-13, in plain arithmetic: a call to `exp` would stop a loop vectorising."""
    x = -min(abs(log_odds), 40.0) * (1 / 256)
    y = 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * (1 / 120 + x * (1 / 720))))))
    for _ in range(8):
        y *= y
    return y


@compiled
def _expand(
    odds: Floats,
    slopes: Floats,
    x: Floats,
    mean: Floats,
    precision: Floats,
    low: Floats,
    high: Floats,
    scratch: Floats,
    system: Floats,
) -> float:
    """Returns the cost at `x`, and puts its Gauss-Newton expansion in `system`."""
    size, cost = len(x), 0.0
    miss, weight = scratch[0], scratch[1]
    for first in range(0, len(odds), BLOCK):
        block, product = odds[first : first + BLOCK], 1.0
        for t in range(len(block)):
            product *= 1 + lesser_odds(block[t])
            cost += max(-block[t], 0.0)
        cost += math.log(product)
    for t in range(len(odds)):
        lesser = lesser_odds(odds[t])
        greater = 1 / (1 + lesser)
        miss[t] = lesser * greater if odds[t] > 0 else greater
        weight[t] = lesser * greater * greater
    for i in range(size):
        if low[i] == high[i]:
            continue
        total = 0.0
        for t in range(len(odds)):
            total += miss[t] * slopes[i, t]
        system[i, size] = precision[i] * (x[i] - mean[i]) - total
        cost += precision[i] * (x[i] - mean[i]) * (x[i] - mean[i]) / 2
        for j in range(i + 1):
            if low[j] < high[j]:
                total = 0.0
                for t in range(len(odds)):
                    total += weight[t] * slopes[i, t] * slopes[j, t]
                system[i, j] = system[j, i] = total
        system[i, i] += precision[i]
    return cost


@compiled
def _step(
    x: Floats, system: Floats, damping: float, low: Floats, high: Floats, work: Floats, to: Floats
) -> float:
    """Puts a damped Newton step's end in `to`, and returns the fall in cost that it promises.

    The first parameter to cross a limit is pinned there, and the step is solved again.
    """
    size, pinned = len(x), 0
    for i in range(size):
        to[i], slope = x[i], system[i, size]
        if (x[i] <= low[i] and slope >= 0) or (x[i] >= high[i] and slope <= 0):
            pinned |= 1 << i
    while True:
        for i in range(size):
            free = not pinned >> i & 1
            for j in range(size):
                work[i, j] = system[i, j] if free else 0.0
            work[i, i] += damping / ((high[i] - low[i]) * (high[i] - low[i])) if free else 1.0
            work[i, size] = -system[i, size] if free else to[i] - x[i]
        for i in range(size):
            for row in range(size):
                factor = 0.0 if row == i else work[row, i] / work[i, i]
                for j in range(i, size + 1):
                    work[row, j] -= factor * work[i, j]
        first, share, limit = -1, 1.0, 0.0
        for i in range(size):
            if not pinned >> i & 1:
                to[i] = x[i] + work[i, size] / work[i, i]
                inside = min(max(to[i], low[i]), high[i])
                if inside != to[i] and (inside - x[i]) / (to[i] - x[i]) <= share:
                    first, share, limit = i, (inside - x[i]) / (to[i] - x[i]), inside
        if first < 0:
            break
        to[first], pinned = limit, pinned | 1 << first
    promised = 0.0
    for i in range(size):
        promised -= (to[i] - x[i]) * system[i, size]
        for j in range(size):
            promised -= (to[i] - x[i]) * system[i, j] * (to[j] - x[j]) / 2
    return promised
