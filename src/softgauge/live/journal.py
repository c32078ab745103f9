"""What the service has yet to store. It is written whole or not at all, and kept while the disk refuses."""

import logging
import sqlite3
import time
from collections import deque
from collections.abc import Sequence
from typing import Any, Protocol

import msgspec

from softgauge.data.table import SECOND
from softgauge.durations import seconds
from softgauge.live.plant import Plant
from softgauge.live.record import Layout
from softgauge.live.store import EVENT, Store, now

log = logging.getLogger("softgauge")
MOST_UNSAVED = 200_000  # rows of scans; beyond that the oldest are given up
MOST_EVENTS = 100_000
PRUNED_ROWS = 5000  # at a time, so that no scan waits long
BUSY_SECONDS = 5.0  # for which another writer may hold the store before that is a problem


class Saved(Protocol):
    def save(self, db: sqlite3.Connection) -> None: ...
    def saved(self) -> None: ...


class Journal:
    def __init__(self, store: Store, plant: Plant) -> None:
        self.store, self.plant = store, plant
        last = store.db.execute("SELECT tick, time FROM ticks ORDER BY tick DESC").fetchone()
        self.tick: int = last[0] if last else 0
        self.time: int = last[1] if last else 0
        self.problem, self.behind = "", False
        self.due: dict[Saved, None] = {}  # saved after the scans, in the same transaction
        self._scans: deque[tuple[int, int, list[Any]]] = deque(maxlen=MOST_UNSAVED // (len(plant.jobs) + 1))
        self._events: deque[tuple[int, str | None, str]] = deque(maxlen=MOST_EVENTS)
        self._facts: dict[str, str] = {}
        self._layouts = {text: number for number, text in store.db.execute("SELECT * FROM layouts")}
        self._stored_layouts, self._worked = len(self._layouts), time.monotonic()
        self._kept = seconds(plant.settings.keep)

    def begin_scan(self, time: int) -> list[Any]:
        """Returns the list that takes this scan's rows."""
        self.tick, self.time = self.tick + 1, time
        self._scans.append((self.tick, time, []))
        return self._scans[-1][2]

    def layout(self, layout: Layout) -> int:
        return self._layouts.setdefault(msgspec.json.encode(layout).decode(), len(self._layouts) + 1)

    def event(self, sensor: str | None, text: str, level: int = logging.INFO) -> None:
        log.log(level, "%s", f"{sensor}: {text}" if sensor else text)
        self._events.append((now(), sensor, text))

    def fact(self, name: str, value: object) -> None:
        self._facts[name] = msgspec.json.encode(value).decode()

    def commit(self) -> bool:
        try:
            with self.store.transaction() as db:
                self._write(db)
        except sqlite3.Error as error:
            self._failed(error)
            return False
        for each in self.due:
            each.saved()
        for unsaved in (self.due, self._scans, self._events, self._facts):
            unsaved.clear()
        if self.problem:
            self.event(None, "the store can be written again")
        self._stored_layouts, self._worked = len(self._layouts), time.monotonic()
        self.problem, self.behind = "", False
        return True

    def _write(self, db: sqlite3.Connection) -> None:
        self._prune(db)  # first, because that makes room
        if len(self._layouts) > self._stored_layouts:
            db.executemany(
                "INSERT OR IGNORE INTO layouts (description, id) VALUES (?, ?)", self._layouts.items()
            )
        db.executemany("INSERT OR REPLACE INTO ticks VALUES (?, ?)", (scan[:2] for scan in self._scans))
        rows: Sequence[Any] = [row for scan in self._scans for row in scan[2]]
        db.executemany("INSERT OR REPLACE INTO scans VALUES (?, ?, ?, ?, ?, ?)", rows)
        db.executemany(EVENT, self._events)
        db.executemany("INSERT OR REPLACE INTO facts VALUES (?, ?)", self._facts.items())
        for each in self.due:
            each.save(db)
        if self._events:
            db.execute("DELETE FROM events WHERE id <= (SELECT max(id) FROM events) - ?", [MOST_EVENTS])

    def _prune(self, db: sqlite3.Connection) -> None:
        """A scan must be old both by the clock and by count, so a wrong clock cannot empty the store."""
        value = self.store.value
        first = value("SELECT min(tick) FROM ticks") or 0
        last = min(first + len(self._scans) + PRUNED_ROWS // (len(self.plant.jobs) + 1), self.tick - 1000)
        used = (value("PRAGMA page_count") - value("PRAGMA freelist_count")) * value("PRAGMA page_size")
        if used < self.plant.settings.max_gb * 1e9:
            old = "SELECT max(tick) FROM ticks WHERE tick <= ? AND +time < ?"
            counted = min(last, self.tick - self._kept / self.plant.period)
            last = value(old, counted, self.time - self._kept * SECOND) or 0
        for table in ("scans", "ticks") if last >= first else ():
            db.execute(f"DELETE FROM {table} WHERE tick <= ?", [last])

    def _failed(self, error: sqlite3.Error) -> None:
        busy = (
            error.sqlite_errorcode == sqlite3.SQLITE_BUSY and time.monotonic() < self._worked + BUSY_SECONDS
        )
        self.behind = True
        if not self.problem and not busy:
            self.problem = f"the store cannot be written ({error})"
            self.event(None, f"{self.problem}. Scans go on, and lab results wait.", logging.ERROR)
