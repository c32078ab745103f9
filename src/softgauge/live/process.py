"""The service as a process: its log, and its signals."""

import gc
import logging
import re
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Event, Thread, Timer, current_thread, main_thread
from typing import Any

from softgauge.live.changing import load_sensor
from softgauge.live.journal import log
from softgauge.live.plant import Plant
from softgauge.live.service import Service, serving
from softgauge.sensor.checks import STATUSES


class OneLine(logging.Formatter):
    """What a peer has sent must not start a line of its own, or steer a terminal."""

    def formatMessage(self, record: logging.LogRecord) -> str:
        when = time.strftime("%Y-%m-%dT%H:%M:%S%z", time.localtime(record.created))
        return f"{when} {record.levelname} " + re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", record.message)


def run(
    plant: Plant,
    load: Callable[[Path], Any] = load_sensor,
    seconds: float | None = None,
    show_every: float | None = None,
) -> None:
    """Until SIGTERM or Ctrl+C, or for `seconds`. With `show_every`, the estimates are logged that often."""
    stopping = Event()
    with _logging(), _stopped_by_signals(stopping), serving(plant, load, stopping) as service:
        gc.freeze()  # a full collection of a thousand models would take most of a scan
        if seconds:
            timer = Timer(seconds, stopping.set)
            timer.daemon = True
            timer.start()
        if show_every:
            Thread(target=_show, args=(service, show_every), daemon=True).start()
        service.run()


def _show(service: Service, every: float) -> None:
    while not service.stopping.wait(every):
        for job in service.site.jobs.values():
            values = ", ".join(
                f"{name} {value:.5g}" for name, value in job.values.items() if isinstance(value, float)
            )
            log.info("%s (%s)", values or job.name, STATUSES[job.status])


@contextmanager
def _logging() -> Iterator[None]:
    handler = logging.StreamHandler()
    handler.setFormatter(OneLine())
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        yield
    finally:
        log.removeHandler(handler)


@contextmanager
def _stopped_by_signals(stopping: Event) -> Iterator[None]:
    def stop(*_: object) -> None:
        Thread(target=stopping.set).start()  # this thread may hold the event's lock just now

    names = ("SIGINT", "SIGTERM", "SIGBREAK", "SIGHUP") if current_thread() is main_thread() else ()
    before = {
        each: signal.signal(each, stop)
        for each in signal.Signals
        # A closed terminal must not leave a good status behind, but nohup must still work.
        if each.name in names and (each.name, signal.getsignal(each)) != ("SIGHUP", signal.SIG_IGN)
    }
    try:
        yield
    finally:
        for each, handler in before.items():
            signal.signal(each, handler)
