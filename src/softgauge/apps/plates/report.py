"""The report of `plates fit`."""

import cv2
import numpy as np

from softgauge.apps.plates.characters import SURE
from softgauge.apps.plates.fitting import Fitted
from softgauge.report.page import Page
from softgauge.vision import images

FEW = 10  # images of a character


def facts(fitted: Fitted) -> dict[str, object]:
    counts: dict[str, object] = {"characters": len(fitted.model.labels), "images": len(fitted.codes)}
    if not fitted.held.any():
        return counts
    right, good = (
        fitted.chances.argmax(axis=1) == fitted.codes[fitted.held],
        fitted.chances.max(axis=1) >= SURE,
    )
    return counts | {
        "held back": len(right),
        "right": f"{right.mean():.1%}",
        "marked good": f"{good.mean():.1%}",
        "of those, right": f"{right[good].mean():.1%}" if good.any() else None,
    }


def report(fitted: Fitted, subtitle: str = "") -> Page:
    labels, truth, found = fitted.model.labels, fitted.codes[fitted.held], fitted.chances.argmax(axis=1)
    page, wrong = Page("Plate characters", subtitle), np.flatnonzero(found != truth)
    if len(truth) < 30:
        page.verdict(
            "There are too few images to hold some back for a fair score. Add more.", "use with care"
        )
    else:
        share = 1 - len(wrong) / len(truth)
        page.verdict(
            f"{share:.1%} of the characters that were held back were read rightly. At that rate, "
            f"{share**7:.0%} of plates with seven characters would be wholly right.",
            "deploy" if share >= 0.97 else "use with care" if share >= 0.9 else "do not deploy",
        )
    page.facts(facts(fitted))
    counts = np.bincount(fitted.codes)
    rare = ", ".join(label for label, count in zip(labels, counts, strict=True) if count < FEW)
    page.notes([*fitted.notes, *([f"These have fewer than {FEW} images: {rare}."] if rare else [])])
    if len(wrong):
        page.heading("Mistakes")
        page.text("Each is shown as the network saw it. Check that it is in the right folder.")
        shown = [(255 * fitted.inks[fitted.held][row]).astype(np.uint8) for row in wrong[:24]]
        page.pictures(
            (
                f"{labels[truth[row]]} read as {labels[found[row]]}",
                images.encode(cv2.resize(ink, (96, 96)), ".png"),
            )
            for row, ink in zip(wrong, shown, strict=False)
        )
    page.heading("Each character")
    held, missed = (np.bincount(codes, minlength=len(labels)).tolist() for codes in (truth, truth[wrong]))
    page.table(
        ["character", "images", "held back", "misread"],
        zip(labels, counts.tolist(), held, missed, strict=True),
    )
    return page
