"""Find the names, the units and the first row of data among a file's first rows."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

from softgauge.data.cells import IS_CLOCK, TIME_WORDS, Kind, kind_of
from softgauge.errors import InputError

HEAD_ROWS = 400
UNNAMED = "column {}"
COUNT = re.compile(r"(?i)number of values:?")  # which PI puts between a tag's name and its values
LABEL = re.compile(r"(?i)tag ?(name|no\.?)?:?")
type Row = list[str]


@dataclass(frozen=True)
class Layout:
    start: int
    names: list[str]
    units: dict[str, str]
    kinds: list[Kind]
    description: str


def find_layout(source: str, head: list[Row], by_spaces: bool = False) -> Layout:
    """Data starts where rows begin to look like the last ones. Names are the most telling row above."""
    filled = [number for number, row in enumerate(head) if any(row)]
    if not filled:
        raise InputError(f"{source} is empty.")
    _refuse_times_across(source, [head[number] for number in filled[:30]])
    body = [head[number] for number in filled[len(filled) // 2 :]]
    kinds = _column_kinds(body[:: len(body) * len(body[0]) // 20_000 + 1])
    usual = sorted(sum(map(bool, row)) for row in body)[len(body) // 2]
    start = _first_data_row(head, filled, kinds, usual)
    if start is None:
        raise InputError(f"{source} has no rows of data, or none among its first {HEAD_ROWS} rows.")
    above = _header_block(head[:start], kinds, head[start], by_spaces)
    if not above:
        names = [UNNAMED.format(column + 1) for column in range(len(kinds))]
        return Layout(
            start, names, {}, kinds, f"no header, so columns are numbered; data from row {start + 1}"
        )
    best = _naming_row(above, kinds)
    width = max(len(kinds), len(above[best]))
    rows = {number: _padded(row, width) for number, row in above.items()}
    unit_row = next(
        (row for number, row in rows.items() if number > best and _holds_units(row, kinds)), [""] * width
    )
    kinds += ["empty"] * (width - len(kinds))
    for column, kind in enumerate(kinds):  # a time's name may stand on another row, as in a merged cell
        if kind == "time" and not rows[best][column] and kinds.count("time") < 3:
            named = (row[column] for row in rows.values() if TIME_WORDS.search(row[column]))
            rows[best][column] = next(named, "")
    names = _distinct(rows[best], [row for number, row in rows.items() if number != best])
    units = {name: unit.strip("()[]") for name, unit in zip(names, unit_row, strict=True) if unit}
    return Layout(start, names, units, kinds, f"names on row {best + 1}, data from row {start + 1}")


def _refuse_times_across(source: str, rows: list[Row]) -> None:
    for row, below in pairwise(rows):
        times = [place for place, cell in enumerate(row[: len(below)]) if kind_of(cell) == "time"]
        under = [kind_of(below[place]) for place in times]
        if len(times) > max(2, 0.7 * sum(map(bool, row))) and 2 * under.count("number") > len(times):
            raise InputError(
                f"{source} has its times across the columns, from {row[times[0]]} on. Save it with a row for "
                "each time and a column for each tag (in a spreadsheet: Paste Special, Transpose)."
            )


def _padded(row: Row, width: int) -> Row:
    return [*row, *[""] * (width - len(row))][:width]


def _column_kinds(body: list[Row]) -> list[Kind]:
    width = sorted(map(len, body))[(3 * len(body)) // 4]
    kinds: list[Kind] = []
    for column in zip(*(_padded(row, width) for row in body), strict=True):
        counts = Counter(kind_of(cell) for cell in column if cell)
        counts["number"] += counts.pop("status", 0) / 1000  # type: ignore[assignment]
        kinds.append(max(("time", "number", "text"), key=counts.__getitem__) if any(column) else "empty")
    return kinds


def _cells(row: Row, kinds: list[Kind], *wanted: Kind) -> list[str]:
    return [cell for cell, kind in zip(row, kinds, strict=False) if kind in wanted and cell]


def _first_data_row(head: list[Row], filled: list[int], kinds: list[Kind], usual: int) -> int | None:
    def is_data(row: Row) -> bool:
        if "time" in kinds:
            return "time" in map(kind_of, _cells(row, kinds, "time"))
        found = set(map(kind_of, _cells(row, kinds, "number")))
        return bool(found) and "text" not in found

    def is_header(row: Row) -> bool:
        found = Counter(map(kind_of, row))  # a name such as "Error" reads as a status
        worded = found["text"] + min(found["status"], found["text"] // 2) >= max(0.8 * usual, 1)
        return worded and not is_data(row) and not _only_lacks_numbers(row, head, kinds)

    if "time" not in kinds and "number" not in kinds:  # only words: the first full row names them
        full = [number for number in filled if sum(map(bool, head[number])) >= usual]
        return next((number for number in filled if number > full[0]), None)
    data = (number for number in filled if is_data(head[number]))
    first = next(data, None)
    # A title may hold a date or a number. Then a header follows it, and little that looks like data.
    for number in filled[: len(filled) // 2 + 1]:
        if first is not None and number > first and is_header(head[number]):
            before = [head[row] for row in filled if first <= row < number and is_data(head[row])]
            values = [sum(kind_of(cell) != "text" for cell in row if cell) for row in before]
            complete = sum(count >= max(usual, 2) for count in values)
            above = [head[row] for row in filled if row < first]
            named = any(is_header(row) and len(row) >= len(kinds) for row in above)
            if len(before) > 30 or complete > 1 or (named and complete):
                break
            first = next((row for row in filled if row > number and is_data(head[row])), first)
    if (
        first is not None
        and "time" not in kinds
        and not any(is_header(head[row]) for row in filled if row < first)
    ):
        return first
    return _with_rows_of_odd_words(head, filled, first, kinds)


def _only_lacks_numbers(row: Row, head: list[Row], kinds: list[Kind]) -> bool:
    """In a table of mostly words, a row may have no number. Its words recur, and a header's do not."""
    if "text" in map(kind_of, _cells(row, kinds, "number", "time")):
        return False
    others = {cell for other in head if other != row for cell in enumerate(other)}
    words = [cell for cell in enumerate(row) if kind_of(cell[1]) == "text"]
    return 2 * sum(cell in others for cell in words) >= len(words) > 0


def _with_rows_of_odd_words(
    head: list[Row], filled: list[int], first: int | None, kinds: list[Kind]
) -> int | None:
    """Below the names, a row that is mostly numbers is data, even with a word or a bad date in it."""
    above = [number for number in filled if first is not None and number < first]
    while len(above) > 1:
        cells = list(map(kind_of, _cells(head[above[-1]], kinds, "number")))
        numeric = 2 * cells.count("number") > kinds.count("number") and any(
            _telling(head[row], kinds)[0] >= len(cells) for row in above[-3:-1]
        )
        if COUNT.fullmatch(head[above[-1]][0]):
            break
        if not numeric and ("time" in kinds or not _only_lacks_numbers(head[above[-1]], head, kinds)):
            break
        first = above.pop()
    return first


def _header_block(rows: list[Row], kinds: list[Kind], first: Row, by_spaces: bool) -> dict[int, Row]:
    """The rows just above the data that are wide enough to describe it."""
    block: dict[int, Row] = {}
    values = sum(kind in ("number", "text") for kind in kinds)
    for number, row in reversed(list(enumerate(rows))):
        if len(row) == len(first) - 1 and first[-1] and len(first) > 1:
            if kinds[0] == "time" and IS_CLOCK.fullmatch(first[1]):  # one name for a date and its time
                row = [row[0], "", *row[1:]]
            elif first[0] in ("0", "1") or (kinds[0] == "time" and not TIME_WORDS.search(row[0])):
                # R leaves its row numbers, or its times, unnamed.
                row = ["", *row]
        if COUNT.fullmatch(row[0] if row else ""):
            continue
        described = len(_cells(row, kinds, "number", "text"))
        if kinds.count("time") > 1:  # each tag's name may stand over its own times
            described = max(described, sum(kind_of(cell) == "text" for cell in _cells(row, kinds, "time")))
        wide = 3 * described >= values and not (row and row[0].startswith(("***", "===")))
        if len(row) == len(kinds) if by_spaces else any(row) and wide:
            block[number] = row
        elif (by_spaces and len(row) > len(kinds)) or any(
            _telling(kept, kinds)[0] >= values for kept in block.values()
        ):
            break
    return dict(sorted(block.items()))


def _naming_row(rows: dict[int, Row], kinds: list[Kind]) -> int:
    """The most telling, unless its merged cells only group the names that repeat below it."""
    best = max(rows, key=lambda number: _telling(rows[number], kinds))
    names, below = (_cells(rows.get(number, []), kinds, "number") for number in (best, best + 1))
    groups = 1 < len(names) < len(below) == kinds.count("number") and 1 < len({*below}) < len(below)
    return best + (groups and not any(re.search("[/%°]", name) for name in below))


def _telling(row: Row, kinds: list[Kind]) -> tuple[float, bool, bool, bool]:
    names = set(_cells(row, kinds, "number", "text", "empty"))
    worth = {"text": 1.0, "status": 1.0, "number": 0.5}
    # Neither a label such as "Start time:" nor a format such as dd.MM.yyyy is a name.
    over_times = [re.sub("(?i)yyyy|.*:$", "", cell) for cell in _cells(row, kinds, "time")]
    names_time = any(map(TIME_WORDS.search, over_times))
    size = sum(worth.get(kind_of(name), 0) for name in names)
    return size, any(map(LABEL.fullmatch, row)), names_time, not row[0].endswith(":")


def _holds_units(row: Row, kinds: list[Kind]) -> bool:
    cells = _cells(row, kinds, "number")
    return bool(cells) and all(len(cell) <= 16 and cell.count(" ") < 2 for cell in cells)


def _distinct(names: Row, others: list[Row]) -> list[str]:
    """Tell equal names apart by the other header rows, whose merged cells span to the right."""
    names = [re.sub(r"\s*[\r\n]\s*", " ", name) for name in names]
    for row in others:
        spanned = list(row)
        for column in range(1, len(row)):
            spanned[column] = spanned[column] or spanned[column - 1]
        variety = Counter(name for name, _ in set(zip(names, spanned, strict=True)))
        names = [
            f"{extra} {name * (name.lower() != 'value')}".strip() if name and variety[name] > 1 else name
            for name, extra in zip(names, spanned, strict=True)
        ]
    return unique_names(names)


def unique_names(names: list[str]) -> list[str]:
    taken: dict[str, None] = {}
    for column, name in enumerate(names, 1):
        name = name or UNNAMED.format(column)
        while name in taken:
            name = f"{name} ({column})"
        taken[name] = None
    return list(taken)
