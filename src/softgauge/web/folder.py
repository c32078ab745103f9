"""The one folder that the workbench reads and writes. Its files are all the state that there is."""

import os
import re
from collections import deque
from collections.abc import Collection
from functools import lru_cache
from itertools import count, islice
from pathlib import Path
from typing import Annotated, Any

from fastapi import Depends, Request

from softgauge.build.recipe import Recipe
from softgauge.data.sources import split_source
from softgauge.errors import InputError
from softgauge.graph.file import kind_of
from softgauge.tomlfile import read_toml

SUFFIXES = {
    "table": ".csv .tsv .txt .dat .log .prn .asc .data .xlsx .xlsm .xlsb .xls .ods .parquet .gz .zip",
    "image": ".png .jpg .jpeg .bmp .tif .tiff .webp .pgm .ppm",
    "video": ".mp4 .avi .mov .mkv .mpg .mpeg .m4v .webm .wmv",
    "report": ".html",
}
KINDS = {suffix: kind for kind, suffixes in SUFFIXES.items() for suffix in suffixes.split()}
MOST_LISTED, MOST_IMAGES, DEEPEST = 5000, 12, 4
NO_WINDOWS_NAME = r'[<>:"|?*\\\x00-\x1f]|^[-. ]|[. ]$|^(?=(con|prn|aux|nul|com\d|lpt\d)(\.|$))'


class Folder:
    def __init__(self, root: Path) -> None:
        try:
            root.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"{root} cannot be the workbench's folder: {error.strerror}.") from error
        self.root = root.resolve()

    def path(self, name: str | Path) -> Path:
        """Checked as written, so that no network share is touched, and then with its links followed."""
        path = Path(os.path.normpath(self.root / name))
        if "\0" not in str(name) and self._holds(path) and self._holds(path.resolve()):
            return path
        raise InputError(f"{name} is hidden, or outside the workbench's folder. Copy it into the folder.")

    def _holds(self, path: Path) -> bool:
        return path.is_relative_to(self.root) and not any(
            part.startswith(".") for part in path.relative_to(self.root).parts
        )

    def source(self, name: str, home: Path | None = None) -> str:
        """The full name of a table, which may end in `#SHEET`."""
        if "://" in name:
            raise InputError("The workbench reads files, not databases. Use `softgauge fit` for those.")
        source = str(self.path((home or self.root) / name.replace("\\", "/")))
        self.path(split_source(source)[0])
        return source

    def name(self, path: str | Path) -> str:
        return Path(path).relative_to(self.root).as_posix()

    def shortened(self, text: str) -> str:
        return text.replace(f"{self.root}{os.sep}", "")

    def free(self, name: str, taken: Collection[str] = (), beside: str = "") -> Path:
        """That name, or else NAME-2, NAME-3 and so on. `beside` is a suffix that must be free too."""
        path = self.path(name)
        numbered = (path.with_stem(path.stem + f"-{number}" * (number > 1)) for number in count(1))
        return next(
            each
            for each in numbered
            if not os.path.lexists(each)
            and not os.path.lexists(each.with_suffix(beside or each.suffix))
            and self.name(each) not in taken
        )

    def listing(self, top: Path | None = None) -> list[dict[str, Any]]:
        """The nearest first. A folder stands for its images, if it has many."""
        found: list[dict[str, Any]] = []
        waiting = deque([(top or self.root, 1)])
        while waiting and len(found) < MOST_LISTED:
            (folder, depth), images = waiting.popleft(), 0
            for path in sorted(islice(folder.glob("[!.]*"), MOST_LISTED)):
                images += (image := KINDS.get(path.suffix.lower()) == "image")
                if not (image and images > MOST_IMAGES) and (entry := self._entry(path)):
                    found.append(entry)
                    waiting += [(path, depth + 1)] * (entry["kind"] == "folder" and depth < DEEPEST)
        return found

    def _entry(self, path: Path) -> dict[str, Any] | None:
        try:
            facts = self.path(path).stat()
        except InputError, OSError:  # a link that leads outside, or a file that has just gone
            return None
        if path.parent.suffix == ".models" and path.is_file():  # a live store's own copies
            return None
        kind = "folder" if path.is_dir() else _kind(path, facts.st_mtime_ns)
        return {"name": self.name(path), "kind": kind, "bytes": facts.st_size, "changed": facts.st_mtime}


@lru_cache(MOST_LISTED)
def _kind(path: Path, changed: int) -> str:
    """A model's kind is such as "model:sensor"."""
    suffix = path.suffix.lower()
    try:
        if suffix == ".json":
            return f"model:{kind_of(path)}"
        if suffix == ".toml":
            keys = {key.lower() for key in read_toml(path)}
            if keys & {"links", "sensors", "store"}:
                return "plant"
            return "recipe" if not keys or keys & set(Recipe.__struct_fields__) else "other"
    except InputError:
        return "recipe" if suffix == ".toml" else "other"  # opening it says what is wrong
    return "other" if path.name == "SIMULATED.txt" else KINDS.get(suffix, "other")


def safe_name(name: str) -> str:
    """A new file's name, as Windows and a command line can take it."""
    parts = [re.sub(NO_WINDOWS_NAME, "_", part, flags=re.IGNORECASE) for part in name.split("/") if part]
    if not parts or len(name) > 200:
        raise InputError("A name must have from 1 to 200 characters.")
    return "/".join(parts)


def _folder(request: Request) -> Folder:
    return request.app.state.folder


Here = Annotated[Folder, Depends(_folder)]
