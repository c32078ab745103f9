"""A BP network whose layers slide over a picture, so that one set of weights serves every place."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import msgspec
import numpy as np
from numpy.lib.stride_tricks import as_strided

from softgauge.arrays import Array

type Pair = tuple[int, int]  # down, across
# Pictures; outputs -> loss and its gradient.
type Lesson = tuple[Array, Callable[[Array], tuple[float, Array]]]


class Layer(msgspec.Struct, frozen=True):
    units: int
    window: Pair
    stride: Pair = (1, 1)
    padding: Pair = (0, 0)

    def places(self, size: Sequence[int]) -> list[int]:
        return [(size[i] + 2 * self.padding[i] - self.window[i]) // self.stride[i] + 1 for i in (0, 1)]

    def patches(self, maps: Array) -> Array:
        """One row for each place of the window."""
        (count, rows, columns, depth), (down, across) = maps.shape, self.padding
        padded = np.zeros((count, rows + 2 * down, columns + 2 * across, depth), maps.dtype)
        padded[:, down : down + rows, across : across + columns] = maps
        picture, row, column, item = padded.strides
        shape = (count, *self.places((rows, columns)), self.window[0], self.window[1] * depth)
        windows = as_strided(
            padded, shape, (picture, row * self.stride[0], column * self.stride[1], row, item)
        )
        return windows.reshape(-1, shape[-2] * shape[-1])

    def spread(self, seed: Array, weights: Array, shape: Sequence[int]) -> Array:
        """Hand each place's sensitivity back to the inputs that its window covered."""
        (count, rows, columns, depth), (down, across) = shape, self.padding
        padded = np.zeros((count, rows + 2 * down, columns + 2 * across, depth), seed.dtype)
        high, wide = self.places((rows, columns))
        for (i, j), part in zip(np.ndindex(self.window), weights.reshape(-1, depth, self.units), strict=True):
            covered = padded[:, i :: self.stride[0], j :: self.stride[1]][:, :high, :wide]
            covered += (seed @ part.T).reshape(covered.shape)
        return padded[:, down : down + rows, across : across + columns]


class Packed(msgspec.Struct, frozen=True):
    """A network as a model file holds it: little-endian half floats, with each layer's bias last."""

    layers: list[Layer]
    weights: list[bytes]

    def __post_init__(self) -> None:
        sizes = [size for layer in self.layers for size in (layer.units, *layer.window, *layer.stride)]
        padded = all(0 <= layer.padding[i] < layer.window[i] for layer in self.layers for i in (0, 1))
        if min(sizes, default=0) < 1 or not padded:
            raise ValueError("a layer has an impossible shape")
        if not all(np.isfinite(matrix).all() for matrix in self.opened().weights):
            raise ValueError("a weight is not a number")

    def opened(self) -> Convolutional:
        matrices = zip(self.weights, _shapes(self.layers), strict=True)
        weights = [np.frombuffer(raw, "<f2").reshape(shape).astype(np.float32) for raw, shape in matrices]
        return Convolutional(self.layers, weights)


@dataclass(frozen=True)
class Convolutional:
    """Rectified layers and a linear last one, from grey pictures to (picture, row, column, unit)."""

    layers: Sequence[Layer]
    weights: list[Array]

    @classmethod
    def untrained(cls, layers: Sequence[Layer], random: np.random.Generator) -> Convolutional:
        weights = [
            random.normal(0, np.sqrt(2 / shape[0]), shape).astype(np.float32) for shape in _shapes(layers)
        ]
        weights[-1] *= 0.1
        return cls(layers, weights)

    def packed(self) -> Packed:
        return Packed(list(self.layers), [matrix.astype("<f2").tobytes() for matrix in self.weights])

    def __call__(self, pictures: Array, trace: list[tuple[Array, Array]] | None = None) -> Array:
        maps = pictures[..., None]
        for number, (layer, weights) in enumerate(zip(self.layers, self.weights, strict=True), 1):
            patches = layer.patches(maps)
            if trace is not None:
                trace.append((maps, patches))
            sums = patches @ weights[:-1]
            sums += weights[-1]
            if number < len(self.layers):
                np.maximum(sums, 0, out=sums)
            maps = sums.reshape(len(maps), *layer.places(maps.shape[1:]), layer.units)
        return maps

    def gradient(self, lesson: Lesson) -> tuple[float, list[Array]]:
        trace: list[tuple[Array, Array]] = []
        pictures, loss = lesson
        value, seed = loss(self(pictures, trace))
        gradients: list[Array] = []
        for layer, weights in zip(self.layers[::-1], self.weights[::-1], strict=True):
            maps, patches = trace.pop()
            seed = seed.reshape(-1, layer.units)
            gradients.insert(0, np.vstack([patches.T @ seed, np.ones(len(seed), seed.dtype) @ seed]))
            if trace:
                seed = layer.spread(seed, weights[:-1], maps.shape) * (maps > 0)
        return value, gradients

    def learn(
        self, lessons: Iterable[Sequence[Lesson]], steps: int, rate: float, decay: float = 0.02
    ) -> Iterator[float]:
        """Train in place, and yield each step's loss. A step comes in parts that fit the cache.

        Each layer moves along its momentum with the singular values made equal (the Muon rule),
        so that rare features are learned as fast as common ones.
        """
        momenta = [np.zeros_like(matrix) for matrix in self.weights]
        for step, parts in zip(range(steps), lessons, strict=False):
            values, gradients = zip(*map(self.gradient, parts), strict=True)
            pace = rate * min((step + 1) / 20, 1, 1.5 * (1 - step / steps))
            for weights, momentum, *shares in zip(self.weights, momenta, *gradients, strict=True):
                gradient = sum(shares)
                momentum *= 0.9
                momentum += gradient
                weights *= 1 - pace * decay
                weights -= pace * _equalised(gradient + 0.9 * momentum)
            yield float(np.mean(values))


def _shapes(layers: Sequence[Layer]) -> list[Pair]:
    depths = [1, *(layer.units for layer in layers)]
    return [
        (layer.window[0] * layer.window[1] * depth + 1, layer.units)
        for layer, depth in zip(layers, depths, strict=False)
    ]


def _equalised(matrix: Array) -> Array:
    """Newton-Schulz steps, on the small Gram matrix, that bring each singular value near one."""
    if len(matrix) < matrix.shape[1]:
        return _equalised(matrix.T).T
    matrix = matrix / (np.linalg.norm(matrix) + 1e-20)
    gram, unit = matrix.T @ matrix, np.eye(matrix.shape[1], dtype=matrix.dtype)
    total = unit
    for _ in range(4):
        factor = 3.4445 * unit - 4.775 * gram + 2.0315 * gram @ gram
        total, gram = total @ factor, factor @ gram @ factor
    return matrix @ total
