"""The compiled loops of the ratio models.

Every model fills the same ten slots. The two learning rates are held as logarithms, because they
span orders of magnitude. A three-way choice is scored as two decisions: the active lever or not,
and if not, the magazine or the inactive lever.
"""

import math

import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

from rig.models.optimiser import Floats, compiled
from rig.models.rules import action_logit, learn, learn_by_outcome

Codes = NDArray[np.int64]

ACTIVE, MAGAZINE, INACTIVE, REWARD = range(4)
WIN, LOSS, BETA, Q0, TAU, PHI = 0, 1, 2, 3, 6, 7  # Q0 and PHI have a slot for each action
NIL = -1e-60  # what decays towards true zero turns subnormal, which processors handle slowly


@register_jitable(inline="always")
def advance(state: Floats, step: int, alpha_win: float, alpha_loss: float, tau: float) -> None:
    """Moves the values (row 0) and the traces (row 1). A reward is a forced magazine step."""
    chosen, reward = (MAGAZINE, 1.0) if step == REWARD else (step, NIL)
    state[0, chosen] = learn_by_outcome(state[0, chosen], reward, alpha_win, alpha_loss)
    for action in range(3):
        state[1, action] = learn(state[1, action], 1.0 if action == chosen else NIL, tau)


@register_jitable(inline="always")
def logit(state: Floats, x: Floats, action: int) -> float:
    return action_logit(state[0, action], state[1, action], x[BETA], x[PHI + action])


@compiled
def follow(steps: Codes, x: Floats, series: Floats) -> None:
    """Fills in the values, traces and logits before each step."""
    state = np.zeros((2, 3))
    for action in range(3):
        state[0, action] = x[Q0 + action]
    for t in range(len(steps)):
        for action in range(3):
            series[0, action, t], series[1, action, t] = state[0, action], state[1, action]
            series[2, action, t] = logit(state, x, action)
        advance(state, steps[t], math.exp(x[WIN]), math.exp(x[LOSS]), x[TAU])


@compiled
def fill(steps: Codes, one_rate: bool, x: Floats, odds: Floats, slopes: Floats) -> None:
    alpha_win, tau, beta = math.exp(x[WIN]), x[TAU], x[BETA]
    alpha_loss = alpha_win if one_rate else math.exp(x[LOSS])
    # Rows: values, traces, the values' slopes by each rate and by Q0, the traces' slopes by tau.
    state, row = np.zeros((6, 3)), 0
    for action in range(3):
        state[0, action], state[4, action] = x[Q0 + action], 1.0
    for step in steps:
        for decision in range(0 if step == REWARD else 1 if step == ACTIVE else 2):
            lead = logit(state, x, MAGAZINE) - logit(state, x, INACTIVE)
            if decision == 0:
                sign, lesser = 1.0 if step == ACTIVE else -1.0, math.exp(-abs(lead))
                rival = logit(state, x, MAGAZINE if lead > 0 else INACTIVE) + math.log(1 + lesser)
                odds[row] = sign * (logit(state, x, ACTIVE) - rival)
                magazine = (1.0 if lead > 0 else lesser) / (1 + lesser)
                shares = (sign, -sign * magazine, sign * (magazine - 1))
            else:
                sign = 1.0 if step == MAGAZINE else -1.0
                odds[row], shares = sign * lead, (0.0, sign, -sign)
            by_win = by_loss = by_beta = by_tau = 0.0
            for action in range(3):
                share = shares[action]
                by_beta += share * state[0, action]
                by_win += share * state[2, action] * beta * alpha_win
                by_loss += share * state[3, action] * beta * alpha_loss
                by_tau += share * state[5, action] * x[PHI + action]
                slopes[Q0 + action, row] = share * state[4, action] * beta
                slopes[PHI + action, row] = share * state[1, action]
            slopes[WIN, row], slopes[LOSS, row] = by_win + by_loss if one_rate else by_win, by_loss
            slopes[BETA, row], slopes[TAU, row] = by_beta, by_tau
            row += 1
        chosen, reward = (MAGAZINE, 1.0) if step == REWARD else (step, NIL)
        rate = alpha_win if step == REWARD else alpha_loss
        for slope in range(2, 5):
            state[slope, chosen] = learn(state[slope, chosen], NIL, rate)
        state[2 if step == REWARD else 3, chosen] += reward - state[0, chosen]
        for action in range(3):
            error = (1.0 if action == chosen else NIL) - state[1, action]
            state[5, action] = learn(state[5, action], NIL, tau) + error
        advance(state, step, alpha_win, alpha_loss, tau)
