"""Where the history has been: not tag by tag, but in all of them at once."""

import numpy as np

from softgauge.arrays import Array

NEIGHBOURS = 4
SOFTNESS = 0.25
EDGE = 0.97  # of the history's own rows lie nearer to their neighbours than a supported point must
MOST_CONDITIONS = 6  # directions; with more, every point is far from every other


class Support:
    """Distances are whitened, so leaving a ratio that the operators always kept counts as going far."""

    def __init__(self, sample: Array, adjusted: list[int]) -> None:
        self.centre, self.adjusted = sample.mean(axis=0), adjusted
        spread = np.where(sample.std(axis=0) > 0, sample.std(axis=0), 1)
        standard = (sample - self.centre) / spread
        conditions = standard.copy()
        conditions[:, adjusted] = 0
        products, identity = conditions.T @ conditions / len(sample), np.eye(len(spread))
        ridge = 1e-6 + 0.1 * (len(spread) / len(sample)) ** 2
        habit = np.linalg.solve(
            products + ridge * identity, conditions.T @ standard[:, adjusted] / len(sample)
        )
        whims = identity[:, adjusted] - habit  # what the conditions do not explain of the settings
        self._to_whims = whims @ _whitening(standard @ whims) / spread[:, None]
        others = np.linalg.eigh(products)[1][:, ::-1][:, : min(MOST_CONDITIONS, len(spread) - len(adjusted))]
        if len(spread) - len(adjusted) > MOST_CONDITIONS:
            others = np.hstack([habit, others[:, : MOST_CONDITIONS // 2]])
        to_conditions = others @ _whitening(standard @ others) / spread[:, None]
        self._rotation = np.hstack([self._to_whims, to_conditions])
        self.steps = np.linalg.inv(self._to_whims[adjusted])  # from a whitened move to the settings' own
        self._points = self.whitened(sample)
        self._edge = max(np.quantile(self._distance(self._points, NEIGHBOURS), EDGE), 1e-3)

    def whitened(self, rows: Array) -> Array:
        """The settings' coordinates come first."""
        return (rows - self.centre) @ self._rotation

    def remoteness(self, rows: Array) -> Array:
        """1 at the edge of the support."""
        return self._distance(self.whitened(rows), NEIGHBOURS - 1) / self._edge

    def beyond(self, rows: Array) -> Array:
        """The share of the history whose settings, for their conditions, went further the same way."""
        size = len(self.adjusted)
        ways = self.whitened(rows)[:, :size]
        lengths = np.linalg.norm(ways, axis=1, keepdims=True) + 1e-9
        further = (ways / lengths) @ self._points[:, :size].T - lengths
        return 0.5 + 0.5 * np.tanh(further / SOFTNESS).mean(axis=1)

    def usual_settings(self, row: Array, count: int) -> Array:
        """What was chosen in the conditions that are most like these, carried over to them."""
        here, size = self.whitened(row), len(self.adjusted)
        nearest = np.argsort(((self._points - here)[:, size:] ** 2).sum(axis=1), kind="stable")[:count]
        return row[self.adjusted] + (self._points[nearest] - here)[:, :size] @ self.steps

    def _distance(self, points: Array, rank: int) -> Array:
        squares = (points @ (-2 * self._points.T) + (self._points**2).sum(axis=1)).astype(np.float32)
        squares.partition(rank, axis=1)
        return np.sqrt(np.maximum(squares[:, rank] + (points**2).sum(axis=1), 0))


def _whitening(values: Array) -> Array:
    variances, axes = np.linalg.eigh(values.T @ values / len(values))
    return axes / np.sqrt(np.maximum(variances, 0) + 1e-4)
