"""Open whatever the user names. A file's first bytes say what it is, whatever it is called."""

import gzip
import io
import os
import re
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import polars as pl

from softgauge.data.delimited import read_delimited
from softgauge.data.frames import from_database, from_frame, from_polars
from softgauge.data.options import MOST_BYTES, MOST_PACKING, ReadOptions
from softgauge.data.sheet import Sheet, check_size
from softgauge.errors import InputError
from softgauge.files import existing

GZIP, ZIP, OLD_EXCEL, PARQUET = b"\x1f\x8b", b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1"
MOST_MEMBERS = 5000


def split_source(name: str) -> tuple[str, str | None]:
    """`book.xlsx#Sheet` names a sheet, and `URL#SELECT ...` a query."""
    if "://" in name:
        url, *query = re.split(r"#(?!\S*@)", name, maxsplit=1)  # a password may hold a # too
        return url, "".join(query) or None
    path, _, sheet = name.rpartition("#")
    return (path, sheet) if path and not Path(name).exists() and Path(path).is_file() else (name, None)


def within(folder: Path, source: str) -> str:
    """A source that a file in `folder` names, as a full path. Backslashes work everywhere."""
    return source if "://" in source else str((folder / source.replace("\\", "/")).resolve())


def relative_to(folder: Path, sources: list[str]) -> list[str]:
    """Full paths as a file in `folder` should name them."""
    home = folder.resolve()
    return [
        Path(os.path.relpath(source, home)).as_posix() if Path(source).anchor == home.anchor else source
        for source in sources
    ]


def sheets(source: Any, options: ReadOptions) -> Iterator[Sheet]:
    if not isinstance(source, str | os.PathLike):
        yield from_frame(source)
        return
    name, part = split_source(os.fspath(source))
    if "://" in name:
        yield from_database(name, part or options.query)
        return
    path = existing(name, MOST_BYTES)
    most_bytes = min(MOST_BYTES, max(MOST_PACKING * path.stat().st_size, 100_000_000))
    try:
        with path.open("rb") as stream:
            yield from _unpacked(name, stream, options, part or options.sheet, most_bytes, depth=0)
    except InputError:
        raise
    except (
        OSError,
        ValueError,
        EOFError,
        zipfile.BadZipFile,
        zlib.error,
        RuntimeError,
        pl.exceptions.PolarsError,
        pl.exceptions.PanicException,
    ) as error:
        reason = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        raise InputError(
            f"{name} cannot be read: {reason}. Check that it is whole, or export it again."
        ) from error


def _unpacked(
    name: str, stream: IO[bytes], options: ReadOptions, sheet: str | None, most_bytes: int, depth: int
) -> Iterator[Sheet]:
    start = stream.read(4)
    stream.seek(0)
    if depth > 2:
        raise InputError(f"{name} is packed more than twice over, which is the limit. Unpack it first.")
    if start.startswith(GZIP):
        with gzip.GzipFile(fileobj=stream) as inner:
            yield from _unpacked(name, inner, options, sheet, most_bytes, depth + 1)  # type: ignore[arg-type]
    elif start == PARQUET:
        frame = pl.scan_parquet(_whole(name, stream, most_bytes) if depth else Path(name), glob=False)
        check_size(name, frame.select(pl.len()).collect().item(), len(frame.collect_schema()))
        yield from_polars(name, frame.collect())
    elif start in (ZIP, OLD_EXCEL):
        from softgauge.data.workbook import check_workbook, read_workbook

        content = _whole(name, stream, most_bytes)
        if start == ZIP:
            archive = zipfile.ZipFile(io.BytesIO(content))
            if not {"[Content_Types].xml", "content.xml"} & set(archive.namelist()):
                for member in _members(name, archive, most_bytes):
                    with archive.open(member) as packed:
                        yield from _unpacked(
                            f"{name}/{member.filename}", packed, options, sheet, most_bytes, depth + 1
                        )
                return
            check_workbook(name, archive)
        yield read_workbook(name, content, sheet)
    else:
        yield read_delimited(name, stream, options, most_bytes)


def _whole(name: str, stream: IO[bytes], most_bytes: int) -> bytes:
    content = io.BytesIO()
    while piece := stream.read(2**24):
        if content.write(piece) and content.tell() > most_bytes:
            raise InputError(
                f"{name} unpacks to over {most_bytes / 1e6:,.0f} MB, which is the limit for a file of its "
                "size."
            )
    return content.getvalue()


def _members(name: str, archive: zipfile.ZipFile, most_bytes: int) -> list[zipfile.ZipInfo]:
    extras = (".", "__macosx", "readme", "license", "thumbs.db")
    members = [
        member
        for member in archive.infolist()
        if not member.is_dir()
        and not any(part.lower().startswith(extras) for part in member.filename.split("/"))
    ]
    if not 0 < len(members) <= MOST_MEMBERS:
        raise InputError(f"{name} holds {len(members):,} files. It must hold from 1 to {MOST_MEMBERS:,}.")
    if (size := sum(member.file_size for member in members)) > most_bytes:
        raise InputError(
            f"{name} unpacks to {size / 1e6:,.0f} MB, and the limit for a file of its size is "
            f"{most_bytes / 1e6:,.0f} MB."
        )
    return sorted(members, key=lambda member: member.filename)
