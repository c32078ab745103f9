"""Sorting the images of unknown defects into groups, for a person to name."""

from pathlib import Path

from softgauge.apps.defects.gauge import COLUMNS, Defects
from softgauge.data.writing import Results
from softgauge.errors import InputError
from softgauge.report.page import Page
from softgauge.vision import batch, images, labelling
from softgauge.vision.footage import Footage, Sources

SHOWN = 12  # images of each group


def review(gauge: Defects, sources: Sources, folder: Path) -> tuple[Results, Page]:
    """Copy each unknown image to folder/group-N, which can be renamed and given to `defects learn`."""
    if folder.is_file() or any(folder.glob("group-*")):
        raise InputError(
            f"{folder} is a file, or holds the groups of an earlier review. Give -o a new folder."
        )
    shots = Footage.of(sources, without=folder)
    rows = list(labelling.Judge(gauge.graph, gauge.classes).rows(gauge.described, shots))
    unknown = {(row["file"], row["frame"]): row for row in rows if row["status"] == "unknown"}
    groups: dict[int, list[tuple[str, bytes]]] = {}
    for frame in shots:
        if row := unknown.get((frame.name, frame.number)):
            image, group = frame.read(), groups.setdefault(row["group"], [])
            images.write(folder / f"group-{row['group']}" / f"{frame.stem}.png", image)
            group.append(
                (
                    f"{frame.stem}: nearest to {row['label']}",
                    images.preview(image, 170) if len(group) < SHOWN else b"",
                )
            )
    page = Page("Unknown defects")
    page.facts({"images": len(rows), "unknown": len(unknown), "groups": len(groups)})
    page.text(
        "To teach a group, give its folder the defect's name, delete the images that do not belong and the "
        "other folders, and run `softgauge defects learn`. A group of one or two is often just an unusual "
        "image of a known class."
    )
    for number, group in sorted(groups.items(), key=lambda pair: -len(pair[1])):
        page.heading(f"group-{number}: {len(group)} image{'s' * (len(group) > 1)}")
        page.pictures(group[:SHOWN])
    return Results(batch.table(rows, COLUMNS)), page
