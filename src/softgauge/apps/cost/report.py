"""How far early estimates can be trusted, and what drives them."""

from collections.abc import Sequence

import numpy as np

from softgauge.apps.cost.features import Feature
from softgauge.apps.cost.gauge import driver_shares
from softgauge.apps.cost.projects import Projects
from softgauge.apps.cost.study import Study
from softgauge.report import figures as fig
from softgauge.report.page import Page

METHOD_HEADER = ["method", "mean error", "within 10%", "within 20%"]
DRIVER_HEADER = ["driver", "share", "effect in the base"]
ROUGH = 20.0  # percent
TOO_GOOD = 0.5  # percent: no early estimate is as close as this


def verdict(study: Study) -> tuple[str, str]:
    ours, *_, rival = (np.abs(study.percent_errors(each)) for each in study.tried.values())
    facts = (
        f"on {len(ours)} projects that the fit never saw, the mean error of {study.target} is "
        f"{ours.mean():.1f}%, "
        f"and {(ours <= 10).mean():.0%} are within 10%. "
        f"Scaling the nearest project gives {rival.mean():.1f}%."
    )
    if np.median(ours) < TOO_GOOD:
        advice = (
            "A driver is probably worked out from it, such as a cost per area. Leave that out with --ignore."
        )
        return f"Too good to be true: {facts} {advice}", "do not deploy"
    if ours.mean() >= rival.mean():
        return f"No better than the rule of thumb: {facts}", "do not deploy"
    if ours.mean() > ROUGH or len(ours) < 30:
        return f"A rough guide, so quote the interval: {facts}", "use with care"
    return f"Fit for early estimates: {facts}", "deploy"


def method_rows(study: Study) -> list[list[object]]:
    errors = {name: np.abs(study.percent_errors(each)) for name, each in study.tried.items()}
    return [
        [name, f"{each.mean():.1f}%", *(f"{(each <= limit).mean():.0%}" for limit in (10, 20))]
        for name, each in errors.items()
    ]


def driver_rows(projects: Projects, features: list[Feature], study: Study) -> list[list[object]]:
    names = list(dict.fromkeys(feature.name for feature in features))
    shares = driver_shares(features, study, names)
    return [
        [names[at], f"{shares[at]:.1%}", _effect(projects, features, study, names[at])]
        for at in np.argsort(-shares)[:10]
        if shares[at] >= 0.001
    ]


def _effect(projects: Projects, features: list[Feature], study: Study, name: str) -> str:
    fitted, places = study.estimator, [at for at, feature in enumerate(features) if feature.name == name]
    gains, first = (fitted.process.gains * fitted.size / fitted.spread)[places], features[places[0]]
    if first.kind == "word":
        words = projects.tags[first.place].words
        dear, cheap = gains[: len(words)].argmax(), gains[: len(words)].argmin()
        return f"{words[dear]} is {np.expm1(gains[dear] - gains[cheap]):.0%} above {words[cheap]}"
    if first.kind in ("log", "log1p", "prices"):
        return f"{1.1 ** gains[0] - 1:+.1%} for 10% more" + ", beyond the index itself" * (
            first.kind == "prices" and study.target in projects.money
        )
    step = 1.0 if first.kind == "date" else float(f"{fitted.spread[places[0]]:.1g}")
    return f"{np.expm1(gains[0] * step):+.1%} for " + (
        "each year" if first.kind == "date" else f"{step:g} more"
    )


def cost_report(projects: Projects, features: list[Feature], studies: Sequence[Study], subtitle: str) -> Page:
    page = Page("Early cost estimates", f"{subtitle} From {projects.source}.".strip())
    for study in studies:
        page.verdict(*verdict(study))
    page.notes([_pricing(projects), *projects.notes])
    for study in studies:
        _section(page, projects, features, study)
    return page


def _pricing(projects: Projects) -> str:
    if projects.prices and projects.money:
        return (
            f"Brought to one date by {projects.prices.told}: {', '.join(projects.money)}. "
            "An estimate is in the prices of the new project's own date."
        )
    if projects.date:
        return f'No price index is applied, so escalation is learned from "{next(iter(projects.date))}".'
    return "The projects have no dates, so they are taken to be at one price level."


def _section(page: Page, projects: Projects, features: list[Feature], study: Study) -> None:
    errors, actual = study.percent_errors(study.estimates), np.exp(study.logs + study.prices)
    page.heading(study.target)
    facts = {
        "projects": len(errors),
        "within 10%": f"{(np.abs(errors) <= 10).mean():.0%}",
        "median error": f"{np.median(np.abs(errors)):.1f}%",
        "usual 90% interval": "{:+.0%} to {:+.0%}".format(
            *np.expm1(np.median(study.halves) * np.array([-1, 1]))
        ),
        "the network's say": f"{study.network_share:.0%}",
    }
    if study.later:
        facts["error on later projects"] = f"{np.abs(np.expm1(-study.later.errors)).mean():.1%}"
    page.facts(facts)
    ends, drivers = np.array([actual.min(), actual.max()]), driver_rows(projects, features, study)
    traces = [
        *(
            fig.line(ends, ends * factor, name, fig.GREY, dash="dot")
            for factor, name in ((1.1, "±10%"), (0.9, ""))
        ),
        fig.points(actual, np.exp(study.estimates + study.prices), colour=fig.BLUE)
        | {"text": fig.listed([projects.names[row] for row in study.rows])},
    ]
    logs = {"type": "log", "dtick": "D2" if np.ptp(np.log10(ends)) < 3 else 1}
    bars = fig.bars([str(row[0]) for row in drivers], [float(str(row[1])[:-1]) for row in drivers])
    page.figures(
        fig.figure("Estimate against actual", traces, "actual", "estimate", 380, xaxis=logs, yaxis=logs),
        fig.figure("Main drivers", [bars], "% of the base's variance", "", 380),
    )
    page.table(METHOD_HEADER, method_rows(study))
    page.table(DRIVER_HEADER, drivers)
    page.text(
        "The projects that were estimated worst. Look for a typing slip, or for a cause that no column holds."
    )
    page.table(
        ["project", "actual", "estimate", "error"],
        [
            [
                projects.names[study.rows[at]],
                actual[at],
                actual[at] * (1 + errors[at] / 100),
                f"{errors[at]:+.0f}%",
            ]
            for at in np.argsort(-np.abs(study.estimates - study.logs))[:5]
        ],
    )
