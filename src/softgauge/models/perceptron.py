"""The mathematics of a layered network: forward, and back-propagation."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np

from softgauge.arrays import Array
from softgauge.models.losses import Rows
from softgauge.models.transfers import Transfer


@dataclass(frozen=True)
class Perceptron:
    """Each layer is a matrix with one row for each unit, whose last column is the bias."""

    widths: tuple[int, ...]  # inputs, hidden layers, outputs
    transfers: tuple[Transfer, ...]

    @cached_property
    def groups(self) -> list[int]:
        return [units * (inputs + 1) for inputs, units in pairwise(self.widths)]

    @cached_property
    def size(self) -> int:
        return sum(self.groups)

    @cached_property
    def _places(self) -> list[tuple[slice, int]]:
        edges = pairwise([0, *accumulate(self.groups)])
        return [(slice(*edge), units) for edge, units in zip(edges, self.widths[1:], strict=True)]

    def layers(self, weights: Array) -> list[Array]:
        return [weights[place].reshape(units, -1) for place, units in self._places]

    def forward(self, weights: Array, inputs: Array, rows: Rows) -> tuple[Array, list[Array]]:
        trace = [inputs[:, rows]]
        for layer, transfer in zip(self.layers(weights), self.transfers, strict=True):
            results = np.empty((len(layer) + 1, trace[0].shape[1]), weights.dtype)
            transfer.apply(np.matmul(layer, trace[-1], out=results[:-1]))
            results[-1] = 1
            trace.append(results)
        return trace[-1][:-1], trace

    def _backward(
        self, weights: Array, trace: list[Array], seed: Array
    ) -> Iterator[tuple[slice, Array, Array]]:
        """From the last layer to the first: its place, the sensitivity to its sums, and its inputs."""
        layers = self.layers(weights)
        for number in reversed(range(len(layers))):
            slope = self.transfers[number].slope
            assert slope is not None
            seed = seed * slope(trace[number + 1][:-1])
            yield self._places[number][0], seed, trace[number]
            if number:
                back = layers[number][:, :-1].T
                seed = back * seed if len(seed) == 1 else back @ seed  # BLAS is slow at outer products

    def gradient(self, weights: Array, trace: list[Array], seed: Array) -> Array:
        gradient = np.empty_like(weights)
        for place, sensitivity, inputs in self._backward(weights, trace, seed):
            gradient[place] = (sensitivity @ inputs.T).ravel()
        return gradient

    def jacobian(self, weights: Array, trace: list[Array], seed: Array) -> Array:
        jacobian = np.empty((self.size, trace[0].shape[1]), weights.dtype)
        for place, sensitivity, inputs in self._backward(weights, trace, seed):
            np.multiply(
                sensitivity[:, None], inputs, out=jacobian[place].reshape(len(sensitivity), *inputs.shape)
            )
        return jacobian

    def starting_weights(self, method: str, random: np.random.Generator) -> Array:
        layers: list[Array] = []
        for inputs, units in pairwise(self.widths):
            if method == "small":
                layer = random.uniform(-0.3, 0.3, (units, inputs + 1))
            elif method == "scaled" or len(layers) == len(self.widths) - 2:
                layer = random.normal(0, 0.5 / np.sqrt(inputs), (units, inputs + 1))
                layer[:, -1] = random.normal(0, 0.7, units) * (len(layers) < len(self.widths) - 2)
            else:  # Nguyen and Widrow (1990): the units' active regions tile the inputs' range
                length = 0.7 * units ** (1 / inputs)
                layer = random.normal(size=(units, inputs + 1))
                layer *= (
                    length / np.linalg.norm(layer[:, :-1], axis=1, keepdims=True) / 1.7
                )  # z-scores span ±1.7
                layer[:, -1] = length * np.linspace(-1, 1, units + 2)[1:-1]
            layers.append(layer.ravel())
        return np.concatenate(layers)
