"""The back-propagation network."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from softgauge.arrays import Array
from softgauge.cores import over_blocks
from softgauge.errors import InputError, check_choice
from softgauge.graph import Signal
from softgauge.models.estimator import Classifier, Regressor
from softgauge.models.losses import NetworkLoss
from softgauge.models.perceptron import Perceptron
from softgauge.models.scaling import Scale
from softgauge.models.trained import Trained
from softgauge.models.transfers import TRANSFERS

SIGMOID_MARGIN = 0.1  # a sigmoid never reaches its ends, so the targets stay this far inside
WORTH_COMPILING = 10_000_000  # rows times hidden units


@dataclass(eq=False, repr=False)
class BP(Trained):
    """A feed-forward network with any number of layers and outputs.

    `activation` is one name, or one for each hidden layer. `init` is "nguyen-widrow", "scaled",
    "small", or the `weights_` of another fit. With `sizing` set to "grow" or "prune", the last of
    `hidden_layer_sizes` is the most that is tried. `goal` is a training MSE, in the target's units.
    """

    hidden_layer_sizes: Sequence[int] | int = (10,)
    activation: str | Sequence[str] = "tanh"
    output: str = "linear"
    init: str | Sequence[ArrayLike] = "nguyen-widrow"
    sizing: str = "fixed"

    def _network(self, hidden: Sequence[int]) -> Perceptron:
        names = [self.activation] * len(hidden) if isinstance(self.activation, str) else list(self.activation)
        if len(names) != len(hidden) or min(hidden, default=1) < 1:
            raise InputError("Each hidden layer needs at least one unit, and one activation.")
        for name in names:
            check_choice("activation", name, TRANSFERS)
        check_choice("output", self.output, ["linear"] if self.classifies else ["linear", "logistic", "tanh"])
        widths = (self.n_features_in_, *hidden, len(self.level_))
        return Perceptron(widths, tuple(TRANSFERS[name] for name in [*names, self.output]))

    def _learn(self, X: Array, Y: Array) -> None:
        self._check_settings()
        check_choice("sizing", self.sizing, ["fixed", "grow", "prune"])
        random = np.random.default_rng(self.random_state)
        self.scale_ = Scale.of(X, self.normalise)
        self.level_, self.size_ = self._target_scale(Y)
        network = self._network(np.atleast_1d(np.asarray(self.hidden_layer_sizes, int)).tolist())
        if self.output != "linear":
            low, width = TRANSFERS[self.output].low, 1 - TRANSFERS[self.output].low
            self.size_ = np.ptp(Y, axis=0) / (width * (1 - 2 * SIGMOID_MARGIN))
            self.size_ = np.full_like(self.size_, self.size_.max()) if self.goal else self.size_
            self.level_ = Y.min(axis=0) - self.size_ * (low + width * SIGMOID_MARGIN)
        order = self._shuffled(len(X), random)
        parts = over_blocks(
            lambda rows: self.scale_.by_column(X.take(order[rows], 0), np.float32), len(X), 4096
        )
        inputs = np.hstack(parts)
        targets = ((Y.take(order, axis=0) - self.level_) / np.where(self.size_, self.size_, 1)).T
        loss = NetworkLoss(network, inputs, np.ascontiguousarray(targets, np.float32), self.classifies)
        if self.sizing == "fixed" or len(network.widths) == 2:
            weights = self._fit(network, loss, partial(self._start, network, random), random)
        else:
            network, weights = self._sized(network, loss, random)
        self.weights_, self.hidden_layer_sizes_ = network.layers(weights), network.widths[1:-1]

    def _fit(
        self, network: Perceptron, loss: NetworkLoss, start: Callable[[], Array], random: np.random.Generator
    ) -> Array:
        smooth = all(transfer.slope for transfer in network.transfers)
        unit = float(np.mean(self.size_**2))
        loss = replace(loss, network=network, ends_linearly=self.output == "linear" and not self.classifies)
        return self._train(loss, start, network.groups, unit, random, smooth)

    def _start(self, network: Perceptron, random: np.random.Generator) -> Array:
        if isinstance(self.init, str):
            check_choice("init", self.init, ["nguyen-widrow", "scaled", "small"])
            return network.starting_weights(self.init, random)
        given = [np.asarray(layer, float) for layer in self.init]
        shapes = [layer.shape for layer in network.layers(np.empty(network.size))]
        if [layer.shape for layer in given] != shapes or not all(np.isfinite(layer).all() for layer in given):
            raise InputError(
                f"init must hold finite matrices of the shapes {shapes}, with the bias last in each row."
            )
        return _flat(given)

    def _sized(
        self, largest: Perceptron, loss: NetworkLoss, random: np.random.Generator
    ) -> tuple[Perceptron, Array]:
        """Add or remove one unit at a time. Keep the smallest network that validates near the best."""
        split = max(loss.rows * 3 // 4, 1)
        training, checking = loss.part(slice(split)), loss.part(slice(split, None))
        counts = range(1, largest.widths[-2] + 1)
        tried: list[tuple[float, Perceptron, Array]] = []
        for units in counts if self.sizing == "grow" else reversed(counts):
            network = self._network([*largest.widths[1:-2], units])
            if not tried:
                start = self._start(network, random)
            elif self.sizing == "grow":
                start = _with_one_more(*tried[-1][1:], random)
            else:
                start = _without_the_weakest(*tried[-1][1:], training.inputs)
            weights = self._fit(network, training, start.copy, random)
            tried.append((replace(checking, network=network).value(weights), network, weights))
            lowest = min(error for error, *_ in tried)
            if all(error > 1.05 * lowest for error, *_ in tried[-3:]):
                break
        _, network, weights = min(
            (one for one in tried if one[0] <= 1.05 * lowest), key=lambda one: one[1].size
        )
        return network, self._fit(network, loss, weights.copy, random)

    def _outputs(self, X: Array) -> Array:
        weights, inputs = _flat(self.weights_).astype(X.dtype), self.scale_.by_column(X, X.dtype)
        outputs, _ = self._network(self.hidden_layer_sizes_).forward(weights, inputs, slice(None))
        return outputs.T * self.size_ + self.level_

    def _of_blocks(self, rows: int) -> Callable[[Array], Array]:
        network = self._network(self.hidden_layer_sizes_)
        plain = {*network.transfers[:-1]} == {TRANSFERS["tanh"]} and self.output == "linear"
        if not plain or rows * sum(self.hidden_layer_sizes_) < WORTH_COMPILING:
            return self._outputs
        from softgauge.models.perceptron_kernel import estimates  # brings Numba

        first, *middle, last = self.weights_
        last = last * self.size_[:, None] + np.outer(self.level_, np.eye(last.shape[1])[-1])
        weights = _flat([first / np.append(self.scale_.spread, 1), *middle, last])
        return lambda X: estimates(X, self.scale_.centre, weights, np.array(network.widths))

    def _signal(self, x: Signal) -> Signal:
        signal = self.scale_.signal(x)
        transfers = self._network(self.hidden_layer_sizes_).transfers
        for number, (layer, transfer) in enumerate(zip(self.weights_, transfers, strict=True), 1):
            signal = transfer.compile(signal.affine(layer[:, :-1], layer[:, -1])).named(f"layer {number}")
        return signal * self.size_ + self.level_


def _flat(layers: Sequence[Array]) -> Array:
    return np.concatenate([layer.ravel() for layer in layers])


def _with_one_more(network: Perceptron, weights: Array, random: np.random.Generator) -> Array:
    *earlier, hidden, last = network.layers(weights)
    unit = random.normal(0, 1 / np.sqrt(hidden.shape[1]), hidden.shape[1])
    return _flat([*earlier, np.vstack([hidden, unit]), np.insert(last, -1, 0.01, axis=1)])


def _without_the_weakest(network: Perceptron, weights: Array, inputs: Array) -> Array:
    """Remove the unit that the others stand in for best, and hand its work over to them."""
    *earlier, hidden, last = network.layers(weights)
    results = network.forward(weights, inputs, slice(4096))[1][-2]
    inverse = np.linalg.inv(results @ results.T + 1e-6 * np.eye(len(results)))
    unit = int(np.argmin(((last**2).sum(axis=0) / np.diag(inverse))[:-1]))
    last = last - np.outer(last[:, unit], inverse[unit] / inverse[unit, unit])
    return _flat([*earlier, np.delete(hidden, unit, axis=0), np.delete(last, unit, axis=1)])


class BPRegressor(Regressor, BP):
    __doc__ = BP.__doc__


class BPClassifier(Classifier, BP):
    """A BP network with softmax outputs. Its `goal` is a mean cross-entropy."""
