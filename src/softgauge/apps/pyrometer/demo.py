"""The demo's files: a simulated black body, and a burner at three loads."""

from pathlib import Path

import numpy as np

from softgauge.arrays import Array
from softgauge.simulators.flames import Camera, flame
from softgauge.vision import images
from softgauge.vision.footage import recording

LOADS = {"low": (1600.0, 0.45), "normal": (1780.0, 0.7), "high": (1950.0, 0.95)}  # core kelvin, and length


def simulate(folder: Path) -> None:
    camera, random = Camera(), np.random.default_rng(0)

    def burner(hottest: float, length: float) -> Array:
        kelvin, level = flame(288, 384, hottest, random, length)
        return camera.counts(kelvin, level * random.uniform(0.6, 1), random)

    for kelvin in range(1000, 2101, 100):
        images.write(folder / "black_body" / f"{kelvin}K.png", camera.black_body(kelvin, random))
    for name, load in LOADS.items():
        images.write(folder / "references" / f"{name}.png", burner(*load))
        images.write(folder / "live" / f"simulated_{name}.png", burner(*load))
    with recording(folder / "simulated_burner.mp4", 10, 384, 288) as add:
        for rise in np.linspace(0, 1, 30):
            add(burner(1600 + 350 * rise, 0.45 + 0.5 * rise))
