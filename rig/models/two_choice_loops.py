"""The compiled loops of the two-choice models.

Every model is a learning rule with four slots: two rates, beta and stickiness. Sides are +1 for
right and -1 for left. Value gaps and last sides are signed towards the side that was chosen.
"""

import math

import numpy as np
from numba.extending import register_jitable

from rig.models.optimiser import BLOCK, Floats, compiled, lesser_odds
from rig.models.rules import learn, learn_by_outcome, right_logit

ONE_RATE, BY_OUTCOME, PEARCE_HALL = range(3)
FIRST_VALUE = 0.5
MOST_BETA, MOST_STICKINESS = 50.0, 5.0
BETA_MEAN, BETA_SD, STICKINESS_MEAN, STICKINESS_SD = 2.0, 2.0, 0.5, 0.5


@register_jitable
def update(
    rule: int, value: float, attention: float, reward: float, first: float, second: float
) -> tuple[float, float]:
    """The chosen side's value and the associability after one trial."""
    if rule == PEARCE_HALL:
        surprise = abs(reward - value)
        return learn(value, reward, first * attention), learn(attention, surprise, second)
    return learn_by_outcome(value, reward, first, second if rule == BY_OUTCOME else first), 1.0


@compiled
def follow(
    rule: int, first: float, second: float, trials: Floats, gaps: Floats, values: Floats
) -> None:
    """Fills in, for each trial, the chosen side's lead in value and its value."""
    left = right = FIRST_VALUE
    attention = 1.0
    for t in range(len(gaps)):
        side = trials[0, t]
        gaps[t], values[t] = side * (right - left), right if side > 0 else left
        value, attention = update(rule, values[t], attention, trials[1, t], first, second)
        left, right = (left, value) if side > 0 else (value, right)


@compiled
def fill(rule: int, trials: Floats, x: Floats, odds: Floats, slopes: Floats) -> None:
    """Slopes by the rates are finite differences, so a new rule needs no calculus."""
    nudge = 1e-8
    follow(rule, x[0] + nudge, x[1], trials, slopes[0], odds)
    follow(rule, x[0], x[1] + nudge, trials, slopes[1], odds)
    follow(rule, x[0], x[1], trials, slopes[2], odds)
    for t in range(len(odds)):
        gap, stay = slopes[2, t], trials[2, t]
        slopes[0, t] = x[2] * (slopes[0, t] - gap) / nudge
        slopes[1, t] = x[2] * (slopes[1, t] - gap) / nudge
        slopes[3, t] = stay
        odds[t] = right_logit(gap, stay, x[2], x[3])


@compiled
def _nll(gaps: Floats, stays: Floats, beta: float, stickiness: float) -> float:
    total = 0.0
    for first in range(0, len(gaps), BLOCK):
        gap, stay, product = gaps[first : first + BLOCK], stays[first : first + BLOCK], 1.0
        for t in range(len(gap)):
            odds = right_logit(gap[t], stay[t], beta, stickiness)
            product *= 1 + lesser_odds(odds)
            total += max(-odds, 0.0)
        total += math.log(product)
    return total


@compiled
def _weights(
    gaps: Floats, stays: Floats, sticky: bool, prior: float
) -> tuple[float, float, float, float, float]:
    """The best beta and stickiness for fixed rates, which is a logistic regression, and the
    curvature there (bb, bs, ss). `prior` is 1 with the priors, or near 0 without."""
    beta = stickiness = bb = bs = ss = 0.0
    for _ in range(20):
        bb, bs, ss = prior / (BETA_SD * BETA_SD), 0.0, prior / (STICKINESS_SD * STICKINESS_SD)
        b, s = bb * (BETA_MEAN - beta), ss * (STICKINESS_MEAN - stickiness)
        for t in range(len(gaps)):
            gap, stay = gaps[t], stays[t]
            odds = right_logit(gap, stay, beta, stickiness)
            lesser = lesser_odds(odds)
            greater = 1 / (1 + lesser)
            miss, weight = lesser * greater if odds > 0 else greater, lesser * greater * greater
            b, s = b + miss * gap, s + miss * stay
            bb, bs, ss = (
                bb + weight * gap * gap,
                bs + weight * gap * stay,
                ss + weight * stay * stay,
            )
        if not sticky:
            s = bs = 0.0
        beta_step = (ss * b - bs * s) / (bb * ss - bs * bs)
        if prior < 1:
            beta_step = min(max(beta + beta_step, 0.0), MOST_BETA) - beta
        sticky_step = (s - bs * beta_step) / ss
        beta += beta_step
        stickiness = min(max(stickiness + sticky_step, -MOST_STICKINESS), MOST_STICKINESS)
        if beta_step * b + sticky_step * s < 0.1:
            break
    return beta, stickiness, bb, bs, ss


@compiled
def profile(rule: int, sticky: bool, trials: Floats, points: Floats, nlls: Floats) -> None:
    """Completes each point's two rates with their best beta and stickiness, and scores it."""
    gaps, values = np.empty(trials.shape[1]), np.empty(trials.shape[1])
    for i in range(len(points)):
        follow(rule, points[i, 0], points[i, 1], trials, gaps, values)
        points[i, 2], points[i, 3], _, _, _ = _weights(gaps, trials[2], sticky, 1e-9)
        nlls[i] = _nll(gaps, trials[2], points[i, 2], points[i, 3])


@compiled
def weigh(rule: int, sticky: bool, trials: Floats, points: Floats, log_weights: Floats) -> None:
    """Importance sampling of beta and stickiness, given each point's rates.

    A point's last two slots come in uniform and go out as draws from logistic distributions
    round the conditional mode, whose tails are heavier than the posterior's.
    """
    gaps, values = np.empty(trials.shape[1]), np.empty(trials.shape[1])
    for i in range(len(points)):
        follow(rule, points[i, 0], points[i, 1], trials, gaps, values)
        mode, sticky_mode, bb, bs, ss = _weights(gaps, trials[2], sticky, 1.0)
        scale = 0.6 / math.sqrt(bb - bs * bs / ss)
        # Beta is positive: from a mode below zero, only a steep tail is left.
        centre, scale = max(mode, 0.0), scale / (1 + 0.3 * max(-mode, 0.0) / scale)
        mass = 1 / (1 + math.exp(-centre / scale))
        u = 1 - mass * points[i, 2]
        beta = centre + scale * math.log(u / (1 - u))
        density, off = u * (1 - u) / (scale * mass), (beta - BETA_MEAN) / BETA_SD
        penalty, stickiness = off * off / 2, 0.0
        if sticky:
            u, scale = points[i, 3], 0.6 / math.sqrt(ss)
            stickiness = sticky_mode - bs / ss * (beta - mode) + scale * math.log(u / (1 - u))
            off = (stickiness - STICKINESS_MEAN) / STICKINESS_SD
            density, penalty = density * u * (1 - u) / scale, penalty + off * off / 2
        points[i, 2], points[i, 3] = beta, stickiness
        log_weights[i] = -_nll(gaps, trials[2], beta, stickiness) - penalty - math.log(density)
