"""Delimited text, read a piece at a time so that memory holds the numbers and not the text."""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from typing import IO

import polars as pl
from msgspec.structs import replace

from softgauge.cores import in_turn
from softgauge.data.cells import decimal_mark, kind_of
from softgauge.data.gathering import Gathered
from softgauge.data.layout import HEAD_ROWS, Layout, find_layout
from softgauge.data.options import MOST_BYTES, MOST_CELLS, MOST_LINE_BYTES, ReadOptions
from softgauge.data.sheet import Sheet, check_size
from softgauge.data.times import iso_times
from softgauge.errors import InputError
from softgauge.files import encoding_of

SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
SAMPLE_BYTES = 2**16
PIECE = 6 * 2**20  # larger ones parse a little faster, but hold more memory


def read_delimited(
    source: str, stream: IO[bytes], options: ReadOptions, most_bytes: int = MOST_BYTES
) -> Sheet:
    sample = stream.read(SAMPLE_BYTES)
    encoding = options.encoding or _encoding(source, sample)
    size = stream.seek(0, io.SEEK_END) if isinstance(stream, io.BufferedReader) else 0  # unknown if packed
    stream.seek(0)
    try:
        as_it_is = codecs.lookup(encoding).name == "utf-8" and b"\n" in sample  # which spares two copies
        pieces = _pieces(source, stream if as_it_is else io.TextIOWrapper(stream, encoding), most_bytes)
        first = next(pieces, b"").decode().removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
        if re.match(r"(?i)\s*<(!doctype|\?xml|html|table|meta)", first):
            raise InputError(f"{source} is a web page or XML. Open it in a spreadsheet, and save it as xlsx.")
        separator = _separator(first)
        lines = io.StringIO(first)
        head = [_trimmed(row) for row in islice(_rows(lines, separator), HEAD_ROWS)]
        check_size(source, 1, max(map(len, head), default=0))
        layout = find_layout(source, head, by_spaces=separator == " ")
        decimal = options.decimal or _decimal(head[layout.start :], separator)
        lines.seek(0)
        for _ in islice(_rows(lines, separator), layout.start):
            pass
        sheet = Sheet(source, {}, layout.start + 1, decimal, True, layout.units, separator=separator)
        sheet.understood += [f"{encoding} text, separated by {SEPARATORS[separator]}", layout.description]
        _fill(sheet, chain([lines.read().encode()], pieces), separator, layout, size)
    except LookupError as error:
        raise InputError(f'There is no encoding "{encoding}". Try utf-8, utf-16, gbk or cp1252.') from error
    except UnicodeError as error:
        raise InputError(
            f"{source} is not {encoding} text throughout. Name its encoding with --encoding."
        ) from error
    except csv.Error as error:
        raise InputError(
            f"{source} is damaged: {error}. Look for a quotation mark that is never closed."
        ) from error
    return sheet


def unfolded(sheet: Sheet, options: ReadOptions) -> Sheet:
    """A spreadsheet that expects another separator puts each whole line of a file in one cell."""
    filled = [(name, column) for name, column in sheet.columns.items() if column.count()]
    if len(filled) != 1 or filled[0][1].dtype != pl.String:
        return sheet
    name, lines = filled[0][0], filled[0][1].drop_nulls()
    if not lines.str.contains(r"\d[,;\t].*\d[,;\t.]").sum() > 0.8 * len(lines) or not re.search(
        "[,;\t]", name
    ):
        return sheet
    text = f"{name}\n{lines.str.join('\n').item()}\n".encode()
    return read_delimited(sheet.source, io.BytesIO(text), replace(options, encoding="utf-8"))


def _encoding(source: str, sample: bytes) -> str:
    # A full sample is cut after a space or a separator, which is between characters in any encoding.
    ends = (
        end for end in range(len(sample), 0, -4) if len(sample) < SAMPLE_BYTES or sample[end - 1] < ord("0")
    )
    if (encoding := encoding_of(sample[: next(ends, 0)])) is None:
        raise InputError(
            f"{source} is not a table in a known format or encoding. If it is text, pass --encoding."
        )
    return encoding


def _pieces(source: str, stream: IO[str] | IO[bytes], most_bytes: int) -> Iterator[bytes]:
    """UTF-8, in pieces that end with a whole row. The first is small, but holds all that the layout needs."""

    def encoded(text: str | bytes) -> bytes:
        return text.encode() if isinstance(text, str) else text

    total = 0
    while piece := encoded(stream.read(PIECE if total else MOST_LINE_BYTES)):
        piece += encoded(stream.readline(MOST_LINE_BYTES))
        for _ in range(100 if b'"' in piece and piece.count(b'"') % 2 else 0):
            piece += (line := encoded(stream.readline(MOST_LINE_BYTES)))
            if line.count(b'"') % 2:
                break
        starts = range(0, len(piece) - MOST_LINE_BYTES, MOST_LINE_BYTES)
        if any(piece.find(b"\n", start, start + MOST_LINE_BYTES) < 0 for start in starts):
            raise InputError(
                f"{source} has a line of over {MOST_LINE_BYTES:,} characters, which is the limit."
            )
        if (total := total + len(piece)) > most_bytes:
            raise InputError(
                f"{source} unpacks to over {most_bytes / 1e6:,.0f} MB, which is the limit for a file of "
                "its size."
            )
        yield piece


def _rows(lines: IO[str] | list[str], separator: str) -> Iterator[list[str]]:
    if separator == " ":
        return csv.reader(
            (line.replace("\t", " ").strip() for line in lines), delimiter=" ", skipinitialspace=True
        )
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _trimmed(row: list[str]) -> list[str]:
    return [cell.strip() for cell in row]


def _separator(text: str) -> str:
    """The one that turns most of the text into numbers and times."""
    lines = [line for line in text[: 4 * MOST_LINE_BYTES].split("\n", HEAD_ROWS)[:HEAD_ROWS] if line.strip()]
    lines = lines[len(lines) // 2 :][: max(3, 4000 // (len(lines[-1]) + 1))] if lines else []

    def merit(separator: str) -> tuple[bool, int]:
        rows = [_trimmed(row[:300]) for line in lines for row in _rows([line[:30_000]], separator)]
        widths = [len(row) for row in rows]
        splits = 2 * sum(width > 1 for width in widths) > len(rows) and (
            separator != " " or 2 * widths.count(widths[0]) > len(rows)
        )
        cells = [cell for row in rows for cell in row]
        return splits, sum(len(cell) + 1 for cell in cells if kind_of(cell) in ("number", "time"))

    if len(lines) > 2 and all(line.endswith(";;") and ";" not in line.rstrip(";") for line in lines):
        return ";"  # a spreadsheet's empty columns
    merits = {separator: merit(separator) for separator in SEPARATORS}
    marks = [separator for separator in SEPARATORS if separator != " "]
    best = max(marks, key=merits.__getitem__)
    # Spaces also stand inside names and times, so they must do better than any other mark.
    if merits[" "][0] and merits[" "][1] > merits[best][1] * (1.5 if merits[best][0] else 1):
        return " "
    return best if merits[best][0] else ","


def _decimal(rows: list[list[str]], separator: str) -> str | None:
    cells = islice((cell for row in rows for cell in row), 5000)
    marks = Counter(decimal_mark(cell) for cell in cells if kind_of(cell) == "number")
    del marks[None]
    return next(iter(marks)) if len(marks) == 1 else None if marks or separator == ";" else "."


def _fill(sheet: Sheet, pieces: Iterator[bytes], separator: str, layout: Layout, size: int) -> None:
    """Parse numbers directly while that works. A column that holds anything else is kept as text."""
    numeric = {
        name
        for name, kind in zip(layout.names, layout.kinds, strict=True)
        if kind == "number" and sheet.decimal
    }

    def parsed(piece: bytes) -> tuple[bytes, pl.DataFrame | None]:
        if not piece.endswith(b"\n") and _cut_short(
            piece[-MOST_LINE_BYTES:].decode(errors="replace"), separator
        ):
            sheet.doubts.append("The last line stops short, as if the export was cut off. It was left out.")
            piece = piece[: piece.rindex(b"\n") + 1]
        return piece, _parsed_quickly(sheet, piece, separator, layout.names, numeric)

    columns, rows, taken = [Gathered(name) for name in layout.names], 0, 0
    for piece, frame in in_turn(parsed, filter(None, pieces)):
        if frame is None:
            frame = _parsed_by_row(sheet, piece, separator, layout.names, rows)
        rows, taken = rows + frame.height, taken + len(piece)
        check_size(sheet.source, rows, frame.width)
        expected = min(round(1.1 * rows * size / taken), MOST_CELLS // frame.width)
        for column, part in zip(columns, frame, strict=True):
            column.add(part, expected)
    sheet.columns |= {column.name: column.whole(sheet.decimal) for column in columns}


def _cut_short(piece: str, separator: str) -> bool:
    *before, last = _rows(piece.rsplit("\n", 4)[1:], separator) if "\n" in piece else [[]]
    started = len(last) > 1 or "".join(last)[:1].isdigit()
    return len(set(map(len, before))) == 1 and len(before) > 2 and started and len(last) < len(before[0])


def _parsed_quickly(
    sheet: Sheet, piece: bytes, separator: str, names: list[str], typed: set[str]
) -> pl.DataFrame | None:
    """None if the piece is too irregular for Polars."""
    quoted = b'"' in piece
    if separator == " " and not quoted:
        trimmed = pl.Series([piece.decode()]).str.replace_all(r"(?m)^[ \t]+|[ \t\r]+$", "")
        piece = trimmed.str.replace_all(r"[ \t]+", " ").item().encode()
    # Polars takes any quotation mark for the start of a quoted cell, even that of a 6" pipe.
    stray = rf'[^\n"{separator}]"[^\r\n"{separator}]'.encode()
    regular = not quoted or (separator != " " and not re.search(stray, piece[:SAMPLE_BYTES]))
    for floats in (typed, set()) if regular else ():
        try:
            frame = pl.read_csv(
                piece,
                quote_char='"' if quoted else None,
                has_header=False,
                separator=separator,
                schema={name: pl.Float64 if name in floats else pl.String for name in names},
                decimal_comma=sheet.decimal == "," and separator != ",",
            )
        except pl.exceptions.PolarsError:
            continue
        if not floats and sheet.decimal == ".":
            frame = frame.select(_numbers_if_all(column, typed) for column in frame)
        return pl.DataFrame([iso_times(column) for column in frame])
    return None


def _parsed_by_row(sheet: Sheet, piece: bytes, separator: str, names: list[str], before: int) -> pl.DataFrame:
    rows = list(_rows(io.StringIO(piece.decode(), newline=None), separator))
    for number, row in enumerate(rows):
        if sum(map(bool, row)) > 1 and any(_trimmed(row[len(names) :])) and re.search(r"\d", "".join(row)):
            raise InputError(
                f"{sheet.place(before + number)} has {len(row)} cells, but there are {len(names)} columns. "
                f"Do {SEPARATORS[separator]} also stand inside its numbers or text? "
                "Save it with another separator."
            )
        if len(row) < len(names) and any(cell.count("\n") > 1 and separator in cell for cell in row):
            raise csv.Error(f"a cell in row {sheet.first_row + before + number} runs on over several rows")
    cells = {
        name: [row[at] or None if at < len(row) else None for row in rows] for at, name in enumerate(names)
    }
    return pl.DataFrame(cells, dict.fromkeys(names, pl.String))


def _numbers_if_all(column: pl.Series, typed: set[str]) -> pl.Series:
    if column.name not in typed:
        return column
    numbers = column.cast(pl.Float64, strict=False)
    return numbers if numbers.null_count() == column.null_count() else column
