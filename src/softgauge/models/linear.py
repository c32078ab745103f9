"""Ridge, PLS and stepwise regression, all from Gram matrices."""

from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import ClassVar

import numpy as np

from softgauge.arrays import Array
from softgauge.errors import InputError
from softgauge.graph import Signal
from softgauge.models.estimator import Classifier, Family, Regressor
from softgauge.models.moments import Moments
from softgauge.models.scaling import Scale

FOLDS = 5
MOST_COMPONENTS = 30


@dataclass(eq=False, repr=False, kw_only=True)
class Linear(Family):
    """A family offers a path of ever freer models, and validation on runs of rows picks one."""

    scale: bool = True
    rotates: ClassVar[bool] = True  # whether turning the inputs leaves the fit as it is

    def _path(self, xx: Array, xy: Array, yy: Array, rows: int) -> Array:
        """Coefficients, as (model, input, output), from centred and scaled sums of products."""
        raise NotImplementedError

    def _validates(self) -> bool:
        return False

    def _keep(self, chosen: int, to_inputs: Array | None) -> None:
        """Note what is of interest about the chosen model of the last path."""

    def _learn(self, X: Array, Y: Array) -> None:
        to_inputs = None
        if self.rotates and X.shape[1] > 2 * len(X):  # a wide table has a small Gram matrix in its own span
            scale = Scale.of(X)
            divisor = scale.spread * np.sqrt(len(X) / (len(X) - 1)) if self.scale else np.ones(X.shape[1])
            to_inputs, upper = np.linalg.qr(((X - scale.centre) / divisor).T)
            X = upper.T
        parts = Moments.in_parts(X, Y, FOLDS if self._validates() else 1)
        whole, inputs = reduce(add, parts), X.shape[1]
        scaling = self.scale and to_inputs is None
        chosen = self._validated(whole, parts, scaling) if self._validates() else -1
        path = self._coefficients(whole, scaling)
        chosen = min(chosen, len(path) - 1) % len(path)
        self._keep(chosen, to_inputs)
        self.coef_, self.centre_, self.level_ = path[chosen].T, whole.means[:inputs], whole.means[inputs:]
        if to_inputs is not None:
            self.coef_, self.centre_ = self.coef_ @ to_inputs.T / divisor, scale.centre
        self.intercept_ = self.level_ - self.coef_ @ self.centre_

    def _coefficients(self, moments: Moments, scaling: bool) -> Array:
        sums, spread = moments.standardised(scaling)
        x, y = slice(moments.inputs), slice(moments.inputs, None)
        path = self._path(sums[x, x], sums[x, y], np.diag(sums)[y], moments.rows)
        return path / spread[x, None] * np.where(np.isfinite(spread[y]), spread[y], 0.0)

    def _validated(self, whole: Moments, parts: list[Moments], scaling: bool) -> int:
        x, y = slice(whole.inputs), slice(whole.inputs, None)
        weight = whole.standardised(True)[1][y] ** -2.0
        errors = []
        for part in parts:
            rest = whole - part
            path, sums = self._coefficients(rest, scaling), part.about(rest.means)
            errors.append(
                (np.diag(sums)[y] + (path * (sums[x, x] @ path - 2 * sums[x, y])).sum(axis=1)) @ weight
            )
        shortest = min(map(len, errors))
        self.validation_curve_ = np.sum([error[:shortest] for error in errors], axis=0) / whole.rows
        return int(np.argmax(self.validation_curve_ <= 1.002 * self.validation_curve_.min() + 1e-14))

    def _outputs(self, X: Array) -> Array:
        return (X - self.centre_) @ self.coef_.T + self.level_

    def _signal(self, x: Signal) -> Signal:
        return (x - self.centre_).affine(self.coef_, self.level_)


@dataclass(eq=False, repr=False)
class Ridge(Linear):
    """Least squares with a penalty of `alpha |w|^2` on the scaled inputs, by default validated."""

    alpha: float | None = None

    def _validates(self) -> bool:
        return self.alpha is None

    def _path(self, xx: Array, xy: Array, yy: Array, rows: int) -> Array:
        if self.alpha is not None and not self.alpha >= 0:
            raise InputError(f"alpha is {self.alpha}, and must be 0 or more.")
        values, vectors = np.linalg.eigh(xx)
        typical = max(values.mean(), 1e-300)
        self._alphas = typical * np.logspace(2, -9, 34) if self.alpha is None else np.array([self.alpha])
        shrunk = (values > 1e-13 * typical) / (np.maximum(values, 1e-13 * typical) + self._alphas[:, None])
        return vectors @ (shrunk[:, :, None] * (vectors.T @ xy))

    def _keep(self, chosen: int, to_inputs: Array | None) -> None:
        self.alpha_ = float(self._alphas[chosen])


@dataclass(eq=False, repr=False)
class PLS(Linear):
    """Partial least squares by Dayal and MacGregor's (1997) kernel algorithm.

    `n_components` is validated unless given. `vip_` is each input's importance: its squares average 1.
    """

    n_components: int | None = None

    def _validates(self) -> bool:
        return self.n_components is None

    def _path(self, xx: Array, xy: Array, yy: Array, rows: int) -> Array:
        if self.n_components is not None and self.n_components < 1:
            raise InputError(f"n_components is {self.n_components}, and must be at least 1.")
        most = max(min(self.n_components or MOST_COMPONENTS, len(xx), rows - 1), 1)
        weights, rotations, loadings = np.zeros((3, most, len(xx)))
        gains, explained = np.zeros((most, xy.shape[1])), np.zeros(most)
        floor, first = 1e-14 * np.trace(xx), np.linalg.norm(xy)
        for k in range(most):
            if np.linalg.norm(xy) <= 1e-13 * first:
                break
            weight = xy[:, 0] if xy.shape[1] == 1 else xy @ np.linalg.eigh(xy.T @ xy)[1][:, -1]
            weight = weight / np.linalg.norm(weight)
            rotation = weight - (loadings[:k] @ weight) @ rotations[:k]
            spread = xx @ rotation
            if (size := rotation @ spread) <= floor:
                break
            weights[k], rotations[k], loadings[k], gains[k] = (
                weight,
                rotation,
                spread / size,
                rotation @ xy / size,
            )
            explained[k] = size * gains[k] @ gains[k]
            xy = xy - np.outer(spread, gains[k])
        self._weights, self._explained = weights, explained
        return np.cumsum(rotations[:, :, None] * gains[:, None, :], axis=0)

    def _keep(self, chosen: int, to_inputs: Array | None) -> None:
        self.n_components_ = chosen + 1
        weights, explained = self._weights[: chosen + 1], self._explained[: chosen + 1]
        weights = weights if to_inputs is None else weights @ to_inputs.T
        self.vip_ = np.sqrt(weights.shape[1] * (explained @ weights**2) / max(explained.sum(), 1e-300))


@dataclass(eq=False, repr=False)
class StepwiseRegressor(Regressor, Linear):
    """Efroymson's method: an input enters if its partial F passes `f_enter`, and leaves below `f_remove`."""

    f_enter: float = 4.0
    f_remove: float = 3.9
    rotates = False

    def _path(self, xx: Array, xy: Array, yy: Array, rows: int) -> Array:
        if not self.f_remove < self.f_enter:
            raise InputError(f"f_remove ({self.f_remove}) must be below f_enter ({self.f_enter}).")
        return np.column_stack(
            [self._select(xx, column, total, rows) for column, total in zip(xy.T, yy, strict=True)]
        )[None]

    def _select(self, xx: Array, xy: Array, yy: float, rows: int) -> Array:
        inside = np.zeros(len(xx), bool)
        for _ in range(4 * len(xx) + 1):
            inverse, coefficients = np.linalg.inv(xx[np.ix_(inside, inside)]), np.zeros(len(xx))
            coefficients[inside] = inverse @ xy[inside]
            left, freedom = max(float(yy - coefficients @ xy), 1e-12 * yy, 1e-300), rows - 1 - inside.sum()
            if (
                inside.any()
                and (f := coefficients[inside] ** 2 / np.diag(inverse) * freedom / left).min() < self.f_remove
            ):
                inside[np.flatnonzero(inside)[f.argmin()]] = False
                continue
            own = np.diag(xx) - ((inverse @ xx[inside]) * xx[inside]).sum(axis=0)
            gain = (xy - xx @ coefficients) ** 2 / np.where(~inside & (own > 1e-9 * np.diag(xx)), own, np.inf)
            most = float(gain.max())
            if freedom < 2 or not most * (freedom - 1) > self.f_enter * max(left - most, 1e-12 * yy):
                break
            inside[gain.argmax()] = True
        return coefficients


class RidgeRegressor(Regressor, Ridge):
    __doc__ = Ridge.__doc__


class RidgeClassifier(Classifier, Ridge):
    """Ridge regression on each class's membership."""


class PLSRegressor(Regressor, PLS):
    __doc__ = PLS.__doc__


class PLSClassifier(Classifier, PLS):
    """PLS discriminant analysis."""
