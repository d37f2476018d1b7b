"""Posterior draws for a table of counts whose log odds are a row effect plus a column effect.

Draws start from a Laplace approximation, mixed over a grid of the effects' SDs, and importance
weights correct them. The weights degrade at ceiling, so the correction goes only as far at a time
as keeps enough of the draws effective. They are then resampled and spread by Hamiltonian moves,
until the correction is whole (sequential Monte Carlo). A poor start costs time, not accuracy.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import block_diag
from scipy.special import expit, logit, softmax

Floats = NDArray[np.float64]

LEVEL_SD = 100.0
EFFECTIVE = 0.4  # the least share of the draws that one correction may leave effective
MOST_MOVES = 300
LEAPS = 2


@dataclass(frozen=True)
class Term:
    """An effect is `design` times independent normal coefficients, whose SD has a flat prior."""

    design: Floats
    least_sd: float
    most_sd: float

    def grid(self) -> Floats:
        return np.geomspace(
            self.least_sd, self.most_sd, 1 if self.least_sd == self.most_sd else 201
        )


@dataclass(frozen=True)
class Draws:
    rows: Floats
    columns: Floats  # with the overall level
    row_sd: Floats
    column_sd: Floats
    converged: bool


@dataclass(frozen=True)
class _Block:
    """A term, rotated so that the approximate likelihood treats each coefficient apart."""

    design: Floats  # centred, which frees it from the level
    centre: Floats
    sds: Floats
    curvature: Floats  # the log likelihood is near pull * c - curvature * c**2 / 2
    pull: Floats

    def normal(self, sd: Floats) -> tuple[Floats, Floats]:
        """The coefficients' approximate mean and variance, with a row for each SD."""
        variance = 1 / (self.curvature + sd[:, None] ** -2)
        return self.pull * variance, variance

    def sd_posterior(self) -> Floats:
        """The approximate probability of each SD on the grid."""
        width = np.gradient(self.sds) if len(self.sds) > 1 else np.ones(1)
        width[[0, -1]] /= 2
        mean, variance = self.normal(self.sds)
        evidence = (self.pull * mean + np.log(variance / self.sds[:, None] ** 2)).sum(axis=1) / 2
        return softmax(np.log(width) + evidence)

    def redraw_sd(self, sd: Floats, coefficients: Floats, random: np.random.Generator) -> Floats:
        """From its posterior given the coefficients; a draw beyond the prior's range is refused."""
        if len(self.sds) == 1:
            return sd
        drawn = np.sqrt(_squares(coefficients) / random.chisquare(len(self.pull) - 1, len(sd)))
        return np.where((self.sds[0] < drawn) & (drawn < self.sds[-1]), drawn, sd)


def _squares(rows: NDArray[np.floating]) -> Floats:
    return np.einsum("ij,ij->i", rows, rows)


def _block(term: Term, weight: Floats, pull: Floats, centred: bool = True) -> _Block:
    centre = centred * weight @ term.design / weight.sum()
    design = term.design - centre
    curvature, turn = np.linalg.eigh(design.T * weight @ design)
    design = design @ turn
    return _Block(design, centre @ turn, term.grid(), curvature.clip(0), pull @ design)


def _approximate(correct: Floats, total: Floats, row: Term, column: Term) -> list[_Block]:
    """Blocks for the rows, the columns and the level, expanded about the posterior's centre."""
    level = Term(np.ones((total.shape[1], 1)), LEVEL_SD, LEVEL_SD)
    rows = np.zeros(len(total))
    columns = logit((correct.sum(axis=0) + 1) / (total.sum(axis=0) + 2))
    for _ in range(30):
        p = expit(rows[:, None] + columns)
        weight, slope = total * (p * (1 - p) + 1e-9), correct - total * p
        by_row, by_column = weight.sum(axis=1), weight.sum(axis=0)
        shift = by_row @ rows / by_row.sum()
        rows, columns = rows - shift, columns + shift
        pull = by_column * columns + slope.sum(axis=0)
        blocks = [
            _block(row, by_row, by_row * rows + slope.sum(axis=1)),
            _block(column, by_column, pull),
            _block(level, by_column, pull, centred=False),
        ]
        effects = [b.design @ (b.sd_posterior() @ b.normal(b.sds)[0]) for b in blocks]
        row_step, column_step = effects[0] - rows, effects[1] + effects[2] - columns
        size = max(np.abs(row_step).max(), np.abs(column_step).max())
        if size < 0.003:
            break
        rows, columns = rows + row_step / max(1, size), columns + column_step / max(1, size)
    return blocks


class _Correction:
    """The true log likelihood minus the approximate one, for each row of coefficients."""

    def __init__(self, correct: Floats, total: Floats, blocks: list[_Block]) -> None:
        self.correct, self.total = correct, total
        self.row_design = blocks[0].design
        self.column_design = np.hstack([block.design for block in blocks[1:]])
        self.design = block_diag(self.row_design, self.column_design)
        self.curvature = np.concatenate([block.curvature for block in blocks])
        self.pull = np.concatenate([block.pull for block in blocks])

    def effects(self, c: Floats) -> tuple[Floats, Floats]:
        """Rows and columns by draws, held short of overflow."""
        split, most = self.row_design.shape[1], 0.45 * np.log(np.finfo(c.dtype).max)
        rows = self.row_design.astype(c.dtype) @ c[:, :split].T
        columns = self.column_design.astype(c.dtype) @ c[:, split:].T
        return rows.clip(-most, most), columns.clip(-most, most)

    def value(self, c: Floats) -> Floats:
        rows, columns = self.effects(c)
        value = self.correct.sum(axis=1) @ rows + self.correct.sum(axis=0) @ columns
        column_odds, cells = np.exp(columns), np.empty_like(columns)
        for total, odds in zip(self.total, np.exp(rows), strict=True):
            np.multiply(column_odds, odds, out=cells)
            cells += 1
            value -= total @ np.log(cells, out=cells)
        return value - c @ self.pull + c**2 @ self.curvature / 2

    def gradient(self, c: Floats) -> Floats:
        """In the precision of `c`."""
        rows, columns = self.effects(c)
        column_odds, cells = np.exp(columns), np.empty_like(columns)
        # The errors expected in each row and then each column, less those that were made.
        surplus = np.zeros((len(rows) + len(columns), len(c)), c.dtype)
        total = self.total.astype(c.dtype)
        for row, odds in enumerate(np.exp(rows)):
            np.multiply(column_odds, odds, out=cells)
            cells += 1
            surplus[len(rows) :] += np.divide(total[row, :, None], cells, out=cells)
            surplus[row] = cells.sum(axis=0)
        errors = self.total - self.correct
        surplus -= np.r_[errors.sum(axis=1), errors.sum(axis=0)].astype(c.dtype)[:, None]
        true = surplus.T @ self.design.astype(c.dtype)
        return true - self.pull.astype(c.dtype) + c * self.curvature.astype(c.dtype)


def sample(
    correct: Floats, total: Floats, row: Term, column: Term, draws: int, random: np.random.Generator
) -> Draws:
    blocks = _approximate(correct, total, row, column)
    correction = _Correction(correct, total, blocks)
    splits = np.cumsum([len(block.pull) for block in blocks])[:-1]

    def normal(sds: list[Floats]) -> tuple[Floats, Floats]:
        means, variances = zip(*map(_Block.normal, blocks, sds), strict=True)
        return np.hstack(means), np.sqrt(np.hstack(variances))

    sds = [random.choice(block.sds, draws, p=block.sd_posterior()) for block in blocks]
    mean, spread = normal(sds)
    # Mirrored pairs cancel much of each other's error.
    z = random.standard_normal(((draws + 1) // 2, mean.shape[1]))
    c = mean + spread * np.vstack([z, -z])[:draws]
    log_weight = correction.value(c)
    left, angle, moves = 1.0, 0.7, 0
    while left > 0 and moves < MOST_MOVES:
        step = left
        while 1 / ((weight := softmax(step * log_weight)) ** 2).sum() < EFFECTIVE * draws:
            step *= 0.8
        left -= step
        kept = np.searchsorted(weight.cumsum()[:-1], (np.arange(draws) + random.random()) / draws)
        c, log_weight, sds = c[kept], log_weight[kept], [sd[kept] for sd in sds]
        # Weights that held need no move; otherwise go on until the copies have parted.
        travel = 0.0 if step == 1 else 3.0
        while travel > 0 and moves < MOST_MOVES:
            parts = np.split(c, splits, axis=1)
            sds = [b.redraw_sd(sd, x, random) for b, sd, x in zip(blocks, sds, parts, strict=True)]
            accepted = _move(c, log_weight, *normal(sds), correction, 1 - left, angle, random)
            travel -= accepted * (1 - np.cos(LEAPS * angle))
            angle, moves = min(0.8, angle * np.exp(accepted - 0.7)), moves + 1
    rows, columns = correction.effects(c)
    row_mean = c[:, : splits[0]] @ blocks[0].centre
    return Draws((rows + row_mean).T, (columns - row_mean).T, sds[0], sds[1], moves < MOST_MOVES)


def _move(
    c: Floats,
    log_weight: Floats,
    mean: Floats,
    spread: Floats,
    correction: _Correction,
    share: float,
    angle: float,
    random: np.random.Generator,
) -> float:
    """Moves `c` and `log_weight` in place, and returns the fraction of moves accepted.

    Under the approximation alone the motion is an exact rotation; the correction adds kicks.
    """
    single = np.float32  # for speed; a move is still judged in double precision
    z, speed = ((c - mean) / spread).astype(single), random.standard_normal(c.shape, single)
    before = (_squares(z) + _squares(speed)) / 2 - share * log_weight
    centre, scale = mean.astype(single), spread.astype(single)
    for leap, turn in enumerate([angle / 2, *[angle] * (LEAPS - 1), angle / 2]):
        cos, sin = single(np.cos(turn)), single(np.sin(turn))
        z, speed = cos * z + sin * speed, cos * speed - sin * z
        if leap < LEAPS:
            speed += single(angle * share) * scale * correction.gradient(centre + scale * z)
    moved = mean + spread * z
    moved_weight = correction.value(moved)
    after = (_squares(z) + _squares(speed)) / 2 - share * moved_weight
    accepted = after - before < random.exponential(size=len(c))
    c[accepted], log_weight[accepted] = moved[accepted], moved_weight[accepted]
    return float(accepted.mean())
