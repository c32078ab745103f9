"""Choose a Gaussian process's settings by how likely they make the data.

The covariance of two results is

    linear(x, x') (1 + a D) + curved(x, x') (1 + b D) + fast bias + slow bias + 1 + noise,

where D and the biases fade exponentially with the time between them. Every feature has its own
variance in `linear` and its own scale in the Gaussian kernel `curved`. Those are not free: their
logs are sums of terms for the groups that a feature belongs to, such as its tag and its time
scale. So a few labs can settle hundreds of features.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from softgauge.arrays import Array
from softgauge.models.centres import squared_distances
from softgauge.models.process.algebra import whitener
from softgauge.solvers import quasi_newton

ONE_BLOCK, BLOCK, MOST_BLOCKS = 500, 400, 4
OUTLYING = 3.0  # standard deviations
SCALARS = 9
LEAST_GAIN = 0.002  # in the log likelihood of each result, for which the search goes on
LEAST_NOISE = 1e-7
SINGLE_NOISE = 1e-3  # of the signal's variance, below which single precision would swamp it


@dataclass(frozen=True)
class Beliefs:
    """What is assumed before any data is seen."""

    curved: bool = True
    freedom: float = 2.0  # how far the log of a group's variance may stray from the common one
    robust: bool = True


@dataclass(frozen=True)
class Examples:
    """`y` is standardised. `groups` are rows of labels, one for each feature; -1 is no group."""

    X: Array
    y: Array
    times: Array | None  # seconds, in order
    groups: Sequence[Array]
    straight: Array  # the features that may act only linearly, and whose gains never drift

    def blocks(self) -> list[Array]:
        """Sets of rows that each span the whole record. They are taken as independent."""
        if len(self.y) <= ONE_BLOCK:
            return [np.arange(len(self.y))]
        rows = np.random.default_rng(0).permutation(len(self.y))[: BLOCK * MOST_BLOCKS]
        return [np.sort(block) for block in np.array_split(rows, -(-len(rows) // BLOCK))]

    def thinned(self, most: int) -> Examples:
        every = slice(None, None, (len(self.y) - 1) // most + 1)
        return replace(
            self, X=self.X[every], y=self.y[every], times=None if self.times is None else self.times[every]
        )

    def with_features(self, which: Array) -> Examples:
        return replace(
            self, X=self.X[:, which], groups=[g[which] for g in self.groups], straight=self.straight[which]
        )


@dataclass(frozen=True)
class Settings:
    noise: float
    fast: float
    fast_time: float
    slow: float
    slow_time: float
    linear_drift: float
    curved_drift: float
    drift_time: float
    curved: float
    linear: Array
    sharpness: Array  # one over the squared length scale

    def relevance(self, X: Array) -> Array:
        """Roughly, the variance that each feature may explain."""
        return X.var(axis=0) * (self.linear + self.curved * self.sharpness)

    def with_features(self, which: Array) -> Settings:
        return replace(self, linear=self.linear[which], sharpness=self.sharpness[which])


class Block:
    """The likelihood of one set of rows. Single precision serves wherever it can."""

    def __init__(self, examples: Examples, rows: Array) -> None:
        self.X, self.y, self.rows = examples.X[rows], examples.y[rows], rows
        self.single, self.squares = self.X.astype(np.float32), (self.X**2).mean(axis=0)
        times = np.zeros(len(rows)) if examples.times is None else examples.times[rows]
        self.apart = None if examples.times is None else np.abs(times[:, None] - times).astype(np.float32)
        self.looseness = np.ones(len(rows))  # an outlier's noise is larger

    def covariance(self, s: Settings) -> tuple[Array, dict[str, Array]]:
        noisy = s.noise > SINGLE_NOISE * (1 + s.curved + self.squares @ s.linear)
        X = self.single if noisy else self.X
        scaled = X * np.sqrt(s.linear, dtype=X.dtype)
        total = scaled @ scaled.T
        parts = {"linear": total.astype(np.float32)}
        if s.curved:
            points = X * np.sqrt(s.sharpness / 2, dtype=X.dtype)
            curved = math.log(s.curved) - squared_distances(points, points)
            total += np.exp(np.maximum(curved, -30, out=curved), out=curved)
            parts["curved"] = curved.astype(np.float32, copy=False)
        total.flat[:: len(total) + 1] += s.noise * self.looseness + LEAST_NOISE
        if self.apart is not None:
            for name, time in (("fast", s.fast_time), ("slow", s.slow_time), ("fading", s.drift_time)):
                parts[name] = np.exp(np.maximum(self.apart * np.float32(-1 / time), -30))
            drifting = s.linear_drift * parts["linear"]
            if s.curved:
                drifting += s.curved_drift * parts["curved"]
            total += drifting * parts["fading"] + s.fast * parts["fast"] + s.slow * parts["slow"]
        total += 1
        return total, parts

    def cost(self, s: Settings) -> tuple[float, Array]:
        """Minus the log likelihood, and its gradient in the logs of the settings."""
        total, parts = self.covariance(s)
        white = whitener(total)
        whitened = white @ self.y.astype(white.dtype)
        pull, root = (white.T @ whitened).astype(np.float32), white.astype(np.float32, copy=False)
        slope = root.T @ root  # twice the cost's slope in each covariance
        self.surprises = pull / np.sqrt(np.diag(slope))  # of each result, given all the others
        slope -= np.outer(pull, pull)
        scalars, X = np.zeros(SCALARS), self.single
        scalars[0] = s.noise * (np.diag(slope) @ self.looseness)
        on_linear = on_curved = slope
        if self.apart is not None:
            timed, faded = slope * self.apart, slope * parts["fading"]
            for at, name, size, time in ((1, "fast", s.fast, s.fast_time), (3, "slow", s.slow, s.slow_time)):
                scalars[at : at + 2] = (
                    size * np.vdot(slope, parts[name]),
                    size / time * np.vdot(timed, parts[name]),
                )
            timed *= parts["fading"]
            for at, name, size in ((5, "linear", s.linear_drift), (6, "curved", s.curved_drift))[
                : 1 + bool(s.curved)
            ]:
                scalars[at] = size * np.vdot(faded, parts[name])
                scalars[7] += size / s.drift_time * np.vdot(timed, parts[name])
            on_linear = slope + s.linear_drift * faded
            on_curved = slope + s.curved_drift * faded if s.curved else slope
        linear, sharpness = s.linear * np.einsum("ij,ij->j", X, on_linear @ X), np.zeros(X.shape[1])
        if s.curved:
            on_curved = on_curved * parts["curved"]
            sums = on_curved.sum(axis=1)
            scalars[8] = sums.sum()
            sharpness = s.sharpness * (np.einsum("ij,ij->j", X, on_curved @ X) - sums @ X**2)
        cost = np.sum(whitened**2 / 2 - np.log(np.diag(white)), dtype=float)
        return cost, np.concatenate([scalars, linear, sharpness]) / 2


class Prior:
    """The logs of the settings are `centre + loadings @ u`, where `u` is standard normal."""

    def __init__(self, examples: Examples, beliefs: Beliefs) -> None:
        count, times = examples.X.shape[1], examples.times
        gap, span = (
            (1.0, 1.0)
            if times is None
            else (float(np.median(np.diff(np.unique(times)))), float(np.ptp(times)))
        )
        # Among few results, a slow tag can pass for drift, so tags must do more to be believed.
        doubt = 2.5 if times is not None and len(times) <= ONE_BLOCK else 1.0
        typical = [0.1 * doubt, 0.05 * doubt, 3 * gap, 0.1 * doubt, span / 4, 0.1, 0.1, span / 4, 0.3]
        self.centre = np.log([*typical, *np.repeat([0.5, 0.3], count) / count / doubt])
        members = [(labels[:, None] == np.unique(labels[labels >= 0])) * 1.0 for labels in examples.groups]
        groups = beliefs.freedom * np.hstack(members)
        ones, zeros = np.ones((count, 1)), np.zeros((count, groups.shape[1] + 1))
        features = np.block([[1.5 * ones, groups, zeros], [0 * ones, groups / 2, ones, groups / 2]])
        self.loadings = np.zeros((len(self.centre), SCALARS + features.shape[1]))
        self.loadings[:SCALARS, :SCALARS] = np.diag([2.0, 2.0, 1.0, 2.0, 1.0, 1.5, 1.5, 1.0, 1.5])
        self.loadings[SCALARS:, SCALARS:] = features
        self.switches = np.concatenate([np.ones(SCALARS + count), ~examples.straight])
        self.switches[8] = beliefs.curved and not examples.straight.all()

    def settings(self, u: Array) -> Settings:
        values = self.switches * np.exp(np.clip(self.centre + self.loadings @ u, -30, 30))
        return Settings(*values[:SCALARS].tolist(), *np.split(values[SCALARS:], 2))


def likeliest(examples: Examples, beliefs: Beliefs, evaluations: int = 40) -> Settings:
    prior, blocks = Prior(examples, beliefs), [Block(examples, rows) for rows in examples.blocks()]
    objective, tolerance = (
        partial(posterior_cost, prior, blocks),
        max(0.1, LEAST_GAIN * sum(len(b.y) for b in blocks)),
    )
    u, first_step = np.zeros(prior.loadings.shape[1]), 1.0
    if len(blocks) > 2:  # one block is enough to get near
        u = quasi_newton(partial(posterior_cost, prior, blocks[:1]), u, evaluations // 2, tolerance)
        evaluations, first_step = evaluations // 2, 0.1
    u = quasi_newton(objective, u, evaluations, tolerance, first_step)
    if beliefs.robust and any((np.abs(block.surprises) > OUTLYING + 0.5).any() for block in blocks):
        for block in blocks:
            block.looseness = np.where(np.abs(block.surprises) > OUTLYING, block.surprises**2, 1.0)
        u = quasi_newton(objective, u, evaluations // 2, tolerance, 0.1)
    return prior.settings(u)


def posterior_cost(prior: Prior, blocks: list[Block], u: Array) -> tuple[float, Array]:
    settings = prior.settings(u)
    try:
        costs, gradients = zip(*(block.cost(settings) for block in blocks), strict=True)
    except np.linalg.LinAlgError:  # a step too far, which the search takes back
        return np.inf, u
    return sum(costs) + u @ u / 2, prior.loadings.T @ sum(gradients) + u
