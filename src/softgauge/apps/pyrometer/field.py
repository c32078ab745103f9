"""The temperature of every pixel, and of each hot target."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from softgauge.apps.pyrometer.gauge import DARK, SATURATED, Pyrometer
from softgauge.arrays import Array
from softgauge.errors import InputError
from softgauge.graph.machine import Machine
from softgauge.sensor import checks
from softgauge.vision import drawing, flames
from softgauge.vision.footage import VIDEOS

COLUMNS = {"temperature": float, "peak": float, **drawing.BOX, "readable": float}
COMPRESSED = (".jpg", ".jpeg", ".webp", *VIDEOS)
SATURATED_IF_COMPRESSED = 0.96  # compression scatters a clipped channel below the top
SPOT = 5  # pixels on a side: the peak is that of such a square, since one pixel's is mostly noise
LEAST_AREA = 25
MOST_UNREAD = 0.2
MOST_LIT = 0.35  # the surroundings, as a share of the target's counts
NOTHING = {"status": "bad", "reason": "nothing in view glows like a grey body in the calibrated range"}
UNSEEN, NONE = 0.0, -1.0  # in the table of colours


@dataclass(frozen=True)
class Field:
    kelvin: Array  # 0 where there is no temperature
    saturated: Array
    targets: list[dict[str, Any]]  # the largest first; one bad row if there are none


class Reader:
    """Runs the pyrometer's graph on pixels. An 8-bit colour is worked out once, and then looked up."""

    def __init__(self, gauge: Pyrometer, within: Callable[[Array], Array] | None = None) -> None:
        self.gauge, self.within = gauge, within
        self._colours = np.zeros(2**24, np.float32)
        self._own = threading.local()

    def field(self, image: Array, name: str = "") -> Field:
        if image.ndim == 2:
            raise InputError("the image has no colour")
        deep = image.dtype == np.uint16
        top = (self.gauge.full_scale if self.gauge.full_scale > 255 else 65535) if deep else 255
        red, green, blue = cv2.split(image)
        brightest = cv2.max(cv2.max(red, green), blue)
        saturated = brightest > int(
            top * (SATURATED_IF_COMPRESSED if name.lower().endswith(COMPRESSED) else SATURATED)
        )
        wanted = (brightest >= int(np.ceil(DARK * top))) & ~saturated
        saturated_and_warm = saturated & (red >= blue)
        if self.within:
            inside = self.within(image) > 0
            wanted, saturated_and_warm = wanted & inside, saturated_and_warm & inside
        kelvin = np.zeros(brightest.shape, np.float32)
        kelvin[wanted] = (
            self._computed(image[wanted], top) if deep else self._looked_up(image, wanted)
        ).clip(0)
        return Field(kelvin, saturated, _targets(kelvin, saturated_and_warm, brightest) or [NOTHING])

    def _looked_up(self, image: Array, wanted: Array) -> Array:
        keys = cv2.cvtColor(image, cv2.COLOR_RGB2RGBA).view("<u4")[..., 0][wanted] & 0xFFFFFF
        kelvin = self._colours.take(keys)
        if (unseen := kelvin == UNSEEN).any():
            new = np.unique(keys[unseen])
            self._colours[new] = self._computed(new.astype("<u4").view(np.uint8).reshape(-1, 4)[:, :3], 255)
            kelvin = self._colours.take(keys)
        return kelvin

    def _computed(self, counts: Array, top: float) -> Array:
        if not hasattr(self._own, "machine"):
            self._own.machine = Machine(self.gauge.graph)
        kelvin = np.empty(len(counts), np.float32)
        for start in range(0, len(counts), 2**16):
            rows = np.pad(counts[start : start + 2**16] * (self.gauge.full_scale / top), [(0, 0), (1, 0)])
            status, estimate = self._own.machine.table(rows, ["status", "estimate"])
            kelvin[start : start + 2**16] = np.where(status == checks.GOOD, estimate, NONE)[:, 0]
        return kelvin


def _targets(kelvin: Array, saturated: Array, brightest: Array) -> list[dict[str, Any]]:
    square = np.ones((3, 3), np.uint8)
    hot = cv2.morphologyEx(((kelvin > 0) | saturated).view(np.uint8), cv2.MORPH_CLOSE, square)
    labels, regions = flames.regions(cv2.morphologyEx(hot, cv2.MORPH_OPEN, square), LEAST_AREA)
    others = brightest[::8, ::8][hot[::8, ::8] == 0]
    surroundings = float(np.median(others)) if others.size > 0.1 * hot.size / 64 else 0.0
    targets = []
    for label, box in regions:
        place = np.s_[box["y"] : box["y"] + box["height"], box["x"] : box["x"] + box["width"]]
        own = labels[place] == label
        read = own & (kelvin[place] > 0)
        lit = surroundings > MOST_LIT * cv2.mean(brightest[place], own.view(np.uint8))[0]
        clipped = int(np.count_nonzero(saturated[place] & own))
        targets.append(box | _measured(kelvin[place], read, box["area"], clipped, lit))
    return targets


def _measured(kelvin: Array, read: Array, area: int, clipped: int, lit: bool) -> dict[str, Any]:
    count, mask = np.count_nonzero(read), read.view(np.uint8)
    readable = {"readable": round(count / area, 3)}
    if count < max(0.1 * area, LEAST_AREA / 2):
        return readable | {"status": "bad", "reason": "the target is saturated: shorten the exposure"}
    mean = cv2.mean(kelvin, mask)[0]
    whole = cv2.erode(mask, np.ones((SPOT, SPOT), np.uint8), borderValue=0)
    peak = max(cv2.minMaxLoc(cv2.blur(kelvin, (SPOT, SPOT)), whole)[1], mean)
    doubts = {
        "part of the target is saturated, and may be hotter": clipped > max(0.01 * area, LEAST_AREA / 2),
        "part of the target is not a grey body in the calibrated range": count + clipped
        < (1 - MOST_UNREAD) * area,
        "the surroundings are lit, so this may be reflected light": lit,
    }
    reason = "; ".join(doubt for doubt, holds in doubts.items() if holds)
    status = {"status": "uncertain" if reason else "good", "reason": reason}
    return {"temperature": round(mean, 1), "peak": round(peak, 1)} | readable | status
