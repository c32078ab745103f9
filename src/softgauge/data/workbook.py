"""Excel and OpenDocument workbooks."""

import re
import zipfile

import fastexcel
import polars as pl

from softgauge.data.cells import kind_of
from softgauge.data.layout import HEAD_ROWS, find_layout
from softgauge.data.options import MOST_WORKBOOK_BYTES
from softgauge.data.sheet import Sheet, check_size
from softgauge.data.table import find_name
from softgauge.errors import InputError, suggestion


def read_workbook(source: str, content: bytes, wanted: str | None) -> Sheet:
    try:
        book = fastexcel.read_excel(content)
        name, text = _chosen(source, book, wanted)
        # As text, numbers lose digits; as numbers, words and dates are lost. Both are needed.
        numbers = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="float").to_polars()
        if b"opendocument" in content[:100]:
            text = _with_durations(
                text, book.load_sheet(name, header_row=None, skip_rows=0, dtypes="duration")
            )
    except fastexcel.FastExcelError as error:
        reason = str(error).splitlines()[0]
        raise InputError(
            f"{source} is damaged or has a password ({reason}). Save it again as xlsx or CSV."
        ) from error
    layout = find_layout(source, _head(text))
    sheet = Sheet(
        source, {}, layout.start + 1, ".", True, layout.units, [f'sheet "{name}"', layout.description]
    )
    for column, words, values in zip(
        layout.names, text[layout.start :], numbers[layout.start :], strict=True
    ):
        is_number = words.cast(pl.Float64, strict=False).is_not_null() & values.is_not_null()
        all_numbers = is_number.sum() == words.count()
        sheet.columns[column] = values if all_numbers else values.cast(pl.String).zip_with(is_number, words)
    return sheet


def _with_durations(text: pl.DataFrame, durations: fastexcel.ExcelSheet) -> pl.DataFrame:
    """OpenDocument keeps a time of day as a duration, which comes neither as text nor as a number."""
    filled = []
    for words, duration in zip(text, durations.to_polars(), strict=True):
        seconds = duration.dt.total_seconds()
        parts = (
            part.cast(pl.String).str.zfill(2) for part in (seconds // 3600, seconds // 60 % 60, seconds % 60)
        )
        filled.append(words.fill_null(pl.select(pl.concat_str(parts, separator=":")).to_series()))
    return pl.DataFrame(filled)


def check_workbook(source: str, archive: zipfile.ZipFile) -> None:
    if (size := sum(member.file_size for member in archive.infolist())) > MOST_WORKBOOK_BYTES:
        raise InputError(
            f"{source} unpacks to {size / 1e6:,.0f} MB, and the limit is {MOST_WORKBOOK_BYTES / 1e6:,.0f} "
            "MB. Save it as CSV."
        )
    for name in archive.namelist():
        if name.startswith("xl/worksheets/"):
            with archive.open(name) as member:
                corner = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', member.read(4096))
            if corner:
                columns = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(corner[1])))
                check_size(source, int(corner[2]), columns, "Clear the stray cells far from the table.")


def _head(text: pl.DataFrame) -> list[list[str]]:
    return [[(cell or "").strip() for cell in row] for row in text.head(HEAD_ROWS).rows()]


def _chosen(source: str, book: fastexcel.ExcelReader, wanted: str | None) -> tuple[str, pl.DataFrame]:
    names = book.sheet_names
    if wanted is not None and (name := find_name(wanted, names)):
        names = [name]
    elif wanted is not None and len(names) > 1:
        raise InputError(f'{source} has no sheet "{wanted}". {suggestion(wanted, names)}')
    loaded = [book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string") for name in names]
    texts = {
        sheet.name: sheet.to_polars() for sheet in loaded if sheet.visible == "visible" or len(loaded) == 1
    }
    data_rows = {
        name: sum("number" in map(kind_of, row) for row in _head(text)) for name, text in texts.items()
    }
    tables = [name for name, rows in data_rows.items() if rows > 2] or sorted(
        texts, key=lambda name: (data_rows[name], texts[name].height)
    )[-1:]
    if len(tables) != 1:
        raise InputError(
            f"{source} has tables on several sheets: {', '.join(tables)}. Choose one with --sheet."
        )
    return tables[0], texts[tables[0]]
