"""How the tags relate to the target and to each other."""

from collections.abc import Sequence

import numpy as np

from softgauge.arrays import Array
from softgauge.build import guards
from softgauge.build.fitting import Built
from softgauge.report import figures
from softgauge.report.figures import BLUE, ORANGE, RED, Figure, figure, line
from softgauge.report.page import Page

MOST_TAGS = 40


def correlations(values: Array) -> Array:
    centred = values - values.mean(axis=0)
    unit = centred / (np.linalg.norm(centred, axis=0) + 1e-300)
    return unit.T @ unit


def correlation_map(names: Sequence[str], values: Array) -> Figure:
    colours = [[0, ORANGE], [0.5, "#ffffff"], [1, BLUE]]
    cells = figures.heatmap(names, names, correlations(values), zmin=-1, zmax=1, colorscale=colours)
    axes = {"xaxis": {"type": "category"}, "yaxis": {"type": "category", "autorange": "reversed"}}
    return figure("Correlation between tags", [cells], "", "", 420, **axes)


def add_analysis(page: Page, built: Built) -> None:
    plan, clock = built.plan, built.plan.record.history.clock
    columns = [plan.screened.columns[tag.name] for tag in built.sensor.tags if not tag.words]
    if len(columns) < 2:
        return
    page.heading("The tags themselves")
    rows = guards.spread_over(plan.record, 2000)
    values, every = np.column_stack([column.clean(rows) for column in columns]), len(columns) // MOST_TAGS + 1
    names = [column.tag.name for column in columns[::every]]
    plots = [correlation_map(names, values[:, ::every])]
    for lesson in (study.lesson for study in plan.studies if not study.lesson.target.classes):
        found = correlations(
            np.column_stack([lesson.y, *(column.clean(lesson.rows) for column in columns[::every])])
        )[0, 1:]
        bars = figures.bars(names, found, [BLUE if each > 0 else ORANGE for each in found])
        plots.append(
            figure(
                f"Correlation with {lesson.target.name}, with no delay",
                [bars],
                height=420,
                yaxis={"type": "category"},
            )
        )
    page.figures(*plots)
    pca, limits = guards.components(values)
    page.text(
        f"{pca.n_components_} principal components hold {pca.explained_variance_ratio_.sum():.0%} of the "
        "tags' variance. T² is high where the plant runs far from usual, and Q where the tags stop "
        "agreeing. Above either limit, an estimate is uncertain."
    )
    x = clock.wall(clock.instants[rows]) if clock else rows + 1
    page.figures(
        *(
            figure(
                name,
                [line(x, each, colour=BLUE), line(x[[0, -1]], [limit] * 2, colour=RED, dash="dot")],
                "" if clock else "row",
                height=260,
            )
            for name, each, limit in zip(
                ("Hotelling's T²", "Q"), (pca.t_squared(values), pca.q(values)), limits, strict=True
            )
        )
    )
