"""A fitted Gaussian process, reduced to what a PLC can carry.

Its mean is kept whole. Of its thousands of covariances only a small head stays: the directions in
which it is least sure, the directions in which its gains drift, and two biases.
"""

from dataclasses import dataclass

import numpy as np

from softgauge.arrays import Array
from softgauge.graph import NEVER, Signal, join, short
from softgauge.models.process.algebra import leading
from softgauge.models.process.basis import SAMPLE, Basis
from softgauge.models.process.evidence import LEAST_NOISE, Examples, Settings
from softgauge.models.process.filtering import filtered
from softgauge.sensor import Head, Opinion


@dataclass(frozen=True)
class Room:
    units: int = 200
    coordinates: int = 16
    unsure: int = 16
    drifting: int = 16


@dataclass(frozen=True)
class Posterior:
    basis: Basis
    readout: Array  # from [X, units, 1] to the mean, and then to the head's varying features
    head: Head | None
    noise: float
    far: tuple[float, float]  # the variance far from every centre, and how late it sets in
    misses: Array  # of each result, when it is left out
    surprises: Array  # the same, in standard deviations

    def mean(self, X: Array) -> Array:
        return np.hstack([X, self.basis.units(X)]) @ self.readout[0, :-1] + self.readout[0, -1]

    def opinion(self, x: Signal) -> Opinion:
        variance, raw = x.builder.constant(self.noise), x
        if len(self.basis.centres):
            units = self.basis.unit_signal(x)
            nearest = units.reduce("max")
            distant = ((1 - nearest * nearest).at_least(1e-6).map("log") * self.far[1]).map("exp")
            variance, raw = variance + distant * self.far[0], join([x, units])
        mean = raw.affine(short(self.readout[0, :-1], 7), self.readout[0, -1]).named("model")
        if self.head is None:
            return Opinion(mean, variance)
        varying = (
            [raw.affine(short(self.readout[1:, :-1], 4), short(self.readout[1:, -1]))]
            if len(self.readout) > 1
            else []
        )
        one = x.builder.constant(1.0)
        return Opinion(mean, variance, join([one, *varying, one, one]).named("head features"), self.head)


def posterior(
    examples: Examples, s: Settings, room: Room, robust: bool = True, signs: Array | None = None
) -> Posterior:
    """`signs` has 1 or -1 for each feature whose weight must have that sign, and else 0."""
    X, count, times = examples.X, examples.X.shape[1], examples.times
    basis = Basis.of(X, s, room.units, room.coordinates)
    features = basis.features(X)
    left = np.maximum(s.curved - (features[:, count:] ** 2).sum(axis=1), 0)
    size, level = features.shape[1], features.mean(axis=0)
    free = np.append(~examples.straight, np.ones(size - count, bool))
    drifting = np.zeros((size, 0))
    if times is not None and free.any():
        scales = free * np.sqrt(np.where(np.arange(size) < count, s.linear_drift, s.curved_drift))
        sample = features[:: len(X) // SAMPLE + 1] * scales
        drifting = scales[:, None] * leading(sample.T @ sample, room.drifting, 0.999)[1]
    ones = np.ones((len(X), 1))
    seen = np.hstack([ones, features - level, features @ drifting, *([] if times is None else [ones, ones])])
    prior = _prior(s, size, drifting.shape[1], times)
    head, (misses, surprises) = filtered(
        prior, seen, examples.y, s.noise + LEAST_NOISE + left, ones[:, 0] if times is None else times, robust
    )
    if signs is not None:
        head = _with_signs(head, np.pad(signs, (1, seen.shape[1] - 1 - count)))
    centred = features[:: len(X) // SAMPLE + 1] - level
    spread = centred.T @ centred / len(centred)
    unsure, reduced = _reduced(head, spread, free, 0 if times is None else room.unsure)
    static = slice(1, 1 + size)
    dropped = np.vdot(spread, head.covariance[static, static] - unsure @ unsure.T)
    rows = np.column_stack([head.weights[static], unsure, drifting]).T
    offsets = np.concatenate([[head.weights[0]], np.zeros(len(rows) - 1)])
    offsets[: 1 + unsure.shape[1]] -= rows[: 1 + unsure.shape[1]] @ level
    noise, far = _unexplained(basis, X, s, max(dropped, 0) + left.mean())
    return Posterior(
        basis,
        np.column_stack([rows @ basis.mixing.T, offsets]),
        None if times is None else reduced,
        noise,
        far,
        misses,
        surprises,
    )


def _prior(s: Settings, static: int, drifting: int, times: Array | None) -> Head:
    drift, lives = [0.0] * (1 + static), [NEVER] * (1 + static)
    if times is not None:
        # A record cannot rule out drift that is slower than itself.
        unseen = min(0.3, 2 * (s.noise + s.fast + s.slow)) * min(s.slow_time / np.ptp(times), 1)
        drift += [*[1.0] * drifting, s.fast, s.slow + unseen]
        lives += [*[s.drift_time] * drifting, s.fast_time, s.slow_time]
    return Head(
        np.zeros(len(drift)), np.diag([size or 1.0 for size in drift]), np.array(drift), np.array(lives)
    )


def _with_signs(head: Head, signs: Array) -> Head:
    """Learn that each weight of the wrong sign is zero, the worst first."""
    weights, covariance = head.weights, head.covariance
    for _ in signs.nonzero()[0]:
        if (signs * weights)[worst := np.argmin(signs * weights)] > -1e-9:
            break
        pull = covariance[worst]
        weights = weights - pull * weights[worst] / pull[worst]
        covariance = covariance - np.outer(pull, pull) / (pull[worst] * (1 + 1e-9))
    return Head(weights, covariance, head.drift, head.times)


def _reduced(head: Head, spread: Array, free: Array, most: int) -> tuple[Array, Head]:
    """The directions of the static weights that add most variance, and the head over them."""
    size, places = len(free), 1 + np.flatnonzero(free)
    values, vectors = np.linalg.eigh(head.covariance[np.ix_(places, places)])
    roots = np.sqrt(np.maximum(values, 1e-12))
    root = vectors * roots
    axes = leading(root.T @ spread[np.ix_(free, free)] @ root, most, 0.999)[1]
    directions, others = np.zeros((size, axes.shape[1])), np.arange(1 + size, len(head.weights))
    directions[free] = root @ axes
    keep = np.zeros((1 + axes.shape[1] + len(others), len(head.weights)))
    keep[0, 0] = keep[np.arange(1 + axes.shape[1], len(keep)), others] = 1
    keep[1 : 1 + axes.shape[1], places] = axes.T @ (vectors / roots).T
    weights, drift = (
        np.append(np.zeros(1 + axes.shape[1]), part[others]) for part in (head.weights, head.drift)
    )
    times = np.append(np.full(1 + axes.shape[1], NEVER), head.times[others])
    return directions, Head(weights, keep @ head.covariance @ keep.T, drift, times)


def _unexplained(basis: Basis, X: Array, s: Settings, unsure: float) -> tuple[float, tuple[float, float]]:
    """Share the variance that the head does not carry between the noise and the distance from the centres."""
    if not len(basis.centres):
        return s.noise + LEAST_NOISE + unsure, (0.0, 1.0)
    distant = 1 - basis.units(X[:: len(X) // SAMPLE + 1]).max(axis=1) ** 2
    powers = np.geomspace(1, 16, 25)
    means = s.curved * (distant ** powers[:, None]).mean(axis=1)
    power = min(int(np.searchsorted(-means, -unsure / 2)), len(powers) - 1)
    return s.noise + LEAST_NOISE + max(unsure - means[power], 0), (s.curved, float(powers[power]))
