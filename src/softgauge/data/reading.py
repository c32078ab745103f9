"""The one reader that every command uses."""

from typing import Any

from softgauge.data.joining import joined
from softgauge.data.options import ReadOptions
from softgauge.data.shapes import table_of
from softgauge.data.sources import sheets
from softgauge.data.table import Table
from softgauge.errors import InputError


def read(data: Any, options: ReadOptions | None = None) -> Table:
    """`data` is a path, a database URL, a data frame, or a list of them to be joined."""
    if isinstance(data, Table):
        return data
    options = options or ReadOptions()
    sources = data if isinstance(data, list | tuple) else [data]
    if not sources:
        raise InputError("No data was given. Name a file.")
    return joined(
        [table_of(sheet, options) for source in sources for sheet in sheets(source, options)], options.period
    )
