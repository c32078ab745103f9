"""Long work is the command line itself, in another process: it can be cancelled, and it blocks no page."""

import os
import re
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, Depends, Request

from softgauge.errors import InputError
from softgauge.files import write_text
from softgauge.web.folder import Folder

MOST_RUNNING, MOST_KEPT = 4, 100
MOST_LINES, MOST_CURVES, MOST_EPOCHS = 200, 8, 400
# Without the safe path, an upload named like a library would be imported.
SWITCHES = ("PYTHONSAFEPATH", "PYTHONUTF8", "PYTHONUNBUFFERED", "SOFTGAUGE_CURVES")
ENDINGS = {0: "done", 130: "interrupted"}  # Ctrl+C in the server's terminal reaches its jobs too
CURVE = re.compile(r"^curve (\S+) (\d+) ([-+.\de]+|nan|inf)\r?\n", re.MULTILINE)
routes = APIRouter()


class Job(msgspec.Struct):
    id: str
    topic: str  # by which a page finds its own
    words: list[str]
    output: str  # a file, a folder of them, or nothing
    started: float
    ended: float | None = None
    state: str = "running"  # then done, failed, cancelled or interrupted


class Jobs:
    """Each job's record and log are files, so a reload or a restart finds them again."""

    def __init__(self, folder: Folder) -> None:
        self.folder, self.home = folder, folder.root / ".workbench"
        self.all: dict[str, Job] = {}
        self._processes: dict[str, subprocess.Popen[bytes]] = {}
        self._lock = threading.RLock()
        for path in sorted(self.home.glob("*.json")):
            with suppress(msgspec.DecodeError):
                job = self.all[path.stem] = msgspec.json.decode(path.read_bytes(), type=Job)
                job.id, job.state = path.stem, "interrupted" if job.state == "running" else job.state

    def start(
        self, topic: str, words: list[str], output: str, within: dict[str, str] | None = None
    ) -> dict[str, Any]:
        """`output` gets a number if it is taken. If it is a folder, options may name places `within` it."""
        with self._lock:
            if len(self._processes) >= MOST_RUNNING:
                raise InputError(f"{MOST_RUNNING} jobs are running, which is the limit. Wait, or cancel one.")
            if output:  # a job that was cut off from its server may yet write its own
                taken = [job.output for job in self.all.values() if job.state in ("running", "interrupted")]
                output = self.folder.name(self.folder.free(output, taken, ".html"))
                places = (within or {"--output": ""}).items()
                words = words + [f"{option}={Path(output, place).as_posix()}" for option, place in places]
            job = Job(str(time.time_ns()), topic, words, output, time.time())
            while job.id in self.all:  # Windows' clock is coarse
                job.id = str(int(job.id) + 1)
            self._save(job)
            self._processes[job.id], self.all[job.id] = self._spawned(job), job
            self._forget_oldest()
        threading.Thread(target=self._watch, args=[job], daemon=True).start()
        return self.told(job.id)

    def _spawned(self, job: Job) -> subprocess.Popen[bytes]:
        with self._file(job.id, "out").open("wb") as out, self._file(job.id, "log").open("wb") as log:
            return subprocess.Popen(
                [sys.executable, "-m", "softgauge", *job.words],
                cwd=self.folder.root,
                env=os.environ | dict.fromkeys(SWITCHES, "1"),
                stdin=subprocess.PIPE,  # Windows takes its null device for a terminal
                stdout=out,
                stderr=log,
            )

    def _watch(self, job: Job) -> None:
        (process := self._processes[job.id]).communicate()
        with self._lock:
            del self._processes[job.id]
            if job.state == "running":
                self._end(job, ENDINGS.get(process.returncode, "failed"))

    def cancel(self, number: str, state: str = "cancelled") -> None:
        with self._lock:
            if (process := self._processes.get(number)) and process.poll() is None:
                process.terminate()
                self._end(self.all[number], state)

    def stop(self) -> None:
        for number in list(self._processes):
            self.cancel(number, "interrupted")

    def _end(self, job: Job, state: str) -> None:
        job.ended, job.state = time.time(), state
        self._save(job)

    def _file(self, number: str, suffix: str) -> Path:
        return self.home / f"{number}.{suffix}"

    def _save(self, job: Job) -> None:
        write_text(self._file(job.id, "json"), msgspec.json.encode(job).decode())

    def _forget_oldest(self) -> None:
        for number in set(list(self.all)[:-MOST_KEPT]) - self._processes.keys():
            del self.all[number]
            for suffix in ("json", "out", "log"):
                self._file(number, suffix).unlink(missing_ok=True)

    def _text(self, number: str, suffix: str) -> str:
        path = self._file(number, suffix)
        return self.folder.shortened(path.read_text("utf-8", "replace")) if path.is_file() else ""

    def told(self, number: str) -> dict[str, Any]:
        if number not in self.all:
            raise InputError("There is no such job.")
        job = msgspec.structs.replace(self.all[number])  # before the log, which is then whole if it ended
        log, output = self._text(number, "log"), self.folder.path(job.output)
        steps, _, problem = CURVE.sub("", log).partition("softgauge: ")
        lines = [line for line in steps.splitlines() if line.strip()][-MOST_LINES:]
        return msgspec.to_builtins(job) | {
            "seconds": (job.ended or (time.time() if job.state == "running" else job.started)) - job.started,
            "steps": lines,
            "problem": (problem.strip() or "".join(lines[-1:])) if job.state == "failed" else None,
            "printed": self._text(number, "out")[-20_000:],
            "curves": _curves(log),
            "files": self.folder.listing(output) if job.output and job.state == "done" else [],
        }


def _curves(log: str) -> list[list[tuple[int, float]]]:
    runs: dict[str, list[tuple[int, float]]] = {}
    for run, epoch, loss in CURVE.findall(log):
        if loss not in ("nan", "inf"):
            runs.setdefault(run, []).append((int(epoch), float(loss)))
    return [run[:: len(run) // MOST_EPOCHS + 1] for run in runs.values() if len(run) > 1][-MOST_CURVES:]


def _jobs(request: Request) -> Jobs:
    return request.app.state.jobs


Running = Annotated[Jobs, Depends(_jobs)]


@routes.get("/jobs")
def newest_first(jobs: Running) -> Any:
    return msgspec.to_builtins(list(jobs.all.values())[::-1])


@routes.get("/jobs/{number}")
def progress(jobs: Running, number: str) -> Any:
    return jobs.told(number)


@routes.post("/jobs/{number}/cancel")
def cancel(jobs: Running, number: str) -> Any:
    jobs.cancel(number)
    return jobs.told(number)
