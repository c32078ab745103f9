"""How an enlarged picture compares with the truth, and with plain interpolation."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import cv2
import numpy as np

from softgauge.apps.superres.clips import Enlarged
from softgauge.arrays import Array
from softgauge.errors import InputError
from softgauge.vision import images

if TYPE_CHECKING:
    from softgauge.report.page import Page


@dataclass(frozen=True)
class Score:
    """Of brightness, over the whole picture. `difference` is a share of full scale."""

    psnr: float
    difference: float
    isnr: float

    def facts(self) -> dict[str, str]:
        return {
            "PSNR": f"{self.psnr:.2f} dB",
            "mean absolute difference": f"{self.difference:.4f}",
            "ISNR": f"{self.isnr:.2f} dB",
        }


def score(enlarged: Enlarged, truth: Array) -> Score:
    (height, width), wanted = truth.shape[:2], enlarged.picture.shape[:2]
    if (height, width) != wanted:
        raise InputError(
            f"The truth is {width} x {height} pixels, but the picture is {wanted[1]} x {wanted[0]}. "
            f"Give --size {width}x{height}, or another truth."
        )
    errors = [_brightness(picture) - _brightness(truth) for picture in (enlarged.picture, enlarged.bicubic)]
    fused, plain = (-10 * float(np.log10(np.mean(error**2, dtype=float) + 1e-10)) for error in errors)
    return Score(fused, float(np.abs(errors[0]).mean()), fused - plain)


def _brightness(image: Array) -> Array:
    return images.grey(image / np.float32(images.full_scale(image)))


def before_and_after(enlarged: Enlarged) -> Array:
    """Side by side, each under its caption."""
    panels = []
    for caption, picture in (("Before: bicubic", enlarged.bicubic), ("After: fused", enlarged.picture)):
        spare = max(130 - picture.shape[1], 4)
        shown = images.colour(images.eight_bit(picture))
        panel = cv2.copyMakeBorder(shown, 24, 4, 4, spare, cv2.BORDER_CONSTANT, value=(255, 255, 255))
        panels.append(
            cv2.putText(panel, caption, (4, 17), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (0, 0, 0), 1, cv2.LINE_AA)
        )
    return np.hstack(panels)


def facts(enlarged: Enlarged) -> dict[str, str]:
    height, width = enlarged.picture.shape[:2]
    return {
        "size": f"{width} x {height}",
        "frames fused": str(enlarged.used),
        "blur": f"{enlarged.blur:.2f} px",
        "noise": f"{enlarged.noise:.1f} levels",
    }


def report(enlarged: Enlarged, more: Mapping[str, str] | None = None, subtitle: str = "") -> Page:
    from softgauge.report.page import Page

    page = Page(f"Frame {enlarged.number}, enlarged", subtitle)
    page.facts(facts(enlarged) | dict(more or {}))
    shown = (("Before: bicubic", enlarged.bicubic), ("After: fused", enlarged.picture))
    page.pictures((caption, images.encode(images.eight_bit(picture), ".png")) for caption, picture in shown)
    page.notes([*enlarged.notes, "The picture is derived from the frames alone. No detail is invented."])
    return page
