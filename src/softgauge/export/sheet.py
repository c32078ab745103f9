"""The sheet that goes with an export: what to wire, and what it costs."""

from softgauge.durations import spoken
from softgauge.export.dialects import C
from softgauge.export.names import inert
from softgauge.export.program import Program
from softgauge.export.routines import pruned, routines_of


def sheet(program: Program, single: bool) -> str:
    block, code, size = program.block, routines_of(program, C(single)), 4 if single else 8
    lines = [f"{program.name}, exported by softgauge in {'single' if single else 'double'} precision", ""]
    for name, score in program.sensor.validation.items() if program.sensor else ():
        lines += [f"{name}. {score.verdict} RMSE {score.rmse:.4g}.", ""]
    lines.append("Inputs, in order: identifier, tag, and the range that was learned")
    for name, port in program.inputs.items():
        span = (
            ", ".join(f"{place} = {word}" for place, word in enumerate(port.words))
            or f"{port.low:.7g} to {port.high:.7g} {port.unit}"
        )
        coarse = single and max(-port.low, port.high) > 1000 * (port.high - port.low)
        lines.append(
            f"  {name:24} {port.name:30} {span}" + "  (a float resolves this range coarsely)" * coarse
        )
    lines += ["", "Outputs, in order"]
    for name, port in program.outputs.items():
        lines.append(
            f"  {name:24} {port.name:30} "
            f"{', '.join(f'{at} = {word}' for at, word in enumerate(port.words)) or port.unit}"
        )
    pace = f"{spoken(block.period)}, as it was learned" if program.has_state and block.period else "any"
    sample = sum(block.graph.width(lab.seen) for lab in program.labs)
    state = sum(map(len, code.state.values())) + sample
    lines += [
        "",
        f"Scan period:    {pace}"
        + ". Faster is fine: pass the true time between scans." * bool(program.sensor and program.has_state),
        f"Constants:      {size * sum(map(len, code.constants.values())):,} bytes",
        f"State:          {size * state:,} bytes"
        + f", and {size * sample:,} for each lab sample that is remembered" * bool(sample),
        f"Working memory: {size * max(sum(each.scratch.values()) for each in (code.step, *code.labs)):,} "
        "bytes at most",
        f"Operations:     {pruned(program).multiply_adds:,} multiply-adds a scan"
        + "".join(f", and {lab.graph.multiply_adds:,} for a lab result" for lab in program.labs[:1]),
        "",
        "To prove it on your hardware, feed it vectors_in.csv, which is simulated, row by row. "
        "vectors_out.csv",
        "has what softgauge gives. They should agree to 1e-9 in double precision, and in single precision or",
        "ONNX to 1e-4 of the target's span.",
    ]
    return "".join(f"{inert(line).rstrip()}\n" for line in lines)
