"""From a survey to a locator and its report."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from softgauge.apps.locate.locator import WALKING, Locate, locator_of
from softgauge.apps.locate.methods import Methods
from softgauge.apps.locate.report import floor_report
from softgauge.apps.locate.survey import UNITS, survey_of
from softgauge.apps.locate.validation import Validation, validated
from softgauge.cores import one_blas_thread
from softgauge.data.options import ReadOptions
from softgauge.data.reading import options_from, read
from softgauge.data.writing import Results
from softgauge.errors import InputError
from softgauge.report.page import Page
from softgauge.sensor.given import as_wide
from softgauge.simulators import radio


@dataclass(frozen=True)
class Surveyed:
    model: Locate
    report: Page
    methods: Methods
    validation: Validation


def fit(
    data: Any,
    anchors: Any = None,
    *,
    x: str | None = None,
    y: str | None = None,
    signals: Sequence[str] = (),
    speed: float | None = None,
    subtitle: str = "",
    **reading: Any,
) -> Surveyed:
    """With a `speed`, the model itself smooths a track, so exported code and the live service do too."""
    if speed is not None and not 0 < speed < 1e6:
        raise InputError(f"--speed is {speed:g}, and must be above 0. Walking is about 1 m/s.")
    options = options_from(as_wide(reading))
    listed = (
        None
        if anchors is None
        else read(anchors, ReadOptions(encoding=options.encoding, decimal=options.decimal))
    )
    survey = survey_of(read(data, options), listed, x, y, signals)
    with one_blas_thread():
        checked, methods = validated(survey), Methods.of(survey)
    walking = WALKING / UNITS.get(survey.unit, 1.0)
    model = locator_of(methods, checked, reading=options, warnings=survey.notes, speed=speed or walking)
    return Surveyed(
        model.tracking() if speed else model, floor_report(methods, checked, subtitle), methods, checked
    )


def simulate(folder: Path) -> tuple[Path, Path, Path]:
    """Write a warehouse's survey, its anchors, and a walk through it."""
    files = (folder / "survey.csv", folder / "anchors.csv", folder / "walk.csv")
    for frame, path in zip((radio.survey(), radio.anchors(), radio.walk(300)), files, strict=True):
        Results(frame).save(path)
    return files
