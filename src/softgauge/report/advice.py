"""The report on advice: what it gains, and what each limit costs."""

import numpy as np
from msgspec.structs import replace

from softgauge.arrays import Array
from softgauge.control import Adviser
from softgauge.report.figures import BLUE, GREY, ORANGE, RED, Figure, figure, line, points
from softgauge.report.page import Page

MOST_ROWS = 150
SWEEP = 14


def advice_report(adviser: Adviser, rows: Array, subtitle: str = "") -> Page:
    """`rows` are present values, with a column for each of the sensor's tags."""
    rows = rows[:: len(rows) // MOST_ROWS + 1]
    advice, goal = [adviser.for_row(row) for row in rows], adviser.targets[adviser.goal]
    after = np.array([list(each.expected.values()) for each in advice])
    before = np.where(np.isnan(after), np.nan, adviser.steady.corrected(1e30, None).at(rows).estimate)
    changed = np.array([each.changed for each in advice])
    page = Page(f"Advice on {goal}", subtitle)
    if not changed.any():
        page.verdict(f"No change is advised in any of the {len(rows)} rows that are shown.", "use with care")
        return page
    gain = (after - before)[changed, adviser.goal].mean()
    page.verdict(
        f"In {changed.sum()} of the {len(rows)} rows that are shown a change is advised, and the model "
        f"expects it to move {goal} by {gain:+.3g} on average."
    )
    settings = np.array([list(each.settings.values()) for each in advice])
    now, then = (
        np.hstack(parts)[changed].mean(axis=0)
        for parts in ((rows[:, adviser.adjusted], before), (settings, after))
    )
    page.table(("mean of", "now", "advised"), zip(adviser.names + adviser.targets, now, then, strict=True))
    if limited := [k for k in np.flatnonzero(np.isfinite(adviser.limits).any(axis=0)) if k != adviser.goal]:
        page.heading("The trade-off")
        page.text("Each line is the best that is expected in one typical row, as that limit alone is moved.")
        central = np.linalg.norm(adviser.support.whitened(np.nan_to_num(rows[changed])), axis=1).argmin()
        page.figures(*(_trade_off(adviser, int(k), rows[changed][central], before, after) for k in limited))
    return page


def _trade_off(adviser: Adviser, target: int, row: Array, before: Array, after: Array) -> Figure:
    name, goal, ends = adviser.targets[target], adviser.goal, adviser.limits[:, target]
    others = [
        f"{other}{sign}{float(end)!r}"
        for other, both in zip(adviser.targets, adviser.limits.T, strict=True)
        for sign, end in zip((">=", "<="), both, strict=True)
        if other != name and np.isfinite(end)
    ]
    best, seen = [], np.append(before[:, target], after[:, target])
    for limit in np.linspace(np.nanmin(seen), np.nanmax(seen), SWEEP).tolist():
        aim = replace(adviser.aim, limits=[*others, f"{name}{'<=' if ends[1] < np.inf else '>='}{limit!r}"])
        if (advice := Adviser(adviser.sensor, aim).for_row(row)).changed:
            best.append([advice.expected[name], advice.expected[adviser.targets[goal]]])
    heights = [np.nanmin([before[:, goal], after[:, goal]]), np.nanmax([before[:, goal], after[:, goal]])]
    frontier = np.reshape(sorted(best), (-1, 2))
    traces = [
        points(before[:, target], before[:, goal], "now", GREY),
        points(after[:, target], after[:, goal], "advised", BLUE),
        line(frontier[:, 0], frontier[:, 1], "best for a limit", ORANGE, width=2.5),
        *(line([end, end], heights, "limit", RED, dash="dot") for end in ends[np.isfinite(ends)]),
    ]
    return figure(f"{adviser.targets[goal]} against {name}", traces, name, adviser.targets[goal], 400)
