"""Where on the floor the locator can be trusted."""

from typing import Any

import numpy as np

from softgauge.apps.locate.methods import NAMES, Methods, ranges
from softgauge.apps.locate.survey import distances, group_means
from softgauge.apps.locate.validation import NOISES_DB, Validation
from softgauge.report import figures as fig
from softgauge.report.page import Page

HEADER = ["method", "mean error", "median", "90% within", "weight"]
LITTLE = 0.55  # of the error of always answering with the centre


def verdict(methods: Methods, checked: Validation) -> tuple[str, str]:
    misses, unit = checked.misses(), methods.survey.unit
    ours, blind = misses["this model"].mean(), misses[NAMES[-1]].mean()
    facts = (
        f"at {checked.cells.max() + 1} positions that the fit never saw, the mean error is {ours:.2f} "
        f"{unit}. "
        f"Always answering with the centre gives {blind:.2f} {unit}."
    )
    if ours > LITTLE * blind:
        advice = "It may tell the room, but hardly the place in it. More anchors, further apart, would help."
        decision = "do not deploy" if ours > 0.9 * blind else "use with care"
        return f"The signal says little about the position here: {facts} {advice}", decision
    return f"The signal tells the position: {facts}", "deploy"


def method_rows(checked: Validation) -> list[list[object]]:
    weights = [None, *(f"{weight:.0%}" for weight in checked.weights)]
    return [
        [name, *(f"{size:.2f}" for size in (misses.mean(), *np.quantile(misses, [0.5, 0.9]))), weight]
        for (name, misses), weight in zip(checked.misses().items(), weights, strict=True)
    ]


def floor_report(methods: Methods, checked: Validation, subtitle: str = "") -> Page:
    survey = methods.survey
    page = Page("Indoor position", f"{subtitle} From {survey.source}.".strip())
    page.verdict(*verdict(methods, checked))
    page.facts(
        {
            "positions": len(survey.places),
            "readings": len(survey.readings),
            "anchors": len(survey.names),
            "heard": f"{np.isfinite(survey.readings).mean():.0%}",
            "scatter about the map": f"{np.sqrt(methods.map.variances.mean()):.1f} dB",
        }
    )
    page.notes(survey.notes)
    page.figures(_floor(methods, checked))
    page.heading("The methods, at positions that they never saw")
    page.text("The radio map answers alone, unless a combination is surely better.")
    page.table(HEADER, method_rows(checked))
    shares, names = np.linspace(0, 1, 101), [*NAMES, "this model"]
    spread = [fig.line(np.quantile(checked.misses()[name], shares), 100 * shares, name) for name in names]
    noisy = [checked.misses(noise) for noise in range(len(NOISES_DB))]
    growth = [fig.line(NOISES_DB, [each[name].mean() for each in noisy], name) for name in names]
    for trace in (spread[-1], growth[-1]):
        trace["line"] = {"color": fig.INK, "dash": "dot"}
    page.figures(
        fig.figure(
            "How errors are spread", spread, f"error, {survey.unit}", "% of fixes", 400, margin={"t": 80}
        ),
        fig.figure(
            "As ranging noise grows",
            growth,
            "simulated noise added, dB",
            f"mean error, {survey.unit}",
            400,
            margin={"t": 80},
        ),
    )
    page.heading("From signal to distance")
    page.figures(_ranging(methods))
    given = np.where(np.isnan(survey.anchors[:, 0]), "estimated", "given")
    page.table(
        ["anchor", *survey.axes, "position", "heard", "scatter, dB"],
        [
            [name, f"{x:.2f}", f"{y:.2f}", how, f"{share:.0%}", f"{variance**0.5:.1f}"]
            for name, (x, y), how, share, variance in zip(
                survey.names,
                methods.map.anchors + survey.origin,
                given,
                np.isfinite(survey.readings).mean(axis=0),
                methods.map.variances,
                strict=True,
            )
        ],
    )
    return page


def _floor(methods: Methods, checked: Validation) -> fig.Figure:
    survey, grid = methods.survey, methods.map.grid
    table = group_means(np.column_stack([checked.truth, checked.misses()["this model"]]), checked.cells)
    places, misses = table[:, :2], table[:, 2]
    closeness = 1 / (distances(grid, places) + methods.map.step) ** 5
    (xs, columns), (ys, rows) = (np.unique(axis, return_inverse=True) for axis in (grid + survey.origin).T)
    errors = np.full((len(ys), len(xs)), np.nan)
    errors[rows, columns] = closeness @ misses / closeness.sum(axis=1)
    spots, places = methods.map.anchors + survey.origin, places + survey.origin
    colours, bar = (
        [[0, "#f5f8fc"], [0.5, "#f7c58b"], [1, fig.RED]],
        {"title": {"text": fig.listed([survey.unit])[0]}},
    )
    anchors = fig.points(spots[:, 0], spots[:, 1], "anchor", fig.BLUE, size=12, symbol="triangle-up")
    if len(survey.names) <= 30:
        anchors |= {"mode": "markers+text", "text": fig.listed(survey.names), "textposition": "top center"}
    traces = [
        fig.heatmap(xs, ys, errors, colorscale=colours, zmin=0, colorbar=bar, hoverongaps=False),
        fig.points(places[:, 0], places[:, 1], "surveyed", fig.INK, size=4),
        anchors,
    ]
    square: dict[str, Any] = {"yaxis": {"scaleanchor": "x"}, "xaxis": {"constrain": "domain"}}
    return fig.figure("Mean error over the floor", traces, survey.axes[0], survey.axes[1], 600, **square)


def _ranging(methods: Methods) -> fig.Figure:
    dbm, logs = ranges(methods.survey, methods.map)
    every, sweep = len(dbm) // 3000 + 1, np.linspace(dbm.min(), dbm.max(), 60)
    traces = [
        fig.points(dbm[::every], np.exp(logs[::every]), "readings", fig.GREY),
        fig.line(sweep, np.exp(methods.ranging.predict(sweep[:, None])), "BP network", fig.BLUE, width=3),
    ]
    return fig.figure("The ranging network", traces, "dBm", f"distance, {methods.survey.unit}")
