"""The report on a fitted sensor: the verdict first, then the evidence, then what was done to the data."""

import msgspec
import numpy as np

from softgauge.build.fitting import Built
from softgauge.data.describe import listed
from softgauge.durations import spoken
from softgauge.report import figures
from softgauge.report.figures import BLUE, GREY, ORANGE, Figure, figure, line, points
from softgauge.report.page import Page
from softgauge.report.tags import add_analysis
from softgauge.report.wording import EFFECT_HEADER, NO_EFFECT, effect_row, score_facts
from softgauge.sensor.effects import response_times
from softgauge.sensor.scores import LAST_LAB


def sensor_report(built: Built, subtitle: str = "") -> Page:
    sensor, history = built.sensor, built.plan.record.history
    span = (
        f", {history.clock.written(0)[:10]} to {history.clock.written(-1)[:10]}, every "
        f"{spoken(sensor.period)}"
        if history.clock
        else ""
    )
    page = Page(
        f"Soft sensor for {', '.join(target.name for target in sensor.targets)}",
        f"{subtitle} {history.rows:,} rows{span}".strip(),
    )
    several = len(sensor.targets) > 1
    for name, score in sensor.validation.items():
        page.verdict(f"{name}. " * several + score.verdict, score.decision)
    for warning in sensor.warnings:
        page.verdict(warning, "use with care")
    for number, target in enumerate(sensor.targets):
        if several:
            page.heading(target.name)
        add_validation(page, built, number)
        add_effects(page, built, number)
        add_candidates(page, built, number)
    add_cleaning(page, built)
    add_analysis(page, built)
    return page


def add_validation(page: Page, built: Built, number: int) -> None:
    target, each = built.sensor.targets[number], built.validation.comparisons[number]
    page.facts(score_facts(built.sensor.validation[target.name]))
    page.text(f"{built.validation.method} The saved sensor was then built the same way from all the data.")
    if target.classes:
        page.figures(figures.confusion(target.classes, each.truth, each.estimate))
        return
    every, clock = len(each.rows) // figures.MOST_POINTS + 1, built.plan.record.history.clock
    places = each.estimate
    if clock:
        places = clock.wall(clock.instants[built.validation.first_row + each.rows])
        page.figures(_trend(built, number))
    errors = points(places[::every], (each.estimate - each.truth)[::every], colour=BLUE)
    residuals = figure(
        "Residuals",
        [errors],
        "" if clock else "estimate",
        f"estimate − result {target.unit}",
        yaxis={"zeroline": True},
    )
    page.figures(
        figures.parity(each.truth, each.estimate, "lab result" if clock else "actual", target.unit), residuals
    )


def _trend(built: Built, number: int) -> Figure:
    target, each, clock = (
        built.sensor.targets[number],
        built.validation.comparisons[number],
        built.plan.record.history.clock,
    )
    assert clock
    times = clock.wall(clock.instants[built.validation.first_row :])
    estimate, low, high, _ = built.validation.run.parts(number)
    rows = each.rows[0] + figures.extremes(estimate[each.rows[0] : each.rows[-1] + 1])
    traces = [
        *figures.band(times[rows], low[rows], high[rows], "90% interval"),
        line(times[each.rows], each.baselines[LAST_LAB], "last lab known", GREY, shape="hv", width=1),
        line(times[rows], estimate[rows], "estimate", BLUE),
        points(times[each.rows], each.truth, "lab result", ORANGE),
    ]
    return figure("The replay. Drag to zoom.", traces, y=f"{target.name} {target.unit}", height=400)


def add_effects(page: Page, built: Built, number: int) -> None:
    sensor, target = built.sensor, built.sensor.targets[number]
    effects = sensor.effects[target.name]
    page.heading("What each tag does")
    page.text(
        "A gain is how far the estimate settles when that tag alone rises by one unit, averaged over the "
        "operating range. Tags that always move together share their effect, so judge their signs together."
    )
    width = 5 if sensor.period else 3
    page.table(EFFECT_HEADER[:width], (effect_row(sensor, number, effect)[:width] for effect in effects))
    shown = [effect for effect in effects[:8] if len(effect.response) > 1 and effect.share >= NO_EFFECT]
    plots = [
        figure(
            "Share of the estimate's movement",
            [figures.bars([e.tag for e in effects[:15]], [100 * e.share for e in effects[:15]])],
            "%",
            yaxis={"type": "category"},
        )
    ]
    if shown:
        times, spreads = (
            response_times(sensor.period, sensor.memory),
            {tag.name: tag.spread for tag in sensor.tags},
        )
        unit, seconds = ("hours", 3600) if times[-1] > 10_000 else ("minutes", 60)
        traces = [
            line(np.append(0, times) / seconds, np.append(0, e.response) * spreads[e.tag], e.tag)
            for e in shown
        ]
        end = min(max(e.delay + 5 * e.lag for e in shown) + 5 * sensor.period, times[-1]) / seconds
        layout = {"legend": {"orientation": "v"}, "xaxis": {"range": [0, end]}}
        plots.append(
            figure("Response to a step of one standard deviation", traces, unit, target.unit, 340, **layout)
        )
    page.figures(*plots)
    for member in built.plan.members[number].values():
        names = [feature.variable.name for feature in member.features]
        if built.plan.recipe.model == "pls":
            page.text(
                f"PLS uses {member.detail.n_components_} components. A VIP above 1 marks an important tag."
            )
            page.table(
                ("tag", "VIP"),
                sorted(zip(names, member.detail.vip_.tolist(), strict=True), key=lambda row: -row[1]),
            )
        elif built.plan.recipe.model == "fuzzy":
            page.text("The rules, with each tag in standard deviations from its mean:")
            page.notes(member.detail.rules(names))
        elif (
            len(curve := getattr(member.detail, "loss_curve_", ())) > 1 and built.plan.recipe.model != "auto"
        ):
            page.figures(
                figure(
                    "Learning curve",
                    [line(np.arange(len(curve)), curve)],
                    "epoch",
                    "training loss",
                    yaxis={"type": "log"},
                )
            )


def add_candidates(page: Page, built: Built, number: int) -> None:
    sensor, name, says = built.sensor, built.sensor.targets[number].name, built.validation.says[number]
    score, classes = sensor.validation[name], bool(sensor.targets[number].classes)

    def role(model: str) -> str:
        if not says.get(model):
            return "for comparison"
        return "in the sensor" if sensor.period else f"{says[model]:.0%} of the sensor"

    rows = [("this sensor", score.rmse, "")]
    rows += [(model, error, role(model)) for model, error in sensor.candidates[name].items()]
    rows += [(baseline, error, "needs no sensor") for baseline, error in score.baselines.items()]
    page.heading("How the candidates compared")
    page.table(
        ("", "wrong" if classes else "RMSE", ""),
        ((a, f"{b * b:.1%}" if classes else b, c) for a, b, c in rows),
    )
    if not number:
        size = len(msgspec.json.encode(sensor)) / 1000
        page.text(f"The model takes {size:,.0f} kB, and {sensor.graph.multiply_adds:,} multiply-adds a scan.")


def add_cleaning(page: Page, built: Built) -> None:
    plan, history = built.plan, built.plan.record.history
    page.heading("What was assumed and cleaned")
    notes = [*history.understood[:12], *history.doubts[:12], *plan.record.notes]
    for lesson, study, members in zip(plan.record.lessons, plan.studies, plan.members, strict=True):
        name, kept = lesson.target.name, lesson.standardised()
        judge = next((member.posterior for member in members.values() if member.posterior), None)
        surprises = judge.surprises if judge and len(judge.surprises) == len(study.lesson) else np.zeros(0)
        doubted = study.lesson[np.flatnonzero(np.abs(surprises) > 4)]
        slips = lesson[~np.isin(lesson.labs.sampled, kept.labs.sampled)]
        for some, fate in (
            (slips, "are far from all others, and were left out"),
            (doubted, "disagree with the process, and count for less"),
        ):
            places = [
                history.clock.written(row)[:16] if history.clock else f"row {row + 1}" for row in some.rows
            ]
            shown = listed(
                [f"{value:.6g} ({place})" for value, place in zip(some.labs.values, places, strict=True)], 10
            )
            notes += [f'{len(some)} results of "{name}" {fate}: {shown}.'] * bool(len(some))
        if skipped := len(kept) - len(study.lesson):
            notes.append(
                f'{skipped} results of "{name}" were not learned from: '
                "important tags were out, or there were more than enough."
            )
    page.notes(notes)
    used = {tag.name for tag in built.sensor.tags}
    rows = [(name, "not used", f"Dropped: {reason}.") for name, reason in plan.screened.dropped.items()]
    for name, column in plan.screened.columns.items():
        counts = history.rejected.get(name, {}) | {
            "gross errors": len(column.gross),
            "frozen stretches": len(column.stuck),
        }
        found = ", ".join(f"{what}: {count:,}" for what, count in counts.items() if count)
        if found or name not in used:
            rows.append(
                (
                    name,
                    "used" if name in used else "not used",
                    found if name in used else f"It adds nothing. {found}",
                )
            )
    if rows:
        page.table(("tag", "", "what was found"), rows)
