"""Turn a column of cells into numbers or words, and count what is not a measurement."""

import re
from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from softgauge.arrays import Array
from softgauge.data.cells import (
    EITHER_MARK,
    GROUPING,
    IS_ABSENT,
    IS_CENSORED,
    IS_STATUS,
    NUMBER,
    decimal_mark,
)
from softgauge.data.sheet import Sheet
from softgauge.data.table import MARKED_BAD, Table, plain, split_unit
from softgauge.errors import InputError

STATES = (
    "off/on false/true no/yes closed/open close/open stopped/running stop/run stop/start inactive/active "
    "关/开 停止/运行 aus/ein"
)
STATE = {word: float(value) for pair in STATES.split() for value, word in enumerate(pair.split("/"))}
SURE_SENTINELS = {-9999, -99999, -999999, -9999.9, -9999.99, -999.9, -999.99, -999.25}
SURE_SENTINELS |= {-32768, -32767, -7999, -6999, -8888, -888.88, 9999999, 99999999, -9999999, -99999999}
LIKELY_SENTINELS = {
    -999,
    -200,
    -99,
    -99.9,
    -99.99,
    999,
    999.9,
    9999,
    9999.9,
    9999.99,
    99999,
    999999,
    32767,
    65535,
}
HUGE = 1e30
CENSORED = "beyond a limit of detection"


@dataclass
class Values:
    numbers: Array | None = None
    words: Array | None = None
    unit: str = ""
    rejected: dict[str, int] = field(default_factory=dict)


def values_of(
    sheet: Sheet, name: str, column: pl.Series, decimal: str | None, rows: Array | None = None
) -> Values:
    """`rows` are the cells' places in the sheet, if the column is a part of one."""
    if column.dtype.is_numeric() or column.dtype == pl.Null:
        return _without_sentinels(Values(column.cast(pl.Float64).to_numpy()))
    text = column.cast(pl.String).str.strip_chars().replace("", None)
    numbers, unit = _numbers(sheet, name, text, decimal, rows)
    is_word = numbers.is_null() & text.is_not_null()
    counts = Counter(dict(text.filter(is_word).alias("word").value_counts().sort("word").iter_rows()))
    telling = [word for word in counts if not (IS_STATUS.fullmatch(word) or IS_CENSORED.fullmatch(word))]
    is_state = bool(telling) and all(plain(word) in STATE for word in telling)
    found = Values(unit=unit)
    known = numbers.drop_nulls()
    if telling and (
        is_state or (sum(counts[word] for word in telling) > len(known) and known.n_unique() <= len(telling))
    ):
        absent = [word for word in counts if IS_ABSENT.fullmatch(word) or (is_state and word not in telling)]
        found.words = text.replace(absent, None).fill_null("").to_numpy()
        if not is_state:
            return found
        numbers = numbers.fill_null(
            text.replace_strict({word: STATE[plain(word)] for word in telling}, default=None)
        )
    marks = {word: MARKED_BAD for word in counts if not (is_state and word in telling)}
    for word in sorted(marks, key=counts.__getitem__, reverse=True):
        reason = (
            CENSORED
            if IS_CENSORED.fullmatch(word)
            else word[:40]
            if len(found.rejected) < 8
            else "other text"
        )
        found.rejected[reason] = found.rejected.get(reason, 0) + counts[word]
    found.numbers = np.where((numbers.is_null() & is_word).to_numpy(), MARKED_BAD, numbers.to_numpy())
    return _without_sentinels(found)


def _numbers(
    sheet: Sheet, name: str, text: pl.Series, decimal: str | None, rows: Array | None
) -> tuple[pl.Series, str]:
    """A spelling that gives its decimal mark away is read by it. Others follow the column, then the file."""
    numbers = text.cast(pl.Float64, strict=False).fill_nan(None)
    odd = text.filter(numbers.is_null()).drop_nulls()
    if (decimal or sheet.decimal) == "." and not odd.str.contains(r"\d").any():
        return numbers, ""
    parts = (
        text.str.normalize("NFKC")
        .str.strip_chars('="')
        .str.extract_groups(
            rf"^([$€£¥]?)\s?({NUMBER})(\s?[%$€°]\S{{0,3}}|\s(?:deg |V )?[A-Za-zµμ]\S{{0,7}}|)$"
        )
    )
    before, digits, after = (parts.struct.field(group) for group in "123")
    units = (before + after.str.strip_chars()).drop_nulls().unique().sort().to_list()
    if len(set(units) - {""}) > 1:  # numbers in mixed units cannot be compared
        digits, units = digits.set(((before + after) != "").fill_null(False), None), []
    digits = digits.str.replace_all(GROUPING, "").str.replace("−", "-", literal=True)
    unsure = digits.str.contains(EITHER_MARK).fill_null(False)
    comma = digits.str.contains(r"^[^,]*,\d*(?:[eE].*)?$|\..*\.")
    if unsure.any():
        own = set(map(decimal_mark, digits.filter(~unsure & digits.str.contains("[.,]")).head(500)))
        mark = decimal or (own.pop() if len(own) == 1 else sheet.decimal)
        first = digits.filter(unsure)[0]
        if mark is None and not own and "," in first and sheet.separator == ";":
            mark = ","  # semicolons exist to leave the comma free for this
        if mark is None:
            row = unsure.arg_true()[0]
            raise InputError(
                f"{sheet.place(row if rows is None else rows[row])}: "
                f'"{first}" in "{name}" could be {first.replace(",", ".")} '
                f"or {re.sub('[.,]', '', first)}. Say which is the decimal mark: --decimal . or --decimal ,"
            )
        comma = (comma & ~unsure) | (unsure & (mark == ","))
    with_point = digits.str.replace_all(".", "", literal=True).str.replace(",", ".", literal=True)
    spelled = with_point.zip_with(comma.fill_null(False), digits.str.replace_all(",", "", literal=True))
    return spelled.cast(pl.Float64, strict=False), max(units, default="")


def _without_sentinels(found: Values) -> Values:
    """A logger's code for "no reading" is a well-known number that lies apart from all the others."""
    assert found.numbers is not None
    while True:
        finite = np.isfinite(found.numbers)
        known = found.numbers if finite.all() else found.numbers[finite]
        ends = (known.min(), known.max()) if len(known) else ()
        if not (codes := [code for code in ends if _is_sentinel(float(code), known)]):
            break
        marked = (
            finite & (np.abs(found.numbers) >= HUGE) if abs(codes[0]) >= HUGE else found.numbers == codes[0]
        )
        found.rejected[f"{codes[0]:g}"] = int(marked.sum())
        found.numbers = np.where(marked, MARKED_BAD, found.numbers)
    return found


def _is_sentinel(code: float, known: Array) -> bool:
    if abs(code) >= HUGE:
        return True
    rounded = round(code, 2)
    if rounded not in SURE_SENTINELS | LIKELY_SENTINELS:
        return False
    others = known[known != code]
    if rounded in SURE_SENTINELS:
        return not len(others) or bool(np.abs(others - code).min() > 0.02 * abs(code))
    return len(others) > 2 and bool(np.abs(others - code).min() > 0.6 * abs(code))


def add_column(table: Table, name: str, values: Values, unit: str) -> None:
    if values.numbers is not None:
        table.numbers[name] = values.numbers
    if values.words is not None:
        table.words[name] = values.words
    if unit := unit or values.unit or split_unit(name)[1]:
        table.units[name] = unit
    table.rejected[name] = values.rejected
