"""The service: it builds what the plant file asks for, and scans it until it is told to stop."""

import logging
import sqlite3
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from threading import Event, Thread
from typing import Any

from softgauge.data.table import SECOND
from softgauge.durations import spoken
from softgauge.errors import InputError, extra
from softgauge.live import receipts, upkeep
from softgauge.live.assembly import Assembly
from softgauge.live.changing import load_sensor
from softgauge.live.clock import Clock, paced
from softgauge.live.jobs import Site
from softgauge.live.journal import Journal, log
from softgauge.live.links import Links
from softgauge.live.plant import Plant
from softgauge.live.roles import ROLES, Roles, enrol
from softgauge.live.store import Store, sole_service

COMMIT_SECONDS = 0.2  # faster scans share a commit
REVIEW_SECONDS = 600
FIRST_VALUES_SECONDS = 5.0  # that the first scan may wait for the links


class Service:
    def __init__(self, plant: Plant, site: Site, parts: Assembly) -> None:
        self.plant, self.site, self.parts, self.journal = plant, site, parts, site.journal
        self.stopping, self.clock = site.stopping, Clock(plant.period, site.journal.time)
        self.scans, self.scan_seconds, self.scanned_at = 0, 0.0, time.monotonic()
        self._committed, self._version = 0.0, None
        self._problems: dict[str, str] = {}
        self._facts: dict[str, Any] = {}
        self._watchers = [
            Thread(target=watch, daemon=True) for watch in (self._watch_labs, self._watch_models)
        ]
        self._running = str(list(parts.estimators))

    def run(self) -> None:
        """Until `stopping` is set, or a replay ends."""
        self.parts.await_values(FIRST_VALUES_SECONDS, self.stopping)
        for source in self.parts.lab_sources:
            source.look()
        for watcher in self._watchers:
            watcher.start()
        if replay := self.parts.replay:
            times = paced(replay.rows(self.journal.time), replay.settings.speed, self.stopping)
        else:
            times = self.clock.times(self.stopping)
        for each in times:
            self.scan(each)
        if replay and not self.scans and not self.stopping.is_set():
            log.warning(
                "%s already holds this replay. Give store a new name to run it again", self.plant.store.name
            )

    def scan(self, now: int) -> None:
        started, journal, parts = time.monotonic(), self.journal, self.parts
        self.site.trouble = self._clock_trouble(now) or journal.problem
        labs = self._collect_labs(now)
        rows = journal.begin_scan(now)
        rows += [job.scan(journal.tick, now) for job in self.site.jobs.values()]
        for alarm in parts.alarms:
            alarm.scan(now)
        parts.send(now)
        self._note_changes()
        rest = COMMIT_SECONDS * (10 if journal.problem else 1)
        if (labs or started >= self._committed + rest) and self._commit():
            self._follow_roles()
        self.scans, self.scanned_at = self.scans + 1, time.monotonic()
        self.scan_seconds = self.scanned_at - started

    def _commit(self) -> bool:
        self._committed = time.monotonic()
        return self.journal.commit()

    def _clock_trouble(self, now: int) -> str:
        """The scan after a step back takes no time, as far as the filters know."""
        back = (self.journal.time - now) / SECOND
        if back > 0 or self.clock.stepped:
            step = -back if back > 0 else self.clock.stepped
            text = f"the clock was set {'back' if step < 0 else 'forward'} by {spoken(abs(step))}"
            self.journal.event(None, text, logging.WARNING)
            return text if back > 0 else ""
        return ""

    def _collect_labs(self, now: int) -> bool:
        """While receipts are unsaved, their results still look new in the store, and must be left there."""
        labs = []
        if not self.journal.behind:
            with suppress(sqlite3.Error):  # the commit will report it
                labs = receipts.waiting(self.journal.store.db, now, self._running)
        for lab in labs:
            self.parts.estimators[lab.sensor].inbox.append(lab)
        return bool(labs)

    def _follow_roles(self) -> None:
        store, estimators = self.journal.store, self.parts.estimators
        with suppress(sqlite3.Error):
            if (version := store.value("PRAGMA data_version")) != self._version:  # another has written
                for roles in map(Roles._make, store.db.execute(ROLES).fetchall()):
                    if roles.id in estimators and roles != estimators[roles.id].roles:
                        estimators[roles.id].follow(roles)
                self._version = version
            for job in estimators.values():
                if job.is_warming:
                    job.follow(job.roles)

    def _note_changes(self) -> None:
        problems = self.parts.problems()
        for name, problem in problems.items():
            if problem != self._problems.get(name):
                level = logging.WARNING if problem else logging.INFO
                self.journal.event(None, f"{name}: {problem or 'working'}", level)
        self._problems = problems
        facts = {"links": problems, "alarms": {alarm.name: alarm.state for alarm in self.parts.alarms}}
        if facts != self._facts:
            self.journal.fact("state", facts)
        self._facts = facts

    def _watch_labs(self) -> None:
        while not self.stopping.wait(min(max(self.plant.period, 0.2), 1.0)):
            for source in self.parts.lab_sources:
                source.look()

    def _watch_models(self) -> None:
        """One sensor at a time, so that the scans do not notice."""
        while jobs := list(self.parts.estimators.values()):
            for job in jobs:
                if self.stopping.wait(min(REVIEW_SECONDS, 100 * self.plant.period) / min(len(jobs), 100)):
                    return
                with suppress(sqlite3.Error, InputError):
                    upkeep.advise(self.journal.store, job.roles)

    @contextmanager
    def _started(self) -> Iterator[None]:
        for job in self.parts.estimators.values():
            job.resume()
        for job in list(self.parts.estimators.values())[:1]:  # the executor's code loads at its first use
            job.active.sensor.start().machine.scan()
        self.journal.store.db.execute("PRAGMA busy_timeout = 100")  # a scan must not wait for another writer
        self.journal.event(None, f"started: {self.parts.summary()}, every {spoken(self.plant.period)}")
        for link in self.parts.links:
            link.start()
        try:
            yield
        finally:
            self.stopping.set()
            self.parts.stop()
            for watcher in filter(Thread.is_alive, self._watchers):
                watcher.join(5)
            for job in self.parts.estimators.values() if self.scans else ():
                job.checkpoint()
            self.journal.event(None, f"stopped after {self.scans:,} scans, with {self.clock.missed:,} missed")
            self.journal.store.db.execute("PRAGMA busy_timeout = 5000")
            if not self.journal.commit():
                log.error("the last scans could not be stored")


@contextmanager
def serving(
    plant: Plant, load: Callable[[Path], Any] = load_sensor, stopping: Event | None = None
) -> Iterator[Service]:
    """A service with its links started, ready to `run` on this thread. `load` opens a model file."""
    links = Links(plant)
    with ExitStack() as stack:
        store = stack.enter_context(Store(plant.store))
        stack.enter_context(sole_service(plant.store))
        background = stack.enter_context(ThreadPoolExecutor(2, "background"))
        site = Site(plant, links, Journal(store, plant), cache(load), background, stopping or Event())
        stack.callback(site.stopping.set)
        with store.transaction():  # a mistake in the plant file leaves the store as it was
            parts = Assembly(site, {name: enrol(store, plant, name) for name in plant.jobs})
        site.load = load
        service = Service(plant, site, parts)
        if plant.health:
            with extra("live"):
                from softgauge.live.health import reporting
            stack.enter_context(reporting(service, plant.health))
        stack.enter_context(service._started())
        yield service
