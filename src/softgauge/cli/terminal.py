"""Results go to standard output, and progress to standard error."""

import re
import sys
import textwrap
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from softgauge.graph.file import Stored
    from softgauge.report.page import Page


def _inert(text: str) -> str:
    """A name from a file must not steer the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)


def progress(step: str) -> None:
    print(_inert(step), file=sys.stderr, flush=True)


def with_progress[Item](items: Iterable[Item], length: int, label: str) -> Iterator[Item]:
    """The items, behind a progress bar."""
    import typer

    with typer.progressbar(items, length=length, label=label, file=sys.stderr) as bar:
        yield from bar


def paragraph(text: str) -> None:
    print(textwrap.fill(_inert(text), 100, break_long_words=False, break_on_hyphens=False))


def facts(named: Mapping[str, object]) -> None:
    from softgauge.report.page import shown

    print("  " + "   ".join(f"{name} {shown(value)}" for name, value in named.items()))


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from softgauge.report.page import shown

    def width(text: str) -> int:
        return sum(1 + (unicodedata.east_asian_width(character) in "WF") for character in text)

    cells = [[_inert(shown(cell)) for cell in row] for row in (header, *rows)]
    widths = [max(map(width, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        print(
            (
                "  "
                + "  ".join(cell + " " * (most - width(cell)) for cell, most in zip(row, widths, strict=True))
            ).rstrip()
        )


def check_model_outputs(output: Path, inputs: Iterable[str | Path]) -> None:
    from softgauge.errors import InputError
    from softgauge.files import check_outputs

    if output.suffix.lower() != ".json":
        raise InputError(f"{output}: a model's name must end in .json.")
    check_outputs([output, output.with_suffix(".html")], inputs)


def save_model(model: Stored, report: Page, output: Path) -> None:
    report.save(output.with_suffix(".html"))
    model.save(output)
    print(f"Wrote {output} and its report, {output.with_suffix('.html')}")


def as_json(content: object) -> None:
    """In ASCII, which any console or pipe can carry."""
    import json

    import msgspec

    print(json.dumps(msgspec.json.decode(msgspec.json.encode(content)), indent=1))
