"""From frames to one larger picture. Brightness is reconstructed; colour is averaged and enlarged."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import median

import cv2
import numpy as np

from softgauge.apps.superres import blur as blurs
from softgauge.apps.superres.camera import Camera, Image, finest_detail, noise_in, smooth
from softgauge.apps.superres.motion import Frame
from softgauge.apps.superres.solving import reconstruct
from softgauge.arrays import Array
from softgauge.cores import one_blas_thread, side_by_side
from softgauge.errors import InputError, check_choice
from softgauge.vision import images

METHODS = ("hybrid", "map", "pocs")
LEAST_SIDE, MOST_SIDE = 12, 4000  # of a frame
MOST_PIXELS, MOST_SAMPLES = 34_000_000, 70_000_000  # of the picture, and of all the frames


@dataclass(frozen=True)
class Fused:
    """`shares` tells how much of each frame agreed with the chosen one. It is 0 for those left out."""

    picture: Array
    blur: float
    noise: float
    shares: list[float]


def fuse(
    frames: Sequence[Array],
    scale: int = 2,
    chosen: int | None = None,
    *,
    method: str = "hybrid",
    blur: float | None = None,
    noise: float | None = None,
) -> Fused:
    """Enlarge `frames[chosen]`, by default the middle one, with what the others saw.

    Frames are grey or RGB, of 8 or 16 bits. `blur`, in a frame's pixels, and `noise`, in 255ths of
    full scale, are standard deviations, and are estimated unless they are given.
    """
    chosen = len(frames) // 2 if chosen is None else chosen
    _check(frames, scale, chosen, method, blur, noise)
    order = sorted(range(len(frames)), key=lambda number: abs(number - chosen))
    level = np.float32(max(map(images.full_scale, frames)) / 255)
    with one_blas_thread():
        layers = [Frame.still(images.grey(frames[number] / level)) for number in order]
        scene, camera = _register(layers, scale, noise)
        if blur is None:  # the finest detail tells most, and shows only once all the frames are in
            scene = reconstruct(layers, replace(camera, noise=0.75 * camera.noise), scene, "map", rounds=1)
            blur = blurs.estimate(scene, camera, layers)
        camera = replace(camera, blur=blur)
        picture = reconstruct(layers, camera, scene, method, rounds=3)
    if frames[chosen].ndim == 3:
        picture = _coloured(picture, [frames[number] / level for number in order], layers)
    shares = [float(layers[order.index(number)].trust.mean()) for number in range(len(frames))]
    picture = (picture.clip(0, 255) * level).round().astype(frames[chosen].dtype)
    return Fused(picture, camera.blur, camera.noise, shares)


def _register(frames: list[Frame], scale: int, noise: float | None) -> tuple[Array, Camera]:
    """Match the others to the first frame, fuse them roughly, and match them again to that."""
    chosen, *others = frames
    detail = finest_detail(chosen.grey)
    aliasing, most = smooth(detail * detail, 1.5), noise or max(noise_in(detail), 1.3)
    image, tolerance = Image.of(chosen.grey), 2 * most**2 + 2 * aliasing
    side_by_side(lambda frame: frame.find(chosen.grey, image, tolerance), others)
    others = [frame for frame in others if frame.trust.any()]
    scene = cv2.resize(chosen.grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_LANCZOS4)
    rough = Camera(scale, blurs.USUAL, min(most, 1.0))
    scene = reconstruct([chosen, *others[: 5 * scale]], rough, scene, "map", rounds=1)
    image = rough.image(scene)
    # One frame cannot tell noise from fine detail, and compression hides it. What fusing leaves over can.
    left = [1.1 * noise_in(frame.grey - image.at(frame.places)) for frame in others[:5]]
    found = noise or (min(median(left), max(most, 3.0)) if len(left) > 2 else most)
    tolerance = found**2 + 0.1 * aliasing
    side_by_side(lambda frame: frame.refine(image, tolerance), others)
    return scene, replace(rough, noise=found)


def _coloured(brightness: Array, pictures: Sequence[Array], frames: Sequence[Frame]) -> Array:
    total, weight = np.zeros_like(pictures[0]), np.zeros_like(frames[0].grey)
    for picture, frame in zip(pictures[:5], frames, strict=False):
        x, y = 2 * frames[0].places - frame.places  # where the motion is even, this undoes it
        there = cv2.remap(frame.places.transpose(1, 2, 0), x, y, cv2.INTER_LINEAR)
        miss = there.transpose(2, 0, 1) - frames[0].places
        trust = cv2.remap(frame.trust, x, y, cv2.INTER_LINEAR) * (np.hypot(*miss) < 0.3)
        moved = cv2.remap(picture, x, y, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
        trust *= smooth(images.grey(np.abs(moved - pictures[0])), 1) < 12
        total += moved * trust[..., None]
        weight += trust
    mean = total / weight[..., None]
    tint = cv2.resize(
        mean - images.grey(mean)[..., None], brightness.shape[::-1], interpolation=cv2.INTER_CUBIC
    )
    return _within_range(brightness.clip(0, 255), tint)


def _within_range(brightness: Array, tint: Array) -> Array:
    """Weaken a colour that would pass black or white, because clipping it would change the brightness."""
    red, green, blue = cv2.split(tint)
    highest, lowest = np.maximum(np.maximum(red, green), blue), np.minimum(np.minimum(red, green), blue)
    room = np.minimum(
        (255 - brightness) / (np.abs(highest) + 1e-3), brightness / (np.abs(lowest) + 1e-3)
    ).clip(None, 1)
    return cv2.merge([brightness + room * each for each in (red, green, blue)])


def _check(
    frames: Sequence[Array], scale: int, chosen: int, method: str, blur: float | None, noise: float | None
) -> None:
    check_choice("The method", method, METHODS)
    if scale not in (2, 3, 4):
        raise InputError(f"The scale is {scale}, and must be 2, 3 or 4.")
    if not 0 <= chosen < len(frames):
        raise InputError(f"There is no frame {chosen}: there are {len(frames)}, counted from 0.")
    if blur is not None and not 0.1 <= blur <= 3:
        raise InputError(f"The blur is {blur}, and must be from 0.1 to 3 pixels.")
    if noise is not None and not 0.1 <= noise <= 50:
        raise InputError(f"The noise is {noise}, and must be from 0.1 to 50 grey levels.")
    first = frames[chosen]
    if first.dtype not in (np.uint8, np.uint16) or first.shape[2:] not in ((), (3,)):
        raise InputError("Frames must be grey or RGB arrays, of uint8 or uint16.")
    if any((frame.shape, frame.dtype) != (first.shape, first.dtype) for frame in frames):
        raise InputError("The frames differ in size, colour or depth. Give frames from one camera.")
    height, width = first.shape[:2]
    if min(height, width) < LEAST_SIDE:
        raise InputError(f"The frames are {width} x {height} pixels, and need {LEAST_SIDE} on each side.")
    pixels = height * width
    if (
        max(height, width) > MOST_SIDE
        or pixels * scale**2 > MOST_PIXELS
        or pixels * len(frames) > MOST_SAMPLES
    ):
        raise InputError(
            f"{len(frames)} frames of {width} x {height} at {scale}x are too much. The limits are "
            f"{MOST_SIDE} pixels a side, {MOST_SAMPLES // 10**6} megapixels in and {MOST_PIXELS // 10**6} "
            "out. Choose a part with --region, or fewer --frames."
        )
