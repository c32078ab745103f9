"""The frames' pixels as scattered samples of a spline on the scene's grid."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np

from softgauge.apps.superres.motion import Frame
from softgauge.arrays import Array

# A quadratic spline's three weights, as polynomials in the offset from the nearest pixel.
SPLINE = np.array([[1 / 8, -1 / 2, 1 / 2], [3 / 4, 0, -1], [1 / 8, 1 / 2, 1 / 2]], np.float32)
PAIRS = np.array([np.convolve(one, other) for one in SPLINE for other in SPLINE])


@dataclass(frozen=True)
class Samples:
    """Pixels of frames: the nearest pixel of the scene, the offset from it, the value and the trust."""

    shape: tuple[int, int]
    nearest: Array
    offsets: Array
    values: Array
    trust: Array

    @classmethod
    def of(cls, frames: Sequence[Frame], scale: int, band: range) -> Samples:
        parts, width = [], frames[0].grey.shape[1] * scale
        low, high = (band.start + 0.01) / scale - 0.5, (band.stop - 0.01) / scale - 0.5
        for frame in frames:
            used = (frame.places[1] > low) & (frame.places[1] < high) & (frame.trust > 0.01)
            parts.append([each[used] for each in (*frame.places, frame.grey, frame.trust)])
        x, y, values, trust = map(np.concatenate, zip(*parts, strict=True))
        places = np.array([x * scale + (scale - 1) / 2, y * scale + ((scale - 1) / 2 - band.start)])
        whole = np.rint(places)
        nearest = whole[1].astype(np.intp) * width + whole[0].clip(0, width - 1).astype(np.intp)
        return cls((len(band), width), nearest, places - whole, values, trust)

    def moments(self, weights: Array, orders: int) -> Array:
        """At each pixel of the scene, the sums of weight * dy**i * dx**j."""
        sums = np.zeros((orders, orders, self.shape[0] * self.shape[1]), np.float32)
        for row in sums:
            term = weights.copy()
            for total in row:
                np.add.at(total, self.nearest, term)
                term *= self.offsets[0]
            weights = weights * self.offsets[1]
        return sums.reshape(orders * orders, -1)

    def spread(self, weights: Array) -> Array:
        """The adjoint of sampling the spline."""
        shares = (np.kron(SPLINE, SPLINE) @ self.moments(weights, 3)).reshape(9, *self.shape)
        total = np.zeros(np.add(self.shape, 2), np.float32)
        for (i, j), share in zip(np.ndindex(3, 3), shares, strict=True):
            total[i : i + self.shape[0], j : j + self.shape[1]] += share
        return total

    def sampled(self, spline: Array) -> Array:
        across, down = (SPLINE @ np.array([np.ones_like(d), d, d * d]) for d in self.offsets)
        corner = self.nearest + 2 * (self.nearest // self.shape[1])
        flat, width = spline.ravel(), spline.shape[1]
        shares = [down[i] * across[j] * flat[i * width + j :].take(corner) for i, j in np.ndindex(3, 3)]
        return np.sum(shares, axis=0)

    def gram(self) -> dict[int, Array]:
        """The diagonals of sampling and spreading again. With them, more frames make a step no dearer."""
        moments, (rows, columns) = self.moments(self.trust, 5).reshape(5, -1), self.shape
        diagonals: dict[int, Array] = defaultdict(lambda: np.zeros((rows + 2, columns + 2), np.float32))
        for i, k in combinations_with_replacement(range(3), 2):
            across = (PAIRS[3 * i + k] @ moments).reshape(5, -1)
            for j, m in np.ndindex(3, 3):
                if (distance := (k - i) * (columns + 2) + m - j) >= 0:
                    share = (PAIRS[3 * j + m] @ across).reshape(rows, columns)
                    diagonals[distance][i : i + rows, j : j + columns] += share
        return {distance: each.ravel()[: each.size - distance] for distance, each in diagonals.items()}
