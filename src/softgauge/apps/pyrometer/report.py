"""The pyrometer's reports."""

import numpy as np
import polars as pl

from softgauge.apps.pyrometer.calibration import TARGET, Calibration
from softgauge.apps.pyrometer.finder import Learned
from softgauge.apps.pyrometer.tone import computed
from softgauge.report import figures
from softgauge.report.figures import BLUE, GREY, RED, Figure
from softgauge.report.page import Page
from softgauge.report.survey import survey_report
from softgauge.vision import images
from softgauge.vision.batch import Survey

GREY_BODY = (
    "The reading is a colour temperature. It is the true temperature of a grey body, whose emissivity is the "
    "same in red, green and blue. Soot flames read too hot. Keep the white balance as it was at calibration."
)
GREEN = figures.COLOURS[2]


def calibration_verdict(calibration: Calibration) -> str:
    gauge = calibration.gauge
    return (
        f"From {gauge.span[0]:.0f} to {gauge.span[1]:.0f} K, one pixel reads within "
        f"{gauge.validation[TARGET].rmse:.1f} K RMS, at temperatures that were held out. "
        f"The method is {gauge.method}, and the tone curve {gauge.tone}."
    )


def ranking(calibration: Calibration) -> list[tuple[str, float, float, str]]:
    """Each method, its RMS and largest error, and whether it was kept."""
    gauge, kelvin = calibration.gauge, calibration.points.kelvin
    return [
        (
            name,
            round(error, 1),
            round(float(np.abs(calibration.held_out[name] - kelvin).max()), 1),
            "kept" * (name == gauge.method),
        )
        for name, error in sorted(gauge.candidates[TARGET].items(), key=lambda pair: pair[1])
    ]


RANKING = ("method", "RMS error K", "largest K", "")


def calibration_report(calibration: Calibration, subtitle: str = "") -> Page:
    gauge, points = calibration.gauge, calibration.points
    score, temperatures = gauge.validation[TARGET], len(np.unique(points.kelvin))
    page = Page("Colour pyrometer", subtitle)
    sound = temperatures >= 8 and score.rmse < 0.03 * gauge.span[1]
    page.verdict(calibration_verdict(calibration), "deploy" if sound else "use with care")
    facts = {"points": len(points.kelvin), "temperatures": temperatures, "RMS error K": round(score.rmse, 1)}
    page.facts(
        facts | {"in the 90% interval": f"{score.coverage:.0%}", "full scale": f"{gauge.full_scale:g}"}
    )
    page.notes([*gauge.warnings, GREY_BODY])
    page.pictures(
        [
            (
                f"The calibration's colours, from {gauge.span[0]:.0f} to {gauge.span[1]:.0f} K",
                _swatches(calibration),
            )
        ]
    )
    errors = [figures.points(points.kelvin, calibration.held_out[gauge.method] - points.kelvin, colour=BLUE)]
    page.figures(
        figures.figure("Error when held out", errors, "temperature K", "error K"), _colours(calibration)
    )
    page.heading("Methods")
    page.text(
        "The broad-band law is kept unless another method is clearly better, because only a law is sure to "
        "ignore exposure and dust. The ratios are GB/R², RB/G² and RG/B²."
    )
    page.table(RANKING, ranking(calibration))
    page.heading("The camera")
    page.figures(_tone(calibration))
    return page


def _swatches(calibration: Calibration) -> bytes:
    shares = calibration.points.shares
    row = shares[np.arange(1040) * len(shares) // 1040]
    return images.encode(
        np.tile((255 * row / row.max(axis=1, keepdims=True)).clip(0).astype(np.uint8), (36, 1, 1)), ".png"
    )


def _colours(calibration: Calibration) -> Figure:
    points, law = calibration.points, calibration.law
    light = computed(lambda x: law.camera.tone.decode(x)[0], points.shares)
    kelvin = np.linspace(*calibration.gauge.span, 60)
    curves = computed(lambda x: law.colour(x)[0], (1 / kelvin[:, None] - law.middle) / law.half)
    traces = []
    for channel, name, colour in ((1, "green / red", GREEN), (2, "blue / red", BLUE)):
        traces.append(figures.points(points.kelvin, np.exp(light[:, channel] - light[:, 0]), name, colour))
        traces.append(figures.line(kelvin, np.exp(curves[:, channel] - curves[:, 0]), colour=GREY))
    return figures.figure(
        "Colour, and the fitted law", traces, "temperature K", "ratio of light", yaxis={"type": "log"}
    )


def _tone(calibration: Calibration) -> Figure:
    shares, tone = np.linspace(0, 1, 101), calibration.law.camera.tone
    light = np.exp(computed(lambda x: tone.decode(x)[0], shares[:, None])[:, 0])
    curve = figures.line(light / light[-1], shares * calibration.gauge.full_scale, colour=RED)
    return figures.figure(f"Tone curve: {tone}", [curve], "light", "count")


def map_report(survey: Survey, subtitle: str = "") -> Page:
    table, trends = survey.table(), []
    if "seconds" in table.columns:
        timed = table.filter(pl.col("seconds").is_not_null())
        trends = [_trend(name, rows) for (name,), rows in timed.group_by("file", maintain_order=True)][:6]
    return survey_report(
        "Temperature maps", survey, subtitle, [GREY_BODY, "Black pixels have no temperature."], trends
    )


def _trend(name: str, rows: pl.DataFrame) -> Figure:
    sizes = (
        rows.drop_nulls("target").group_by("target").agg(pl.col("area").sum()).sort("area", descending=True)
    )
    times, traces = rows.select("seconds").unique(maintain_order=True), []
    for number, colour in zip(sorted(sizes["target"][:4]), figures.COLOURS, strict=False):
        own = times.join(rows.filter(pl.col("target") == number), "seconds", "left", maintain_order="left")
        for column, dash in (("temperature", "solid"), ("peak", "dot")):
            kept = figures.extremes(values := own[column].to_numpy())
            label = f"target {number}, {'mean' if column == 'temperature' else column}"
            traces.append(
                figures.line(own["seconds"].to_numpy()[kept], values[kept], label, colour, dash=dash)
            )
    return figures.figure(name, traces, "seconds", "K")


def finder_verdict(learned: Learned) -> tuple[str, str]:
    network, rule = np.mean([check[1:3] for check in learned.checks], axis=0)
    text = (
        f"On images that were held out, the network's masks overlap yours by {network:.2f} (mean IoU), "
        f"and the built-in rule's by {rule:.2f}."
    )
    if network <= rule:
        return f"{text} Use the rule, or mark more images.", "do not deploy"
    return text, "deploy" if network > 0.5 else "use with care"


def finder_report(learned: Learned) -> Page:
    page = Page("Flame finder")
    page.verdict(*finder_verdict(learned))
    page.notes(learned.notes[:20])
    page.heading("The held-out images, worst first")
    worst = sorted(learned.checks, key=lambda check: check[1])[:24]
    page.pictures((f"{name}: IoU {score:.2f}", images.preview(picture)) for name, score, _, picture in worst)
    return page
