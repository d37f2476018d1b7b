"""Models left to behave by themselves, under the tasks' own reward rules.

Chance comes in as arrays of uniform numbers, so a seed gives the same runs on any machine.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numba.extending import register_jitable
from numpy.typing import ArrayLike, NDArray

from rig.models import ratio, ratio_loops, two_choice
from rig.models.optimiser import Floats, compiled
from rig.models.ratio_loops import ACTIVE, INACTIVE, LOSS, MAGAZINE, Q0, REWARD, TAU, WIN, Codes
from rig.models.rules import right_logit
from rig.models.two_choice_loops import FIRST_VALUE, update
from schedules.reversal import next_streak, pay_chance

Flags = NDArray[np.bool_]
Draws = NDArray[np.uint16]

# The log odds of every 16-bit draw, so that a choice needs no exponential.
_LOG_ODDS = np.log(np.arange(0.5, 65536) / np.arange(65535.5, 0, -1)).astype(np.float32)

register_jitable(next_streak)
register_jitable(pay_chance)


@dataclass(frozen=True)
class Odds:
    """The reversal task's settings."""

    p_high: float = 0.8
    p_low: float = 0.2
    reversal_after: int = 8


PAPER_ODDS = Odds()


def reversal_runs(
    model: str,
    parameters: Mapping[str, ArrayLike],
    trials: int,
    runs: int,
    random: np.random.Generator,
    odds: Odds = PAPER_ODDS,
) -> Flags:
    """Right choices, rewards and reversals, as three arrays of trials by runs.

    A parameter is one number, or one for each run.
    """
    done = np.empty((3, trials, runs), bool)
    x, rule = two_choice.as_slots(model, parameters, runs), two_choice.MODELS[model].rule
    # 16 bits a draw: finer probabilities would show in no measure, and drawing is half the work.
    draws = 2 * (trials + 1) * runs
    bits = random.bit_generator.random_raw(draws // 4 + 1).view(np.uint16)
    chance = bits[:draws].reshape(2, trials + 1, runs)
    _reverse(rule, x, float(odds.p_high), float(odds.p_low), odds.reversal_after, chance, done)
    return done


def ratio_run(
    parameters: Mapping[str, float],
    ratios: Sequence[int],
    choices: int,
    random: np.random.Generator,
) -> Codes:
    """The steps of a session. The models have no rule for giving up, so it stops after `choices`
    free choices. Nothing is paid once `ratios` are used up."""
    steps = np.empty(2 * choices, np.int64)
    x, prices = ratio.as_slots(parameters), np.array(ratios, np.int64)
    return steps[: _press(x, prices, random.random(choices), steps)]


@register_jitable
def _uniform(bits: int) -> float:
    return (bits + 0.5) * (1 / 65536)


@compiled
def _reverse(
    rule: int, x: Floats, p_high: float, p_low: float, after: int, chance: Draws, done: Flags
) -> None:
    _, trials, runs = done.shape
    state = np.empty((5, runs))
    lefts, rights, attention = state[0], state[1], state[2]
    last, high, streaks = state[3], state[4], np.empty(runs, np.int64)
    thresholds = np.empty(runs, np.float32)
    for i in range(runs):
        lefts[i], rights[i], attention[i], last[i], streaks[i] = FIRST_VALUE, FIRST_VALUE, 1, 0, 0
        high[i] = 1 if _uniform(chance[0, trials, i]) < 0.5 else -1
    for t in range(trials):
        for i in range(runs):
            thresholds[i] = _LOG_ODDS[chance[0, t, i]]
        for i in range(runs):  # side by side, so that the processor overlaps them
            left, right = lefts[i], rights[i]
            odds = right_logit(right - left, last[i], x[2, i], x[3, i])
            side = 1.0 if thresholds[i] < odds else -1.0
            paid = _uniform(chance[1, t, i]) < pay_chance(side == high[i], p_high, p_low)
            streaks[i], swap = next_streak(streaks[i], side == high[i], after)
            value, attention[i] = update(
                rule, right if side > 0 else left, attention[i], 1.0 * paid, x[0, i], x[1, i]
            )
            lefts[i], rights[i] = (left, value) if side > 0 else (value, right)
            last[i], high[i] = side, -high[i] if swap else high[i]
            done[0, t, i], done[1, t, i], done[2, t, i] = side > 0, paid, swap


@compiled
def _press(x: Floats, ratios: Codes, chance: Floats, steps: Codes) -> int:
    state, count, presses, rewards = np.zeros((2, 3)), 0, 0, 0
    rates = math.exp(x[WIN]), math.exp(x[LOSS]), x[TAU]
    for action in range(3):
        state[0, action] = x[Q0 + action]
    for u in chance:
        active = ratio_loops.logit(state, x, ACTIVE)
        magazine = math.exp(ratio_loops.logit(state, x, MAGAZINE) - active)
        u *= 1 + magazine + math.exp(ratio_loops.logit(state, x, INACTIVE) - active)
        step = ACTIVE if u < 1 else MAGAZINE if u < 1 + magazine else INACTIVE
        presses += step == ACTIVE
        paid = rewards < len(ratios) and presses >= ratios[rewards]
        for forced in range(1 + paid):
            steps[count] = REWARD if forced else step
            ratio_loops.advance(state, steps[count], rates[0], rates[1], rates[2])
            count += 1
        if paid:
            presses, rewards = 0, rewards + 1
    return count
