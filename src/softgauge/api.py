"""The functions of `import softgauge`."""

import os
from collections.abc import Sequence
from datetime import timedelta
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from softgauge.data.options import ReadOptions
from softgauge.files import PathLike, check_outputs
from softgauge.graph import file

if TYPE_CHECKING:
    from softgauge.sensor import Sensor

# Each kind of model file, and the class that holds it. A class is imported only when it is needed.
KINDS = {
    "sensor": "softgauge.sensor:Sensor",
    "identified": "softgauge.control:Identified",
    "controller": "softgauge.control:Controller",
    "locate": "softgauge.apps.locate:Locate",
    "cost": "softgauge.apps.cost:Cost",
    "diagnose": "softgauge.apps.diagnose:Diagnose",
    "oxygen": "softgauge.apps.oxygen:Oxygen",
    "pyrometer": "softgauge.apps.pyrometer:Pyrometer",
    "finder": "softgauge.apps.pyrometer:Finder",
    "matcher": "softgauge.apps.pyrometer:Matcher",
    "defects": "softgauge.apps.defects:Defects",
    "plates": "softgauge.apps.plates:Plates",
}


def fit(
    data: Any = None,
    labs: Any = None,
    target: str | Sequence[str] | None = None,
    *,
    recipe: PathLike | dict[str, Any] | None = None,
    report: PathLike | None = None,
    **settings: Any,
) -> Sensor:
    """Build and validate a sensor from paths or data frames.

    `settings` are those of a recipe, such as `model="pls"` or `lab_delay="4h"`, and the reader's
    options, such as `date_order="dmy"`. `report` names an HTML file to write.
    """
    from softgauge.build.fitting import build
    from softgauge.build.recipe import recipe_from

    settings = {
        key: f"{value.total_seconds():f}s" if isinstance(value, timedelta) else value
        for key, value in settings.items()
    }
    reading = {key: settings.pop(key) for key in ReadOptions.__struct_fields__ if key in settings}
    sources = {"data": data, "labs": labs}
    files = {key: source for key, source in sources.items() if _names_files(source)}
    made = recipe_from(recipe, target=target, read=settings.pop("read", {}) | reading, **files, **settings)
    check_outputs([Path(report)] if report else [], made.data + made.labs)
    built = build(made, None if "data" in files else data, None if "labs" in files else labs)
    if report:
        from softgauge.report.sensor import sensor_report

        sensor_report(built).save(report)
    return built.sensor


def _names_files(source: Any) -> bool:
    return all(
        isinstance(each, str | os.PathLike)
        for each in (source if isinstance(source, list | tuple) else [source])
    )


def load(path: PathLike) -> Any:
    """Open a model file of any kind."""
    module, _, name = KINDS.get(file.kind_of(path), KINDS["sensor"]).partition(":")
    return file.load(path, getattr(import_module(module), name))


def read(data: Any, **options: Any) -> Any:
    """Plant data as every command understands it: a Polars frame, with bad values as nulls."""
    import numpy as np
    import polars as pl

    from softgauge.data import reading
    from softgauge.data.writing import Results

    table = reading.read(data, reading.options_from(options))
    columns: dict[str, Any] = {
        name: pl.Series(words.tolist(), dtype=pl.String).replace("", None)
        for name, words in table.words.items()
    }
    columns |= {name: np.where(np.isfinite(values), values, np.nan) for name, values in table.numbers.items()}
    return Results.of(
        {name + "_" * (name == "time" and bool(table.clock)): columns[name] for name in table.names},
        table.clock,
    ).frame
