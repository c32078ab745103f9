"""How a frame comes from the scene: a Gaussian blur, a sample at each pixel's centre, and noise."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from softgauge.arrays import Array

FREQUENCIES = np.fft.rfftfreq(128)
LEAST_NOISE = 0.5  # grey levels: rounding alone gives 0.3


@dataclass(frozen=True)
class Camera:
    """`blur` is in a frame's pixels and `noise` in grey levels. Both are standard deviations."""

    scale: int
    blur: float
    noise: float

    def kernel(self, rest: Array) -> Array:
        """The taps that make up the blur, when an interpolation with the response `rest` follows them."""
        sigma = self.blur * self.scale
        reach = int(3 * sigma + 1.5)
        taps = np.roll(np.fft.irfft(np.exp(-2 * (np.pi * sigma * FREQUENCIES) ** 2) / rest), reach)
        return (taps[: 2 * reach + 1] / taps[: 2 * reach + 1].sum()).astype(np.float32)

    @cached_property
    def _before_spline(self) -> Array:
        return self.kernel(np.sinc(FREQUENCIES) ** 3)

    def blurred(self, scene: Array) -> Array:
        """The coefficients of the quadratic spline that the frames sample. It is its own adjoint."""
        return cv2.sepFilter2D(
            scene, -1, self._before_spline, self._before_spline, borderType=cv2.BORDER_REFLECT
        )

    def image(self, scene: Array) -> Image:
        taps = self.kernel(np.cos(np.pi * FREQUENCIES / 2) ** 4 * np.sinc(FREQUENCIES / 2) ** 2)
        fine = cv2.pyrUp(cv2.sepFilter2D(scene, -1, taps, taps, borderType=cv2.BORDER_REFLECT))
        return Image(fine, 2 * self.scale, self.scale - 1)


@dataclass(frozen=True)
class Image:
    """What the lens casts on the sensor, on a grid so fine that straight lines join its points."""

    fine: Array
    zoom: int
    origin: float

    @classmethod
    def of(cls, frame: Array) -> Image:
        return cls(cv2.resize(frame, None, fx=3, fy=3, interpolation=cv2.INTER_LANCZOS4), 3, 1)

    def at(self, places: Array) -> Array:
        """`places` holds the columns and the rows, in the chosen frame's pixels."""
        columns, rows = places * self.zoom + self.origin
        return cv2.remap(self.fine, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def smooth(picture: Array, sigma: float) -> Array:
    size = 2 * int(2.5 * sigma + 0.5) + 1
    return cv2.GaussianBlur(picture, (size, size), sigma)


def finest_detail(frame: Array) -> Array:
    """White noise passes through this unchanged in size, and little of a scene does."""
    taps = np.array([1, -2, 1], np.float32) / np.sqrt(6)
    return cv2.sepFilter2D(frame, -1, taps, taps)


def noise_in(errors: Array) -> float:
    """From the quietest parts, leaving out those that are burnt out or blacked out."""
    power = cv2.blur(errors * errors, (9, 9))[::3, ::3]
    live = power[power > 0.02]
    return max(float(np.sqrt(np.sort(live)[live.size // 5] / 0.85)) if live.size else 0, LEAST_NOISE)
