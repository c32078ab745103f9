"""A Gaussian process's kernel as a finite set of features, which a graph can compute."""

from dataclasses import dataclass

import numpy as np

from softgauge.arrays import Array
from softgauge.graph import Signal, short
from softgauge.models.centres import squared_distances
from softgauge.models.process.algebra import leading, whitener
from softgauge.models.process.evidence import Settings

SAMPLE = 3000


@dataclass(frozen=True)
class Basis:
    """`[X, units] @ mixing` are features whose weights are standard normal (Nystrom's method)."""

    projection: Array  # to the few coordinates in which the units measure distance
    centres: Array
    mixing: Array

    @classmethod
    def of(cls, X: Array, settings: Settings, most_units: int, most_coordinates: int) -> Basis:
        count = X.shape[1]
        if not settings.curved:
            return cls(np.zeros((count, 0)), np.zeros((0, 0)), np.diag(np.sqrt(settings.linear)))
        scales, sample = np.sqrt(settings.sharpness / 2), X[:: len(X) // SAMPLE + 1]
        _, axes = leading((sample * scales).T @ (sample * scales), most_coordinates, 0.9995)
        projection = short(scales[:, None] * axes, 4)
        centres = short(_spread_out(sample @ projection, most_units, settings), 4)
        kernel = np.exp(-squared_distances(centres, centres)) + 1e-6 * np.eye(len(centres))
        mixing = np.diag(np.append(np.sqrt(settings.linear), np.zeros(len(centres))))
        mixing[count:, count:] = np.sqrt(settings.curved) * whitener(kernel).T
        return cls(projection, centres, mixing)

    def units(self, X: Array) -> Array:
        return np.exp(-squared_distances(X @ self.projection, self.centres))

    def features(self, X: Array) -> Array:
        return np.hstack([X, self.units(X)]) @ self.mixing

    def unit_signal(self, x: Signal) -> Signal:
        return (x.affine(self.projection.T).distances(self.centres) * -1).map("exp").named("units")


def _spread_out(points: Array, most: int, settings: Settings) -> Array:
    """Randomly pivoted Cholesky: draw each centre by how much of the kernel is unexplained there."""
    random, factor = np.random.default_rng(0), np.zeros((most, len(points)))
    left, chosen = np.ones(len(points)), list[int]()
    enough = max(1e-5, 0.005 * settings.noise / settings.curved)
    while len(chosen) < most and (not chosen or left.mean() > enough):
        total = np.cumsum(left)
        row = int(np.searchsorted(total, random.random() * total[-1]))
        column = np.exp(-((points - points[row]) ** 2).sum(axis=1)) - factor[:, row] @ factor
        factor[len(chosen)] = column / np.sqrt(max(column[row], 1e-12))
        left = np.maximum(left - factor[len(chosen)] ** 2, 0)
        chosen.append(row)
    return points[chosen]
