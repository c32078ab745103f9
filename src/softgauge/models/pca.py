"""Principal components, with the two distances that process monitoring uses."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from softgauge.arrays import Array
from softgauge.errors import InputError
from softgauge.graph import Signal
from softgauge.models.checking import check_finite
from softgauge.models.estimator import Estimator
from softgauge.models.moments import Moments


@dataclass(eq=False, repr=False)
class PCA(Estimator):
    """`n_components` is a count, or a share of the variance if it is below 1."""

    n_components: float | None = None
    scale: bool = False

    def fit(self, X: Any, y: Any = None) -> Self:
        array = self._to_learn(X)
        if len(array) < 2 or (self.n_components is not None and self.n_components <= 0):
            raise InputError("PCA needs more than 1 sample, and n_components above 0.")
        (moments,) = Moments.in_parts(array, array[:, :0])
        sums, self.spread_ = moments.standardised(self.scale)
        values, vectors = np.linalg.eigh(sums / (len(array) - 1))
        values, vectors = np.maximum(values[::-1], 0), vectors.T[::-1]
        shares = values / max(values.sum(), 1e-300)
        count = self.n_components or len(values)
        if count < 1:
            count = 1 + int(np.searchsorted(np.cumsum(shares), count))
        self.n_components_ = min(int(count), *array.shape)
        kept = slice(self.n_components_)
        largest = np.take_along_axis(vectors, np.abs(vectors).argmax(axis=1)[:, None], axis=1)
        self.mean_, self.components_ = moments.means, (vectors * np.sign(largest))[kept]
        self.explained_variance_, self.explained_variance_ratio_ = values[kept], shares[kept]
        return self

    def _centred(self, X: Any) -> Array:
        array = self._to_use(X)
        check_finite(array, "X")
        return (array - self.mean_) / self.spread_

    def transform(self, X: Any) -> Array:
        return self._centred(X) @ self.components_.T

    def fit_transform(self, X: Any, y: Any = None) -> Array:
        return self.fit(X).transform(X)

    def t_squared(self, X: Any) -> Array:
        """Hotelling's T²: how far out each row lies along the components."""
        return self.transform(X) ** 2 @ self._precisions()

    def q(self, X: Any) -> Array:
        """The squared distance of each row from the components: large where tags stop agreeing."""
        centred = self._centred(X)
        return ((centred - centred @ self.components_.T @ self.components_) ** 2).sum(axis=1)

    def distance_signals(self, x: Signal) -> tuple[Signal, Signal]:
        """T² and Q, in a graph."""
        centred = (x - self.mean_) * (1 / self.spread_)
        scores = centred.affine(self.components_)
        squares = scores * scores
        return squares.affine(self._precisions()), centred.dot(centred) - squares.reduce("sum")

    def _precisions(self) -> Array:
        return 1 / np.maximum(self.explained_variance_, 1e-12 * self.explained_variance_[0] + 1e-30)

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import TransformerTags

        tags = super().__sklearn_tags__()
        tags.transformer_tags = TransformerTags()
        return tags
