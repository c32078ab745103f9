"""Temperature maps of images and videos, written to a folder."""

from collections.abc import Callable, Iterable
from contextlib import ExitStack
from itertools import chain, groupby
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from softgauge.apps.pyrometer.field import COLUMNS, Field, Reader
from softgauge.apps.pyrometer.gauge import Pyrometer
from softgauge.arrays import Array
from softgauge.errors import check_choice
from softgauge.files import whole
from softgauge.vision import batch, drawing, footage, images
from softgauge.vision.batch import Done, Survey
from softgauge.vision.footage import Footage, Frame, Sources

NUMBERS = ("tif", "csv", "none")
LEGEND = 104  # pixels wide
LEAST_HEIGHT = 240
MOST_CAPTIONS = 8
TURBO = cv2.applyColorMap(np.linspace(8, 250, 254).astype(np.uint8), cv2.COLORMAP_TURBO).reshape(-1, 3)[
    :, ::-1
]
PALETTE = np.array([(0, 0, 0), *TURBO, drawing.WHITE], np.uint8)[
    :, None
]  # no temperature first, saturated last
type Mapped = tuple[list[dict[str, Any]], Array]


def map_temperatures(
    gauge: Pyrometer,
    sources: Sources,
    folder: Path,
    numbers: str | None = None,
    within: Callable[[Array], Array] | None = None,
) -> Survey:
    """Write STEM_map.png (or .mp4) and STEM_kelvin.tif. A video's numbers are written only if asked for.

    `within` gives the mask of what is to be read in an image.
    """
    check_choice("The format of the numbers", numbers or "tif", NUMBERS)
    shots, reader = Footage.of(sources, without=folder), Reader(gauge, within)
    shots.check_outputs(folder, ["_map.png", "_map.mp4", "_kelvin.tif"])

    def mapped(image: Array, frame: Frame) -> Mapped:
        field = reader.field(image, frame.name)
        picture = false_colour(field, gauge.span)
        if frame.number is None:
            images.write(folder / f"{frame.stem}_map.png", picture)
        if (form := numbers or ("tif" if frame.number is None else "none")) != "none":
            _write_numbers(folder / f"{frame.stem}_kelvin.{form}", field.kelvin)
        return field.targets, picture

    survey = Survey({"target": int, **COLUMNS}, shots.count())
    for name, frames in groupby(batch.each(mapped, shots, "Mapping"), lambda done: done.name):
        _follow(frames, survey, shots.files[name], folder / f"{shots.stems[name]}_map.mp4")
    return survey


def _follow(frames: Iterable[Done[Mapped]], survey: Survey, source: Path, video: Path) -> None:
    """Within a video, a target keeps its number for as long as it overlaps where it last was."""
    known: dict[int, dict[str, Any]] = {}
    with ExitStack() as stack:
        add = None
        for done in frames:
            targets, picture = done.result or ([], None)
            survey.add(done, _numbered(targets, known), picture)
            if picture is not None and done.number is not None:
                size = picture.shape[1], picture.shape[0]
                add = add or stack.enter_context(footage.recording(video, footage.frame_rate(source), *size))
                add(picture)


def _numbered(targets: list[dict[str, Any]], known: dict[int, dict[str, Any]]) -> list[dict[str, Any]]:
    free, numbered = dict(list(known.items())[-200:]), []
    for target in targets:
        if "area" not in target:
            return targets
        number = max(free, key=lambda each: _overlap(free[each], target), default=0)
        if not number or not _overlap(free[number], target):
            number = len(known) + 1
        free.pop(number, None)
        known.pop(number, None)  # the most lately seen come last
        known[number] = target
        numbered.append({"target": number} | target)
    return numbered


def _overlap(one: dict[str, Any], other: dict[str, Any]) -> int:
    across, down = (
        min(one[start] + one[size], other[start] + other[size]) - max(one[start], other[start])
        for start, size in (("x", "width"), ("y", "height"))
    )
    return int(max(across, 0) * max(down, 0))


def false_colour(field: Field, span: tuple[float, float]) -> Array:
    """The field and its scale, which is the calibrated range, so that all maps can be compared."""
    low, high = span
    gain = 253 / (high - low)
    levels = cv2.convertScaleAbs(field.kelvin.clip(low, high), alpha=gain, beta=1 - low * gain)
    levels *= field.kelvin > 0
    levels |= field.saturated.view(np.uint8) * np.uint8(255)
    height, width = levels.shape
    canvas = np.zeros((max(height + height % 2, LEAST_HEIGHT), width + width % 2 + LEGEND), np.uint8)
    canvas[:height, :width] = levels
    top, bottom, left = 16, len(canvas) - 60, width + 10
    canvas[top:bottom, left : left + 18] = np.linspace(254, 1, bottom - top)[:, None]
    canvas[bottom + 26 : bottom + 40, left : left + 18] = 255
    shown = [(f"{each['temperature']:.0f} K", each) for each in field.targets if "temperature" in each]
    picture = drawing.boxed(cv2.applyColorMap(canvas, PALETTE), shown[:MOST_CAPTIONS], (160, 160, 160))
    ticks = zip(
        np.linspace(top, bottom, 6), (f"{each:.0f} K" for each in np.linspace(high, low, 6)), strict=True
    )
    for y, text in chain(ticks, [(bottom + 33, "saturated")]):
        drawing.caption(picture, text, left + 20, int(y) + 8, 0.45)
    return picture


def _write_numbers(path: Path, kelvin: Array) -> None:
    import polars as pl

    numbers = np.where(kelvin > 0, kelvin, np.float32(np.nan))
    if path.suffix == ".tif":
        images.write(path, numbers)
        return
    with whole(path) as draft:
        pl.DataFrame(numbers, orient="row", nan_to_null=True).write_csv(
            draft, include_header=False, float_precision=1
        )
