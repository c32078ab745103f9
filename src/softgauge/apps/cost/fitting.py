"""From a table of past projects to an estimator and its report."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from softgauge.apps.cost.features import Feature, feature_signal, features_of
from softgauge.apps.cost.gauge import Cost, gauge_of
from softgauge.apps.cost.projects import Projects, projects_of
from softgauge.apps.cost.report import cost_report
from softgauge.apps.cost.study import Study, study_of
from softgauge.cores import one_blas_thread
from softgauge.data.options import ReadOptions
from softgauge.data.reading import options_from, read
from softgauge.data.table import find_name
from softgauge.data.writing import Results
from softgauge.graph.evaluating import evaluated
from softgauge.report.page import Page
from softgauge.sensor.given import as_wide
from softgauge.simulators import buildings


@dataclass(frozen=True)
class Estimated:
    model: Cost
    report: Page
    projects: Projects
    features: list[Feature]
    studies: list[Study]


def fit(
    data: Any,
    target: str | Sequence[str] = (),
    *,
    date: str | None = None,
    index: Any = None,
    ignore: Sequence[str] = (),
    subtitle: str = "",
    **reading: Any,
) -> Estimated:
    """`index` is a column of the projects, or a table of dates and index values."""
    options = options_from(as_wide(reading))
    table = read(data, options)
    if index is not None and not (
        isinstance(index, str) and (find_name(index, table.names) or "." not in index)
    ):
        index = read(index, ReadOptions(date_order=options.date_order, decimal=options.decimal))
    projects = projects_of(table, [target] if isinstance(target, str) else target, date, index, ignore)
    features = features_of(projects)
    with one_blas_thread():
        rows = evaluated(partial(feature_signal, projects, features), projects.given)
        studies = [study_of(projects, features, rows, name) for name in projects.results]
    model = gauge_of(projects, features, studies, reading=options, warnings=projects.notes)
    return Estimated(model, cost_report(projects, features, studies, subtitle), projects, features, studies)


def simulate(folder: Path) -> tuple[Path, Path, Path]:
    """Write past projects, a price index, and three new projects: one usual, one later, one odd."""
    new = buildings.projects(3, seed=1).drop(buildings.TARGETS)
    new[0, "year"], new[1, "year"], new[2, "year"], new[2, "floor_area"] = 2023, 2027, 2023, 250_000
    files = (folder / "projects.csv", folder / "index.csv", folder / "new.csv")
    for frame, path in zip((buildings.projects(80), buildings.price_index(), new), files, strict=True):
        Results(frame).save(path)
    return files
