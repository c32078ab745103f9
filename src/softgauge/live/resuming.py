"""A tracker that outlives the process.

Now and then, and with every lab result, it is saved whole. To resume is to load that and play the
stored scans since. A model that has never run warms up in the same way, from further back.
"""

import math
import sqlite3
import zlib
from collections import deque
from collections.abc import Mapping
from threading import Event
from typing import Any

import msgspec
import numpy as np

from softgauge.arrays import Array
from softgauge.data.table import NO_TIME, SECOND
from softgauge.live.record import Record
from softgauge.live.roles import feeding
from softgauge.live.store import Store
from softgauge.sensor import Reading, Sensor, Tracker
from softgauge.sensor.ledger import Entry, Ledger
from softgauge.sensor.recall import Recall
from softgauge.sensor.tracker import OUTPUTS, Receipt

OF_ONE_RUN = "sensor = ? AND model = ?"


class StoredRecall(Recall):
    """On the disk, where weeks of it for a thousand sensors cost no memory."""

    def __init__(self, sensor: Sensor, store: Store, key: tuple[int, str]) -> None:
        super().__init__(0, sensor.period or 1.0, sensor.lab_delay or 0.0)
        self.store, self.key = store, key
        self.unsaved: deque[tuple[int, bytes]] = deque(maxlen=self.horizon // self.slot + 10)

    def add(self, time: int, row: Array) -> None:
        self.unsaved.append((time, row.tobytes()))
        self._wait_after(time, row)

    def at(self, time: int) -> Array | None:
        query = f"SELECT time, seen FROM recall WHERE {OF_ONE_RUN} AND time <= ? ORDER BY time DESC LIMIT 1"
        found = next((each for each in reversed(self.unsaved) if each[0] <= time), None)
        found = found or self.store.db.execute(query, (*self.key, time)).fetchone()
        return np.frombuffer(found[1]) if found and time - found[0] <= self._stale else None

    def save(self, db: sqlite3.Connection, now: int) -> None:
        db.executemany(
            "INSERT OR REPLACE INTO recall VALUES (?, ?, ?, ?)", (self.key + row for row in self.unsaved)
        )
        if self.unsaved:
            db.execute(
                f"DELETE FROM recall WHERE {OF_ONE_RUN} AND time < ?",
                (*self.key, now - self.horizon - self._stale),
            )


class SavedLedger(msgspec.Struct):
    settled: tuple[bytes, int]
    current: tuple[bytes, int]
    entries: list[tuple[int, float, bytes, str]]

    @classmethod
    def of(cls, ledger: Ledger) -> SavedLedger:
        entries = [(each.sampled, each.value, each.seen.tobytes(), each.outcome) for each in ledger.entries]
        return cls(
            (ledger.settled[0].tobytes(), ledger.settled[1]), (ledger.state.tobytes(), ledger.time), entries
        )

    def restore(self, ledger: Ledger) -> None:
        ledger.settled = _numbers(self.settled[0]), self.settled[1]
        ledger.state, ledger.time = _numbers(self.current[0]), self.current[1]
        ledger.entries = [
            Entry(time, value, _numbers(seen), outcome) for time, value, seen, outcome in self.entries
        ]


class Checkpoint(msgspec.Struct):
    tick: int
    time: int | None
    next_slot: int
    executor: int  # another release may lay out the memory in another way
    memory: bytes
    ledgers: dict[int, SavedLedger]


class Run:
    """One model at work for one sensor."""

    def __init__(self, sensor: Sensor, store: Store, sensor_id: int, model: str) -> None:
        self.sensor, self.store, self.model, self.key = sensor, store, model, (sensor_id, model)
        self.tracker, self.tick = sensor.start(), 0
        self.tracker.recall = self._recall = StoredRecall(sensor, store, self.key)
        self._executor = zlib.crc32(self.tracker.machine.memory.tobytes())
        self._tags = [tag.name for tag in sensor.tags]
        self._inputs: tuple[str, ...] = ()
        self._places: list[tuple[str, int | None]] = []
        self._labs_until = 0  # the tick up to which the ledgers hold the results

    def step(self, tick: int, time: int, inputs: tuple[str, ...], values: list[Any]) -> Reading:
        tracker, self.tick = self.tracker, tick
        if inputs is not self._inputs:
            fed = feeding(self._tags, inputs)
            self._inputs = inputs
            self._places = [(tag, inputs.index(fed[tag]) if tag in fed else None) for tag in self._tags]
        if tracker.time is not None and self.sensor.period and time <= tracker.time:  # the clock was set back
            tracker.time, self._recall.next_slot = time, int(NO_TIME)
        return tracker.step(
            time / SECOND, {tag: math.nan if at is None else values[at] for tag, at in self._places}
        )

    def lab(self, target: str, sampled: int, value: float | None) -> Receipt:
        names = [each.name for each in self.sensor.targets]
        if target not in names:
            return Receipt("rejected", f'this model has no target "{target}"')
        return self.tracker.record(names.index(target), sampled, value)

    def corrected(self) -> Reading:
        """The last scan again, with the lab results that have been given since."""
        tracker, machine = self.tracker, self.tracker.machine
        for number, ledger in tracker.ledgers.items():
            machine["ages"][number] = ((tracker.time or 0) - ledger.time) / SECOND
        machine.redo("ages")
        return Reading(self.sensor, machine.memory[machine.addresses(OUTPUTS)].tolist())

    def copy(self) -> Tracker:
        """The tracker as it is now, for another thread to look at."""
        twin = self.sensor.start()
        twin.time, twin.machine.memory[:] = self.tracker.time, self.tracker.machine.memory
        for number, ledger in self.tracker.ledgers.items():
            SavedLedger.of(ledger).restore(twin.ledgers[number])
        twin.load_corrections()
        return twin

    def outcomes(self) -> Mapping[tuple[str, int], str]:
        return {
            (self.sensor.targets[number].name, entry.sampled): entry.outcome
            for number, ledger in self.tracker.ledgers.items()
            for entry in ledger.entries
        }

    def save(self, db: sqlite3.Connection) -> None:
        tracker = self.tracker
        ledgers = {number: SavedLedger.of(ledger) for number, ledger in tracker.ledgers.items()}
        state = Checkpoint(
            self.tick,
            tracker.time,
            self._recall.next_slot,
            self._executor,
            tracker.machine.memory.tobytes(),
            ledgers,
        )
        db.execute(
            "INSERT OR REPLACE INTO checkpoints VALUES (?, ?, ?)", (*self.key, msgspec.msgpack.encode(state))
        )
        self._recall.save(db, tracker.time or 0)

    def saved(self) -> None:
        self._recall.unsaved.clear()

    def resume(self, stopping: Event) -> Run:
        record, sensor, tracker = Record(self.store, self.key[0]), self.sensor, self.tracker
        newest = self.store.value("SELECT time FROM ticks ORDER BY tick DESC") or 0
        since = max(min(sensor.learned_until or newest, newest), newest - self._recall.horizon)
        self.tick = record.tick_before(since - sensor.memory * SECOND) if sensor.period else record.last_tick
        if body := self.store.value(f"SELECT body FROM checkpoints WHERE {OF_ONE_RUN}", *self.key):
            state = msgspec.msgpack.decode(body, type=Checkpoint)
            self._labs_until, self._recall.next_slot = state.tick, state.next_slot
            if state.executor == self._executor and len(state.memory) == tracker.machine.memory.nbytes:
                self.tick, tracker.time = max(self.tick, state.tick), state.time
                tracker.machine.memory[:] = np.frombuffer(state.memory)
            else:
                self.tick = max(self.tick, record.tick_before((state.time or 0) - sensor.memory * SECOND))
            for number, ledger in state.ledgers.items():
                ledger.restore(tracker.ledgers[number])
            tracker.load_corrections()
        self.catch_up(stopping)
        return self

    def catch_up(self, stopping: Event) -> None:
        record = Record(self.store, self.key[0])
        query = "SELECT tick, target, sampled, value FROM labs WHERE sensor = ? AND tick > ? AND tick <= ?"
        while self.tick < (last := record.last_tick):
            span = (self.key[0], max(self.tick, self._labs_until), last)
            labs = deque(self.store.db.execute(f"{query} ORDER BY tick, due, id", span))
            for scan in record.after(self.tick):
                if stopping.is_set() or scan.tick > last:
                    break
                self.step(scan.tick, scan.time, scan.layout.inputs, scan.numbers)
                while labs and labs[0][0] <= scan.tick:
                    self.lab(*labs.popleft()[1:])
            self.tick = last


def _numbers(content: bytes) -> Array:
    return np.frombuffer(content).copy()
