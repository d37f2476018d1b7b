"""Each model's update and choice rule, written once.

These are plain arithmetic, so that a virtual animal calls them as they are and the likelihoods
compile them.
"""

import math


def learn(value: float, outcome: float, rate: float) -> float:
    """The delta rule: moves action values, choice traces and Pearce-Hall associability."""
    return value + rate * (outcome - value)


def learn_by_outcome(value: float, reward: float, alpha_win: float, alpha_loss: float) -> float:
    return learn(value, reward, alpha_win if reward > 0 else alpha_loss)


def right_logit(value_gap: float, last_side: float, beta: float, stickiness: float) -> float:
    """Log odds of going right. `value_gap` is right minus left; `last_side` is +1, -1 or 0."""
    return beta * value_gap + stickiness * last_side


def action_logit(value: float, trace: float, beta: float, phi: float) -> float:
    """An action's log weight in the ratio models' softmax."""
    return beta * value + phi * trace


def logistic(x: float) -> float:
    return 0.5 + 0.5 * math.tanh(0.5 * x)
