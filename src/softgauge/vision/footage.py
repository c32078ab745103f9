"""What the user names: images, folders and videos, as one run of frames."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from re import split
from typing import Any

import cv2

from softgauge.arrays import Array
from softgauge.errors import InputError
from softgauge.files import PathLike, existing, whole
from softgauge.vision import images

VIDEOS = (".mp4", ".avi", ".mov", ".mkv", ".m4v", ".mpg", ".mpeg", ".wmv", ".webm", ".h264", ".mts")
type Sources = PathLike | Sequence[PathLike]

os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")  # a damaged video is reported in our own words


@dataclass(frozen=True)
class Frame:
    """An image, or one frame of a video. `read` raises an InputError if it is unreadable."""

    name: str  # of the file, within the folder that was given
    read: Callable[[], Array]
    number: int | None = None  # in its video, from 0
    seconds: float | None = None
    stem: str = ""  # for naming what is made of it: unlike any other frame's

    def light(self, image: Array) -> Frame:
        """To keep for a report. A file can be read again, but a video's frame holds all its pixels."""
        if self.number is None:
            return self
        return replace(self, read=partial(images.decode, images.preview(image), self.name))


@dataclass(frozen=True)
class Footage:
    files: dict[str, Path]  # by name

    @classmethod
    def of(cls, sources: Sources, without: Path | None = None) -> Footage:
        """Folders are searched to any depth, except for `without`, the folder that is being written."""
        paths = [Path(each) for each in ([sources] if isinstance(sources, str | os.PathLike) else sources)]
        found = [pair for path in paths for pair in _files(path, without)]
        if len(dict(found)) < len(found):  # two folders hold the same name
            found = [(_whole_name(path), path) for _, path in found]
        return cls({os.fsencode(name).decode(errors="backslashreplace"): path for name, path in found})

    @cached_property
    def stems(self) -> dict[str, str]:
        """By name. Files that differ only in their suffix keep it."""
        plain = {name: name.removesuffix(Path(name).suffix) for name in self.files}
        uses = Counter(stem.casefold() for stem in plain.values())
        return {name: stem if uses[stem.casefold()] == 1 else name for name, stem in plain.items()}

    def check_outputs(self, folder: Path, endings: Sequence[str]) -> None:
        """Refuse a folder in which a stem with one of these endings would land on an input."""
        if folder.is_file():
            raise InputError(f"{folder} is a file. Give -o a folder.")
        inputs = {path.resolve() for path in self.files.values()}
        for output in (folder / (stem + ending) for stem in self.stems.values() for ending in endings):
            if output.exists() and output.resolve() in inputs:
                raise InputError(
                    f"{output} is one of the inputs, and would be overwritten. Give -o another folder."
                )

    @property
    def has_video(self) -> bool:
        return any(map(is_video, self.files.values()))

    def count(self) -> int:
        """Of frames. A video's header may be wrong, so this is only for showing progress."""
        return sum(_length(path) if is_video(path) else 1 for path in self.files.values())

    def __iter__(self) -> Iterator[Frame]:
        for name, path in self.files.items():
            if is_video(path):
                yield from _frames(name, self.stems[name], path)
            else:
                yield Frame(name, partial(images.read, path), stem=self.stems[name])


def classes(folder: PathLike) -> dict[str, Footage]:
    """One sub-folder for each class, named after it."""
    if not Path(folder).is_dir():
        raise InputError(f"{folder} is not a folder. Give a folder that holds one folder for each class.")
    inner = [path for path in sorted(Path(folder).iterdir()) if path.is_dir() and not _hidden(path.name)]
    if not inner:
        raise InputError(f"{folder} holds no folders. Put each class's images in a folder named after it.")
    return {os.fsencode(path.name).decode(errors="backslashreplace"): Footage.of(path) for path in inner}


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEOS


def frame_rate(path: Path) -> float:
    with _opened(path) as video:
        return float(video.get(cv2.CAP_PROP_FPS))


@contextmanager
def recording(path: Path, rate: float, width: int, height: int) -> Iterator[Callable[[Array], object]]:
    """Yield a function that adds a frame to an MPEG-4 video, which appears whole or not at all."""
    from tempfile import TemporaryDirectory

    if path.suffix.lower() not in (".mp4", ".avi", ".mov", ".mkv"):
        raise InputError(f"{path}: a video's name must end in .mp4, .avi, .mov or .mkv.")
    with whole(path) as draft, TemporaryDirectory(dir=draft.parent, prefix=".") as folder:
        named = Path(folder, f"video{path.suffix}").resolve()  # FFmpeg picks the container by the name
        writer = cv2.VideoWriter(
            str(named), cv2.VideoWriter.fourcc(*"mp4v"), rate if 0 < rate < 1000 else 25, (width, height)
        )
        try:
            if not writer.isOpened():
                raise InputError(f"{path}: a video of {width} x {height} pixels cannot be written.")
            yield lambda image: writer.write(images.swapped(images.colour(images.eight_bit(image))))
        finally:
            writer.release()
        named.replace(draft)


def _hidden(name: str) -> bool:
    return name.startswith(".") or name == "__MACOSX"


def _whole_name(path: Path) -> str:
    """Relative, so that what is named after it stays within the output folder."""
    return "/".join(part for part in path.parts if part not in (path.anchor, ".."))


def _in_counting_order(name: str) -> list[int | str]:
    """frame2 comes before frame10."""
    return [int(part) if at % 2 else part for at, part in enumerate(split(r"(\d+)", name))]


def _files(path: Path, without: Path | None) -> list[tuple[str, Path]]:
    if not path.is_dir():
        return [(path.name, existing(path, most_bytes=2**50))]
    skipped = without and without.resolve()
    found: dict[str, Path] = {}
    for folder, inner, names in os.walk(path):
        inner[:] = [name for name in inner if not _hidden(name) and Path(folder, name).resolve() != skipped]
        files = [Path(folder, name) for name in names if not _hidden(name)]
        found |= {
            file.relative_to(path).as_posix(): file
            for file in files
            if file.suffix.lower() in images.SUFFIXES + VIDEOS
        }
    if not found:
        raise InputError(f"{path} holds no images ({', '.join(images.SUFFIXES)}) and no videos.")
    return sorted(found.items(), key=lambda pair: _in_counting_order(pair[0]))


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    video = cv2.VideoCapture(str(path.resolve()), cv2.CAP_FFMPEG)
    try:
        yield video
    finally:
        video.release()


def _length(path: Path) -> int:
    with _opened(path) as video:
        return max(int(video.get(cv2.CAP_PROP_FRAME_COUNT)), 1)


def _frames(name: str, stem: str, path: Path) -> Iterator[Frame]:
    number = 0
    try:
        with _opened(path) as video:
            images.check_size(video.get(cv2.CAP_PROP_FRAME_WIDTH), video.get(cv2.CAP_PROP_FRAME_HEIGHT), name)
            while (image := video.read()[1]) is not None:
                seconds = round(video.get(cv2.CAP_PROP_POS_MSEC) / 1000, 4)
                yield Frame(name, partial(images.swapped, image), number, seconds, f"{stem}_{number:06}")
                number += 1
        if not number:
            raise InputError(f"{name} is damaged, or is a kind of video that cannot be read.")
    except InputError as error:
        yield Frame(name, partial(_fail, error), stem=stem)


def _fail(error: InputError) -> Array:
    raise error
