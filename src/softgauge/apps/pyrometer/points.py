"""Calibration points, from a table or from pictures of a black body."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import Any

import cv2
import numpy as np

from softgauge.apps.pyrometer.gauge import DARK, SATURATED, names_footage
from softgauge.arrays import Array
from softgauge.data.aliases import bare
from softgauge.data.reading import options_from, read
from softgauge.data.table import Table, find_name, split_unit
from softgauge.errors import InputError
from softgauge.vision import batch, images
from softgauge.vision.footage import Footage, Frame

NAMES = (("r", "red"), ("g", "green"), ("b", "blue"), ("temperature", "temp", "kelvin", "t", "温度"))
QUALIFIER = "mean|avg|average|counts?|dn|value|channel|ref|reference|true|blackbody"
UNITS = {"k": (1.0, 0.0), "c": (1.0, 273.15), "f": (5 / 9, 459.67)}  # kelvin = size * (value + zero)
GLOWING = 600.0, 6000.0  # kelvin
LEAST_TEMPERATURES = 4
MOST_POINTS = 3000
IN_A_NAME = re.compile(r"(?<![\d.,])(\d{3,4}(?:[.,]\d+)?)[ _]?(?:°|deg)?([kcf℃])(?![a-z])", re.IGNORECASE)


@dataclass(frozen=True)
class Points:
    counts: Array
    kelvin: Array
    places: Array  # where each came from, in the user's terms
    names: Sequence[str] = ("r", "g", "b")
    full_scale: float = 0.0
    notes: Sequence[str] = ()

    @property
    def shares(self) -> Array:
        return self.counts / self.full_scale

    def without(self, dropped: Array, why: str) -> Points:
        if not dropped.any():
            return self
        places = list(dict.fromkeys(self.places[dropped]))
        note = (
            f"Left out, {why}: {', '.join(places[:6])}{f' and {len(places) - 6} more' * (len(places) > 6)}."
        )
        return replace(self.only(~dropped), notes=[*self.notes, note])

    def only(self, kept: Array) -> Points:
        return replace(self, counts=self.counts[kept], kelvin=self.kelvin[kept], places=self.places[kept])


def points_of(data: Any, unit: str | None = None, full_scale: float | None = None, **reading: Any) -> Points:
    """`unit` is K, C or F, for temperatures that do not state their own."""
    if unit and _letter(unit) not in UNITS:
        raise InputError(f"The unit cannot be {unit!r}. Choose from: K, C, F.")
    if names_footage(data):
        points = _from_images(Footage.of(data), unit or "K", full_scale)
    else:
        points = _from_table(read(data, options_from(reading)), unit)
    points = points.without(~np.isfinite(points.counts.sum(axis=1) + points.kelvin), "for a missing value")
    brightest = points.counts.max(axis=1)
    usual = np.quantile(brightest, 0.9) if len(brightest) else 0  # one mistyped count must not set the scale
    full_scale = full_scale or next((top for top in (1, 255, 1023, 4095, 16383) if usual <= top), 65535)
    points = replace(points, full_scale=float(full_scale))
    points = points.without(points.shares.max(axis=1) >= SATURATED, "as saturated")
    points = points.without(points.shares.max(axis=1) < DARK, "as too dark")
    cold_or_hot = (points.kelvin < GLOWING[0]) | (points.kelvin > GLOWING[1])
    points = points.without(cold_or_hot, f"as outside {GLOWING[0]:.0f} to {GLOWING[1]:.0f} K")
    if (count := len(np.unique(points.kelvin))) < LEAST_TEMPERATURES:
        raise InputError(
            f"There are usable points at {count} temperatures, and a calibration needs {LEAST_TEMPERATURES}, "
            f"or better 12. {' '.join(points.notes)}".strip()
        )
    return points.only(np.argsort(points.kelvin, kind="stable")[:: -(-len(points.kelvin) // MOST_POINTS)])


def _letter(unit: str) -> str:
    return re.sub(r"[°º\s]|deg(rees?)?", "", unit.casefold().replace("℃", "c"))[:1]


def _kelvin(values: Any, unit: str) -> Any:
    size, zero = UNITS[_letter(unit)]
    return size * (values + zero)


def _from_table(table: Table, unit: str | None) -> Points:
    found = []
    for choices in NAMES:
        pattern = re.compile(rf"({'|'.join(choices)})[ _/,]+(°?[kcf]|℃|deg ?[cf])", re.IGNORECASE)
        names = [name for choice in choices if (name := find_name(choice, table.numbers))]
        names += [name for name in table.numbers if pattern.fullmatch(name)]
        either = f"({QUALIFIER})?({'|'.join(choices)})({QUALIFIER})?"
        names += [name for name in table.numbers if re.fullmatch(either, bare(split_unit(name)[0]))]
        if not names:
            raise InputError(
                f'{table.source} has no column of numbers named "{choices[0]}". A calibration needs the '
                f"columns r, g, b and temperature. There are: {', '.join(table.names[:12])}."
            )
        found.append(names[0])
    *channels, heading = found
    suffix = pattern.fullmatch(heading)
    stated = table.units.get(heading) or split_unit(heading)[1] or (suffix[2] if suffix else unit)
    notes = [f'"{heading}" has no unit, and was taken as kelvin. If it is in °C, give --unit C.'] * (
        not stated and "kelvin" not in bare(heading)
    )
    if _letter(stated := stated or "K") not in UNITS:
        raise InputError(f'{table.source}: the unit of "{heading}" is not K, °C or °F.')
    counts = np.column_stack([table.numbers[name] for name in channels])
    places = np.array([f"point {row + 1}" for row in range(table.rows)])
    return Points(counts, _kelvin(table.numbers[heading], stated), places, channels, notes=notes)


def _from_images(footage: Footage, unit: str, full_scale: float | None) -> Points:
    """Single pixels, not their mean, so that the fit sees the noise that a map will have."""
    temperatures = {name: _named_temperature(name, unit) for name in footage.files}
    each = max(MOST_POINTS // 2 // footage.count(), 4)

    def pixels(image: Array, frame: Frame) -> Array:
        if image.ndim == 2:
            raise InputError("it has no colour")
        brightest = cv2.blur(image.max(axis=2), (5, 5))
        body = (brightest > 0.7 * brightest.max()).astype(np.uint8)
        inside = cv2.distanceTransform(body, cv2.DIST_L2, 3)
        core = image[inside >= 0.3 * inside.max()]  # clear of the rim, and of stray glints
        if np.mean(core.max(axis=1) >= SATURATED * (full_scale or images.full_scale(image))) > 0.05:
            raise InputError("it is saturated")
        return core[np.random.default_rng(0).permutation(len(core))[:each]]

    done = list(batch.each(pixels, footage, "Reading"))
    usable = [(one.name, one.result) for one in done if one.result is not None]
    places = np.array([name for name, found in usable for _ in found], str)
    return Points(
        np.concatenate([np.empty((0, 3)), *(found for _, found in usable)]),
        np.array([temperatures[name] for name in places], float),
        places,
        notes=list(dict.fromkeys(f"Left out {one.name}: {one.problem}." for one in done if one.problem)),
    )


def _named_temperature(name: str, unit: str) -> float:
    path = PurePosixPath(name)
    for part in (path.stem, *reversed(path.parts[:-1])):
        if found := IN_A_NAME.search(part):
            return float(_kelvin(float(found[1].replace(",", ".")), found[2]))
    if numbers := [part for part in (*path.parts[:-1], path.stem) if re.fullmatch(r"[1-9]\d{2,3}", part)]:
        return float(_kelvin(float(numbers[0]), unit))
    raise InputError(
        f"{name}: its temperature is not in its name. Name it, or its folder, like 1200K or 950C."
    )
