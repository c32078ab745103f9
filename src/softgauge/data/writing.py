"""Results as a frame or a file. Text that we write can never become a spreadsheet's formula."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from softgauge.arrays import Array
from softgauge.data.table import SECOND, Clock
from softgauge.errors import InputError
from softgauge.files import PathLike, whole

FORMULA = r"^(\s*[=+\-@]|[\t\r])"


@dataclass(frozen=True)
class Results:
    """What `predict` gives for any kind of model, and what the user should know about it."""

    frame: pl.DataFrame
    clock: Clock | None = None
    notes: Sequence[str] = ()

    @classmethod
    def of(
        cls, columns: Mapping[str, Array | pl.Series], clock: Clock | None = None, notes: Sequence[str] = ()
    ) -> Results:
        frame = pl.DataFrame(dict(columns), nan_to_null=True)
        if clock and clock.zoned:
            times = pl.Series("time", clock.instants).cast(pl.Datetime("us", "UTC"))
            frame.insert_column(0, times.dt.convert_time_zone(clock.zone or "UTC"))
        elif clock:
            frame.insert_column(0, pl.Series("time", clock.instants + clock.offsets).cast(pl.Datetime("us")))
        return cls(frame, clock, notes)

    def save(self, path: PathLike) -> None:
        if (path := Path(path)).suffix.lower() in (".xlsx", ".xls", ".ods"):
            raise InputError(f"{path}: results are written as .csv, which Excel opens, or as .parquet.")
        with whole(path) as draft:
            if path.suffix.lower() == ".parquet":
                self.frame.write_parquet(draft)
            else:
                _write_csv(self.frame, self.clock, draft)


def like(given: Any, frame: pl.DataFrame) -> Any:
    """The frame as pandas, if that is what was given."""
    if not type(given).__module__.startswith("pandas"):
        return frame
    import narwhals as nw

    columns = {
        column.name: (column.cast(pl.String) if column.dtype == pl.Enum else column).to_numpy()
        for column in frame
    }
    result = nw.from_dict(columns, backend="pandas").to_native()
    if not isinstance(dtype := frame.dtypes[0], pl.Datetime):
        return result.set_axis(given.index)
    if dtype.time_zone:
        result["time"] = result["time"].dt.tz_localize("UTC").dt.tz_convert(dtype.time_zone)
    return result


def _write_csv(frame: pl.DataFrame, clock: Clock | None, path: Path) -> None:
    texts = [column for column in frame if column.dtype in (pl.String, pl.Enum)]
    frame = frame.with_columns(_inert(column.cast(pl.String)).replace("", None) for column in texts)
    if clock is not None:
        frame = frame.with_columns(_written(clock))
    frame.columns = _inert(pl.Series(frame.columns)).to_list()
    fractions = any(column.dt.microsecond().max() for column in frame if column.dtype == pl.Datetime)
    frame.write_csv(path, datetime_format="%Y-%m-%dT%H:%M:%S" + "%.6f" * bool(fractions))


def _inert(text: pl.Series) -> pl.Series:
    risky = text.str.contains(FORMULA) & text.cast(pl.Float64, strict=False).is_null()
    return ("'" + text).zip_with(risky.fill_null(False), text).alias(text.name)


def _written(clock: Clock) -> pl.Series:
    """Times stay in the zone of the file that they came from."""
    wall = pl.Series("time", clock.instants + clock.offsets).cast(pl.Datetime("us"))
    if not clock.zoned:
        return wall
    minutes, places = np.unique(clock.offsets // (60 * SECOND), return_inverse=True)
    suffixes = pl.Series(
        [f"{'-' if each < 0 else '+'}{abs(each) // 60:02}:{abs(each) % 60:02}" for each in minutes]
    )
    return wall.dt.to_string("%Y-%m-%dT%H:%M:%S%.f") + suffixes.gather(places)
