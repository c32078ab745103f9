"""Two factorisations that NumPy lacks."""

import numpy as np

from softgauge.arrays import Array


def whitener(covariance: Array) -> Array:
    """The inverse of the Cholesky factor, by halves, so that nearly all the work is matrix products."""
    if (size := len(covariance)) <= 64:
        return np.linalg.inv(np.linalg.cholesky(covariance))
    half = size // 2
    result = np.zeros_like(covariance)
    first = result[:half, :half] = whitener(covariance[:half, :half])
    lower = covariance[half:, :half] @ first.T
    second = result[half:, half:] = whitener(covariance[half:, half:] - lower @ lower.T)
    result[half:, :half] = -second @ (lower @ first)
    return result


def leading(symmetric: Array, most: int, share: float) -> tuple[Array, Array]:
    """The largest eigenvalues, up to this share of their sum, and their vectors as columns."""
    values, vectors = np.linalg.eigh(symmetric)
    values, vectors = np.maximum(values[::-1], 0), vectors[:, ::-1]
    count = min(most, int(np.searchsorted(np.cumsum(values), share * values.sum())) + 1)
    return values[:count], vectors[:, :count]
