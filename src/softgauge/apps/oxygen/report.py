"""The calibration certificate."""

from itertools import pairwise

import numpy as np

from softgauge.apps.oxygen.calibration import THERMOMETER, Calibration
from softgauge.apps.oxygen.meter import Oxygen
from softgauge.arrays import Array
from softgauge.report import figures as fig
from softgauge.report.page import Page

GASES = {
    "concentrator": "from a concentrator (argon rises with the oxygen)",
    "blend": "pure oxygen blended with air",
    "nitrogen": "oxygen in nitrogen, without argon",
}
BAND_HEADER = ["band", "points", "mean error", "RMS error", "largest error", "largest relative error"]
GROSS_HEADER = ["point", "quantity", "reference", "meter", "likely cause"]
LIMIT = 1.5  # points: what makers of such meters state
MOST_DRAWN = 3000


def verdict(made: Calibration) -> tuple[str, str]:
    errors = made.fits[0].errors[made.kept]
    largest, rms = np.abs(errors).max(), np.sqrt(np.mean(errors**2))
    facts = (
        f"over {len(errors)} points, each left out of its own fit, the oxygen error is {rms:.2f} points RMS "
        f"and {largest:.2f} at most."
    )
    if largest > 2 * LIMIT:
        return (
            f"Do not use: {facts} Check the columns, and that the gas was dry and had settled.",
            "do not deploy",
        )
    if largest > LIMIT:
        return f"Use with care: {facts} That is more than the usual ±{LIMIT} points.", "use with care"
    return f"Within ±{LIMIT} points: {facts}", "deploy"


def bands(made: Calibration, number: int) -> list[list[object]]:
    truth, errors = (
        made.points[made.points.references[number]][made.kept],
        -made.fits[number].errors[made.kept],
    )
    edges = np.linspace(truth.min(), truth.max(), 5) if number else np.array([0, 20, 40, 60, 80, 100])
    places, rows = np.searchsorted(edges[1:-1], truth, "right"), list[list[object]]()
    for place, (low, high) in enumerate(pairwise(edges)):
        if (inside := places == place).any():
            rows.append([f"{low:.3g} to {high:.3g}", *_band(truth[inside], errors[inside], truth.max())])
    return [*rows, ["all", *_band(truth, errors, truth.max())]]


def _band(truth: Array, errors: Array, full_scale: float) -> list[object]:
    large = np.abs(truth) >= 0.05 * full_scale  # near zero, a relative error means nothing
    relative = f"{np.abs(errors[large] / truth[large]).max():.2%}" if large.any() else None
    sizes = (np.sqrt(np.mean(errors**2)), np.abs(errors).max())
    return [len(truth), f"{errors.mean():+.3f}", *(f"{size:.3f}" for size in sizes), relative]


def gross_errors(made: Calibration) -> list[list[object]]:
    points, rows = made.points, list[list[object]]()
    estimates = [made.estimates(number) for number in range(len(made.fits))]
    for at in np.flatnonzero(~made.kept):
        number = int(made.wrong[:, at].argmax())
        if len(made.fits) == 1:
            cause = "a missed cycle, or a wrong reference or temperature"
        elif made.wrong[:, at].all():
            cause = "a transit time, as when a cycle is missed"
        else:
            cause = "the reference flow" if number else "the reference oxygen, or the temperature"
        name, row = points.references[number], int(points.rows[at])
        point = points.table.clock.written(row) if points.table.clock else row + 1
        rows.append([point, name, float(points[name][at]), float(estimates[number][at]), cause])
    return rows


def certificate(meter: Oxygen, made: Calibration, subtitle: str = "") -> Page:
    points, kept, oxygen = made.points, made.kept, made.fits[0]
    page = Page("Oxygen meter calibration", f"{subtitle} From {points.table.source}.".strip())
    page.verdict(*verdict(made))
    celsius = points.celsius(points[points.temperature])[kept]
    page.facts(
        {
            "points used": int(kept.sum()),
            "gross errors": int((~kept).sum()),
            "oxygen, %": "{:.3g} to {:.3g}".format(*np.quantile(points[points.references[0]][kept], [0, 1])),
            "temperature, °C": f"{celsius.min():.3g} to {celsius.max():.3g}",
            "inside the 90% interval": f"{meter.validation[points.references[0]].coverage:.0%}",
        }
    )
    page.notes(meter.warnings)
    every = slice(None, None, len(celsius) // MOST_DRAWN + 1)
    for number, name in enumerate(points.references):
        page.heading(f"Error of {name}: the meter less the reference")
        truth, errors = points[name][kept][every], -made.fits[number].errors[kept][every]
        page.figures(
            _error_curve("Over the range", truth, errors, name),
            _error_curve("Over temperature", celsius[every], errors, "°C"),
        )
        page.table(BAND_HEADER, bands(made, number))
    page.heading("Gross errors")
    if kept.all():
        page.text("None was found.")
    else:
        page.text("These points were left out. Points count from 1, below the header.")
        page.table(GROSS_HEADER, gross_errors(made))
    page.heading("The cell")
    path, delay = made.cell.geometry(oxygen.constants)
    page.text(
        "The constants are effective values: they trade off against each other, and are no measurements."
    )
    page.table(
        ["constant", "value"],
        [
            ["gas", GASES[made.cell.gas.source]],
            ["path, in mm if the times are in µs", path / 1000],
            ["delay of the electronics, in the times' unit", delay],
            ["thermometer's offset, K", THERMOMETER * float(oxygen.constants[2])],
            ["RBF units", len(oxygen.centres) or "none: the law leaves only noise"],
        ],
    )
    return page


def _error_curve(title: str, across: Array, errors: Array, label: str) -> fig.Figure:
    ends, size = [across.min(), across.max()], 2 * np.sqrt(np.mean(errors**2))
    limits = [
        fig.line(ends, [sign * size] * 2, name, fig.GREY, dash="dot")
        for sign, name in ((1, "±2 RMS"), (-1, ""))
    ]
    return fig.figure(title, [*limits, fig.points(across, errors, colour=fig.BLUE)], label, "error", 300)
