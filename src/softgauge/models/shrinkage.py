"""Least squares in which some weights are free, and the rest shrink as far as the data asks."""

import numpy as np

from softgauge.arrays import Array


def shrunk_fit(sums: Array, free: int, outputs: int, rows: int) -> tuple[Array, float]:
    """The weights, and their generalised cross-validation error.

    `sums` is `A.T @ A` for `A = [free features, shrunk features, targets]`.
    """
    x, y = slice(-outputs), slice(-outputs, None)
    base = np.linalg.solve(sums[:free, :free] + (1e-9 * rows + 1e-2) * np.eye(free), sums[:free, free:])
    rest = sums[free:, free:] - sums[free:, :free] @ base
    values, vectors = np.linalg.eigh(rest[x, x])
    values, pulls = np.maximum(values, 0), vectors.T @ rest[x, y]
    shrunk = 1 / (values + rows * np.logspace(1, -9, 31)[:, None])
    left = np.trace(rest[y, y]) - ((2 - values * shrunk) * shrunk) @ (pulls**2).sum(axis=1)
    # Counting each used weight 1.4 times stops the criterion's known habit of overfitting small sets.
    spare = np.maximum(1 - (free + 1.4 * (values * shrunk).sum(axis=1)) / rows, 1e-3)
    errors = np.maximum(left, 1e-12 * rows) / rows / spare**2
    weights = vectors @ (shrunk[errors.argmin()][:, None] * pulls)
    return np.vstack([base[:, y] - base[:, x] @ weights, weights]), float(errors.min())
