"""Sums of squares and products: all that a linear model needs to know of its data."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from softgauge.arrays import Array
from softgauge.cores import over_blocks
from softgauge.models.checking import check_finite


@dataclass(frozen=True)
class Moments:
    """`A.T @ A` for `A = [X, Y, 1] - shift`. The shift keeps the digits of a tag at 101325 ± 3."""

    sums: Array
    shift: Array
    inputs: int

    @classmethod
    def in_parts(cls, X: Array, Y: Array, parts: int = 1) -> list[Moments]:
        """The moments of each of `parts` runs of rows, in one pass."""
        inputs = X.shape[1]
        every = -(-len(X) // 256)
        check_finite(X[::every], "X")
        shift = np.concatenate([X[::every].mean(axis=0, dtype=float), Y[::every].mean(axis=0, dtype=float)])

        def sums(x: Array, y: Array) -> Array:
            def of_block(rows: slice) -> Array:
                shifted = np.empty((len(x[rows]), len(shift) + 1))
                shifted[:, -1] = 1
                np.subtract(x[rows], shift[:inputs], out=shifted[:, :inputs])
                np.subtract(y[rows], shift[inputs:], out=shifted[:, inputs:-1])
                with np.errstate(invalid="ignore", over="ignore"):
                    return shifted.T @ shifted

            total = np.sum(over_blocks(of_block, len(x), max(1024, 8 * inputs)), axis=0)
            check_finite(total, "X")
            return total

        edges = np.linspace(0, len(X), min(parts, len(X)) + 1).astype(int)
        return [cls(sums(X[start:end], Y[start:end]), shift, inputs) for start, end in pairwise(edges)]

    def __add__(self, other: Moments) -> Moments:
        return Moments(self.sums + other.sums, self.shift, self.inputs)

    def __sub__(self, other: Moments) -> Moments:
        return Moments(self.sums - other.sums, self.shift, self.inputs)

    @property
    def rows(self) -> int:
        return round(self.sums[-1, -1])

    @property
    def means(self) -> Array:
        return self.shift + self.sums[-1, :-1] / self.rows

    def about(self, centre: Array) -> Array:
        """The sums of products of `[X, Y] - centre`."""
        move, totals = self.shift - centre, self.sums[-1, :-1]
        return self.sums[:-1, :-1] + np.outer(move, totals) + np.outer(totals + self.rows * move, move)

    def standardised(self, scale: bool) -> tuple[Array, Array]:
        """The centred sums of products, scaled to unit variance if asked, and what divided them."""
        centred = self.about(self.means)
        spread = np.sqrt(np.maximum(np.diag(centred), 0) / max(self.rows - 1, 1))
        moving = spread > 1e-12 * np.abs(self.means) + 1e-7 * np.abs(self.means - self.shift)
        spread = np.where(moving, spread if scale else 1.0, np.inf)
        return centred / np.outer(spread, spread), spread
