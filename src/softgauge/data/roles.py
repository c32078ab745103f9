"""Which column is the time, the report time, the tag, the value or the quality."""

import re
from dataclasses import dataclass

import numpy as np
import polars as pl

from softgauge.arrays import Array
from softgauge.data.cells import IS_CLOCK, TIME_WORDS, kind_of
from softgauge.data.options import ReadOptions
from softgauge.data.sheet import Sheet
from softgauge.data.table import column_name, find_name, plain
from softgauge.data.times import as_numbers, counts_time
from softgauge.errors import InputError

type Group = list[str]  # the columns that together make one time
SAMPLED = re.compile(r"(?i)sampl|collect|taken|drawn|取样|采样|probe")
REPORTED = re.compile(
    r"(?i)report|releas|approv|authori[sz]|complet|enter|result|availab|analy[sz](?!.*start)|报告"
)
TAG = re.compile(
    r"(?i)(tag|var(iable)?|point|item|signal|channel|sensor|parameter|analyte|constituent|component|test|metric)"
    r"[ _]?(name|id)?|name|位号|测点|标签"
)
VALUE = re.compile(r"(?i)(\w+[ _])?(var)?(value|result|reading)|val|wert|数?值")
QUALITY = re.compile(
    r"(?i)(.*?)[ ._:(\[-]*(quality|validity|valid|status|flag|(?<![a-z])q[cf]?|质量)[)\]]?( \(\d+\))?"
)
BAD_WORDS = re.compile(
    r"bad.*|uncertain.*|questionable|invalid|false|suspect|fail.*|error|reject.*|cancel.*|b|坏"
)
ROW_NUMBER = re.compile(
    r"(?i)column \d+|#|n[or]\.?|index|row|record|line|scan|unnamed: \d+|序号|№|__index_level_0__"
)
CALENDAR = ("year", "month", "day", "hour", "minute", "second")


@dataclass(frozen=True)
class TimeColumns:
    times: list[Group]  # one for the table, or one in front of each tag
    reported: Group
    unused: list[str]


def time_columns(sheet: Sheet, options: ReadOptions) -> TimeColumns:
    names = list(sheet.columns)
    groups = _time_groups(sheet)
    given, reported = (_named(sheet, wanted, bool(groups)) for wanted in (options.time, options.reported))
    others = [group for group in groups if not {*group} & {*given, *reported}]
    if not reported and len(others) + bool(given) > 1:
        reported = next(
            (group for group in others if REPORTED.search(group[0]) and not SAMPLED.search(group[0])), []
        )
        others = [group for group in others if group != reported]
    timed = {name for group in groups for name in group}
    if given:
        times = [given]
    elif len(others) > 1 and all(
        names[names.index(group[-1]) + 1 :][:1] not in ([], *([name] for name in timed)) for group in others
    ):
        times = others
    else:
        times = sorted(others, key=lambda group: not SAMPLED.search(group[0]))[:1]
    return TimeColumns(
        times, reported, sorted(timed - {name for group in [*times, reported] for name in group})
    )


def _named(sheet: Sheet, wanted: list[str], has_own: bool) -> Group:
    """One set of options serves several files, so a file with clear times need not have these columns."""
    if has_own and not any(find_name(name, sheet.columns) for name in wanted):
        if wanted:
            sheet.doubts.append(
                f"There is no column {', '.join(wanted)} here, so the file's own times were used."
            )
        return []
    return [column_name(name, list(sheet.columns), sheet.source) for name in wanted]


def _time_groups(sheet: Sheet) -> list[Group]:
    groups: list[Group] = []
    kinds = {name: _time_kind(name, column) for name, column in sheet.columns.items()}
    names = list(kinds)
    for before, name, after in zip([None, *names], names, [*names[1:], None], strict=False):
        if kinds[name] == "date" and after and kinds[after] in ("clock", "share"):
            groups.append([name, after])
        elif (
            kinds[name] == "date"
            and before
            and kinds[before] == "clock"
            and not any(before in group for group in groups)
        ):
            groups.append([name, before])
        elif kinds[name] in ("date", "stamp"):
            groups.append([name])
    calendar = [found for part in CALENDAR if (found := find_name(part, names))]
    if not groups and [plain(name) for name in calendar[:3]] == list(CALENDAR[:3]):
        groups.append(calendar)
    written = [group for group in groups if not sheet.columns[group[0]].dtype.is_numeric()]
    return [
        group
        for group in groups
        if not written or group in written or SAMPLED.search(group[0]) or REPORTED.search(group[0])
    ]


def _time_kind(name: str, column: pl.Series) -> str | None:
    if column.dtype.is_numeric() and not TIME_WORDS.search(name):
        return None
    known = column.drop_nulls()
    sample = known.gather_every(len(known) // 60 + 1)
    if (numbers := as_numbers(sample)) is not None:
        if not TIME_WORDS.search(name) or not len(numbers := numbers.drop_nulls()):
            return None
        steps = np.diff(numbers.to_numpy())
        in_order = not len(steps) or max((steps >= 0).mean(), (steps <= 0).mean()) > 0.9
        large = np.median(numbers.to_numpy()) > 1e8
        if counts_time(numbers) and (in_order or large or re.search("(?i)date|stamp|^time$", name)):
            return "date" if (numbers % 1 == 0).all() and not large else "stamp"
        return "share" if plain(name) in ("time", "hour") and numbers.is_between(0, 240000).all() else None
    cells = [cell.strip() for cell in sample.cast(pl.String) if cell.strip()]
    times = [cell for cell in cells if kind_of(cell) == "time"]
    if 2 * len(times) <= len(cells) - 2 * (len(cells) < 6) or not times:
        return None
    dotted = all(re.fullmatch(r"[0-2]?\d\.[0-5]\d\.[0-5]\d", cell) for cell in times) and any(
        ".00" in cell for cell in times
    )
    if dotted or all(
        IS_CLOCK.fullmatch(cell) or cell.startswith(("1899-12-3", "1900-01-01")) for cell in times
    ):
        return "clock"
    clocks = {found[0] for cell in times if (found := IS_CLOCK.search(cell))}
    return "date" if all(not clock.strip("0:.") for clock in clocks) else "stamp"


def long_columns(
    sheet: Sheet, free: list[str], instants: Array, options: ReadOptions
) -> tuple[list[str], str] | None:
    """The tag columns and the value column, if the table has one row for each reading."""
    given = [*options.tag_column, *filter(None, [options.value_column])]
    texts = [name for name in free if _is_text(sheet.columns[name])]
    tags, values = (
        [name for name in among if pattern.fullmatch(name)]
        for pattern, among in ((TAG, texts), (VALUE, free))
    )
    repeats = len(np.unique(instants[:10_000])) < 0.6 * len(instants[:10_000])
    if any(find_name(name, free) for name in given) or (given and (repeats or (tags and values))):
        tags = [column_name(name, free, sheet.source) for name in options.tag_column] or tags
        values = [column_name(options.value_column, free, sheet.source)] if options.value_column else values
    elif not (tags and values):
        if not repeats:
            return None
        rest = [name for name in free if not QUALITY.fullmatch(name) and plain(name) not in ("unit", "units")]
        tags = (
            tags or [name for name in texts if name in rest] or [name for name in rest if TAG.fullmatch(name)]
        )
        values = [name for name in rest if name not in texts and name not in tags]
        if not tags or not values or (len(values) > 1 and not _tells_apart(sheet, tags)):
            return None
    if not tags or len(values) != 1:
        raise InputError(
            f"{sheet.source} seems to have one row for each reading, but which columns name it and hold it? "
            f"Pass --tag-column and --value-column. There are: {', '.join(free)}."
        )
    return tags, values[0]


def _tells_apart(sheet: Sheet, tags: list[str]) -> bool:
    return any(TAG.fullmatch(name) and sheet.columns[name].n_unique() > 1 for name in tags)


def _is_text(column: pl.Series) -> bool:
    if column.dtype.is_numeric():
        return False
    kinds = [kind_of(cell.strip()) for cell in column.drop_nulls().head(200).cast(pl.String)]
    return kinds.count("text") > kinds.count("number")


def marked_bad(name: str, column: pl.Series, *, codes: bool) -> Array | None:
    """The rows that this column marks as bad, or None if it is no quality column.

    With `codes`, bare numbers count too; beside a wide table's tag they might be a pump's state.
    """
    if not QUALITY.fullmatch(name) or column.n_unique() > 40:
        return None
    text = column.cast(pl.String).str.strip_chars().str.to_lowercase()
    counts = dict(text.drop_nulls().alias("word").value_counts().sort("word").iter_rows())
    if all(re.fullmatch(r"-?\d+(\.0)?", word) for word in counts):
        number = {word: float(word) for word in counts}
        if 192 in number.values():  # OPC's scale
            good = [word for word in counts if 192 <= number[word] < 256]
        elif not codes or not counts:
            return None
        elif "valid" in name.lower():
            good = [word for word in counts if number[word] == 1]
        else:
            good = [word for word in counts if number[word] == 100] or [max(counts, key=counts.__getitem__)]
        return (~text.is_in(good)).fill_null(False).to_numpy()
    if not codes and not any(word.startswith(("good", "bad", "ok", "valid", "invalid")) for word in counts):
        return None
    return text.is_in([word for word in counts if BAD_WORDS.fullmatch(word)]).fill_null(False).to_numpy()


def numbers_rows(name: str, values: Array) -> bool:
    steps = (
        np.diff(values[:2000]) if ROW_NUMBER.fullmatch(name) and np.isfinite(values[:2000]).all() else None
    )
    return (
        steps is not None
        and len(steps) > 3
        and bool(
            (values[:2000] % 1 == 0).all()
            and abs(np.median(steps)) in (1, 2)
            and max((steps > 0).mean(), (steps < 0).mean()) > 0.95
        )
    )
