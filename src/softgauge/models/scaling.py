"""Bringing columns to a common scale."""

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from softgauge.arrays import Array
from softgauge.errors import check_choice
from softgauge.graph import Signal
from softgauge.models.checking import check_finite

Normalise = Literal["z-score", "min-max", "none"]
SAMPLE = 20_000  # rows enough for a mean and a spread


@dataclass(frozen=True)
class Scale:
    centre: Array
    spread: Array

    @classmethod
    def of(cls, X: Array, method: Normalise = "z-score") -> Scale:
        """Min-max maps to -1..1. A constant column becomes 0, whatever it does later."""
        check_choice("normalise", method, get_args(Normalise))
        check_finite(X, "X")
        if method == "none":
            return cls(np.zeros(X.shape[1]), np.ones(X.shape[1]))
        if method == "min-max":
            low, high = X.min(axis=0).astype(float), X.max(axis=0).astype(float)
            return cls._guarded((low + high) / 2, (high - low) / 2)
        sample = X[:: -(-len(X) // SAMPLE)]
        centre, spread = sample.mean(axis=0, dtype=float), sample.std(axis=0, dtype=float)
        if len(sample) < len(X) and (still := spread <= 1e-12 * np.abs(centre)).any():
            spread[still] = X[:, still].std(axis=0, dtype=float)
        return cls._guarded(centre, spread)

    @classmethod
    def _guarded(cls, centre: Array, spread: Array) -> Scale:
        return cls(centre, np.where(spread > 1e-12 * np.abs(centre), spread, np.inf))

    @property
    def size(self) -> Array:
        """What to multiply by, on the way back."""
        return np.where(np.isfinite(self.spread), self.spread, 0.0)

    def __call__(self, X: Array) -> Array:
        return (X - self.centre) / self.spread

    def by_column(self, X: Array, dtype: type | np.dtype) -> Array:
        """Scaled, one row for each column, and a last row of ones. Centring comes before rounding."""
        out = np.empty((X.shape[1] + 1, len(X)), dtype)
        np.subtract(X.T, self.centre[:, None].astype(X.dtype), out=out[:-1], casting="same_kind")
        out[:-1] *= (1 / self.spread[:, None]).astype(dtype)
        out[-1] = 1
        return out

    def signal(self, x: Signal) -> Signal:
        return (x - self.centre) * (1 / self.spread)
