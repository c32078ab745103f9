"""What is exported: a block, and for a sensor its lab corrections."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from softgauge.arrays import Array
from softgauge.errors import InputError
from softgauge.export.names import identifier, identifiers
from softgauge.graph import Graph
from softgauge.graph.block import Block, Port
from softgauge.sensor import Sensor
from softgauge.sensor.checks import REASONS, STATUSES


@dataclass(frozen=True)
class Lab:
    """`parts` are the inputs of the block's graph that this correction keeps, with their first values."""

    number: int
    name: str
    graph: Graph
    parts: dict[str, Array]
    learned_until: int

    @property
    def seen(self) -> str:
        return f"seen {self.number}"


@dataclass(frozen=True)
class Program:
    name: str
    block: Block
    labs: list[Lab] = field(default_factory=list)
    sensor: Sensor | None = None

    @property
    def inputs(self) -> dict[str, Port]:
        """By their identifiers."""
        return _identified(self.block.input_ports, "tag")

    @property
    def outputs(self) -> dict[str, Port]:
        return _identified(self.block.output_ports, "result")

    @property
    def has_state(self) -> bool:
        return bool(self.block.graph.state_size or self.labs)

    @property
    def estimates(self) -> list[str]:
        """The outputs that have no value while the status is bad."""
        return [
            name for name in self.block.outputs if self.sensor and name not in ("status", "reason", "culprit")
        ]


def program_of(model: Any, name: str) -> Program:
    name = identifier(name, "model").lower()
    name = f"model_{name}" if name[0].isdigit() or name in ("example", "math") else name
    if isinstance(model, Sensor):
        return Program(name, _block(model), _labs(model), model)
    if not hasattr(model, "block"):
        raise InputError(
            f"A {type(model).__name__.lower()} model reads images, and C, Structured Text and ONNX exports "
            "have no image features. Only models that read a table can be exported."
        )
    return Program(name, model.block())


def _block(sensor: Sensor) -> Block:
    targets = sensor.targets
    outputs = {"estimate": [Port(target.name, target.unit, words=target.classes) for target in targets]}
    if not all(target.classes for target in targets):
        outputs |= {end: [Port(f"{t.name} {end}", t.unit) for t in targets] for end in ("low", "high")}
    if any(target.classes for target in targets):
        outputs["confidence"] = [Port(f"{target.name} confidence") for target in targets]
    outputs["status"] = [Port("status", ", ".join(f"{code} {word}" for code, word in enumerate(STATUSES)))]
    reasons = "; ".join(f"{code} {text.format(tag='a tag') or 'none'}" for code, text in enumerate(REASONS))
    outputs |= {"reason": [Port("reason", reasons)], "culprit": [Port("culprit", "that tag's place, from 0")]}
    tags = [Port(tag.name, tag.unit, tag.low, tag.high, tag.words) for tag in sensor.tags]
    return Block(sensor.graph, {"tags": tags}, outputs, sensor.period)


def _labs(sensor: Sensor) -> list[Lab]:
    labs = []
    for number, target in enumerate(sensor.targets):
        if correction := target.correction:
            graph = correction.graph
            widths = {name: graph.operations[at].width for name, at in list(graph.inputs.items())[3:]}
            parts = np.split(np.array(correction.state), np.cumsum(list(widths.values()))[:-1])
            labs.append(
                Lab(
                    number,
                    target.name,
                    graph,
                    dict(zip(widths, parts, strict=True)),
                    correction.learned_until,
                )
            )
    return labs


def _identified(ports: list[Port], otherwise: str) -> dict[str, Port]:
    return dict(zip(identifiers((port.name for port in ports), otherwise), ports, strict=True))
