"""A simulated car, too far away for its plate to be read in any one frame."""

from pathlib import Path

import numpy as np

from softgauge.apps import plates
from softgauge.apps.superres.clips import Settings, enlarge
from softgauge.apps.superres.judging import before_and_after, report, score
from softgauge.simulators import shake, street
from softgauge.vision import images

SCALE = 4


def run(folder: Path) -> dict[str, str]:
    """Write the frames, the truth, the fused picture and a report. Returns the report's figures."""
    random = np.random.default_rng(7)
    truth, text = street.car(random, height=29, worn=False)
    images.write(folder / "truth.png", truth)
    for number, frame in enumerate(shake.burst([truth] * 17, SCALE, random)):
        images.write(folder / "frames" / f"{number:02}.png", frame)
    enlarged = enlarge(folder / "frames", Settings(SCALE))
    images.write(folder / "fused.png", enlarged.picture)
    images.write(folder / "fused_compared.png", before_and_after(enlarged))
    facts = score(enlarged, truth).facts() | {"plate": text}
    for name, picture in (("read before", enlarged.bicubic), ("read after", enlarged.picture)):
        facts[name] = next((each.text for each in plates.read(picture, street.PATTERN)), "nothing")
    report(enlarged, facts, "Simulated frames from a shaking camera.").save(folder / "fused.html")
    return facts
