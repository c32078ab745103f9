"""One element of an operation's result, as an expression in C or Structured Text.

A step that is read once, and has no name, is written inside its reader, as a person would write it.
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from softgauge.arrays import Array
from softgauge.export.dialects import Dialect
from softgauge.export.names import identifier
from softgauge.graph import Graph
from softgauge.graph import operations as ops

type Index = int | str
SIGNS = {"add": "+", "sub": "-", "mul": "*", "div": "/"}
MOST_NESTED = 4  # operations in one expression


@dataclass
class Memory:
    """What the code needs declared, by name."""

    constants: dict[str, Array] = field(default_factory=dict)
    state: dict[str, Array] = field(default_factory=dict)  # with first values
    scratch: dict[str, int] = field(default_factory=dict)


class Expressions:
    """`arrays` says which array holds each input. `prefix` keeps one graph's names from another's."""

    def __init__(
        self, graph: Graph, dialect: Dialect, memory: Memory, arrays: Mapping[str, str], prefix: str
    ) -> None:
        self.graph, self.dialect, self.memory, self.prefix = graph, dialect, memory, prefix
        self.arrays = {number: arrays[name] for name, number in graph.inputs.items()}
        kept = [op.source for op in graph.operations if isinstance(op, ops.Previous)]
        readers = Counter(source for op in graph.operations for source in op.of)
        self.inlined: dict[int, int] = {}  # how many operations each one nests
        for number, op in enumerate(graph.operations):
            if isinstance(op, ops.Take) and len(op.of) == 1:  # only an index, however often it is read
                self.inlined[number] = self.inlined.get(op.of[0], 0)
                readers[op.of[0]] += readers[number] - 1
        for number, op in enumerate(graph.operations):
            nested = 1 + sum(self.inlined.get(source, 0) for source in op.of)
            wanted = op.name or number in kept or number in graph.outputs.values()
            if (
                self.is_elementwise(op)
                and not wanted
                and nested < MOST_NESTED
                and self._read_once(number, readers)
            ):
                self.inlined[number] = nested

    def _read_once(self, number: int, readers: Counter[int]) -> bool:
        """Inside a loop over many elements, or a sum for many rows, it would be computed again and again."""
        width = self.graph.operations[number].width
        reader = next((op for op in self.graph.operations[number:] if number in op.of), None)
        simple = (isinstance(reader, ops.Map) and reader.width == width) or (
            isinstance(reader, ops.Affine) and reader.width == 1
        )
        return readers[number] == 1 and simple

    @staticmethod
    def is_elementwise(op: ops.AnyOperation) -> bool:
        return isinstance(op, ops.Map) or (isinstance(op, ops.Product) and op.inner == 1)

    def name(self, number: int, role: str = "") -> str:
        """The operation's number makes it distinct, and never a keyword."""
        op = self.graph.operations[number]
        stem = identifier(f"{role} {op.name}", "") or ("c" if isinstance(op, ops.Constant) else "v")
        return f"{'v_' * stem[0].isdigit()}{stem.lower()}_{self.prefix}{number}"

    def table(self, number: int, role: str, values: ArrayLike, index: Index) -> str:
        numbers = np.asarray(values).ravel()
        if isinstance(index, int) or (numbers == numbers[0]).all():
            value = numbers[index if isinstance(index, int) else 0]
            return str(value) if numbers.dtype.kind == "i" else self.number(value)
        self.memory.constants[name := self.name(number, role)] = numbers
        return f"{name}[{index}]"

    def number(self, value: float) -> str:
        text = self.dialect.number(value)
        return f"({text})" if text.startswith("-") else text

    def read(self, number: int, index: Index) -> str:
        op = self.graph.operations[number]
        index = 0 if op.width == 1 else index
        if isinstance(op, ops.Constant):
            return self.table(number, "", op.values, index)
        if number in self.inlined:
            return self.computed(number, index)
        return f"{self.arrays[number]}[{index}]"

    def computed(self, number: int, index: Index) -> str:
        op, dialect = self.graph.operations[number], self.dialect
        if isinstance(op, ops.Take):
            first = op.indices[0]
            if isinstance(index, str) and op.indices == list(range(first, first + op.width)):
                return self.read(op.of[0], plus(first, index))
            place = self.table(number, "places", op.indices, index)
            return self.read(op.of[0], int(place) if place.isdigit() else place)
        if isinstance(op, ops.Product):
            size = self.graph.operations[op.of[1]].width
            row, column = (
                divmod(index, size)
                if isinstance(index, int)
                else (f"({index}) / {size}", f"{index} - ({index}) / {size} * {size}")
            )
            return f"({self.read(op.of[0], row)} * {self.read(op.of[1], column)})"
        assert isinstance(op, ops.Map)
        if op.function == "where":
            return dialect.select(
                self.condition(op.of[0], index), *(self.read(at, index) for at in op.of[1:])
            )
        if op.function in ("above", "equal"):
            return dialect.select(self._comparison(op, index), self.number(1), self.number(0))
        values = [self.read(source, index) for source in op.of]
        if op.function in SIGNS:
            return f"({values[0]} {SIGNS[op.function]} {values[1]})"
        if op.function == "tanh":  # the strictest PLCs lack it, and in C this is the faster way
            power = dialect.call(
                "exp", f"{self.number(2)} * {dialect.call('min', values[0], self.number(40))}"
            )
            return f"({self.number(1)} - {self.number(2)} / ({power} + {self.number(1)}))"
        return dialect.call(op.function, *values)

    def condition(self, number: int, index: Index) -> str:
        op = self.graph.operations[number]
        if number in self.inlined and isinstance(op, ops.Map) and op.function in ("above", "equal"):
            return self._comparison(op, index)
        return f"{self.read(number, index)} {self.dialect.differs} {self.number(0)}"

    def _comparison(self, op: ops.Map, index: Index) -> str:
        sign = ">" if op.function == "above" else self.dialect.equals
        return f"{self.read(op.of[0], index)} {sign} {self.read(op.of[1], index)}"


def plus(offset: int, index: Index) -> Index:
    return offset + index if isinstance(index, int) else f"{offset} + {index}" if offset else index


def bare(expression: str) -> str:
    """Without brackets around the whole."""
    depth = 0
    for character in expression[:-1]:
        depth += (character == "(") - (character == ")")
        if not depth:
            return expression
    return expression[1:-1] if len(expression) > 1 else expression
