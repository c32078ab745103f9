"""One target's lab results, applied in the order of sampling whatever the order of arrival."""

from bisect import bisect_left
from dataclasses import dataclass

import numpy as np

from softgauge.arrays import Array
from softgauge.data.table import SECOND
from softgauge.graph.machine import Machine
from softgauge.sensor.head import OUTCOMES
from softgauge.sensor.target import Correction

OPEN_ENTRIES = 200  # results that can still be amended, or have a late one put before them


@dataclass(slots=True)
class Entry:
    sampled: int
    value: float
    seen: Array  # what the models saw of the process then
    outcome: str = ""


class Ledger:
    """`state` and `time` follow from the entries and what was `settled` before them, and nothing else."""

    def __init__(self, correction: Correction) -> None:
        self._machine = Machine(correction.graph)
        self._outputs = self._machine.addresses(list(correction.graph.outputs))
        self.settled = np.array(correction.state), correction.learned_until
        self.entries: list[Entry] = []
        self.state, self.time = self.settled

    def find(self, sampled: int) -> Entry | None:
        place = self._place(sampled)
        return (
            self.entries[place]
            if place < len(self.entries) and self.entries[place].sampled == sampled
            else None
        )

    def put(self, entry: Entry) -> None:
        if entry.sampled > self.time:
            self.entries.append(entry)
            self.state, self.time = self._after(self.state, self.time, entry)
        else:
            place = self._place(entry.sampled)
            self.entries[place : place + bool(self.find(entry.sampled))] = [entry]
            self.recompute()
        if len(self.entries) > OPEN_ENTRIES:
            self.settled = self._after(*self.settled, self.entries.pop(0))

    def withdraw(self, sampled: int) -> None:
        del self.entries[self._place(sampled)]
        self.recompute()

    def recompute(self) -> None:
        self.state, self.time = self.settled
        for entry in self.entries:
            self.state, self.time = self._after(self.state, self.time, entry)

    def _place(self, sampled: int) -> int:
        return bisect_left(self.entries, sampled, key=lambda entry: entry.sampled)

    def _after(self, state: Array, time: int, entry: Entry) -> tuple[Array, int]:
        row = np.concatenate([(entry.value, (entry.sampled - time) / SECOND), entry.seen, state])
        result = self._machine.rows(row[None], self._outputs)[0]
        entry.outcome = OUTCOMES[int(result[0])]
        return result[1:], entry.sampled
