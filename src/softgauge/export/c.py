"""C99, with no heap, no globals, and only math.h."""

from softgauge.export.dialects import C
from softgauge.export.program import Program
from softgauge.export.routines import rendered, routines_of


def literal(text: str) -> str:
    plain = set(range(32, 127)) - set(b'"\\?')
    return (
        '"' + "".join(chr(byte) if byte in plain else f"\\{byte:03o}" for byte in text.encode()[:4000]) + '"'
    )


def c_files(program: Program, single: bool) -> dict[str, str | bytes]:
    dialect = C(single)
    code = routines_of(program, dialect, "state->", "state->latest.", "sample->")
    files = {f"{program.name}.h": "block.h", f"{program.name}.c": "block.c", "example.c": "example.c"}
    return {
        file: rendered(
            template, program, dialect, code=code, NAME=program.name.upper(), literal=literal, f="f" * single
        )
        for file, template in files.items()
    }
