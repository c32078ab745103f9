"""The one reader that every command uses."""

from collections.abc import Mapping
from typing import Any

import msgspec

from softgauge.data.delimited import unfolded
from softgauge.data.joining import joined
from softgauge.data.options import ReadOptions
from softgauge.data.shapes import table_of
from softgauge.data.sources import sheets
from softgauge.data.table import Table
from softgauge.errors import InputError, suggestion

LISTS = ("time", "reported", "tag_column")
OF_THE_CLOCK = ("timezone", "date_order", "period")
LAYOUT = ("wide", "time", "tag_column", "value_column")


def read(data: Any, options: ReadOptions | None = None) -> Table:
    """`data` is a path, a database URL, a data frame, or a list of them to be joined."""
    if isinstance(data, Table):
        return data
    options = options or ReadOptions()
    sources = data if isinstance(data, list | tuple) else [data]
    if not sources:
        raise InputError("No data was given. Name a file.")
    found = (unfolded(sheet, options) for source in sources for sheet in sheets(source, options))
    return joined([table_of(sheet, options) for sheet in found], options.period)


def options_from(given: Mapping[str, Any]) -> ReadOptions:
    for name in given:
        if name not in ReadOptions.__struct_fields__:
            raise InputError(
                f"There is no option {name!r}. {suggestion(name, ReadOptions.__struct_fields__)}"
            )
    listed = {
        name: [value] if name in LISTS and isinstance(value, str) else value
        for name, value in given.items()
        if value
    }
    try:
        return msgspec.convert(listed, ReadOptions)
    except msgspec.ValidationError as error:
        raise InputError(f"An option for reading is wrong: {error}.") from error


def read_like(data: Any, before: ReadOptions, given: Mapping[str, Any]) -> Table:
    """Read as an earlier file was. If this one is laid out otherwise, only its clock's options stay."""
    earlier = {
        name: value for name, value in msgspec.to_builtins(before).items() if name in OF_THE_CLOCK + LAYOUT
    }
    said = {name: value for name, value in given.items() if value}
    try:
        return read(data, options_from(earlier | said))
    except InputError:
        if not earlier.keys() & LAYOUT:
            raise
    return read(data, options_from({name: earlier[name] for name in earlier.keys() & OF_THE_CLOCK} | said))


def read_labs(labs: Any, history: ReadOptions, given: Mapping[str, Any], own: Mapping[str, Any]) -> Table:
    """The options for the history serve for the lab file too, where they fit it, and its `own` come first."""
    shared = options_from(
        msgspec.to_builtins(history) | {name: value for name, value in given.items() if value}
    )
    own = {"encoding": shared.encoding, "reported": shared.reported, **own}
    return read_like(labs, msgspec.structs.replace(shared, period=None), own)
