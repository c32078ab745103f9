"""A linear base, corrected by the known cases that are close, with each input's say found by evidence.

It is a Gaussian process. A case's closeness is a fuzzy membership, 1 at the case and falling with a
weighted distance (Matern 3/2). The noise has Student's tails, so that a freak case counts for little.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from softgauge.arrays import Array
from softgauge.graph import Signal, short
from softgauge.models.centres import squared_distances
from softgauge.models.process.algebra import whitener
from softgauge.solvers import quasi_newton

SEARCH_ROWS = 500
TAILS = 4.0  # degrees of freedom
FREEDOM, OWN_FREEDOM, TIE = 2.0, 1.5, 0.5  # how far the logs of a group's two says may stray


@dataclass(frozen=True)
class Says:
    noise: float
    local: float  # the variance that close cases share
    linear: Array
    sharpness: Array

    @classmethod
    def of(cls, u: Array, groups: Array) -> Says:
        """`u` is standard normal beforehand. The columns of a group, such as one input's words, share."""
        linear, own = np.split(u[4:], 2)
        return cls(
            0.05 * np.exp(2 * u[0]) + 1e-6,
            0.05 * np.exp(2 * u[1]),
            (0.3 / len(own) * np.exp(2 * u[2] + FREEDOM * linear))[groups],
            (0.5 / len(own) * np.exp(u[3] + OWN_FREEDOM * own + TIE * linear))[groups],
        )

    def inverse(self, X: Array, looseness: Array) -> tuple[Array, float, Array, Array]:
        """The inverse covariance, half its log determinant, the closeness, and its slope."""
        points = X * np.sqrt(self.sharpness)
        reach = np.sqrt(3 * squared_distances(points, points))
        fading = np.exp(-reach)
        closeness = (1 + reach) * fading
        white = whitener(
            (X * self.linear) @ X.T + self.local * closeness + 1 + np.diag(self.noise * looseness)
        )
        return white.T @ white, float(np.log(np.diag(white)).sum()), closeness, 1.5 * fading

    def loosened(self, X: Array, y: Array, looseness: Array) -> Array:
        """Each case's noise, in units of the usual, by two steps of expectation-maximisation."""
        for _ in range(2):
            inverse, noises = self.inverse(X, looseness)[0], self.noise * looseness
            squares = (noises * (inverse @ y)) ** 2 + noises - noises**2 * np.diag(inverse)
            looseness = (TAILS + squares / self.noise) / (TAILS + 1)
        return looseness


@dataclass(frozen=True)
class Closeness:
    """`X` is standardised, and `y` too."""

    says: Says
    cases: Array
    level: float
    gains: Array
    pulls: Array  # of each case
    doubt: Array  # the covariance of the gains
    looseness: Array

    @classmethod
    def fitted(cls, X: Array, y: Array, groups: Array) -> Closeness:
        few = np.sort(np.random.default_rng(0).permutation(len(y))[:SEARCH_ROWS])
        u, looseness = np.zeros(6 + 2 * groups.max()), np.ones(len(few))
        # Before the search, or it would explain a mistyped case by making every case unlike the others.
        looseness = replace(Says.of(u, groups), local=0.0).loosened(X[few], y[few], looseness)
        for evaluations in (25, 8, 8):
            u = quasi_newton(partial(_cost, X[few], y[few], groups, looseness), u, evaluations, 0.1)
            looseness = (says := Says.of(u, groups)).loosened(X[few], y[few], looseness)
        if len(few) < len(y):
            looseness = says.loosened(X, y, np.ones(len(y)))
        inverse, scaled = says.inverse(X, looseness)[0], X * says.linear
        pulls, doubt = inverse @ y, np.diag(says.linear) - scaled.T @ inverse @ scaled
        return cls(says, X, float(pulls.sum()), scaled.T @ pulls, says.local * pulls, doubt, looseness)

    def base(self, x: Signal) -> Signal:
        return x.affine(short(self.gains), self.level).named("base")

    def closeness(self, x: Signal) -> Signal:
        scales = short(np.sqrt(3 * self.says.sharpness))
        reach = (x * scales).distances(short(self.cases * scales)).map("sqrt")
        return ((reach + 1) * (reach * -1).map("exp")).named("closeness")

    def correction(self, closeness: Signal) -> Signal:
        return closeness.affine(short(self.pulls, 8))


def _cost(X: Array, y: Array, groups: Array, looseness: Array, u: Array) -> tuple[float, Array]:
    says = Says.of(u, groups)
    try:
        inverse, log_size, closeness, falling = says.inverse(X, looseness)
    except np.linalg.LinAlgError:  # a step too far, which the search takes back
        return np.inf, u
    pulls = inverse @ y
    slope = inverse - np.outer(pulls, pulls)
    falling *= slope
    linear = np.bincount(groups, says.linear * (X * (slope @ X)).sum(axis=0))
    near = (X * (falling @ X)).sum(axis=0) - falling.sum(axis=1) @ X**2
    near = np.bincount(groups, 2 * says.local * says.sharpness * near)
    shared = [says.noise * np.diag(slope) @ looseness, says.local * np.vdot(slope, closeness), linear.sum()]
    gradient = np.concatenate(
        [shared, [near.sum() / 2], (FREEDOM * linear + TIE * near) / 2, OWN_FREEDOM * near / 2]
    )
    return (y @ pulls + u @ u) / 2 - log_size, gradient + u
