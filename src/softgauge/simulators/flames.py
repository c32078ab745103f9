"""Grey bodies and a flickering flame, as a colour camera of known bands and noise sees them."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from softgauge.arrays import Array
from softgauge.simulators.steel import mottle

NANOMETRES = np.arange(400.0, 701.0, 5.0)
GRID = np.arange(600.0, 3600.0, 2.0)  # kelvin


@dataclass(frozen=True)
class Camera:
    peaks: tuple[float, float, float] = (605.0, 535.0, 460.0)
    width: float = 32.0  # of each band, in nanometres
    leak: float = 0.004  # of each filter, outside its band
    full_well: float = 15_000.0  # electrons
    srgb: bool = True
    top: int = 255

    def colour(self, kelvin: ArrayLike) -> Array:
        """Balanced for daylight, with red at one."""
        bands = np.exp(-0.5 * ((NANOMETRES[:, None] - self.peaks) / self.width) ** 2) + self.leak
        seen = NANOMETRES**-5 / np.expm1(1.438777e7 / np.outer([*GRID, 5500], NANOMETRES)) @ bands
        balanced = seen[:-1] / seen[-1]
        return np.stack(
            [np.interp(np.asarray(kelvin), GRID, each / balanced[:, 0]) for each in balanced.T], -1
        )

    def counts(self, kelvin: ArrayLike, level: ArrayLike, random: Generator) -> Array:
        """`level` is the red light as a share of full scale: emissivity, dust and exposure in one."""
        light = self.colour(kelvin) * np.asarray(level)[..., None]
        light = random.normal(light, np.sqrt(light * self.full_well + 64) / self.full_well).clip(0, 1)
        if self.srgb:
            light = np.where(light < 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
        return (light * self.top).round().astype(np.uint8 if self.top == 255 else np.uint16)

    def black_body(self, kelvin: float, random: Generator) -> Array:
        """The mouth of a calibration furnace."""
        mouth = np.hypot(*np.mgrid[-60:60, -80:80]) < 40
        return self.counts(np.full(mouth.shape, kelvin), mouth * random.uniform(0.35, 0.9), random)


def flame(
    height: int, width: int, hottest: float, random: Generator, length: float = 0.7
) -> tuple[Array, Array]:
    """The temperature and the level of each pixel. The level is 0 outside the flame."""
    up, across = (
        np.linspace(1.05, -0.05, height)[:, None] / length,
        np.linspace(-1, 1, width) * width / height,
    )
    eddies = mottle((height, width), (height / 18, height / 40), random)
    breadth = 0.75 * np.sqrt(up.clip(1e-3)) * (1 - up).clip(1e-3)
    depth = (1 - np.abs(across + 0.06 * up * eddies) / breadth).clip(0) * (up > 0) * (up < 1)
    kelvin = hottest - 380 * (1 - depth) ** 2 - 180 * up.clip(0, 1) + 12 * eddies
    return kelvin, (depth > 0) * (0.3 + 0.55 * depth)
