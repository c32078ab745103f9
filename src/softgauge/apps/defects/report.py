"""The report of a fit."""

import numpy as np

from softgauge.apps.defects.training import Example, Trained
from softgauge.report import figures
from softgauge.report.page import Page
from softgauge.vision import images, texture

CLASSES = ("class", "images", "named rightly", "called unknown")
MOST_WRONG = 48
SIDE = 170


def verdict(trained: Trained) -> tuple[str, str]:
    recalls, gauge, codes = trained.recalls(), trained.gauge, trained.codes
    text = (
        f"Of held-out images, {recalls.mean():.1%} were named rightly, averaged over {len(recalls)} classes."
    )
    if recalls.min() < 0.9:
        text += f" The weakest is {gauge.classes[recalls.argmin()]}, at {recalls.min():.0%}."
    if gauge.sound:
        sound = gauge.classes.index(gauge.sound)
        passed = trained.chances.argmax(axis=1) == sound
        text += (
            f" {passed[codes != sound].mean():.1%} of defects were called {gauge.sound}, and "
            f"{1 - passed[codes == sound].mean():.1%} of {gauge.sound} images were called defects."
        )
    if few := np.bincount(codes).min() < 10:
        text += " A class has under 10 images, so these figures are rough."
    if recalls.mean() < 0.5 + 0.4 / len(recalls):
        return text, "do not deploy"
    return text, "use with care" if few or recalls.min() < 0.9 else "deploy"


def class_rows(trained: Trained) -> list[tuple[str, int, str, str]]:
    codes, strange = trained.codes, trained.recogniser.novelty > 1
    return [
        (name, int((codes == code).sum()), f"{recall:.1%}", f"{strange[codes == code].mean():.1%}")
        for code, (name, recall) in enumerate(zip(trained.gauge.classes, trained.recalls(), strict=True))
    ]


def fit_report(trained: Trained, subtitle: str = "") -> Page:
    gauge, learned, codes = trained.gauge, trained.recogniser, trained.codes
    named = trained.chances.argmax(axis=1)
    page = Page("Surface defects", subtitle)
    page.verdict(*verdict(trained))
    stages = 2 if gauge.sound and len(gauge.classes) > 2 else 1
    sizes = {
        "images": len(codes),
        "texture features": texture.FEATURES,
        "principal components": learned.components,
    }
    page.facts(sizes | {"stages": stages, "classifier": learned.fusion})
    page.notes(trained.notes[:30])
    page.figures(figures.confusion(gauge.classes, codes, named))
    page.table(CLASSES, class_rows(trained))
    page.table(
        ("classifier", "named rightly"),
        [(name, f"{trained.recalls(name).mean():.1%}") for name in learned.held_out],
    )
    page.heading("What it got wrong")
    wrong = [at for at in np.argsort(-trained.chances.max(axis=1)) if named[at] != codes[at]]
    page.text(
        f"{len(wrong)} of {len(codes)}, the surest first. Check that they are in the right folders."
        if wrong
        else "Nothing."
    )
    page.pictures(
        picture
        for at in wrong[:MOST_WRONG]
        for picture in _picture(trained.examples[at], f" was called {gauge.classes[named[at]]}")
    )
    if not all(trained.examples[at].frame for at in wrong):
        page.text("Images from an earlier fit are remembered as features only, and cannot be shown.")
    page.heading("One image of each class that was given")
    firsts = {example.label: example for example in reversed(trained.examples) if example.frame}
    page.pictures(picture for _, example in sorted(firsts.items()) for picture in _picture(example))
    return page


def _picture(example: Example, remark: str = "") -> list[tuple[str, bytes]]:
    if not example.frame:
        return []
    return [(f"{example.label} / {example.frame.name}{remark}", images.preview(example.frame.read(), SIDE))]
