"""Write a graph as ordinary arithmetic on signals."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from msgspec.structs import replace
from numpy.typing import ArrayLike

from softgauge.arrays import Array
from softgauge.graph import operations as ops
from softgauge.graph.operations import AnyOperation, Function, Graph


class Builder:
    def __init__(self) -> None:
        self.operations: list[AnyOperation] = []

    def add(self, operation: AnyOperation) -> Signal:
        self.operations.append(operation)
        return Signal(self, len(self.operations) - 1)

    def input(self, name: str, width: int) -> Signal:
        return self.add(ops.Input(width=width, name=name))

    def constant(self, values: Signal | ArrayLike) -> Signal:
        if isinstance(values, Signal):
            return values
        numbers = np.asarray(values, float).ravel()
        return self.add(ops.Constant(numbers.tolist(), width=len(numbers)))

    def previous(self, initial: ArrayLike) -> Signal:
        """A value carried over from the scan before. Say which, later, with `Signal.becomes`."""
        numbers = np.asarray(initial, float).ravel()
        return self.add(ops.Previous(-1, numbers.tolist(), width=len(numbers)))

    def include(self, graph: Graph, **given: Signal) -> dict[str, Signal]:
        """Copy a graph in, with its inputs fed by `given` or left as inputs. Returns its outputs."""
        moved: list[int] = []
        for op in graph.operations:
            fed = isinstance(op, ops.Input) and op.name in given
            copy = given[op.name] if fed else self.add(replace(op, of=tuple(moved[at] for at in op.of)))
            moved.append(copy.number)
        for number, op in enumerate(graph.operations):
            if isinstance(op, ops.Previous):
                Signal(self, moved[number]).becomes(Signal(self, moved[op.source]))
        return {name: Signal(self, moved[number]) for name, number in graph.outputs.items()}

    def graph(self, outputs: Mapping[str, Signal]) -> Graph:
        """The inputs, and the operations that the outputs depend on."""
        needed: set[int] = set()
        waiting = [signal.number for signal in outputs.values()]
        waiting += [number for number, op in enumerate(self.operations) if isinstance(op, ops.Input)]
        while waiting:
            if (number := waiting.pop()) not in needed:
                needed.add(number)
                op = self.operations[number]
                waiting += [op.source] if isinstance(op, ops.Previous) else op.of
        moved = {old: new for new, old in enumerate(sorted(needed))}
        kept = [
            replace(op, source=moved[op.source])
            if isinstance(op, ops.Previous)
            else replace(op, of=tuple(moved[at] for at in op.of))
            for op in (self.operations[old] for old in moved)
        ]
        return Graph(kept, {name: moved[signal.number] for name, signal in outputs.items()})


@dataclass(frozen=True)
class Signal:
    """A vector that the graph computes in each scan."""

    builder: Builder
    number: int

    __array_ufunc__ = None  # so that `array * signal` comes here, not to NumPy

    def __len__(self) -> int:
        return self.builder.operations[self.number].width

    def named(self, name: str) -> Signal:
        """The name that exported code gives it. The first name stays."""
        operation = self.builder.operations[self.number]
        operation.name = operation.name or name
        return self

    def becomes(self, later: Signal) -> Signal:
        operation = self.builder.operations[self.number]
        assert isinstance(operation, ops.Previous)
        operation.source = later.number
        return later

    def __getitem__(self, which: int | slice | ArrayLike) -> Signal:
        indices = np.atleast_1d(np.arange(len(self))[which]).tolist()  # type: ignore[index]
        if indices == list(range(len(self))):
            return self
        return self.builder.add(ops.Take(indices, width=len(indices), of=(self.number,)))

    def map(self, function: Function, *others: Signal | ArrayLike) -> Signal:
        arguments = [self, *map(self.builder.constant, others)]
        of = tuple(argument.number for argument in arguments)
        return self.builder.add(ops.Map(function, width=max(map(len, arguments)), of=of))

    def __add__(self, other: Signal | ArrayLike) -> Signal:
        return self.map("add", other)

    def __sub__(self, other: Signal | ArrayLike) -> Signal:
        return self.map("sub", other)

    def __mul__(self, other: Signal | ArrayLike) -> Signal:
        return self.map("mul", other)

    def __truediv__(self, other: Signal | ArrayLike) -> Signal:
        return self.map("div", other)

    def __gt__(self, other: Signal | ArrayLike) -> Signal:
        return self.map("above", other)

    def __lt__(self, other: Signal | ArrayLike) -> Signal:
        return self.builder.constant(other) > self

    def __rsub__(self, other: ArrayLike) -> Signal:
        return self.builder.constant(other) - self

    def __rtruediv__(self, other: ArrayLike) -> Signal:
        return self.builder.constant(other) / self

    __radd__ = __add__
    __rmul__ = __mul__

    def at_least(self, low: Signal | ArrayLike) -> Signal:
        return self.map("max", low)

    def at_most(self, high: Signal | ArrayLike) -> Signal:
        return self.map("min", high)

    def clipped(self, low: Signal | ArrayLike, high: Signal | ArrayLike) -> Signal:
        return self.at_least(low).at_most(high)

    def reduce(self, function: Literal["sum", "max", "argmax"]) -> Signal:
        return self.builder.add(ops.Reduce(function, width=1, of=(self.number,)))

    def softmax(self) -> Signal:
        raised = (self - self.reduce("max")).map("exp")
        return raised / raised.reduce("sum")

    def affine(self, weights: ArrayLike, bias: ArrayLike = 0.0) -> Signal:
        """`weights` has one row for each output."""
        rows = np.atleast_2d(np.asarray(weights, float))
        offsets = np.broadcast_to(np.asarray(bias, float), len(rows))
        return self.builder.add(
            ops.Affine(rows.tolist(), offsets.tolist(), width=len(rows), of=(self.number,))
        )

    def distances(self, centres: ArrayLike) -> Signal:
        rows = np.atleast_2d(np.asarray(centres, float))
        return self.builder.add(ops.Distance(rows.tolist(), width=len(rows), of=(self.number,)))

    def dot(self, vector: Signal) -> Signal:
        """This vector, or each row of this matrix, times the vector."""
        return self._product(vector, len(vector))

    def outer(self, vector: Signal) -> Signal:
        return self._product(vector, 1)

    def _product(self, other: Signal, inner: int) -> Signal:
        width = len(self) * len(other) // inner**2
        return self.builder.add(ops.Product(inner, width=width, of=(self.number, other.number)))

    def filtered(self, lags: ArrayLike, elapsed: Signal) -> Signal:
        each = np.broadcast_to(np.asarray(lags, float), len(self)).tolist()
        return self.builder.add(ops.Filter(each, width=len(self), of=(self.number, elapsed.number)))

    def delayed(self, steps: ArrayLike, step: float, elapsed: Signal) -> Signal:
        each = np.broadcast_to(np.asarray(steps, int), len(self)).tolist()
        return self.builder.add(
            ops.Delay(float(step), each, width=len(self), of=(self.number, elapsed.number))
        )

    def ticks(self, period: float) -> Signal:
        """Of the seconds since the last scan: true once every `period`, and in the first scan."""
        waited = self.builder.previous(0.0).named("waited")
        waiting = waited + self
        due = (waiting > period * (1 - ops.TICK)).named("due")
        waited.becomes(where(due, 0.0, waiting))
        return due


def where(condition: Signal, then: Signal | ArrayLike, otherwise: Signal | ArrayLike) -> Signal:
    return condition.map("where", then, otherwise)


def join(signals: Sequence[Signal]) -> Signal:
    if len(signals) == 1:
        return signals[0]
    width = sum(map(len, signals))
    return signals[0].builder.add(
        ops.Take(list(range(width)), width=width, of=tuple(s.number for s in signals))
    )


def short(values: ArrayLike, digits: int = 6) -> Array:
    """Round to significant digits, which keeps a model file small and readable."""
    numbers = np.asarray(values, float)
    return np.reshape([float(f"{number:.{digits}g}") for number in numbers.ravel().tolist()], numbers.shape)
