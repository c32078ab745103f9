"""Code writers. Each walks the graph, so every family is covered."""

from pathlib import Path
from typing import Any

from softgauge.data.writing import Results
from softgauge.errors import InputError, check_choice, extra
from softgauge.export.c import c_files
from softgauge.export.program import program_of
from softgauge.export.sheet import sheet
from softgauge.export.structured_text import structured_text_files
from softgauge.export.vectors import vectors_of
from softgauge.files import PathLike, whole

LANGUAGES = ("c", "st", "onnx")


def export(
    model: Any, to: str, folder: PathLike, *, name: str = "sensor", single: bool = False
) -> list[Path]:
    """Write "c", "st" or "onnx", with a sheet and test vectors. `single` asks for 32-bit floats."""
    check_choice("--to", to := to.lower(), LANGUAGES)
    program, folder = program_of(model, name), Path(folder)
    if folder.is_file():
        raise InputError(f"{folder} is a file. Give -o a folder.")
    if to == "onnx":
        with extra("onnx"):
            from softgauge.export.onnx import onnx_files
        files, single = onnx_files(program), False
    else:
        files = (c_files if to == "c" else structured_text_files)(program, single)
    files["sheet.txt"] = sheet(program, single)
    tables = dict(
        zip(("vectors_in.csv", "vectors_out.csv"), vectors_of(program).frames(program), strict=True)
    )
    for file, content in files.items():
        with whole(folder / file) as draft:
            draft.write_bytes(content.encode() if isinstance(content, str) else content)
    for file, frame in tables.items():
        Results(frame).save(folder / file)
    return [folder / file for file in [*files, *tables]]
