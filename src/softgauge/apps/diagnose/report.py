"""How often the diagnosis is right, whether its confidence can be believed, and its rules."""

from itertools import pairwise

import numpy as np

from softgauge.apps.diagnose import fields
from softgauge.apps.diagnose.gauge import Diagnose, rules_of
from softgauge.apps.diagnose.study import Study
from softgauge.arrays import Array
from softgauge.report import figures as fig
from softgauge.report.page import Page

CAUSE_HEADER = ["cause", "cases", "found", "right when named", "most often taken for"]
ILLUSTRATIVE = "Some cases are model-written and illustrative. Scores on them say nothing of a real building."
BANDS = (0.0, 0.5, 0.7, 0.85, 0.95, 1.01)
# The borders of Duval's zones, as (C2H4, C2H2) in percent, and where each zone's name goes.
BORDERS = [
    [(2, 0), (0, 2)],
    [(0, 4), (50, 4)],
    [(20, 0), (20, 4)],
    [(50, 0), (50, 15), (85, 15)],
    [(0, 13), (40, 13), (40, 29), (71, 29)],
    [(23, 13), (23, 77)],
]
LABELS = {
    "T1": (12, -5),
    "T2": (37, -5),
    "T3": (76, 7),
    "D1": (11, 55),
    "D2": (38, 45),
    "DT": (58, 22),
    "PD": (-2, -2),
}


def verdict(model: Diagnose, study: Study) -> tuple[str, str]:
    codes, decision = study.base.codes, model.validation[model.targets[0].name].decision
    facts = (
        f"of {len(codes)} cases, each left out of the fit, {study.right.mean():.0%} were diagnosed rightly. "
        f"Always naming the commonest cause gives {np.bincount(codes).max() / len(codes):.0%}."
    )
    if ILLUSTRATIVE in model.warnings:
        return f"An illustration, until your own cases replace the starter's: {facts}", "use with care"
    if decision == "do not deploy":
        return f"These symptoms do not yet tell the causes apart: {facts}", decision
    if decision != "deploy" or study.right.mean() < 0.75 or len(codes) < 10 * len(study.base.causes):
        return f"A first hint, to be checked on site: {facts}", "use with care"
    return f"Fit to guide a diagnosis: {facts}", decision


def cause_rows(study: Study) -> list[list[object]]:
    codes, named, rows = study.base.codes, study.chances.argmax(axis=1), list[list[object]]()
    for code, cause in enumerate(study.base.causes):
        wrong = named[(codes == code) & ~study.right]
        shares = [
            f"{study.right[own].mean():.0%}" if own.any() else None for own in (codes == code, named == code)
        ]
        other = study.base.causes[np.bincount(wrong).argmax()] if len(wrong) else None
        rows.append([cause, int((codes == code).sum()), *shares, other])
    return rows


def diagnosis_report(model: Diagnose, study: Study, subtitle: str) -> Page:
    base, page = study.base, Page("Fault diagnosis", subtitle)
    page.verdict(*verdict(model, study))
    first_two = (np.argsort(-study.chances, axis=1)[:, :2] == base.codes[:, None]).any(axis=1)
    found = np.bincount(base.codes, study.right) / np.bincount(base.codes)
    page.facts(
        {
            "cases": len(base.codes),
            "confirmed in use": int(base.confirmed.sum()),
            "symptoms": len(base.tags),
            "accuracy": f"{study.right.mean():.1%}",
            "mean over the causes": f"{found.mean():.1%}",
            "among the first two": f"{first_two.mean():.1%}",
        }
    )
    page.notes(base.notes)
    page.figures(fig.confusion(base.causes, base.codes, study.chances.argmax(axis=1)), _reliability(study))
    page.table(CAUSE_HEADER, cause_rows(study))
    if {*fields.TRIANGLE} <= (gases := fields.gas_places(base.tags)).keys():
        page.figures(_triangle(study, base.given[:, [gases[gas] for gas in fields.TRIANGLE]]))
    page.heading("Rules")
    page.text(
        "The network weighs these rules with the symptoms themselves, and the nearest past cases vote too."
    )
    rules = [[premise, cause, cases, f"{right:.0%}"] for premise, cause, cases, right in rules_of(study)]
    page.table(["if", "then", "fires in cases", "right in"], rules)
    page.heading("Cases that the others contradict")
    page.text("Each was given another cause, with high confidence, when it was left out. Check its record.")
    confidence = study.chances.max(axis=1) * ~study.right
    page.table(
        ["case", "recorded", "diagnosed", "confidence"],
        [
            [
                base.cases.names[at],
                base.cases.causes[at],
                base.causes[study.chances[at].argmax()],
                f"{confidence[at]:.0%}",
            ]
            for at in np.argsort(-confidence)[:10]
            if confidence[at] > 0.5
        ],
    )
    return page


def _reliability(study: Study) -> fig.Figure:
    confidence = study.chances.max(axis=1)
    bands = [
        rows for low, high in pairwise(BANDS) if (rows := (low <= confidence) & (confidence < high)).any()
    ]
    stated, right = 100 * np.transpose(
        [[confidence[rows].mean(), study.right[rows].mean()] for rows in bands]
    )
    counts = {
        "mode": "markers+text",
        "text": [str(rows.sum()) for rows in bands],
        "textposition": "bottom right",
    }
    traces = [
        fig.line([0, 100], [0, 100], colour=fig.GREY, dash="dot"),
        fig.points(stated, right, colour=fig.BLUE, size=9) | counts,
    ]
    return fig.figure("Confidence, and the cases behind it", traces, "confidence, %", "right, %")


def _triangle(study: Study, gases: Array) -> fig.Figure:
    def flat(ethylene_acetylene: object) -> tuple[Array, Array]:
        ethylene, acetylene = np.transpose(np.asarray(ethylene_acetylene, float))
        methane = 100 - ethylene - acetylene
        return ethylene + methane / 2, methane * 0.866

    usable = (gases >= 0).all(axis=1) & (gases.sum(axis=1) > 0)
    shares, codes = 100 * gases[usable, 1:] / gases[usable].sum(axis=1)[:, None], study.base.codes[usable]
    traces = [
        fig.line(*flat(line), colour=fig.GREY) for line in [*BORDERS, [(0, 0), (100, 0), (0, 100), (0, 0)]]
    ]
    traces += [
        fig.points(*flat(shares[codes == code][:1000]), cause, fig.COLOURS[code % len(fig.COLOURS)], size=5)
        for code, cause in enumerate(study.base.causes)
    ]
    labels = LABELS | {"CH4": (-5, -5), "C2H4": (108, -4), "C2H2": (-4, 108)}
    traces.append(fig.points(*flat(list(labels.values()))) | {"mode": "text", "text": list(labels)})
    hidden = {"visible": False}
    return fig.figure(
        "The cases in Duval's triangle", traces, height=560, xaxis=hidden, yaxis=hidden | {"scaleanchor": "x"}
    )
