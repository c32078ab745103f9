"""From a table of calibration points to a meter and its certificate."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from softgauge.apps.oxygen.calibration import Calibration, calibration_of
from softgauge.apps.oxygen.meter import Oxygen, meter_of
from softgauge.apps.oxygen.points import Columns, points_of
from softgauge.apps.oxygen.report import certificate
from softgauge.cores import one_blas_thread
from softgauge.data.reading import options_from, read
from softgauge.data.writing import Results
from softgauge.report.page import Page
from softgauge.sensor.given import as_wide
from softgauge.simulators.ultrasonic import transit_times


@dataclass(frozen=True)
class Calibrated:
    model: Oxygen
    report: Page
    calibration: Calibration


def fit(
    data: Any, columns: Columns | None = None, gas: str = "auto", subtitle: str = "", **reading: Any
) -> Calibrated:
    options = options_from(as_wide(reading))
    points = points_of(read(data, options), columns or Columns())
    with one_blas_thread():
        made = calibration_of(points, gas)
    meter = meter_of(made, reading=options, warnings=[*points.table.doubts, *points.notes])
    return Calibrated(meter, certificate(meter, made, subtitle), made)


def simulate(folder: Path) -> tuple[Path, Path]:
    """Write calibration points, two of them spoilt, and other readings of the same cell."""
    points, files = transit_times(60, seed=0), (folder / "calibration.csv", folder / "readings.csv")
    points[11, "t_up_us"] += 25.0  # one cycle at 40 kHz
    points[37, "oxygen_pct"] -= 10.0
    Results(points).save(files[0])
    Results(transit_times(200, seed=1)).save(files[1])
    return files
