"""Reading and writing files so that a failure is explained and loses nothing."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from softgauge.errors import InputError, suggestion

type PathLike = str | os.PathLike[str]


def existing(name: PathLike, most_bytes: int) -> Path:
    path = Path(name)
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file in it.")
    if not path.is_file():
        beside = [other.name for other in path.parent.glob("*") if other.is_file()]
        raise InputError(f"{path}: no such file. {suggestion(path.name, beside)}".strip())
    if (size := path.stat().st_size) > most_bytes:
        raise InputError(f"{path} has {size / 1e6:,.0f} MB, and the limit is {most_bytes / 1e6:,.0f} MB.")
    return path


def encoding_of(content: bytes) -> str | None:
    from charset_normalizer import from_bytes

    # Other scripts come in runs. The lone sign in "°C" is Western, though it is a Chinese character too.
    others = ["cp1251", "gb18030", "cp1250", "cp932"] if re.search(rb"[\x80-\xff]{2}", content) else []
    likely = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252", *others]
    matches = from_bytes(content, cp_isolation=likely, threshold=0.6)
    # Valid UTF-8 is no accident, however well another code page would read.
    return next(
        (match.encoding for match in sorted(matches, key=lambda match: match.encoding != "utf_8")), None
    )


def check_outputs(outputs: Iterable[Path], inputs: Iterable[PathLike]) -> None:
    """Refuse, before any work is done, an output that would land on an input or a folder."""
    sources = [Path(name) for name in inputs if "://" not in str(name) and Path(name).exists()]
    for output in outputs:
        if output.is_dir():
            raise InputError(f"{output} is a folder. Give -o the name of a file.")
        if output.exists() and any(output.samefile(source) for source in sources):
            raise InputError(
                f"{output} is one of the inputs, and would be overwritten. Give -o another name."
            )


@contextmanager
def whole(name: PathLike) -> Iterator[Path]:
    """Yield a path to write to. It takes the place of `name` only if nothing fails."""
    path = Path(name)
    draft = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        draft.replace(path)
    except OSError as error:
        remedy = " Close it if another program has it open." * isinstance(error, PermissionError)
        raise InputError(f"{path} cannot be written: {error.strerror or error}.{remedy}") from error
    finally:
        if draft.exists():
            draft.unlink()


def write_text(name: PathLike, text: str) -> None:
    with whole(name) as draft:
        draft.write_text(text, encoding="utf-8", newline="\n")
