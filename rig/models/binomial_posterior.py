"""Posterior draws for a table of counts whose log odds are a row effect plus a column effect.

Draws from a skewed approximation usually need only importance weights. Where those degrade, the
correction goes only as far at a time as keeps enough of the draws effective. They are then
resampled and spread by Hamiltonian moves, until it is whole (sequential Monte Carlo).
"""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.special import softmax

from rig.models.binomial_approximation import Approximation, Floats, Term, squares

# The least share of the draws that weights may leave effective: alone, and before moves.
ENOUGH, EFFECTIVE = 0.55, 0.4
MOST_MOVES = 300
LEAPS = 2


@dataclass(frozen=True)
class Draws:
    rows: Floats
    columns: Floats  # with the overall level
    row_sd: Floats
    column_sd: Floats
    converged: bool


def sample(
    correct: Floats, total: Floats, row: Term, column: Term, draws: int, random: Generator
) -> Draws:
    near = Approximation(correct, total, row, column, averaged=True)
    sds, mean, variance, away = _draw(near, draws, random)
    away, log_weight = _skew(near, away, variance)
    c = mean + away
    weight, converged = softmax(log_weight + near.correction(c)), True
    if _effective(weight) >= ENOUGH:
        kept = _resample(weight, random)
        c, sds = c[kept], [sd[kept] for sd in sds]
    else:
        near = Approximation(correct, total, row, column, averaged=False)
        c, sds, converged = _in_stages(near, draws, random)
    rows, columns = near.effects(c)
    row_mean = c[:, : near.row_design.shape[1]] @ near.blocks[0].centre
    return Draws((rows + row_mean).T, (columns - row_mean).T, sds[0], sds[1], converged)


def _draw(
    near: Approximation, draws: int, random: Generator
) -> tuple[list[Floats], Floats, Floats, Floats]:
    """The SDs; and the coefficients' mean, variance and distance from that mean."""
    sds = [block.sds[_resample(block.sd_posterior, random, draws)] for block in near.blocks]
    sds = [random.permutation(sd) for sd in sds]
    mean, variance = near.normal(sds)
    # Mirrored pairs cancel much of each other's error.
    z = random.standard_normal(((draws + 1) // 2, mean.shape[1]))
    return sds, mean, variance, np.sqrt(variance) * np.vstack([z, -z])[:draws]


def _skew(near: Approximation, away: Floats, variance: Floats) -> tuple[Floats, Floats]:
    """Bends each column to the likelihood's skew, and gives the log weight that undoes that.

    The bend is a hyperbola whose slope stays above zero, so every value can still be drawn.
    """
    design, first = near.column_design, near.row_design.shape[1]
    if design.shape[0] != design.shape[1]:  # the columns cannot move singly
        return away, np.zeros(len(away))
    x, v = away[:, first:] @ design.T, variance[:, first:] @ design.T**2
    sd, arm = np.sqrt(v), np.sqrt(x**2 + 4 * v)
    bend = (2 / 3 * near.lean * v * sd).clip(-0.7, 0.7)
    bent = away.copy()
    bent[:, first:] += (bend * (arm - 2.22 * sd)) @ np.linalg.inv(design).T  # 2.22 keeps the mean
    stretch = np.log(1 + bend * x / arm).sum(axis=1)
    return bent, stretch + ((away**2 - bent**2) / variance).sum(axis=1) / 2


def _effective(weight: Floats) -> float:
    return float(1 / (weight @ weight) / len(weight))


def _resample(weight: Floats, random: Generator, draws: int = 0) -> NDArray[np.intp]:
    draws = draws or len(weight)
    return np.searchsorted(weight.cumsum()[:-1], (np.arange(draws) + random.random()) / draws)


def _in_stages(
    near: Approximation, draws: int, random: Generator
) -> tuple[Floats, list[Floats], bool]:
    sds, mean, _, away = _draw(near, draws, random)
    c = mean + away
    log_weight = near.correction(c)
    left, angle, moves = 1.0, 0.7, 0
    while left > 0 and moves < MOST_MOVES:
        step = left
        while _effective(weight := softmax(step * log_weight)) < EFFECTIVE:
            step *= 0.8
        left -= step
        kept = _resample(weight, random)
        c, log_weight, sds = c[kept], log_weight[kept], [sd[kept] for sd in sds]
        travel = 3.0  # until the copies have parted
        while travel > 0 and moves < MOST_MOVES:
            sds = near.redraw_sds(sds, c, random)
            accepted = _move(near, c, log_weight, sds, 1 - left, angle, random)
            travel -= accepted * (1 - np.cos(LEAPS * angle))
            angle, moves = min(0.8, angle * np.exp(accepted - 0.7)), moves + 1
    return c, sds, moves < MOST_MOVES


def _move(
    near: Approximation,
    c: Floats,
    log_weight: Floats,
    sds: list[Floats],
    share: float,
    angle: float,
    random: Generator,
) -> float:
    """Moves `c` and `log_weight` in place, and returns the fraction of moves accepted.

    Under the approximation alone the motion is an exact rotation; the correction adds kicks.
    """
    mean, variance = near.normal(sds)
    spread = np.sqrt(variance)
    single = np.float32  # for speed; a move is still judged in double precision
    z, speed = ((c - mean) / spread).astype(single), random.standard_normal(c.shape, single)
    before = (squares(z) + squares(speed)) / 2 - share * log_weight
    centre, scale = mean.astype(single), spread.astype(single)
    for leap, turn in enumerate([angle / 2, *[angle] * (LEAPS - 1), angle / 2]):
        cos, sin = single(np.cos(turn)), single(np.sin(turn))
        z, speed = cos * z + sin * speed, cos * speed - sin * z
        if leap < LEAPS:
            speed += single(angle * share) * scale * near.gradient(centre + scale * z)
    moved = mean + spread * z
    moved_weight = near.correction(moved)
    after = (squares(z) + squares(speed)) / 2 - share * moved_weight
    accepted = after - before < random.exponential(size=len(c))
    c[accepted], log_weight[accepted] = moved[accepted], moved_weight[accepted]
    return float(accepted.mean())
