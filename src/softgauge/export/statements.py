"""A graph as loops and assignments, the same for C and Structured Text."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from softgauge.durations import spoken
from softgauge.export.dialects import C, Dialect
from softgauge.export.expressions import Expressions, Index, Memory, bare, plus
from softgauge.graph import Graph
from softgauge.graph import operations as ops

MOST_TERMS = 40  # of a sum that is written out as an equation


class Statements(Expressions):
    """`home` goes before the name of each state. Loops use i, j, k, passed, and the reals sum, h and rise."""

    def __init__(
        self,
        graph: Graph,
        dialect: Dialect,
        memory: Memory,
        arrays: Mapping[str, str],
        prefix: str = "",
        home: str = "",
    ) -> None:
        super().__init__(graph, dialect, memory, arrays, prefix)
        self.home, self.labels = home, dict[int, list[str]]()

    def lines(self, labels: Mapping[str, Sequence[str]] | None = None) -> list[str]:
        """`labels` name the elements of inputs, for the comments."""
        self.labels = {self.graph.inputs[name]: list(each) for name, each in (labels or {}).items()}
        lines = []
        for number, op in enumerate(self.graph.operations):
            self._label(number, op)
            if number not in self.inlined and not isinstance(op, ops.Input | ops.Constant):
                lines += self._operation(number, op)
        return lines

    def carry_over(self) -> list[str]:
        """The end of a scan."""
        return [
            line
            for number, op in enumerate(self.graph.operations)
            if isinstance(op, ops.Previous)
            for line in self.copy(self.home + self.name(number, "kept"), op.source)
        ]

    def copy(self, array: str, number: int, offset: int = 0) -> list[str]:
        width = self.graph.operations[number].width
        return self.each(width, lambda i: [self.set(f"{array}[{plus(offset, i)}]", self.read(number, i))])

    def set(self, place: str, value: str) -> str:
        return f"{place} {self.dialect.assign} {bare(value)};"

    def each(self, count: int, body: Callable[[Index], list[str]], index: str = "i") -> list[str]:
        return body(0) if count == 1 else self.dialect.loop(index, count, body(index))

    def _state(self, number: int, role: str, first: Sequence[float] | int) -> str:
        self.memory.state[name := self.name(number, role)] = (
            np.zeros(first) if isinstance(first, int) else np.array(first)
        )
        return self.home + name

    def _operation(self, number: int, op: ops.AnyOperation) -> list[str]:
        if isinstance(op, ops.Filter):
            self.arrays[number] = self._state(number, "", op.width)
            return self._filter(number, op)
        result = self.arrays[number] = self.name(number)
        self.memory.scratch[result] = op.width
        sizes = [self.graph.operations[source].width for source in op.of]
        match op:
            case ops.Previous():
                kept = self._state(number, "kept", op.initial)
                return self.each(op.width, lambda i: [self.set(f"{result}[{i}]", f"{kept}[{i}]")])
            case ops.Take():
                return self._joined(number, op, sizes)
            case ops.Reduce():
                return self._reduced(result, op, sizes[0])
            case ops.Affine() if op.width == 1 and sizes[0] <= MOST_TERMS:
                return self._equation(result, op)
            case ops.Affine() | ops.Distance():
                return self._weighted(number, op, sizes[0])
            case ops.Product() if op.inner > 1:
                return self._product(result, op, sizes)
            case ops.Delay():
                return self._delay(number, op)
            case ops.Map(function="tanh") if self.dialect == C(single=True) and op.width > 1:
                return self._quick_tanh(result, op)
        return self.each(op.width, lambda i: [self.set(f"{result}[{i}]", self.computed(number, i))])

    def _quick_tanh(self, result: str, op: ops.Map) -> list[str]:
        """Two loops, because a compiler will not use vector instructions in one that does both."""
        call, each = self.dialect.call, f"{result}[i]"
        held = call("min", call("max", self.read(op.of[0], "i"), "-7.3f"), "7.3f")
        return [
            line
            for value in (held, call("tanh", each))
            for line in self.dialect.loop("i", op.width, [self.set(each, value)])
        ]

    def _joined(self, number: int, op: ops.Take, sizes: list[int]) -> list[str]:
        result, plain = self.arrays[number], op.indices == list(range(sum(sizes)))
        whole = result if plain else self.name(number, "all")
        self.memory.scratch[whole] = sum(sizes)
        lines = [
            line for at, source in enumerate(op.of) for line in self.copy(whole, source, sum(sizes[:at]))
        ]
        if plain:
            return lines
        return lines + self.each(
            op.width,
            lambda i: [self.set(f"{result}[{i}]", f"{whole}[{self.table(number, 'places', op.indices, i)}]")],
        )

    def _reduced(self, result: str, op: ops.Reduce, size: int) -> list[str]:
        value, first = self.read(op.of[0], "i"), self.read(op.of[0], 0)
        if op.function != "argmax":
            start, step = (
                (self.number(0), f"sum + {value}")
                if op.function == "sum"
                else (first, self.dialect.call("max", "sum", value))
            )
            return [
                self.set("sum", start),
                *self.dialect.loop("i", size, [self.set("sum", step)]),
                self.set(f"{result}[0]", "sum"),
            ]
        better = self.dialect.when(
            f"{value} > sum", [self.set("sum", value), self.set(f"{result}[0]", self.dialect.real_of("i"))]
        )
        return [
            self.set("sum", first),
            self.set(f"{result}[0]", self.number(0)),
            *self.dialect.loop("i", size, better),
        ]

    def _equation(self, result: str, op: ops.Affine) -> list[str]:
        labels, lines = (
            self.labels.get(op.of[0]),
            [self.set(f"{result}[0]", self.dialect.number(op.bias[0]))[:-1]],
        )
        for place, weight in enumerate(op.weights[0]):
            term = (
                f"    {'-' if weight < 0 else '+'} {self.number(abs(weight))} * {self.read(op.of[0], place)}"
            )
            term += ";" * (place == len(op.weights[0]) - 1)
            lines.append(
                f"{term}  {self.dialect.comment(labels[place])}" if labels and labels[place] else term
            )
        return lines

    def _weighted(self, number: int, op: ops.Affine | ops.Distance, size: int) -> list[str]:
        """Input by input, so that a compiler can work on several results at once."""
        result, affine = self.arrays[number], isinstance(op, ops.Affine)
        matrix, start = (
            (op.weights, op.bias) if isinstance(op, ops.Affine) else (op.centres, [0.0] * op.width)
        )

        def step(i: Index) -> list[str]:
            entry = self.table(
                number, "weights" if affine else "centres", np.transpose(matrix), f"j * {op.width} + {i}"
            )
            value = self.read(op.of[0], "j")
            if affine:
                return [self.set(f"{result}[{i}]", f"{result}[{i}] + {entry} * {value}")]
            return [self.set("h", f"{value} - {entry}"), self.set(f"{result}[{i}]", f"{result}[{i}] + h * h")]

        begin = self.each(
            op.width, lambda i: [self.set(f"{result}[{i}]", self.table(number, "bias", start, i))]
        )
        return begin + self.dialect.loop("j", size, self.each(op.width, step))

    def _product(self, result: str, op: ops.Product, sizes: list[int]) -> list[str]:
        rows, columns = (size // op.inner for size in sizes)

        def cell(i: Index, j: Index) -> list[str]:
            a, b = (
                self.read(at, f"{row} * {op.inner} + k" if row else "k")
                for at, row in zip(op.of, (i, j), strict=True)
            )
            place = f"{i} * {columns} + {j}" if j else i
            return [
                self.set("sum", self.number(0)),
                *self.dialect.loop("k", op.inner, [self.set("sum", f"sum + {a} * {b}")]),
                self.set(f"{result}[{place}]", "sum"),
            ]

        return self.each(rows, lambda i: self.each(columns, lambda j: cell(i, j), "j"))

    def _filter(self, number: int, op: ops.Filter) -> list[str]:
        result, before, call = self.arrays[number], self._state(number, "input", op.width), self.dialect.call

        def step(i: Index) -> list[str]:
            x, y, last = self.read(op.of[0], i), f"{result}[{i}]", f"{before}[{i}]"
            share = f"{self.read(op.of[1], 0)} / {self.table(number, 'seconds', op.lags, i)}"
            return [
                self.set("h", call("max", share, self.number(1e-30))),
                self.set("risen", call("rise", "h")),
                self.set(
                    y, f"{y} + risen * ({last} - {y}) + ({self.number(1)} - risen / h) * ({x} - {last})"
                ),
                self.set(last, x),
            ]

        return [
            self.dialect.comment("First-order lags, exact for an input that ramps between scans"),
            *self.each(op.width, step),
        ]

    def _delay(self, number: int, op: ops.Delay) -> list[str]:
        dialect, steps = self.dialect, np.array(op.steps)
        phase, line = (
            self._state(number, "phase", 1) + "[0]",
            self._state(number, "line", int((steps + 1).sum())),
        )

        def step(i: Index) -> list[str]:
            last, length = (
                self.table(number, "ends", np.cumsum(steps + 1) - 1, i),
                self.table(number, "steps", steps, i),
            )
            shifted = dialect.when(
                f"j + passed <= {length}",
                [self.set(f"{line}[{last} - j]", f"{line}[{last} - j - passed]")],
                [self.set(f"{line}[{last} - j]", self.read(op.of[0], i))],
            )
            oldest = f"{line}[{last}]"
            return [
                *dialect.when("passed > 0", dialect.loop("j", f"{length} + 1", shifted)),
                self.set(
                    f"{self.arrays[number]}[{i}]", f"{oldest} + {phase} * ({line}[{last} - 1] - {oldest})"
                ),
            ]

        return [
            dialect.comment(f"Dead times, in steps of {spoken(op.step)}"),
            self.set(
                phase,
                dialect.call(
                    "min", f"{phase} + {self.read(op.of[1], 0)} / {self.number(op.step)}", self.number(1e6)
                ),
            ),
            self.set("passed", dialect.whole(f"{phase} + {self.number(ops.TICK)}")),
            self.set(phase, dialect.call("max", f"{phase} - {dialect.real_of('passed')}", self.number(0))),
            *self.each(op.width, step),
        ]

    def _label(self, number: int, op: ops.AnyOperation) -> None:
        """Follow each tag's name through the operations that keep elements apart."""
        given = [self.labels.get(source) or [""] * self.graph.operations[source].width for source in op.of]
        match op:
            case ops.Take():
                joined = [label for labels in given for label in labels]
                self.labels[number] = [joined[place] for place in op.indices]
            case ops.Map():
                self.labels[number] = next(
                    (labels for labels in given if len(labels) == op.width and any(labels)), []
                )
            case ops.Filter():
                self.labels[number] = [
                    f"{label}, lag {spoken(lag)}" for label, lag in zip(given[0], op.lags, strict=True)
                ]
            case ops.Delay():
                self.labels[number] = [
                    f"{label}, delay {spoken(n * op.step)}"
                    for label, n in zip(given[0], op.steps, strict=True)
                ]
