"""The Elman network: a hidden layer that also sees its own last results, the context."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from softgauge.arrays import Array
from softgauge.errors import InputError
from softgauge.graph import Signal, join, where
from softgauge.models.estimator import Classifier, Regressor
from softgauge.models.losses import NetworkLoss, Rows
from softgauge.models.scaling import Scale
from softgauge.models.trained import Trained

MEMORY = 400  # rows before a block over which its context is built up
# The inputs and the results of a run of rows, and the samples among them.
type Trace = tuple[Array, Array, Array]


@dataclass(frozen=True)
class Recurrent:
    """The hidden layer reads `[context, inputs, 1]`, and the readout `[hidden, inputs, 1]`."""

    inputs: int
    units: int
    outputs: int

    @property
    def groups(self) -> list[int]:
        return [rows * (self.units + self.inputs + 1) for rows in (self.units, self.outputs)]

    @property
    def size(self) -> int:
        return sum(self.groups)

    def layers(self, weights: Array) -> list[Array]:
        return np.split(weights.reshape(self.units + self.outputs, -1), [self.units])

    def forward(self, weights: Array, inputs: Array, rows: Rows) -> tuple[Array, Trace]:
        from softgauge.models.recurrence import run_forward

        hidden, readout = self.layers(weights)
        samples = np.arange(inputs.shape[1])[rows] if isinstance(rows, slice) else rows
        first = max(samples.min() - MEMORY, 0)
        run, samples = inputs[:, first : samples.max() + 1].T, samples - first
        results = np.zeros((len(run) + 1, self.units))
        run_forward(run @ hidden[:, self.units :].T, hidden[:, : self.units].copy(), results)
        return readout @ np.hstack([results[samples + 1], run[samples]]).T, (run, results, samples)

    def jacobian(self, weights: Array, trace: Trace, seed: Array) -> Array:
        from softgauge.models.recurrence import carry_forward

        (hidden, readout), (run, results, samples) = self.layers(weights), trace
        seed = np.broadcast_to(seed, (self.outputs, len(samples)))
        through_time = np.zeros((len(samples), hidden.size))
        pulls, feedback = seed.T @ readout[:, : self.units], hidden[:, : self.units].copy()
        carry_forward(
            np.hstack([results[:-1], run]), 1 - results[1:] ** 2, feedback, samples, pulls, through_time
        )
        direct = seed[:, None] * np.hstack([results[samples + 1], run[samples]]).T
        return np.vstack([through_time.T, direct.reshape(-1, len(samples))])

    def gradient(self, weights: Array, trace: Trace, seed: Array) -> Array:
        from softgauge.models.recurrence import carry_back

        (hidden, readout), (run, results, samples) = self.layers(weights), trace
        pulls = np.zeros((len(run), self.units))
        np.add.at(pulls, samples, seed.T @ readout[:, : self.units])
        carry_back(pulls, 1 - results[1:] ** 2, hidden[:, : self.units].copy())
        direct = seed @ np.hstack([results[samples + 1], run[samples]])
        return np.vstack([pulls.T @ np.hstack([results[:-1], run]), direct]).ravel()

    def starting_weights(self, random: np.random.Generator) -> Array:
        """Each unit starts as a lag with its own time constant, which is what a plant is made of."""
        weights = random.normal(0, 0.1, self.size)
        hidden, _ = self.layers(weights)
        keep = 1 - np.geomspace(0.8, 0.08, self.units)
        hidden *= (1 - keep)[:, None]
        hidden[:, self.units :] *= 4 / np.sqrt(self.inputs)
        hidden[:, : self.units] += np.diag(keep)
        return weights


@dataclass(eq=False, repr=False)
class Elman(Trained):
    """Rows are consecutive moments. Each call of `predict` starts from an empty context."""

    hidden_units: int = 8

    remembers = True

    def fit_at(self, X: Any, y: Any, samples: Array) -> Self:
        """Fit where only the rows `samples` of X have a target, as with lab results."""
        self._record = self._to_learn(X), samples
        try:
            return self.fit(self._record[0][samples], y)  # type: ignore[attr-defined]
        finally:
            del self._record

    def _learn(self, X: Array, Y: Array) -> None:
        self._check_settings()
        if self.hidden_units < 1:
            raise InputError(f"hidden_units is {self.hidden_units}, and must be at least 1.")
        record, samples = getattr(self, "_record", (X, np.arange(len(X))))
        random, network = (
            np.random.default_rng(self.random_state),
            Recurrent(X.shape[1], self.hidden_units, Y.shape[1]),
        )
        self.scale_ = Scale.of(X, self.normalise)
        self.level_, self.size_ = self._target_scale(Y)
        targets = ((Y - self.level_) / np.where(self.size_, self.size_, 1)).T
        loss = NetworkLoss(
            network, self.scale_.by_column(record, float), targets, self.classifies, samples=samples
        )
        unit = float(np.mean(self.size_**2))
        weights = self._train(loss, lambda: network.starting_weights(random), network.groups, unit, random)
        self.weights_ = network.layers(weights)

    def _outputs(self, X: Array) -> Array:
        network = Recurrent(X.shape[1], *map(len, self.weights_))
        outputs, _ = network.forward(
            np.vstack(self.weights_).ravel(), self.scale_.by_column(X, float), slice(None)
        )
        return outputs.T * self.size_ + self.level_

    def _signal(self, x: Signal, due: Signal | None = None) -> Signal:
        (hidden, readout), scaled = self.weights_, self.scale_.signal(x)
        context = x.builder.previous(np.zeros(len(hidden))).named("context")
        results = join([context, scaled]).affine(hidden[:, :-1], hidden[:, -1]).map("tanh")
        results = context.becomes(results if due is None else where(due, results, context)).named("hidden")
        return join([results, scaled]).affine(readout[:, :-1], readout[:, -1]) * self.size_ + self.level_

    def compile_on_clock(self, x: Signal, due: Signal) -> Signal:
        """As `compile`, but the context moves on only when `due`, so faster scans keep its pace."""
        outputs = self._signal(x, due)
        return outputs.softmax() if self.classifies else outputs


class ElmanRegressor(Regressor, Elman):
    __doc__ = Elman.__doc__


class ElmanClassifier(Classifier, Elman):
    """An Elman network with softmax outputs."""
