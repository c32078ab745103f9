"""A network and its data, seen as a loss that any trainer can minimise."""

from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any, Protocol

import numpy as np

from softgauge.arrays import Array
from softgauge.cores import over_blocks
from softgauge.models.estimator import softmax

BLOCK_BYTES = 2**19  # of Jacobian at a time: it is summed while it is still in the cache
LEAST_CURVATURE_TERMS = 2048
CURVATURE_TERMS_PER_WEIGHT = 8
MOST_SETTLED_ROWS = 16_384
LEAST_DAMPING = 1e-6  # that single precision can tell from none
type Rows = slice | Array


class Network(Protocol):
    """Arrays have one column for each sample, and the inputs end with a row of ones."""

    @property
    def size(self) -> int: ...

    def forward(self, weights: Array, inputs: Array, rows: Rows) -> tuple[Array, Any]:
        """The outputs for these samples, and whatever the way back needs."""

    def jacobian(self, weights: Array, trace: Any, seed: Array) -> Array:
        """For each sample, the gradient of `seed . outputs`."""

    def gradient(self, weights: Array, trace: Any, seed: Array) -> Array:
        """The Jacobian, summed over the samples."""


@dataclass(frozen=True)
class NetworkLoss:
    """The mean squared error, or twice the mean cross-entropy, which has the same scale.

    `samples` names the columns of `inputs` that `targets` belong to, where that is not all of them.
    """

    network: Network
    inputs: Array
    targets: Array
    classifies: bool = False
    decay: float = 0.0
    samples: Array | None = None
    ends_linearly: bool = False  # the last weights map `trace[-2]` straight to the outputs

    @property
    def rows(self) -> int:
        return self.targets.shape[1]

    @property
    def size(self) -> int:
        return self.rows if self.classifies else self.targets.size

    @cached_property
    def curvature_rows(self) -> int:
        """The curvature only shapes the step, so a fair sample of the rows will do."""
        terms = max(LEAST_CURVATURE_TERMS, CURVATURE_TERMS_PER_WEIGHT * self.network.size)
        return self.rows if self.samples is not None else min(self.rows, max(terms // len(self.targets), 512))

    def part(self, rows: slice) -> NetworkLoss:
        if self.samples is None:
            return replace(self, inputs=self.inputs[:, rows], targets=self.targets[:, rows])
        return replace(self, samples=self.samples[rows], targets=self.targets[:, rows])

    def noise(self, value: float, used_weights: float) -> float:
        return 1.0 if self.classifies else value * self.size / max(self.size - used_weights, 1.0)

    def value(self, weights: Array) -> float:
        cast = weights.astype(self.inputs.dtype)
        total = sum(over_blocks(lambda rows: self._errors(cast, rows)[0], self.rows, 4096))
        return total / self.size + self.decay * float(weights @ weights)

    def settled(self, weights: Array, damping: float, decay: float) -> tuple[Array, float]:
        """With the last layer moved to its best place by damped least squares, where that is cheap."""
        if not self.ends_linearly or self.rows > MOST_SETTLED_ROWS:
            return weights, self.value(weights)
        _, errors, _, trace = self._errors(weights.astype(self.inputs.dtype), slice(None))
        units, weights, decay = trace[-2], weights.copy(), (decay + self.decay) * self.size
        last = weights[-len(errors) * len(units) :].reshape(len(errors), -1)
        products = (units @ units.T).astype(float)
        products.flat[:: len(units) + 1] += max(damping, LEAST_DAMPING) * self.size / 2 + decay
        step = np.linalg.solve(products, units @ errors.T + decay * last.T).T
        last -= step
        errors -= step.astype(units.dtype) @ units
        return weights, float(np.vdot(errors, errors)) / self.size + self.decay * float(weights @ weights)

    def gradient(self, weights: Array, rows: Array | None = None) -> tuple[float, Array]:
        cast = weights.astype(self.inputs.dtype)

        def of_block(block: Rows) -> tuple[float, Array]:
            total, errors, _, trace = self._errors(cast, block)
            return total, self.network.gradient(cast, trace, errors).astype(float)

        totals, gradients = zip(
            *(over_blocks(of_block, self.rows, 4096) if rows is None else [of_block(rows)]), strict=True
        )
        size = self.size if rows is None else self.size // self.rows * len(rows)
        value = sum(totals) / size + self.decay * float(weights @ weights)
        return value, sum(gradients) * (2 / size) + 2 * self.decay * weights

    def curvature(self, weights: Array) -> tuple[Array, Array]:
        cast, size, rows = weights.astype(self.inputs.dtype), len(weights), self.curvature_rows
        at_once = rows == self.rows and self.size == self.rows and not self.classifies

        def of_block(block: slice) -> tuple[Array, Array]:
            _, errors, outputs, trace = self._errors(cast, block)
            jacobians = (self.network.jacobian(cast, trace, seed) for seed in self._seeds(outputs))
            product = (first := next(jacobians)) @ first.T
            for jacobian in jacobians:
                product += jacobian @ jacobian.T
            return product, first @ errors[0]

        block = max(BLOCK_BYTES // (size * cast.itemsize), 256, size)
        products, pulls = zip(*over_blocks(of_block, rows, block, self._gram_work(block)), strict=True)
        curvature = np.multiply(reduce(np.add, products), 2 * self.rows / rows / self.size, dtype=float)
        curvature.flat[:: size + 1] += 2 * self.decay
        if at_once:  # with one output and every row, the Jacobian has given the gradient too
            return reduce(np.add, pulls).astype(float) * (2 / self.size) + 2 * self.decay * weights, curvature
        return self.gradient(weights)[1], curvature

    def _gram_work(self, block: int) -> int:
        """How many blocks are worth a thread of their own."""
        return max(1, 20_000_000 // (block * self.network.size**2 * len(self.targets)))

    def _errors(self, weights: Array, rows: Rows) -> tuple[float, Array, Array, Any]:
        outputs, trace = self.network.forward(
            weights, self.inputs, rows if self.samples is None else self.samples[rows]
        )
        targets = self.targets[:, rows]
        if not self.classifies:
            errors = outputs - targets
            return float(np.vdot(errors, errors)), errors, outputs, trace
        chances = softmax(outputs, axis=0)
        return -2 * float(np.vdot(targets, np.log(chances + 1e-30))), chances - targets, chances, trace

    def _seeds(self, outputs: Array) -> list[Array]:
        """The columns of a square root of the loss's curvature in the outputs."""
        units = np.eye(len(outputs), dtype=outputs.dtype)[:, :, None]
        if self.classifies:
            return [np.sqrt(chance) * (unit - outputs) for chance, unit in zip(outputs, units, strict=True)]
        return list(units)
