"""A grid with named columns: where every format ends, and the meaning of the cells begins."""

from dataclasses import dataclass, field

import polars as pl

from softgauge.data.options import MOST_CELLS, MOST_COLUMNS
from softgauge.errors import InputError


@dataclass
class Sheet:
    source: str
    columns: dict[str, pl.Series]  # text, or typed where the format or a fast parse settled it
    first_row: int = 1  # the number that the user sees on the first row of data
    decimal: str | None = "."  # the mark that the file as a whole suggests
    has_blank_rows: bool = False  # whether an empty row is layout, rather than a row with nothing known
    units: dict[str, str] = field(default_factory=dict)
    understood: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    separator: str = ""

    def place(self, row: int) -> str:
        return f"{self.source}, row {row + self.first_row}"


def check_size(
    source: str, rows: int, columns: int, remedy: str = "Export fewer tags or a shorter period."
) -> None:
    if columns > MOST_COLUMNS:
        raise InputError(f"{source} has {columns:,} columns, and the limit is {MOST_COLUMNS:,}. {remedy}")
    if rows * columns > MOST_CELLS:
        raise InputError(
            f"{source} makes {rows:,} rows of {columns:,} columns, and the limit is {MOST_CELLS:,} cells. "
            f"{remedy}"
        )
