"""From files to an enlarged picture or clip: which frames, which part of them, and what size."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from math import ceil
from pathlib import Path

import cv2
import numpy as np

from softgauge.apps.superres.fusing import MOST_PIXELS, fuse
from softgauge.arrays import Array
from softgauge.cores import side_by_side
from softgauge.errors import InputError
from softgauge.vision import footage, images
from softgauge.vision.footage import Footage, Frame, Sources

MOST_FRAMES = 64
SURROUND = 48  # pixels around a region, from which its contents may come in other frames


@dataclass(frozen=True)
class Settings:
    """`size` is a width and a height, and `region` is left, top, width and height in a frame's pixels."""

    scale: float | None = None
    size: tuple[int, int] | None = None
    region: tuple[int, int, int, int] | None = None
    frames: int = 17
    method: str = "hybrid"
    blur: float | None = None
    noise: float | None = None

    def __post_init__(self) -> None:
        if self.scale is not None and self.size:
            raise InputError("Give --scale or --size, not both.")
        if self.scale is not None and not 2 <= self.scale <= 4:
            raise InputError(
                f"The scale is {self.scale:g}, and must be from 2 to 4. For another, give --size."
            )
        if self.size and not (min(self.size) > 0 and self.size[0] * self.size[1] <= MOST_PIXELS):
            raise InputError(f"The size must be from 1 pixel to {MOST_PIXELS // 10**6} megapixels.")
        if not 1 <= self.frames <= MOST_FRAMES:
            raise InputError(f"--frames is {self.frames}, and must be from 1 to {MOST_FRAMES}.")


@dataclass(frozen=True)
class Enlarged:
    """`original` is the chosen frame, or its region. `used` counts the frames that were fused."""

    picture: Array
    original: Array
    number: int
    used: int
    blur: float
    noise: float
    notes: list[str]

    @property
    def bicubic(self) -> Array:
        return cv2.resize(self.original, self.picture.shape[1::-1], interpolation=cv2.INTER_CUBIC)


def enlarge(sources: Sources, settings: Settings = Settings(), frame: int | None = None) -> Enlarged:
    """One frame of a video or a folder, counted from 0. By default it is the middle one."""
    clip = _one_clip(sources)
    number = clip.count() // 2 if frame is None else frame
    first = max(number - settings.frames // 2, 0)
    window = list(islice(clip, first, first + settings.frames))
    if not 0 <= number - first < len(window):
        count = sum(1 for _ in clip)
        raise InputError(f"There is no frame {number}. Give --frame a number from 0 to {count - 1}.")
    return _enlarged(window, number - first, number, settings)


def write_clip(sources: Sources, output: Path, settings: Settings = Settings()) -> Iterator[Enlarged]:
    """Yield each frame as it is written. The video appears when the last has been taken."""
    clip = _one_clip(sources)
    rate = footage.frame_rate(*clip.files.values()) if clip.has_video else 25
    pictures = _every_frame(clip, settings)
    first = next(pictures)
    height, width = first.picture.shape[:2]
    with footage.recording(output, rate or 25, width, height) as add:
        for each in chain([first], pictures):
            if each.picture.shape[:2] != (height, width):
                raise InputError(
                    f"Frame {each.number} differs in size from the first. Remove it, or give --size."
                )
            add(each.picture)
            yield each


def _every_frame(clip: Footage, settings: Settings) -> Iterator[Enlarged]:
    frames, before, number, at = iter(clip), settings.frames // 2, 0, 0
    window = list(islice(frames, settings.frames - before))
    while at < len(window):
        yield (made := _enlarged(window, at, number, settings))
        settings = replace(settings, blur=made.blur)  # a fresh estimate for each frame would flicker
        window = [*window[at == before :], *islice(frames, 1)]
        number, at = number + 1, min(at + 1, before)


def _one_clip(sources: Sources) -> Footage:
    clip = Footage.of(sources)
    if clip.has_video and len(clip.files) > 1:
        video = next(path for path in clip.files.values() if footage.is_video(path))
        raise InputError(f"{video} is a video among other files. Give one video, or a folder of frames.")
    return clip


def _enlarged(window: Sequence[Frame], at: int, number: int, settings: Settings) -> Enlarged:
    chosen = window[at].read()
    left, top, width, height = _region(settings, *chosen.shape[1::-1])
    size = settings.size or (round(width * (settings.scale or 2)), round(height * (settings.scale or 2)))
    wanted = max(size[0] / width, size[1] / height)
    scale, x, y = min(max(ceil(wanted - 0.02), 2), 4), min(left, SURROUND), min(top, SURROUND)
    around = np.s_[top - y : top + height + SURROUND, left - x : left + width + SURROUND]

    def part(frame: Frame) -> Array | str:
        try:
            image = frame.read()
        except InputError as error:
            return f"Left out: {error}"
        if image.shape[:2] != chosen.shape[:2] or image.dtype != chosen.dtype:
            return f"Left out: {frame.name} differs from the chosen frame in size or depth."
        return (images.grey(image) if chosen.ndim == 2 else images.colour(image))[around].copy()

    parts = side_by_side(part, window)
    notes = [each for each in parts if isinstance(each, str)]
    at -= sum(isinstance(each, str) for each in parts[:at])
    frames = [each for each in parts if not isinstance(each, str)]
    fused = fuse(frames, scale, at, method=settings.method, blur=settings.blur, noise=settings.noise)
    picture = fused.picture[y * scale : (y + height) * scale, x * scale : (x + width) * scale]
    picture = cv2.resize(picture, size, interpolation=cv2.INTER_LANCZOS4 if wanted > 1.5 else cv2.INTER_AREA)
    used = sum(share > 0 for share in fused.shares)
    if used < len(frames):
        notes.append(
            f"Left out: {len(frames) - used} of the frames show another scene, or have moved too far."
        )
    if used == 1:
        notes.append(
            "With one frame there is nothing to fuse, so the picture is only enlarged and sharpened."
        )
    if wanted > 4.02:
        notes.append("Detail is recovered up to 4x. The rest of the way to this size is interpolation.")
    original = chosen[top : top + height, left : left + width]
    return Enlarged(picture, original, number, used, fused.blur, fused.noise, notes)


def _region(settings: Settings, columns: int, rows: int) -> tuple[int, int, int, int]:
    left, top, width, height = settings.region or (0, 0, columns, rows)
    if not (0 <= left < left + width <= columns and 0 <= top < top + height <= rows):
        raise InputError(
            f"The region {left},{top},{width},{height} is not within the frame, of {columns} x {rows} "
            "pixels. "
            "Give its left, top, width and height."
        )
    return left, top, width, height
