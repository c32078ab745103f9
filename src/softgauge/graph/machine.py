"""The executor: one graph and its state, run for a single scan or for a table of them."""

from collections.abc import Sequence
from itertools import accumulate, chain
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from softgauge.arrays import Array
from softgauge.graph import operations as ops
from softgauge.graph.kernel import CODES, run
from softgauge.graph.operations import AnyOperation, Graph

type Instruction = tuple[Any, ...]  # as the kernel describes it
EVERY_ROW = np.empty(0, bool)
ONE_SCAN = (np.empty((1, 0)), EVERY_ROW, np.empty(0, np.uint64), np.empty((0, 0)))


class Machine:
    """`machine[name]` is a live view of an input or an output.

    A table's columns feed the graph's inputs in their order. Later inputs keep their values.
    """

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self._contents: list[Array] = []
        self._size = 0
        self._named = graph.inputs | graph.outputs
        self._at = {
            number: self._store(np.zeros(graph.operations[number].width)) for number in graph.inputs.values()
        }
        self._row_widths = [*accumulate(graph.operations[number].width for number in self._at)]
        steps = [self._instructions(number, op) for number, op in enumerate(graph.operations)]
        self._starts = [0, *accumulate(map(len, steps))]
        self._carried = self._carry_over()
        padded = [
            (CODES.index(code), *rest, *[0] * (8 - len(rest))) for code, *rest in chain(*steps, self._carried)
        ]
        self._program = np.array(padded, np.uint64).reshape(-1, 9)
        self.memory = np.concatenate(self._contents)
        del self._contents

    def __getitem__(self, name: str) -> Array:
        return self.memory[self._span(name)]

    def scan(self) -> None:
        run(self._program, self.memory, *ONE_SCAN)

    def redo(self, name: str) -> None:
        """Compute again all that follows the input `name`, in the same scan. It must hold no state."""
        tail = self._program[self._starts[self._named[name]] : self._starts[-1]]
        run(tail, self.memory, *ONE_SCAN)

    def table(self, rows: ArrayLike, outputs: Sequence[str], wanted: Array = EVERY_ROW) -> list[Array]:
        """Scan the rows in turn. Returns a matrix for each output, of all rows or the wanted ones."""
        given = np.require(rows, float, ["C", "W"])
        if given.ndim != 2 or given.shape[1] not in self._row_widths or len(wanted) not in (0, len(given)):
            raise ValueError(
                f"a table of shape {given.shape} cannot feed inputs that end at {self._row_widths}"
            )
        out = self.rows(given, self.addresses(outputs), wanted)
        return np.split(out, [*accumulate(len(self[name]) for name in outputs)][:-1], axis=1)

    def rows(self, rows: Array, addresses: Array, wanted: Array = EVERY_ROW) -> Array:
        """As `table`, for callers that come often, and have checked the width of their rows."""
        out = np.empty((np.count_nonzero(wanted) if len(wanted) else len(rows), len(addresses)))
        run(self._program, self.memory, rows, wanted, addresses, out)
        return out

    def addresses(self, names: Sequence[str]) -> Array:
        spans = [self._span(name) for name in names]
        return np.array([at for span in spans for at in range(span.start, span.stop)], np.uint64)

    def _span(self, name: str) -> slice:
        number = self._named[name]
        return slice(self._at[number], self._at[number] + self.graph.operations[number].width)

    def _store(self, values: ArrayLike) -> int:
        self._contents.append(np.asarray(values, float).ravel())
        self._size += len(self._contents[-1])
        return self._size - len(self._contents[-1])

    def _instructions(self, number: int, op: AnyOperation) -> list[Instruction]:
        if isinstance(op, ops.Input):
            return []
        n = op.width
        r = self._at[number] = self._store(op.values if isinstance(op, ops.Constant) else np.zeros(n))
        at = [self._at[source] for source in op.of]
        widths = [self.graph.operations[source].width for source in op.of]
        match op:
            case ops.Constant():
                return []
            case ops.Previous():
                return [("copy", r, n, self._store(op.initial))]
            case ops.Take():
                addresses = np.concatenate(
                    [start + np.arange(width) for start, width in zip(at, widths, strict=True)]
                )
                return [("take", r, n, self._store(addresses[op.indices]))]
            case ops.Map():
                return [(op.function, r, n, *[*at, 0, 0][:3], *(int(width == n) for width in widths))]
            case ops.Reduce():
                return [("largest" if op.function == "max" else op.function, r, widths[0], at[0])]
            case ops.Affine():
                product = ("product", r, n, self._store(op.weights), at[0], widths[0], 0, 1)
                return (
                    [product, ("add", r, n, r, self._store(op.bias), 0, 1, 1)] if any(op.bias) else [product]
                )
            case ops.Distance():
                return [("distance", r, n, self._store(op.centres), at[0], widths[0])]
            case ops.Product():
                return [("product", r, widths[0] // op.inner, *at, op.inner, 0, widths[1] // op.inner)]
            case ops.Filter():
                return [("filter", r, n, *at, self._store([*op.lags, *[0.0] * 3 * n, -1.0]))]
            case ops.Delay():
                return [
                    (
                        "delay",
                        r,
                        n,
                        *at,
                        self._store([op.step, *op.steps]),
                        self._store(np.zeros(ops.state_size(op))),
                    )
                ]

    def _carry_over(self) -> list[Instruction]:
        """A scan ends by keeping what the next will ask for, just behind where it will be read."""
        return [
            ("copy", self._at[number] + op.width, op.width, self._at[op.source])
            for number, op in enumerate(self.graph.operations)
            if isinstance(op, ops.Previous)
        ]
