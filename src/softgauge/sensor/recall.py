"""What the models saw in recent scans, kept until the lab results for those times arrive."""

import numpy as np

from softgauge.arrays import Array
from softgauge.data.labs import STALE_PERIODS
from softgauge.data.table import NO_TIME, SECOND

DAY = 86_400
MOST_KEPT = 10_000
PARTS = 8  # of a slot


class Recall:
    """It keeps the first scan of each `slot` of the clock, so a replay keeps just what a live run did.

    A row starts with whether its inputs were usable. If not, it looks again in the slot's next part.
    """

    def __init__(self, width: int, period: float, lab_delay: float) -> None:
        least = max(DAY, 4 * lab_delay)
        slot = max(period / 2, least / MOST_KEPT)
        self.horizon = round(min(MOST_KEPT * slot, max(30 * DAY, 100 * period, least)) * SECOND)
        self.slot, self._stale = (
            round(slot * SECOND / PARTS) * PARTS,
            max(STALE_PERIODS * period, 2 * slot) * SECOND,
        )
        self._needed = (self.horizon + round(self._stale)) // self.slot + 2
        self._times = np.empty(self._needed * 5 // 4, np.int64)
        self._rows = np.empty((len(self._times), width))
        self._count = 0
        self.next_slot = int(NO_TIME)

    @property
    def kept(self) -> tuple[Array, Array]:
        return self._times[: self._count], self._rows[: self._count]

    def add(self, time: int, row: Array) -> None:
        """For a time that has reached `next_slot`."""
        self._make_room(1)
        self._times[self._count], self._rows[self._count] = time, row
        self._count += 1
        self._wait_after(time, row)

    def _wait_after(self, time: int, row: Array) -> None:
        step = self.slot if row[0] else self.slot // PARTS
        self.next_slot = (time // step + 1) * step

    def add_many(self, times: Array, rows: Array) -> None:
        parts = times // (self.slot // PARTS)
        first = times >= self.next_slot
        first[1:] &= parts[1:] != parts[:-1]
        slots = parts // PARTS
        served = np.maximum.accumulate(np.where(first & (rows[:, 0] > 0), slots, NO_TIME))
        first[1:] &= slots[1:] > served[:-1]
        if count := len(places := first.nonzero()[0][-self._needed :]):
            self._make_room(count)
            self._times[self._count : self._count + count] = times[places]
            self._rows[self._count : self._count + count] = rows[places]
            self._count += count
            self._wait_after(int(times[places[-1]]), rows[places[-1]])

    def at(self, time: int) -> Array | None:
        place = self._times[: self._count].searchsorted(time, "right") - 1
        return self._rows[place] if place >= 0 and time - self._times[place] <= self._stale else None

    def _make_room(self, count: int) -> None:
        if self._count + count > len(self._times):
            staying = self._needed - count
            for array in (self._times, self._rows):
                array[:staying] = array[self._count - staying : self._count]
            self._count = staying
