"""Finding, drawing and naming the defects on large images."""

from pathlib import Path
from typing import Any

from softgauge.apps.defects.gauge import Defects
from softgauge.arrays import Array
from softgauge.errors import InputError
from softgauge.vision import batch, blemishes, drawing, images, labelling
from softgauge.vision.batch import Survey
from softgauge.vision.footage import Footage, Frame, Sources

PLACE = {"region": int, **drawing.BOX, "strength": float}
CLEAN = {"area": 0, "reason": "no defect was found"}
type Region = dict[str, Any]


def scan(
    sources: Sources, folder: Path, gauge: Defects | None = None, threshold: float = blemishes.THRESHOLD
) -> Survey:
    """Write STEM_defects.jpg for each image that has any. A `gauge` names them."""
    shots = Footage.of(sources, without=folder)
    shots.check_outputs(folder, ["_defects.jpg"])

    def search(image: Array, frame: Frame) -> tuple[list[Region], list[Array | None], Array | None]:
        regions = [{"region": at} | each for at, each in enumerate(blemishes.regions(image, threshold), 1)]
        if not regions:
            return [], [], None
        picture = drawing.boxed(image, ((str(each["region"]), each) for each in regions))
        images.write(folder / f"{frame.stem}_defects.jpg", picture)
        features = [_features(gauge, image, each) for each in regions] if gauge else []
        return regions, features, images.shrunk(picture, 1040)

    survey = Survey(PLACE | ({"label": str, "confidence": float} if gauge else {}), shots.count())
    judge = gauge and labelling.Judge(gauge.graph, gauge.classes)
    for done in batch.each(search, shots, "Scanning"):
        regions, features, picture = done.result or ([], [], None)
        if gauge and judge:
            regions = [
                region | _named(judge, gauge, each) for region, each in zip(regions, features, strict=True)
            ]
        survey.add(done, regions or [CLEAN], picture)
    return survey


def _features(gauge: Defects, image: Array, region: Region) -> Array | None:
    """Of a cut-out like the training images, around the region."""
    spans = []
    for start, size, whole in (("y", "height", image.shape[0]), ("x", "width", image.shape[1])):
        side = min(max(gauge.side, min(region[size], 2 * gauge.side)), whole)
        first = min(max(region[start] + (region[size] - side) // 2, 0), whole - side)
        spans.append(slice(first, first + side))
    try:
        return gauge.described(image[tuple(spans)])[0]
    except InputError:
        return None


def _named(judge: labelling.Judge, gauge: Defects, features: Array | None) -> Region:
    if features is None:
        return {"status": "unknown", "reason": "the region is blank"}
    verdict = judge.verdict(features)
    if verdict["label"] == gauge.sound and verdict["status"] != "unknown":
        return verdict | {"status": "uncertain", "reason": "it stands out, but looks like sound surface"}
    return verdict
