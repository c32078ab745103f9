"""A graph's operations as ONNX nodes. Every value is a matrix of doubles, with one row for each scan."""

from collections.abc import Mapping
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from onnx import NodeProto, TensorProto, helper, numpy_helper

from softgauge.arrays import Array
from softgauge.graph import Graph
from softgauge.graph import operations as ops

COMPARISONS = {"above": "Greater", "equal": "Equal"}


class Nodes:
    def __init__(self, prefix: str) -> None:
        self.nodes: list[NodeProto] = []
        self._names = (f"{prefix}{number}" for number in count())

    def add(self, kind: str, *inputs: str | float | Array, name: str = "", **attributes: Any) -> str:
        given = [each if isinstance(each, str) else self.constant(each) for each in inputs]
        self.nodes.append(helper.make_node(kind, given, [name or next(self._names)], **attributes))
        return self.nodes[-1].output[0]

    def constant(self, values: ArrayLike) -> str:
        return self.add("Constant", value=numpy_helper.from_array(np.asarray(values)))

    def double(self, value: str) -> str:
        return self.add("Cast", value, to=TensorProto.DOUBLE)

    def take(self, value: str, places: ArrayLike) -> str:
        return self.add("Gather", value, np.asarray(places, np.int64), axis=1)

    def join(self, values: list[str], name: str = "") -> str:
        return self.add("Concat", *values, axis=1, name=name)

    def graph(
        self, graph: Graph, given: Mapping[str, str], state: Mapping[int, str]
    ) -> tuple[dict[str, str], dict[int, str]]:
        """The outputs, and each operation's new state. A graph with state takes one row only."""
        values, after = list[str](), dict[int, str]()
        column = self.take(next(iter(given.values())), [0])
        rows = self.add("Shape", column)
        for number, op in enumerate(graph.operations):
            of = [values[source] for source in op.of]
            if isinstance(op, ops.Filter):
                value, after[number] = self._filter(op, of[0], of[1], state[number])
            elif isinstance(op, ops.Delay):
                value, after[number] = self._delay(op, of[0], of[1], state[number])
            elif isinstance(op, ops.Input | ops.Previous):
                value = given.get(op.name, "") if isinstance(op, ops.Input) else state[number]
            elif isinstance(op, ops.Constant):
                value = self.add("Expand", np.array([op.values], float), rows)
            else:
                value = self._stateless(op, of)
            values.append(value)
        after |= {
            at: values[op.source] for at, op in enumerate(graph.operations) if isinstance(op, ops.Previous)
        }
        return {name: values[number] for name, number in graph.outputs.items()}, after

    def _stateless(self, op: ops.AnyOperation, of: list[str]) -> str:
        add = self.add
        match op:
            case ops.Take():
                return self.take(self.join(of), op.indices)
            case ops.Map(function="where"):
                return add("Where", add("Equal", of[0], 0.0), of[2], of[1])
            case ops.Map(function="above" | "equal"):
                return self.double(add(COMPARISONS[op.function], *of))
            case ops.Map():
                return add(op.function.title(), *of)
            case ops.Reduce(function="argmax"):
                return self.double(add("ArgMax", of[0], axis=1))
            case ops.Reduce():
                return add(f"Reduce{op.function.title()}", of[0], np.array([1]))
            case ops.Affine():
                return add(
                    "Add", add("MatMul", of[0], np.array(op.weights, float).T), np.array(op.bias, float)
                )
            case ops.Distance():
                apart = add("Sub", add("Unsqueeze", of[0], np.array([1])), np.array(op.centres, float))
                return add("ReduceSum", add("Mul", apart, apart), np.array([2]), keepdims=0)
        assert isinstance(op, ops.Product)
        a, b = (add("Reshape", each, np.array([0, -1, op.inner])) for each in of)
        return add("Reshape", add("MatMul", a, add("Transpose", b, perm=[0, 2, 1])), np.array([0, -1]))

    def _filter(self, op: ops.Filter, x: str, elapsed: str, state: str) -> tuple[str, str]:
        add = self.add
        y, last = (self.take(state, start + np.arange(op.width)) for start in (0, op.width))
        h = add("Max", add("Div", elapsed, np.array(op.lags, float)), 1e-30)
        half = add("Tanh", add("Mul", h, 0.5))  # gives 1 - exp(-h) with all its digits
        risen = add("Div", add("Mul", half, 2.0), add("Add", half, 1.0))
        ramp = add("Mul", add("Sub", 1.0, add("Div", risen, h)), add("Sub", x, last))
        y = add("Add", add("Add", y, add("Mul", risen, add("Sub", last, y))), ramp)
        return y, self.join([y, x])

    def _delay(self, op: ops.Delay, x: str, elapsed: str, state: str) -> tuple[str, str]:
        add, lengths = self.add, np.array(op.steps) + 1
        ends, ages = (
            np.cumsum(lengths) - 1,
            np.concatenate([np.arange(length, dtype=float) for length in lengths]),
        )
        phase = add("Min", add("Add", self.take(state, [0]), add("Div", elapsed, op.step)), 1e6)
        passed = add("Floor", add("Add", phase, ops.TICK))
        phase = add("Max", add("Sub", phase, passed), 0.0)
        sources = add(
            "Cast", add("Max", add("Sub", 1.0 + np.arange(len(ages)), passed), 0.0), to=TensorProto.INT64
        )
        newest = self.take(x, np.repeat(np.arange(op.width), lengths))
        line = add(
            "Where", add("Greater", passed, ages), newest, add("GatherElements", state, sources, axis=1)
        )
        oldest = self.take(line, ends)
        return add(
            "Add", oldest, add("Mul", phase, add("Sub", self.take(line, ends - 1), oldest))
        ), self.join([phase, line])
