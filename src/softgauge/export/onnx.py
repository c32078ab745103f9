"""ONNX: a float matrix in, and the estimates out. Inside it works in double precision.

The state is one row of doubles: whether a scan has run, each target's age, and then the rest. All
zeros is a fresh start.
"""

import json
from collections.abc import Sequence

import numpy as np
from onnx import GraphProto, TensorProto, ValueInfoProto, helper

from softgauge.arrays import Array
from softgauge.export.onnx_nodes import Nodes
from softgauge.export.program import Lab, Program
from softgauge.export.routines import pruned
from softgauge.graph import NEVER
from softgauge.graph import operations as ops
from softgauge.sensor.checks import BAD
from softgauge.sensor.head import REJECTED

OPSET, FILE_VERSION = 18, 8
FLOAT, DOUBLE = TensorProto.FLOAT, TensorProto.DOUBLE
type Key = int | str  # an operation that has state, or an input that the state feeds


def _tensor(name: str, kind: int, *shape: int | str) -> ValueInfoProto:
    return helper.make_tensor_value_info(name, kind, shape)


class Writer:
    def __init__(self, program: Program) -> None:
        self.program, self.graph = program, pruned(program)
        self.first: dict[Key, Array] = {
            "started": np.zeros(1),
            "ages": np.zeros(len(program.sensor.targets) if program.sensor else 1),
        }
        for number, op in enumerate(self.graph.operations):
            if size := ops.state_size(op):
                self.first[number] = (
                    np.array(op.initial, float) if isinstance(op, ops.Previous) else np.zeros(size)
                )
        self.first |= {name: first for lab in program.labs for name, first in lab.parts.items()}
        self.size = sum(map(len, self.first.values()))
        self.widths = {name: self.graph.width(name) for name in self.graph.outputs}

    def model(self) -> bytes:
        nodes, count = Nodes("n"), len(self.program.block.input_ports)
        inputs, given = [_tensor("inputs", FLOAT, "rows", count)], nodes.double("inputs")
        if self.program.has_state:
            inputs.append(_tensor("state", DOUBLE, 1, self.size))
            inputs.append(_tensor("elapsed", FLOAT, "scans", 1))
            elapsed = nodes.add("Expand", nodes.double("elapsed"), nodes.add("Shape", nodes.take(given, [0])))
            rows = nodes.add("Unsqueeze", nodes.join([elapsed, given]), np.array([1]))
            nodes.nodes.append(
                helper.make_node(
                    "Scan",
                    ["state", rows],
                    ["new_state", "scanned"],
                    body=self._scan(count),
                    num_scan_inputs=1,
                )
            )
            results = nodes.add("Squeeze", "scanned", np.array([1]))
        else:
            results = self._results(nodes, given, {}, {})[0]
        outputs, start = [], 0
        for name, width in self.widths.items():
            kind, label = DOUBLE if name.startswith("seen ") else FLOAT, name.replace(" ", "_")
            nodes.add("Cast", nodes.take(results, start + np.arange(width)), to=kind, name=label)
            outputs.append(_tensor(label, kind, "rows", width))
            start += width
        if not self.program.has_state:
            return self._saved(helper.make_graph(nodes.nodes, self.program.name, inputs, outputs))
        outputs.insert(1, _tensor("new_state", DOUBLE, 1, self.size))
        period_default = helper.make_tensor("elapsed", FLOAT, [1, 1], [self.program.block.period])
        return self._saved(
            helper.make_graph(nodes.nodes, self.program.name, inputs, outputs, [period_default])
        )

    def _results(
        self, nodes: Nodes, row: str, fed: dict[str, str], state: dict[int, str]
    ) -> tuple[str, dict[int, str]]:
        edges = np.cumsum([0, *map(len, self.program.block.inputs.values())])
        given = {
            name: nodes.take(row, np.arange(*edges[at : at + 2]))
            for at, name in enumerate(self.program.block.inputs)
        }
        outputs, after = nodes.graph(self.graph, given | fed, state)
        for name in self.program.estimates:
            outputs[name] = nodes.add(
                "Where", nodes.add("Equal", outputs["status"], float(BAD)), np.nan, outputs[name]
            )
        return nodes.join(list(outputs.values())), after

    def _unpacked(self, nodes: Nodes, state: str) -> tuple[str, dict[Key, str]]:
        """Whether a scan has run, and the parts of the state."""
        started, parts, start = nodes.add("Greater", nodes.take(state, [0]), 0.0), dict[Key, str](), 0
        for key, first in self.first.items():
            part = nodes.take(state, start + np.arange(len(first)))
            parts[key], start = (
                nodes.add("Where", started, part, first) if first.any() else part,
                start + len(first),
            )
        return started, parts

    def _scan(self, count: int) -> GraphProto:
        nodes = Nodes("s")
        started, parts = self._unpacked(nodes, "before")
        elapsed = nodes.add("Max", nodes.take("row", [0]), 0.0)
        parts["ages"] = nodes.add("Add", parts["ages"], nodes.add("Where", started, elapsed, 0.0))
        fed = {key: part for key, part in parts.items() if isinstance(key, str)} | {
            "elapsed": nodes.add("Where", started, elapsed, NEVER)
        }
        own = {key: part for key, part in parts.items() if isinstance(key, int)}
        results, after = self._results(nodes, nodes.take("row", 1 + np.arange(count)), fed, own)
        nodes.join(
            [
                nodes.constant([[1.0]]),
                *(
                    after.get(key, part) if isinstance(key, int) else part
                    for key, part in list(parts.items())[1:]
                ),
            ],
            "after",
        )
        inputs = [_tensor("before", DOUBLE, 1, self.size), _tensor("row", DOUBLE, 1, 1 + count)]
        outputs = [
            _tensor("after", DOUBLE, 1, self.size),
            _tensor(results, DOUBLE, 1, sum(self.widths.values())),
        ]
        return helper.make_graph(nodes.nodes, "scan", inputs, outputs)

    def correction(self, lab: Lab) -> bytes:
        nodes = Nodes("n")
        started, parts = self._unpacked(nodes, "state")
        ago, own = nodes.double("seconds_ago"), np.arange(len(self.first["ages"])) == lab.number
        gap = nodes.add("Sub", nodes.take(parts["ages"], [lab.number]), ago)
        given = {"lab": nodes.double("value"), "gap": nodes.add("Max", gap, 0.0), "seen": "seen"}
        outputs, _ = nodes.graph(lab.graph, given | {name: parts[name] for name in lab.parts}, {})
        parts |= {name: outputs[f"new {name}"] for name in lab.parts}
        parts["ages"] = nodes.add("Where", own, ago, parts["ages"])
        in_order = nodes.add("And", started, nodes.add("Greater", gap, 0.0))
        nodes.add("Where", in_order, nodes.join(list(parts.values())), "state", name="new_state")
        nodes.add(
            "Cast",
            nodes.add("Where", in_order, outputs["outcome"], float(REJECTED)),
            to=FLOAT,
            name="outcome",
        )
        inputs = [_tensor("state", DOUBLE, 1, self.size), _tensor("seen", DOUBLE, 1, self.widths[lab.seen])]
        inputs += [_tensor(name, FLOAT, 1, 1) for name in ("seconds_ago", "value")]
        results = [_tensor("new_state", DOUBLE, 1, self.size), _tensor("outcome", FLOAT, 1, 1)]
        return self._saved(helper.make_graph(nodes.nodes, "lab", inputs, results))

    def _saved(self, graph: GraphProto) -> bytes:
        block = self.program.block
        model = helper.make_model(
            graph,
            producer_name="softgauge",
            ir_version=FILE_VERSION,
            opset_imports=[helper.make_opsetid("", OPSET)],
        )
        facts: dict[str, Sequence[str] | dict[str, Sequence[str]]] = {
            "inputs": [port.name for port in block.input_ports],
            "outputs": [port.name for port in next(iter(block.outputs.values()))],
            "words": {port.name: port.words for port in block.input_ports + block.output_ports if port.words},
        }
        helper.set_model_props(model, {key: json.dumps(value) for key, value in facts.items()})
        return model.SerializeToString()


def onnx_files(program: Program) -> dict[str, str | bytes]:
    writer, names = Writer(program), list(program.outputs)
    return {
        "model.onnx": writer.model(),
        **{f"lab_{names[lab.number]}.onnx": writer.correction(lab) for lab in program.labs},
    }
