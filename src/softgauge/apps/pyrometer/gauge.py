"""The calibrated camera: a sensor from red, green and blue counts to kelvin."""

from pathlib import Path
from typing import Any

from softgauge.data.writing import Results
from softgauge.durations import Duration
from softgauge.errors import InputError
from softgauge.sensor import Sensor, checks
from softgauge.vision import batch, images
from softgauge.vision.footage import VIDEOS, Footage

SATURATED, DARK = 0.995, 0.08  # the brightest channel, as a share of full scale
REASONS = {
    checks.UNUSUAL: "the colour is not clearly that of a grey body within the calibrated range",
    checks.OUTSIDE: "too dark to read",
    checks.FAR: "the brightest channel is saturated",
}


class Pyrometer(Sensor, kw_only=True):
    full_scale: float
    span: tuple[float, float]  # of the calibration, in kelvin
    tone: str
    method: str

    def __post_init__(self) -> None:
        Sensor.__post_init__(self)
        if len(self.tags) != 3 or not (self.full_scale > 0 and self.span[0] < self.span[1]):
            raise ValueError("it is not a pyrometer")

    def reason(self, code: int, culprit: int) -> str:
        return REASONS.get(code) or Sensor.reason(self, code, culprit)

    def results(
        self, data: Any, labs: Any = None, lab_delay: Duration | None = None, **options: Any
    ) -> Results:
        """A table gives a row for each colour. Images give a row each, for their largest target."""
        if not names_footage(data):
            return Sensor.results(self, data, labs, lab_delay, **options)
        from softgauge.apps.pyrometer.field import COLUMNS, Reader

        if labs or options:
            raise InputError("Labs, and the options for reading tables, do not apply to images.")
        reader = Reader(self)
        done = batch.each(
            lambda image, frame: reader.field(image, frame.name).targets, Footage.of(data), "Reading"
        )
        rows = [row for each in done for row in batch.rows(each, (each.result or [])[:1])]
        return Results(batch.table(rows, COLUMNS))


def names_footage(data: Any) -> bool:
    return all(
        isinstance(each, str | Path)
        and (Path(each).suffix.lower() in images.SUFFIXES + VIDEOS or Path(each).is_dir())
        for each in (data if isinstance(data, list | tuple) else [data])
    )
