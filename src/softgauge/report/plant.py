"""The report on an identified plant."""

import numpy as np

from softgauge.arrays import Array
from softgauge.build.control.excitation import correlation
from softgauge.build.control.identification import USELESS, Identification
from softgauge.control import Identified
from softgauge.control.identified import WARM_UP
from softgauge.control.responses import Response, step_responses
from softgauge.durations import spoken
from softgauge.report.figures import BLUE, COLOURS, GREY, ORANGE, Figure, extremes, figure, line, points
from softgauge.report.page import Page

LAGS = 30
STEP_HEADER = ("input", "from", "gain", "dead time", "63% after", "settled after")


def time_axis(period: float, scans: Array) -> tuple[Array, str]:
    if not period:
        return scans, "scans"
    longest = period * scans.max()
    unit, name = (3600, "hours") if longest > 20_000 else (60, "minutes") if longest > 600 else (1, "seconds")
    return scans * period / unit, name


def lasting(scans: int, period: float) -> str:
    return spoken(scans * period) if period else f"{scans} scan{'s' * (scans != 1)}"


def verdict(model: Identified) -> tuple[str, str]:
    share = model.free_run_rmse / model.target.spread
    decision = (
        "do not deploy"
        if share >= USELESS
        else "use with care"
        if model.warnings or share > 0.4
        else "deploy"
    )
    opening = {"deploy": "Fit to use", "use with care": "Use with care", "do not deploy": "Do not use"}[
        decision
    ]
    return (
        f"{opening}: running free over rows that were held out, it is off by {model.free_run_rmse:.3g}, "
        "which "
        f"is {share:.1%} of the spread of {model.target.name}."
    ), decision


def plant_facts(model: Identified) -> dict[str, object]:
    return {
        "free-run RMSE": model.free_run_rmse,
        "one-step RMSE": model.one_step_rmse,
        "networks": len(model.networks),
    }


def step_rows(model: Identified, steps: list[list[Response]]) -> list[tuple[object, ...]]:
    return [
        (
            tag.name,
            s.start,
            s.gain,
            *(lasting(n, model.period) for n in (s.dead_time, s.reaches(0.63), s.settling)),
        )
        for tag, each in zip(model.inputs, steps, strict=True)
        for s in each
    ]


def plant_report(found: Identification, subtitle: str = "") -> Page:
    model, record = found.model, found.record
    kind = "Model" if model.lead is None else "Inverse model"
    page = Page(f"{kind} of {model.target.name}", subtitle)
    page.verdict(*verdict(model))
    page.facts(plant_facts(model) | {"scans": len(record.values), "noise": model.noise})
    if notes := [*model.warnings, *record.notes]:
        page.notes(notes)
    inputs, measured = record.values[:, :-1], record.values[:, -1]
    since = np.arange(len(measured)) - np.maximum.accumulate(np.arange(len(measured)) * record.restarts)
    free, stepwise = (
        model.run(inputs, heard, record.restarts)
        for heard in (np.where(since < WARM_UP, measured, np.nan), measured)
    )
    page.heading("Free run")
    page.text(
        f"The model reads the target in the first {WARM_UP} scans, and then only the inputs. "
        "The held-out rows "
        "were estimated by networks that had not learned from them. They also chose the networks, so their "
        "error is a little flattering."
    )
    page.figures(_free_run(found, np.where(free[:, 3] == 2, np.nan, free[:, 0])))
    page.figures(
        *(_trend(model, tag.name, column) for tag, column in zip(model.inputs, inputs.T, strict=True))
    )
    steps = [step_responses(model, number) for number in range(len(model.inputs))]
    page.heading("Step responses")
    page.text("Each step is a tenth of the input's range, with the other inputs at their means.")
    page.figures(*(_steps(model, tag.name, each) for tag, each in zip(model.inputs, steps, strict=True)))
    page.table(STEP_HEADER, step_rows(model, steps))
    page.heading("Residual correlation")
    page.text(
        "Of the errors one step ahead. Between the dotted lines it is chance. "
        "Correlation with an input means "
        "dynamics that the model has missed; with the errors themselves, a disturbance."
    )
    page.figures(
        *_correlations(model, inputs, np.where(stepwise[:, 3] == 0, measured - stepwise[:, 0], np.nan))
    )
    page.heading("What was tried")
    page.table(
        ("best of its family", "held-out RMSE, first fold"), [(s, e) for e, s in found.families.values()]
    )
    page.text("The model is the mean of the middle estimates of these:")
    page.table(
        ("network", "count"), [(name, model.networks.count(name)) for name in dict.fromkeys(model.networks)]
    )
    return page


def _free_run(found: Identification, free: Array) -> Figure:
    model, measured = found.model, found.record.values[:, -1]
    rows, held = extremes(measured), np.flatnonzero(np.isfinite(found.held_out))
    x, unit = time_axis(model.period, np.arange(len(measured)))
    traces = [
        line(x[rows], measured[rows], "measured", GREY, width=3),
        line(x[rows], free[rows], "free run", BLUE),
    ]
    held = held[:: len(held) // 500 + 1]
    traces.append(points(x[held], found.held_out[held], "held out", ORANGE, size=3))
    return figure(model.target.name, traces, unit, model.target.unit)


def _trend(model: Identified, name: str, values: Array) -> Figure:
    (x, unit), rows = time_axis(model.period, np.arange(len(values))), extremes(values, 3000)
    return figure(name, [line(x[rows], values[rows], colour=BLUE)], unit, height=190)


def _steps(model: Identified, name: str, steps: list[Response]) -> Figure:
    count = min(max(step.settling for step in steps) * 5 // 4 + 3, len(steps[0].moved))
    x, unit = time_axis(model.period, np.arange(count))
    traces = [
        line(x, s.moved[:count], f"from {s.start:.4g}", c) for s, c in zip(steps, COLOURS, strict=False)
    ]
    return figure(f"A step of {steps[0].step:.3g} in {name}", traces, unit, f"change in {model.target.name}")


def _correlations(model: Identified, inputs: Array, errors: Array) -> list[Figure]:
    if (count := np.isfinite(errors).sum()) < LAGS:
        return []
    chance = [
        line([0, LAGS], [side * 2.58 / np.sqrt(count)] * 2, colour=GREY, dash="dot") for side in (-1, 1)
    ]
    own = line(np.arange(1, LAGS), correlation(errors, errors, LAGS)[1:], colour=BLUE)
    crossed = [
        line(np.arange(LAGS), correlation(errors, column, LAGS), tag.name, COLOURS[k % len(COLOURS)])
        for k, (tag, column) in enumerate(zip(model.inputs, inputs.T, strict=True))
    ]
    return [
        figure("With themselves", [own, *chance], "scans earlier"),
        figure("With the inputs", [*crossed, *chance], "scans earlier"),
    ]
