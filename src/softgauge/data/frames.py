"""Sources whose columns already have names and types: data frames and SQL queries."""

import re
from typing import Any

import numpy as np
import polars as pl

from softgauge.data.layout import unique_names
from softgauge.data.options import MOST_BYTES
from softgauge.data.sheet import Sheet, check_size
from softgauge.errors import InputError
from softgauge.files import existing


def from_polars(source: str, frame: pl.DataFrame) -> Sheet:
    check_size(source, *frame.shape)
    usable = [
        column
        for column in frame
        if not column.dtype.is_nested() and column.dtype not in (pl.Object, pl.Binary)
    ]
    return Sheet(
        source, dict(zip(unique_names([column.name.strip() for column in usable]), usable, strict=True))
    )


def from_frame(frame: Any) -> Sheet:
    import narwhals as nw

    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return from_polars("the data frame", frame.lazy().collect())
    if nw.dependencies.is_pandas_series(frame):
        frame = frame.to_frame()
    if nw.dependencies.is_pandas_dataframe(frame):
        if frame.index.dtype.kind == "M" or frame.index.name is not None:
            frame = frame.reset_index(allow_duplicates=True)
        frame = frame.set_axis(unique_names(list(map(str, frame.columns))), axis=1)
    try:
        columns = nw.from_native(frame, eager_only=True).iter_columns()
    except TypeError as error:
        raise InputError(
            f"Data must be a path, or a pandas or Polars frame, not a {type(frame).__name__}."
        ) from error
    return from_polars("the data frame", pl.DataFrame([_series(column) for column in columns]))


def _series(column: Any) -> pl.Series:
    """By way of NumPy, so that pyarrow is not needed."""
    import narwhals as nw

    if column.dtype.is_numeric():
        return pl.Series(column.name, column.cast(nw.Float64).to_numpy())
    if column.dtype == nw.Datetime:
        zone = column.dtype.time_zone
        naive = column.dt.convert_time_zone("UTC").dt.replace_time_zone(None) if zone else column
        times = pl.Series(column.name, naive.to_numpy().astype("datetime64[us]"))
        if not zone:
            return times
        if "/" in zone or zone == "UTC":
            return times.dt.replace_time_zone("UTC").dt.convert_time_zone(zone)
    missing = np.asarray(column.is_null().to_numpy())
    return pl.Series(
        column.name,
        [None if gone else str(cell) for cell, gone in zip(column.to_list(), missing, strict=True)],
        pl.String,
    )


def without_password(url: str) -> str:
    return re.sub(r"(?i)(://[^:/@]*:)\S*(?=@)|((?:password|pwd)(?:=|%3D))[^&;#]*", r"\1\2***", url)


def from_database(url: str, query: str | None) -> Sheet:
    import sqlalchemy

    source = without_password(url)
    if not re.match(r"(?i)\s*(select|with)\b", query or ""):
        raise InputError(f'{source} needs a query that only reads. Pass --query "SELECT ...".')
    try:
        address = sqlalchemy.make_url(url)
        if address.get_backend_name() == "sqlite":
            existing(address.database or "", 100 * MOST_BYTES)  # connecting would create it
        with sqlalchemy.create_engine(
            address, poolclass=sqlalchemy.NullPool
        ).connect() as connection:  # never commits
            result = connection.exec_driver_sql(query or "", execution_options={"no_parameters": True})
            names, parts = unique_names(list(result.keys())), []
            for rows in result.partitions(100_000):
                cells = zip(names, zip(*rows, strict=True), strict=True)
                parts.append(pl.DataFrame([pl.Series(name, values, strict=False) for name, values in cells]))
                check_size(source, 100_000 * (len(parts) - 1), len(names))
    except ImportError as error:
        raise InputError(f"{source} needs its database driver: pip install {error.name}") from error
    except sqlalchemy.exc.SQLAlchemyError as error:
        raise InputError(f"{source}: {without_password(str(error).splitlines()[0])}") from None
    if not parts:
        raise InputError(f"{source}: the query gave no rows.")
    return from_polars(source, pl.concat(parts, how="vertical_relaxed"))
