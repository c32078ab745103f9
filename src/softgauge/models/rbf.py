"""The radial basis function network: Gaussian units on top of a linear part."""

from dataclasses import dataclass

import numpy as np

from softgauge.arrays import Array
from softgauge.cores import over_blocks
from softgauge.errors import InputError, check_choice
from softgauge.graph import Signal, join
from softgauge.models import centres as placing
from softgauge.models.estimator import Classifier, Regressor
from softgauge.models.losses import NetworkLoss, Rows
from softgauge.models.scaling import Scale
from softgauge.models.shrinkage import shrunk_fit
from softgauge.models.trained import Trained

SAMPLE = 1200  # rows enough to place centres and to choose a width
WIDTHS = (2.0, 1.0, 0.5, 0.25, 0.12, 0.06, 0.03)  # times the radius of the data
type Trace = tuple[Array, Array, Array]


@dataclass(frozen=True)
class Radial:
    """The weights are the centres, the logs of the widths, and the readout of `[inputs, 1, units]`."""

    inputs: int
    units: int
    outputs: int

    @property
    def groups(self) -> list[int]:
        return [self.units * self.inputs, self.units, self.outputs * (self.inputs + 1 + self.units)]

    @property
    def size(self) -> int:
        return sum(self.groups)

    def parts(self, weights: Array) -> tuple[Array, Array, Array]:
        centres, log_widths, readout = np.split(weights, np.cumsum(self.groups)[:2])
        return centres.reshape(self.units, -1), np.exp(log_widths), readout.reshape(self.outputs, -1)

    def forward(self, weights: Array, inputs: Array, rows: Rows) -> tuple[Array, Trace]:
        centres, widths, readout = self.parts(weights)
        features, reach = features_of(inputs[:, rows], centres, widths)
        return readout @ features, (features[: self.inputs], features, reach)

    def _pulls(self, weights: Array, trace: Trace, seed: Array) -> tuple[Array, Array, Array]:
        """The centres, and each unit's sensitivity to its centre's offset and to its log width."""
        centres, widths, readout = self.parts(weights)
        _, features, reach = trace
        pull = (readout[:, -self.units :].T @ seed) * features[-self.units :]
        return centres, pull / widths[:, None] ** 2, 2 * pull * reach

    def gradient(self, weights: Array, trace: Trace, seed: Array) -> Array:
        centres, to_centre, to_width = self._pulls(weights, trace, seed)
        moves = to_centre @ trace[0].T - to_centre.sum(axis=1)[:, None] * centres
        return np.concatenate([moves.ravel(), to_width.sum(axis=1), (seed @ trace[1].T).ravel()])

    def jacobian(self, weights: Array, trace: Trace, seed: Array) -> Array:
        centres, to_centre, to_width = self._pulls(weights, trace, seed)
        moves, samples = to_centre[:, None] * (trace[0] - centres[:, :, None]), to_width.shape[1]
        return np.vstack(
            [moves.reshape(-1, samples), to_width, (seed[:, None] * trace[1]).reshape(-1, samples)]
        )


def features_of(inputs: Array, centres: Array, widths: Array) -> tuple[Array, Array]:
    """`[inputs, 1, units]`, and each unit's `distance^2 / (2 width^2)`."""
    reach = placing.squared_distances(centres, inputs[:-1].T)
    reach *= (0.5 / widths**2)[:, None]
    features = np.empty((len(inputs) + len(centres), inputs.shape[1]), reach.dtype)
    features[: len(inputs)] = inputs
    np.exp(np.negative(reach, out=features[len(inputs) :]), out=features[len(inputs) :])
    return features, reach


@dataclass(eq=False, repr=False)
class RBF(Trained):
    """Centres come from "k-means", "subtractive" clustering or "ols"; the last two may stop early.

    `width` and `radius` are in normalised units, and are chosen from the data unless given. With
    `tune`, the trainer then moves centres, widths and weights: the three groups for rate and momentum.
    """

    n_centres: int = 40
    centres: str = "k-means"
    width: float | None = None
    radius: float | None = None
    tune: bool = False

    learns_odds = False

    def _learn(self, X: Array, Y: Array) -> None:
        self._check_settings()
        check_choice("centres", self.centres, ["k-means", "subtractive", "ols"])
        if self.n_centres < 1 or any(size is not None and not size > 0 for size in (self.width, self.radius)):
            raise InputError("n_centres, width and radius must be above 0.")
        random = np.random.default_rng(self.random_state)
        self.scale_ = Scale.of(X, self.normalise)
        self.level_, self.size_ = self._target_scale(Y)
        targets, unit = (
            (Y - self.level_) / np.where(self.size_, self.size_, 1),
            float(np.mean(self.size_**2)) or 1.0,
        )
        few = random.choice(len(X), min(len(X), max(SAMPLE, 8 * self.n_centres)), replace=False)
        self.centres_, width = self._placed(X[few], targets[few], unit, random)
        self.widths_ = np.full(len(self.centres_), width)
        self.weights_, error = self._readout(X, targets, self.centres_, width)
        self.loss_curve_, self.n_iter_ = np.array([unit * error]), 1
        if self.tune:
            order, network = (
                self._shuffled(len(X), random),
                Radial(X.shape[1], len(self.centres_), Y.shape[1]),
            )
            loss = NetworkLoss(network, self.scale_.by_column(X[order], float), targets[order].T)
            start = np.concatenate([self.centres_.ravel(), np.log(self.widths_), self.weights_.ravel()])
            self.centres_, self.widths_, self.weights_ = network.parts(
                self._train(loss, start.copy, network.groups, unit, random)
            )

    def _placed(
        self, X: Array, targets: Array, unit: float, random: np.random.Generator
    ) -> tuple[Array, float]:
        points = self.scale_(X)
        extent = float(np.sqrt(points.var(axis=0).sum())) or 1.0
        if self.centres == "subtractive":
            centres = placing.subtractive(points, self.n_centres, self.radius or 0.8 * extent)
        else:
            centres = placing.k_means(points, self.n_centres, random)
        width, lowest = self.width or 0.0, np.inf
        for share in () if self.width else WIDTHS:
            if (error := self._readout(X, targets, centres, share * extent)[1]) > 1.1 * lowest:
                break
            width, lowest = (share * extent, error) if error < lowest else (width, lowest)
        if self.centres == "ols":
            centres = placing.orthogonal_least_squares(
                points, targets, self.n_centres, width, self.goal / unit
            )
        return centres, width

    def _readout(self, X: Array, targets: Array, centres: Array, width: float) -> tuple[Array, float]:
        def sums(rows: slice) -> Array:
            features, _ = features_of(self.scale_.by_column(X[rows], float), centres, np.array([width]))
            cross = features @ targets[rows]
            return np.block([[features @ features.T, cross], [cross.T, targets[rows].T @ targets[rows]]])

        total = np.sum(over_blocks(sums, len(X), 1024), axis=0)
        weights, error = shrunk_fit(total, X.shape[1] + 1, targets.shape[1], len(X))
        return weights.T, error

    def _outputs(self, X: Array) -> Array:
        features, _ = features_of(self.scale_.by_column(X, float), self.centres_, self.widths_)
        return (self.weights_ @ features).T * self.size_ + self.level_

    def _signal(self, x: Signal) -> Signal:
        scaled = self.scale_.signal(x)
        units = (scaled.distances(self.centres_) * (-0.5 / self.widths_**2)).map("exp").named("units")
        weights = self.weights_ * self.size_[:, None]
        return join([scaled, units]).affine(
            np.delete(weights, len(x), axis=1), weights[:, len(x)] + self.level_
        )


class RBFRegressor(Regressor, RBF):
    __doc__ = RBF.__doc__


class RBFClassifier(Classifier, RBF):
    """An RBF network fitted to each class's membership."""
