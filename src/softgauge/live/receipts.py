"""Applying lab results. What became of each is stored in the same transaction as the correction that it
made, so after a crash it is either both applied and marked so, or neither."""

import logging
import math
import sqlite3
from typing import NamedTuple

from softgauge.live.journal import Journal, log
from softgauge.live.record import Record
from softgauge.live.resuming import Run
from softgauge.live.roles import Roles
from softgauge.sensor import Reading
from softgauge.sensor.tracker import EXPLANATIONS, Receipt

MOST_PER_SCAN = 200
OF_ONE_SAMPLE = "sensor = ? AND target = ? AND sampled = ? AND outcome IN ('accepted', 'held', 'rejected')"


class Waiting(NamedTuple):
    id: int
    sensor: int
    target: str
    sampled: int
    value: float | None


def waiting(db: sqlite3.Connection, time: int, sensors: str) -> list[Waiting]:
    """`sensors` is a JSON list of those that are running."""
    query = """SELECT id, sensor, target, sampled, value FROM labs INDEXED BY labs_waiting
        WHERE outcome = 'waiting' AND due <= ? AND sensor IN (SELECT value FROM json_each(?))
        ORDER BY due, id LIMIT ?"""
    return [Waiting(*row) for row in db.execute(query, (time, sensors, MOST_PER_SCAN))]


class Receipts:
    def __init__(self, journal: Journal, roles: Roles) -> None:
        self.journal, self.name, self.id = journal, roles.name, roles.id
        self.counts = dict.fromkeys(("accepted", "held", "rejected", "withdrawn"), 0)
        self._unsaved: list[tuple[Waiting, int, int, Receipt, float | None]] = []
        self._revised: dict[tuple[str, int], str] = {}

    def apply(self, labs: list[Waiting], active: Run, shadow: Run | None) -> Reading:
        """Returns the scan's reading, corrected."""
        journal, reading, before = self.journal, active.corrected(), active.outcomes()
        journal.due[self] = None
        for lab in labs:
            receipt, was = _listed(active.lab(*lab[2:])), reading
            if shadow:
                shadow.lab(*lab[2:])
            reading = active.corrected()
            took = (lab.target, lab.sampled) in {**before, **active.outcomes()}
            moved = reading[lab.target].value - was[lab.target].value if took else math.nan
            self._unsaved.append(
                (lab, journal.tick, journal.time, receipt, moved if math.isfinite(moved) else None)
            )
            self.counts[receipt.outcome] += 1
            log.log(
                logging.WARNING if receipt.outcome in ("held", "rejected") else logging.INFO,
                "%s: lab result %s for %s is %s",
                self.name,
                lab.target if lab.value is None else f"{lab.target} = {lab.value:g}",
                journal.plant.shown(lab.sampled).isoformat(" ", "seconds"),
                receipt.outcome + (receipt.reason and f": {receipt.reason}"),
            )
        # A late result, or an amended one, can change the verdict on those after it.
        self._revised |= {key: now for key, now in active.outcomes().items() if now != before.get(key)}
        return reading

    def save(self, db: sqlite3.Connection) -> None:
        record = Record(self.journal.store, self.id)
        for lab, tick, time, receipt, moved in self._unsaved:
            if moved is not None or receipt.outcome != "rejected":
                db.execute(
                    f"UPDATE labs SET outcome = ?, reason = '' WHERE {OF_ONE_SAMPLE}",
                    ("withdrawn" if lab.value is None else "amended", *lab[1:4]),
                )
            scan = record.standing_at(lab.sampled, tick)
            stood = scan.outputs if scan and receipt.outcome != "rejected" else {}
            db.execute(
                """UPDATE labs SET outcome = ?, reason = ?, tick = ?, applied = ?, moved = ?,
                estimate = ?, shadow = ?, model = ?, shadow_model = ? WHERE id = ?""",
                (
                    *(*receipt, tick, time, moved),
                    *(stood.get(lab.target), stood.get(f"{lab.target}_shadow")),
                    *(scan and scan.layout.model, scan and scan.layout.shadow, lab.id),
                ),
            )
        for key, outcome in self._revised.items():
            db.execute(
                f"UPDATE labs SET outcome = ?, reason = ? WHERE {OF_ONE_SAMPLE} AND tick NOTNULL",
                (*_listed(Receipt(outcome, EXPLANATIONS[outcome])), self.id, *key),
            )

    def saved(self) -> None:
        self._unsaved, self._revised = [], {}


def _listed(receipt: Receipt) -> Receipt:
    return receipt._replace(outcome="accepted") if receipt.outcome == "confirmed" else receipt
