"""A table with one row for each reading, turned into one with a column for each tag."""

import re
from dataclasses import dataclass

import numpy as np
import polars as pl

from softgauge.arrays import Array
from softgauge.data.cells import IS_UNNAMED, IS_VALUE, kind_of
from softgauge.data.joining import in_time_order, joined
from softgauge.data.options import ReadOptions
from softgauge.data.quality import NAMED, marks_of
from softgauge.data.sheet import Sheet
from softgauge.data.table import Clock, Table, column_name, find_name, plain
from softgauge.data.times import Stamps
from softgauge.data.values import add_column, values_of
from softgauge.data.zones import clock_of
from softgauge.errors import InputError

TAG = re.compile(
    r"(?i)_?(tag|var(iable)?|point|item|node|signal|channel|sensor|field|parameter|analyte|constituent|component"
    r"|chemical|characteristic|test|metric)[ _]?(name|id|path)?|name|(位号|测点|标签|变量)(名称?)?"
)
TAG_NUMBER = re.compile(r"(?i)(tag|value|point|sensor)[ _]?(id|index)")
UNITS = re.compile(r"(?i)(\w+[ _])?units?|uom")
SHIFT = re.compile(r"(?i)shift|schicht|班次?")


@dataclass(frozen=True)
class Long:
    """Several `values` make a tag each, such as "Inlet / COD". So does one, if it is `qualified`."""

    tags: list[str]
    values: list[str]
    qualified: bool = False


def long_columns(
    sheet: Sheet, free: list[str], rows: Array, instants: Array, options: ReadOptions
) -> Long | None:
    """None unless the table has one row for each reading, or for each place at each time."""
    given = [*options.tag_column, *filter(None, [options.value_column])]
    texts = [name for name in free if _is_text(sheet.columns[name])]
    tags = [name for name in free if (TAG if name in texts else TAG_NUMBER).fullmatch(name)]
    values = [name for name in free if IS_VALUE.fullmatch(name) and sheet.columns[name].count()]
    repeats = len(np.unique(instants[:10_000])) < 0.6 * len(instants[:10_000])
    asked = any(find_name(name, free) for name in given) or (given and (repeats or (tags and values)))
    if asked:
        tags = [column_name(name, free, sheet.source) for name in options.tag_column] or tags
        values = [column_name(options.value_column, free, sheet.source)] if options.value_column else values
    elif not (repeats or (tags and values)):
        return None
    rest = [
        name for name in free if not (NAMED.fullmatch(name) or UNITS.fullmatch(name) or SHIFT.fullmatch(name))
    ]
    named, numbers = bool(tags), [name for name in rest if name not in (*texts, *tags)]
    if not tags:
        labels = [
            name for name in rest if name in texts and not marks_of(name, sheet.columns[name], long=True)
        ]
        tags = _telling_apart(sheet, labels, rows, instants) or [name for name in rest if TAG.fullmatch(name)]
    if not asked and not (tags and (values or numbers)):
        return None
    if (
        not tags
        or len(values) > 1
        or not (values := values or [name for name in numbers if name not in tags])
    ):
        raise InputError(
            f"{sheet.source} seems to have one row for each reading, but which columns name it and hold it? "
            f"Pass --tag-column and --value-column. There are: {', '.join(free)}."
        )
    has_name = not (IS_VALUE.fullmatch(values[0]) or IS_UNNAMED.fullmatch(values[0]))
    return Long(tags, values, len(values) > 1 or (has_name and not named and not asked))


def _telling_apart(sheet: Sheet, labels: list[str], rows: Array, instants: Array) -> list[str]:
    """The column, or else all of them, whose few words differ among the rows of each time."""
    first = rows[:20_000]
    for some in [*([name] for name in labels), labels] if labels else []:
        words = pl.DataFrame({str(place): sheet.columns[name][first] for place, name in enumerate(some)})
        distinct = words.with_columns(time=pl.Series(instants[: len(first)])).n_unique()
        if distinct > 0.9 * len(first) and 2 * words.n_unique() <= len(first):
            return some
    return []


def _is_text(column: pl.Series) -> bool:
    if column.dtype.is_numeric():
        return False
    kinds = [kind_of(cell.strip()) for cell in column.drop_nulls().head(200).cast(pl.String)]
    return kinds.count("text") > kinds.count("number")


def long_table(
    sheet: Sheet,
    free: list[str],
    long: Long,
    rows: Array,
    clock: Clock,
    reports: Array | None,
    options: ReadOptions,
) -> Table:
    tags = long.tags
    sheet.understood.append(
        f"one row for each reading, named by {' / '.join(tags)}, with its value in {', '.join(long.values)}"
    )
    texts = [
        sheet.columns[name][rows]
        .cast(pl.String)
        .str.strip_chars()
        .str.strip_suffix(".0" if sheet.columns[name].dtype.is_float() else "")
        for name in tags
    ]
    frame = pl.select(
        pl.concat_str(texts, separator=" / ", ignore_nulls=True).alias("tag"), time=pl.Series(clock.instants)
    )
    others = [name for name in free if name not in (*tags, *long.values)]
    marks = {name: marks_of(name, sheet.columns[name][rows], long=True) for name in others}
    units = next((sheet.columns[name] for name in others if UNITS.fullmatch(plain(name))), None)
    if not options.tag_column:
        _refuse_mixed_series(sheet, frame, [name for name in others if not marks[name]], rows, tags)
    parts = []
    for tag, places in frame.with_row_index().group_by("tag", maintain_order=True).agg("index").iter_rows():
        if not tag or tag.startswith("$RT_"):  # WinCC's markers for a start or a stop
            continue
        at = np.array(places)
        own = (
            clock[at]
            if clock.zoned
            else clock_of(sheet.source, Stamps(clock.instants[at] + clock.offsets[at]), None)
        )
        part = Table(sheet.source, len(at), {}, clock=own, reported=None if reports is None else reports[at])
        for value in long.values:
            name = f"{tag} / {value}" if long.qualified else tag
            values = values_of(sheet, name, sheet.columns[value][rows[at]], options.decimal, rows[at])
            for each in filter(None, marks.values()):
                if values.numbers is not None:
                    values.numbers = each[at].applied(values.numbers, values.rejected)
            add_column(part, name, values, "" if units is None else _unit(sheet, name, units[rows[at]]))
        parts.append(in_time_order(part))
    if not parts:
        raise InputError(f"{sheet.source} has no rows of data.")
    return joined(parts, options.period)


def _unit(sheet: Sheet, tag: str, cells: pl.Series) -> str:
    units = cells.cast(pl.String).str.strip_chars().replace("", None).drop_nulls().unique(maintain_order=True)
    if len({plain(unit) for unit in units}) > 1:
        sheet.doubts.append(f'"{tag}" comes in several units: {", ".join(units)}. They were not converted.')
    return units[0] if len(units) else ""


def _refuse_mixed_series(
    sheet: Sheet, frame: pl.DataFrame, others: list[str], rows: Array, tags: list[str]
) -> None:
    """If a tag has several readings at one time, and another column tells them apart, it names them too."""
    first = frame.head(20_000)
    if (distinct := first.n_unique()) > 0.9 * first.height:
        return
    for name in others:
        column = sheet.columns[name][rows[: first.height]]
        if not column.dtype.is_numeric() and first.with_columns(other=column).n_unique() > 1.1 * distinct:
            options = " ".join(f'--tag-column "{tag}"' for tag in [name, *tags])
            raise InputError(
                f'{sheet.source}: readings with one name and time differ in "{name}". '
                f"If that is part of the name, pass {options}."
            )
