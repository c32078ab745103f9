"""One IEC 61131-3 function block, as text and as PLCopen XML."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np

from softgauge.arrays import Array
from softgauge.export.dialects import StructuredText
from softgauge.export.names import inert
from softgauge.export.program import Program
from softgauge.export.routines import Routines, rendered, routines_of
from softgauge.graph.block import Port

SAMPLES = 6  # that can wait for their results at one time


@dataclass(frozen=True)
class Variable:
    name: str
    type: str
    size: int = 0  # of an array
    first: Array | None = None
    remark: str = ""


def _remark(port: Port) -> str:
    words = ", ".join(f"{place} = {word}" for place, word in enumerate(port.words))
    return inert(" ".join(filter(None, [port.name, port.unit and f"[{port.unit}]", words])))


def _sections(program: Program, code: Routines, real: str) -> dict[str, list[Variable]]:
    block = program.block
    inputs, outputs, own = list[Variable](), list[Variable](), list[Variable]()
    for name, port in program.inputs.items():
        inputs += [Variable(f"In_{name}", real, remark=_remark(port)), Variable(f"Bad_{name}", "BOOL")]
    names = list(program.outputs)
    outputs += [
        Variable(f"Out_{name}", real, remark=_remark(port))
        for name, port in zip(names, block.output_ports, strict=True)
    ]
    if program.has_state:
        inputs.append(
            Variable("Elapsed", real, first=np.array([block.period]), remark="seconds since the last call")
        )
    for lab in program.labs:
        name, size = names[lab.number], block.graph.width(lab.seen)
        inputs += [
            Variable(f"Sample_{name}", "BOOL", remark="rises when the lab's sample is taken"),
            Variable(f"Ready_{name}", "BOOL", remark="rises when its result has been entered"),
            Variable(f"Lab_{name}", real, remark="that result"),
            Variable(f"For_{name}", "DINT", remark="its sample's number, or 0 if just one sample is waiting"),
        ]
        outputs += [
            Variable(f"Taken_{name}", "DINT", remark="the number of the newest sample"),
            Variable(f"Outcome_{name}", real, remark="0 accepted, 1 held, 2 confirmed a shift, 3 rejected"),
        ]
        own.append(Variable(f"samples_{lab.number}", real, SAMPLES * size))
        own += [Variable(f"{role}seen_{lab.number}", real, size) for role in ("", "sample_")]
        own += [Variable(f"{role}_{lab.number}", "BOOL") for role in ("was_sampling", "was_ready")]
        own.append(Variable(f"pending_{lab.number}", "DINT"))
        own.append(Variable(f"waited_{lab.number}", real, SAMPLES))
    if program.labs:
        assert program.sensor
        inputs.append(
            Variable(
                "ModelAge",
                real,
                remark="at the first call, seconds since the newest sample that was learned from",
            )
        )
        own += [
            Variable("ages", real, len(program.sensor.targets)),
            *(Variable(name, real, 1) for name in ("lab", "gap", "outcome")),
        ]
    own += [
        Variable("inputs", real, len(block.input_ports)),
        Variable("outputs", real, len(block.output_ports)),
    ]
    own += [Variable("seconds", real, 1), Variable("started", "BOOL")]
    own += [
        *(Variable(name, "DINT") for name in ("i", "j", "k", "passed")),
        *(Variable(name, real) for name in ("sum", "h", "risen")),
    ]
    own += [
        Variable(name, real, len(first), first if first.any() else None) for name, first in code.state.items()
    ]
    own += [
        Variable(name, real, size)
        for routine in (code.step, *code.labs)
        for name, size in routine.scratch.items()
    ]
    constants = [
        Variable(name, "DINT" if values.dtype.kind == "i" else real, len(values), values)
        for name, values in code.constants.items()
    ]
    return {"VAR_INPUT": inputs, "VAR_OUTPUT": outputs, "VAR": own, "VAR CONSTANT": constants}


def structured_text_files(program: Program, single: bool) -> dict[str, str | bytes]:
    dialect = StructuredText(single)
    code = routines_of(program, dialect, sample="sample_")
    parts = {
        "sections": {kind: each for kind, each in _sections(program, code, dialect.real).items() if each},
        "body": rendered("body.st", program, dialect, code=code, samples=SAMPLES),
        "now": datetime.now().isoformat(timespec="seconds"),
    }
    return {
        f"{program.name}.{suffix}": rendered(f"block.{suffix}", program, dialect, **parts)
        for suffix in ("st", "xml")
    }
