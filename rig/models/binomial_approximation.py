"""A normal approximation for counts whose log odds are a row effect plus a column effect.

It is mixed over a grid of the effects' SDs, and knows how far it is from the true likelihood.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import block_diag
from scipy.special import expit, logit, softmax

Floats = NDArray[np.float64]

LEVEL_SD = 100.0


@dataclass(frozen=True)
class Term:
    """An effect is `design` times independent normal coefficients, whose SD has a flat prior."""

    design: Floats
    least_sd: float
    most_sd: float

    @cached_property
    def grid(self) -> Floats:
        return np.geomspace(
            self.least_sd, self.most_sd, 1 if self.least_sd == self.most_sd else 201
        )


@dataclass(frozen=True)
class _Block:
    """A term, rotated so that the approximate likelihood treats each coefficient apart."""

    design: Floats  # centred, which frees it from the level
    centre: Floats
    sds: Floats
    curvature: Floats  # the log likelihood is near pull * c - curvature * c**2 / 2
    pull: Floats

    @cached_property
    def normal(self) -> tuple[Floats, Floats]:
        """The coefficients' approximate mean and variance, with a row for each SD on the grid."""
        return _normal(self.pull, self.curvature, self.sds[:, None] ** -2)

    def moments(self) -> tuple[Floats, Floats]:
        """Each effect's approximate mean, and its variance at a given SD."""
        mean, variance = (self.sd_posterior @ moment for moment in self.normal)
        return self.design @ mean, self.design**2 @ variance

    @cached_property
    def sd_posterior(self) -> Floats:
        """The approximate probability of each SD on the grid."""
        width = np.gradient(self.sds) if len(self.sds) > 1 else np.ones(1)
        width[[0, -1]] /= 2
        mean, variance = self.normal
        evidence = (self.pull * mean + np.log(variance / self.sds[:, None] ** 2)).sum(axis=1) / 2
        return softmax(np.log(width) + evidence)

    def redraw_sd(self, sd: Floats, coefficients: Floats, random: np.random.Generator) -> Floats:
        """From its posterior given the coefficients; a draw beyond the prior's range is refused."""
        if len(self.sds) == 1:
            return sd
        drawn = np.sqrt(squares(coefficients) / random.chisquare(len(self.pull) - 1, len(sd)))
        return np.where((self.sds[0] < drawn) & (drawn < self.sds[-1]), drawn, sd)


def _normal(pull: Floats, curvature: Floats, prior_precision: Floats) -> tuple[Floats, Floats]:
    variance = 1 / (curvature + prior_precision)
    return pull * variance, variance


def squares(rows: NDArray[np.floating]) -> Floats:
    return np.einsum("ij,ij->i", rows, rows)


def _block(term: Term, weight: Floats, pull: Floats, centred: bool = True) -> _Block:
    centre = centred * weight @ term.design / weight.sum()
    design = term.design - centre
    curvature, turn = np.linalg.eigh(design.T * weight @ design)
    design = design @ turn
    return _Block(design, centre @ turn, term.grid, curvature.clip(0), pull @ design)


class Approximation:
    """Has a block each for the rows, the columns and the level. Coefficients come a row a draw.

    It follows the likelihood at the posterior's centre, or `averaged` one SD to either side of each
    column. That fits better near ceiling, and worse where whole sessions have no error.
    """

    def __init__(
        self, correct: Floats, total: Floats, row: Term, column: Term, averaged: bool
    ) -> None:
        self.correct, self.total = correct, total
        level = Term(np.ones((total.shape[1], 1)), LEVEL_SD, LEVEL_SD)
        rows, reach = np.zeros(len(total)), np.zeros(total.shape[1])
        columns = logit((correct.sum(axis=0) + 1) / (total.sum(axis=0) + 2))
        for turn in range(30):
            p = expit(rows[:, None] + np.array([[columns - reach], [columns + reach]]))
            weight = total * ((p * (1 - p)).mean(axis=0) + 1e-9)
            slope = correct - total * p.mean(axis=0)
            by_row, by_column = weight.sum(axis=1), weight.sum(axis=0)
            shift = by_row @ rows / by_row.sum()
            rows, columns = rows - shift, columns + shift
            pull = by_column * columns + slope.sum(axis=0)
            blocks = [
                _block(row, by_row, by_row * rows + slope.sum(axis=1)),
                _block(column, by_column, pull),
                _block(level, by_column, pull, centred=False),
            ]
            effects, variances = zip(*(block.moments() for block in blocks), strict=True)
            reach = averaged * np.sqrt(variances[1] + variances[2])
            row_step, column_step = effects[0] - rows, effects[1] + effects[2] - columns
            size = max(np.abs(row_step).max(), np.abs(column_step).max())
            if turn and size < 0.01:
                break
            rows, columns = rows + row_step / max(1, size), columns + column_step / max(1, size)
        self.blocks, self.row_design = blocks, blocks[0].design
        self.column_design = np.hstack([block.design for block in blocks[1:]])
        self.design = block_diag(self.row_design, self.column_design)
        self.curvature = np.concatenate([block.curvature for block in blocks])
        self.pull = np.concatenate([block.pull for block in blocks])
        # The log likelihood's third derivative, by column.
        self.lean = (total * p * (1 - p) * (2 * p - 1)).mean(axis=0).sum(axis=0)

    def normal(self, sds: list[Floats]) -> tuple[Floats, Floats]:
        """The coefficients' mean and variance, given each block's SD."""
        widths = [len(block.pull) for block in self.blocks]
        precision = np.repeat(np.transpose(sds) ** -2, widths, axis=1)
        return _normal(self.pull, self.curvature, precision)

    def redraw_sds(self, sds: list[Floats], c: Floats, random: np.random.Generator) -> list[Floats]:
        parts = np.split(c, np.cumsum([len(block.pull) for block in self.blocks])[:-1], axis=1)
        return [
            b.redraw_sd(sd, x, random) for b, sd, x in zip(self.blocks, sds, parts, strict=True)
        ]

    def effects(self, c: Floats) -> tuple[Floats, Floats]:
        """Rows and columns by draws, held short of overflow."""
        split, most = self.row_design.shape[1], 0.45 * np.log(np.finfo(c.dtype).max)
        rows = self.row_design.astype(c.dtype) @ c[:, :split].T
        columns = self.column_design.astype(c.dtype) @ c[:, split:].T
        return rows.clip(-most, most), columns.clip(-most, most)

    def correction(self, c: Floats) -> Floats:
        """The true log likelihood minus the approximate one."""
        rows, columns = self.effects(c)
        value = self.correct.sum(axis=1) @ rows + self.correct.sum(axis=0) @ columns
        column_odds, cells = np.exp(columns), np.empty_like(columns)
        for total, odds in zip(self.total, np.exp(rows), strict=True):
            np.multiply(column_odds, odds, out=cells)
            cells += 1
            value -= total @ np.log(cells, out=cells)
        return value - c @ self.pull + c**2 @ self.curvature / 2

    def gradient(self, c: Floats) -> Floats:
        """Of the correction, in the precision of `c`."""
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
