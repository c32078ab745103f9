"""A program's routines and memory, ready for a C or a Structured Text template."""

import re
import textwrap
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from softgauge.arrays import Array
from softgauge.export.dialects import Dialect
from softgauge.export.expressions import Index, Memory, plus
from softgauge.export.names import identifier
from softgauge.export.program import Lab, Program
from softgauge.export.statements import Statements
from softgauge.graph import Builder, Graph


@dataclass(frozen=True)
class Routine:
    lines: list[str]
    scratch: dict[str, int]

    def uses(self, name: str) -> bool:
        code = re.sub(r"/\*.*?\*/|\(\*.*?\*\)", "", "\n".join(self.lines))
        return bool(re.search(rf"\b{name}\b", code))


@dataclass(frozen=True)
class Routines:
    """`step` reads the arrays `inputs` and `seconds`, and writes `outputs`.

    Each lab routine reads `lab`, `gap` and the sample's `seen_N`, and writes `outcome`.
    """

    step: Routine
    labs: list[Routine]
    constants: dict[str, Array]
    state: dict[str, Array]


def pruned(program: Program) -> Graph:
    """The block's graph without what only reports need."""
    builder = Builder()
    outputs = builder.include(program.block.graph)
    return builder.graph(
        {name: outputs[name] for name in [*program.block.outputs, *(lab.seen for lab in program.labs)]}
    )


def routines_of(
    program: Program, dialect: Dialect, home: str = "", latest: str = "", sample: str = ""
) -> Routines:
    """The three prefixes go before the state, what the last scan saw, and what a sample saw."""
    block, graph, memory = program.block, pruned(program), Memory()
    arrays, lines, start = {"elapsed": "seconds", "ages": f"{home}ages"}, [], 0
    for lab in program.labs:
        memory.state |= {identifier(name, ""): first for name, first in lab.parts.items()}
        arrays |= {name: home + identifier(name, "") for name in lab.parts}
    several = len(block.inputs) > 1
    arrays |= {name: f"given_{place}" if several else "inputs" for place, name in enumerate(block.inputs)}
    code = Statements(graph, dialect, memory, arrays, home=home)
    for name, ports in block.inputs.items() if several else ():
        memory.scratch[arrays[name]] = len(ports)
        lines += code.each(len(ports), partial(_copied, code, arrays[name], start))
        start += len(ports)
    lines += code.lines({name: [port.name for port in ports] for name, ports in block.inputs.items()})
    for name, offset in zip(
        block.outputs, np.cumsum([0, *map(len, block.outputs.values())]).tolist(), strict=False
    ):
        lines += code.copy("outputs", graph.outputs[name], offset)
    for lab in program.labs:
        lines += code.copy(f"{latest}seen_{lab.number}", graph.outputs[lab.seen])
    step = Routine(lines + code.carry_over(), memory.scratch)
    return Routines(
        step,
        [_lab(lab, dialect, memory, arrays, sample) for lab in program.labs],
        memory.constants,
        memory.state,
    )


def _lab(lab: Lab, dialect: Dialect, shared: Memory, arrays: dict[str, str], sample: str) -> Routine:
    memory = Memory(shared.constants)
    given = arrays | {"lab": "lab", "gap": "gap", "seen": f"{sample}seen_{lab.number}"}
    code = Statements(lab.graph, dialect, memory, given, f"{lab.number}_")
    lines = code.lines() + code.copy("outcome", lab.graph.outputs["outcome"])
    for name in lab.parts:
        lines += code.copy(arrays[name], lab.graph.outputs[f"new {name}"])
    return Routine(lines, memory.scratch)


def rendered(template: str, program: Program, dialect: Dialect, **values: Any) -> str:
    from jinja2 import Environment, StrictUndefined

    def listed(numbers: Array) -> str:
        texts = map(str if numbers.dtype.kind == "i" else dialect.number, numbers.tolist())
        return "\n".join(textwrap.wrap(", ".join(texts), 100, break_on_hyphens=False))

    block = program.block
    environment = Environment(
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        undefined=StrictUndefined,
        autoescape=template.endswith(".xml"),
    )
    environment.filters |= {"listed": listed, "number": dialect.number, "comment": dialect.comment}
    environment.globals |= {"zip": zip}
    text = (Path(__file__).with_name("templates") / f"{template}.jinja").read_text("utf-8")
    return environment.from_string(text).render(
        program=program,
        block=block,
        name=program.name,
        real=dialect.real,
        inputs=program.inputs,
        outputs=program.outputs,
        estimates=sum(len(block.outputs[name]) for name in program.estimates),
        targets=len(program.sensor.targets) if program.sensor else 0,
        **values,
    )


def _copied(code: Statements, to: str, start: int, index: Index) -> list[str]:
    return [code.set(f"{to}[{index}]", f"inputs[{plus(start, index)}]")]
