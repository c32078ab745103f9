"""Work through footage on every core. An unreadable file costs its own row and no more."""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import typer

from softgauge.arrays import Array
from softgauge.cores import CORES, side_by_side
from softgauge.errors import InputError
from softgauge.vision import images
from softgauge.vision.footage import Footage, Frame

MOST_PICTURES = 12


@dataclass(frozen=True)
class Done[Result]:
    """What came of one frame: a result, or else a problem."""

    name: str
    number: int | None
    seconds: float | None
    result: Result | None
    problem: str = ""


def each[Result](
    work: Callable[[Array, Frame], Result], footage: Footage, label: str
) -> Iterator[Done[Result]]:
    """In order, with a progress bar on a terminal. `work` may refuse an image with an InputError."""

    def attempt(frame: Frame) -> Done[Result]:
        try:
            return Done(frame.name, frame.number, frame.seconds, work(frame.read(), frame))
        except InputError as error:
            return Done(frame.name, frame.number, frame.seconds, None, str(error))

    frames, shown = iter(footage), bool(sys.stderr and sys.stderr.isatty())
    length = footage.count() if shown else 1
    with typer.progressbar(length=length, label=label, file=sys.stderr, hidden=not shown) as bar:
        while some := list(islice(frames, 8 * CORES)):  # a long video is never all in memory
            yield from side_by_side(attempt, some)
            bar.update(len(some))


def rows(done: Done[Any], found: Sequence[Mapping[str, Any]] = ()) -> list[dict[str, Any]]:
    """A frame's rows of a results table: those that were `found`, or a bad one for its problem."""
    place = {"file": done.name, "frame": done.number, "seconds": done.seconds}
    if done.problem:
        return [place | {"status": "bad", "reason": done.problem}]
    return [place | {"status": "good", "reason": ""} | dict(row) for row in found]


def table(found: Sequence[Mapping[str, Any]], columns: Mapping[str, type]) -> Any:
    """A Polars frame: file, a video's frame and seconds, the `columns`, status and reason."""
    import polars as pl

    timed = {"frame": int, "seconds": float} if any(row["frame"] is not None for row in found) else {}
    schema = {"file": str, **timed, **columns, "status": str, "reason": str}
    return pl.DataFrame({name: [row.get(name) for row in found] for name in schema}, schema, strict=False)


@dataclass
class Survey:
    """What a run over footage found: the rows of its table, and some pictures for its report."""

    columns: Mapping[str, type]
    expected: int  # frames
    frames: int = 0
    found: list[dict[str, Any]] = field(default_factory=list)
    pictures: list[tuple[str, bytes]] = field(default_factory=list)

    def add(self, done: Done[Any], found: Sequence[Mapping[str, Any]], picture: Array | None) -> None:
        self.found += rows(done, found)
        due = len(self.pictures) * self.expected <= self.frames * MOST_PICTURES
        if picture is not None and due and len(self.pictures) < MOST_PICTURES:
            place = "" if done.seconds is None else f" at {done.seconds:g} s"
            self.pictures.append((done.name + place, images.preview(picture)))
        self.frames += 1

    def table(self) -> Any:
        return table(self.found, self.columns)
