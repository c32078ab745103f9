"""Simulated cars at a gate, read with the bundled networks."""

from pathlib import Path

import numpy as np
import polars as pl

from softgauge.apps.plates.batches import read_all
from softgauge.data.writing import Results
from softgauge.report.page import Page
from softgauge.simulators import street
from softgauge.vision import images

CARS = 12


def run(folder: Path) -> dict[str, object]:
    """Write the photos, the truth, the readings and a report. Returns the report's figures."""
    random, truth = np.random.default_rng(2024), {}
    for number in range(CARS):
        picture, text = street.car(random, height=random.uniform(18, 34), light=number % 4 == 3)
        truth[f"car{number:02}.jpg"] = text
        images.write(folder / "photos" / f"car{number:02}.jpg", picture)
    Results(pl.DataFrame({"file": list(truth), "text": list(truth.values())})).save(folder / "truth.csv")
    results = read_all(folder / "photos", street.PATTERN, drawings=folder / "drawn")
    results.save(folder / "plates.csv")
    rows = results.frame.select("file", "text", "confidence", "status").rows()
    facts: dict[str, object] = {
        "photos": CARS,
        "wholly right": sum(truth[file] == text for file, text, *_ in rows),
        "marked good": sum(status == "good" for *_, status in rows),
    }
    page = Page("Plates at a gate", "Simulated photos.")
    page.facts(facts)
    page.pictures(
        (file, images.preview(images.read(folder / "drawn" / f"{file}.jpg"))) for file in list(truth)[:6]
    )
    page.table(
        ["file", "truth", "text", "confidence", "status"],
        [(file, truth[file], *rest) for file, *rest in rows],
    )
    page.save(folder / "plates.html")
    return facts
