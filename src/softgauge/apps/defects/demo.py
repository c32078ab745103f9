"""The demo's files: simulated steel, with one kind of defect that the first fit never sees."""

from pathlib import Path

import numpy as np

from softgauge.simulators.steel import DEFECTS, SOUND, sample, strip
from softgauge.vision import images

LATER = "stain"


def simulate(folder: Path) -> None:
    random = np.random.default_rng(0)
    for name in (SOUND, *DEFECTS):
        counts = {f"more/{name}": 8} if name == LATER else {f"train/{name}": 30}
        for place, count in (counts | {"new": 8}).items():
            for number in range(count):
                images.write(folder / place / f"{name}_{number}.png", sample(name, random))
    images.write(folder / "simulated_strip.png", strip(1000, 800, list(DEFECTS), random)[0])
