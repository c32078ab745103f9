"""Files in and out."""

import csv
import filecmp
import os
import shutil
import threading
import uuid
import zipfile
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any
from urllib.parse import quote

from fastapi import APIRouter, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse, Response, StreamingResponse
from starlette.requests import ClientDisconnect

from softgauge.errors import InputError
from softgauge.files import existing
from softgauge.web.folder import Folder, Here, safe_name

MOST_UPLOAD_BYTES = 2_000_000_000
SPARE_BYTES = 200_000_000  # a live service's store may be on the same disk
MOST_REPORT_BYTES = 200_000_000
MOST_SHOWN_ROWS, MOST_SHOWN_COLUMNS, MOST_SHOWN_BYTES = 100, 40, 100_000
PICTURES = {".png": "image/png", ".jpg": "image/jpeg", ".jpeg": "image/jpeg"}
routes, _naming = APIRouter(), threading.Lock()


@routes.get("/files")
def files(folder: Here) -> Any:
    return {"folder": str(folder.root), "files": folder.listing(), "most_bytes": MOST_UPLOAD_BYTES}


@routes.put("/files")
async def upload(folder: Here, name: str, request: Request) -> Any:
    wanted, size = folder.path(safe_name(name)), request.headers.get("content-length")
    if size is None or int(size) > MOST_UPLOAD_BYTES:
        raise InputError(
            f"{name}: an upload must state its size, of {MOST_UPLOAD_BYTES / 1e6:,.0f} MB at most. "
            "Copy a larger file into the workbench's folder."
        )
    if int(size) + SPARE_BYTES > shutil.disk_usage(folder.root).free:
        raise InputError(f"{name} would fill the disk. Make room first.")
    draft = folder.root / f".{uuid.uuid4().hex}.part"
    try:
        with draft.open("wb") as stream:
            async for piece in request.stream():
                stream.write(piece)
            stream.flush()
            await run_in_threadpool(os.fsync, stream.fileno())
        return {"name": folder.name(await run_in_threadpool(_placed, folder, draft, wanted))}
    except ClientDisconnect as error:
        raise InputError(f"{name} did not arrive whole.") from error
    finally:
        draft.unlink(missing_ok=True)


def _placed(folder: Folder, draft: Path, wanted: Path) -> Path:
    """The same file again changes nothing, and another of the same name goes beside it."""
    if wanted.is_file() and filecmp.cmp(draft, wanted, shallow=False):
        return wanted
    wanted.parent.mkdir(parents=True, exist_ok=True)
    with _naming:
        return draft.rename(folder.free(folder.name(wanted)))


@routes.post("/folders")
def new_folder(folder: Here, name: str) -> Any:
    with _naming:
        (made := folder.free(safe_name(name))).mkdir(parents=True)
    return {"name": folder.name(made)}


def attachment(name: str) -> dict[str, str]:
    return {"content-disposition": f"attachment; filename*=utf-8''{quote(name, safe='')}"}


@routes.get("/download")
def download(folder: Here, name: str) -> Response:
    """Only a picture is ever shown: a page among the user's files must not run as one of ours."""
    path = folder.path(name)
    if not path.is_dir():
        kind = PICTURES.get(path.suffix.lower(), "application/octet-stream")
        return FileResponse(existing(path, 2**62), 200, attachment(path.name), kind)
    packed = TemporaryFile(dir=folder.root, prefix=".")  # noqa: SIM115 - it lives as long as the response
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for each in sorted(path.rglob("*")):
            if not any(part.startswith(".") for part in each.relative_to(path).parts):
                archive.write(folder.path(each), each.relative_to(path))
    packed.seek(0)
    pieces = iter(lambda: packed.read(2**20), b"")
    return StreamingResponse(pieces, 200, attachment(f"{path.name}.zip"), "application/zip")


@routes.get("/report")
def report(folder: Here, name: str) -> Any:
    """A saved report without its scripts. The page copies its text and figures, and nothing else."""
    page = existing(folder.path(name), MOST_REPORT_BYTES).read_bytes()
    return {"html": page.partition(b"<body>")[2].partition(b"<script")[0].decode(errors="replace")}


@routes.get("/rows")
def first_rows(folder: Here, name: str) -> Any:
    """The top of a CSV file that a command wrote, letter for letter: a plate that reads 007 is not 7."""
    with folder.path(name).open(encoding="utf-8", errors="replace", newline="") as stream:
        lines = stream.readlines(MOST_SHOWN_BYTES)[: MOST_SHOWN_ROWS + 1]
    return [row[:MOST_SHOWN_COLUMNS] for row in csv.reader(lines)]
