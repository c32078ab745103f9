"""A table that another program keeps adding to, or a finished one that is replayed row by row."""

import tempfile
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import field

from softgauge.data.reading import options_from, read
from softgauge.data.table import EPOCH, SECOND, Table, find_name
from softgauge.errors import InputError
from softgauge.live.links.link import Link, LinkSettings
from softgauge.live.plant import Plant, Positive

HEAD, TAIL = 131_072, 262_144  # bytes that are read of a growing file, so that its size does not matter


class CsvFile(Link):
    class Settings(LinkSettings, kw_only=True):
        path: str
        read: dict[str, Any] = field(default_factory=dict)
        replay: bool = False
        speed: Positive | None = None

    writable, patience = False, 300.0

    def __init__(self, name: str, settings: Settings, plant: Plant) -> None:
        super().__init__(name, settings, plant)
        self.settings, self.path = settings, plant.file(settings.path)
        self._options = options_from({"timezone": plant.settings.timezone} | settings.read)
        self._replayed = read(self.path, self._options) if settings.replay else None
        self._columns: dict[str, Any] = {}  # of the replay
        self._version: tuple[int, int] | None = None

    def check_address(self, address: str, writing: bool) -> None:
        if self._replayed:
            self._columns[address] = _column(self._replayed, self._replayed.name(address))

    def connect(self) -> None:
        self._version = None
        if self._replayed:
            self._show(0)

    def receive(self) -> None:
        if self._version or self._replayed:
            self.pause(min(self.plant.period / 4, 1.0))
        if not self._replayed and (version := version_of(self.path)) != self._version:
            self._show_newest(self._ends())
            self._version = version

    def rows(self, after: int) -> Iterator[int]:
        """Show each row of the replay in turn, and yield its time."""
        assert self._replayed
        for row, time in enumerate(self._replayed.time.tolist()):
            if (time := in_plant_time(self.plant, self._replayed, time)) > after:
                self._show(row)
                yield time

    def _show(self, row: int) -> None:
        for address, cell in self.cells.items():
            cell.put(value := self._columns[address][row])
            if value != value:  # an empty cell is no news, as it is to `predict`
                cell.value, cell.problem = float(value), ""

    def _show_newest(self, table: Table) -> None:
        for address, cell in self.cells.items():
            if (name := find_name(address, table.names)) is None:
                cell.problem = f"{self.path.name} has no such column"
                continue
            column = _column(table, name)
            rows = np.flatnonzero((column == column) & (column != ""))[-1:]
            for row in rows if table.clock else rows[rows == table.rows - 1]:  # else its age is not known
                time = table.clock and in_plant_time(self.plant, table, int(table.time[row])) / SECOND
                cell.put(column[row], time or self.path.stat().st_mtime)

    def _ends(self) -> Table:
        """The file's first and last lines. One that is not finished may hold half a number."""
        with self.path.open("rb") as file:
            head = file.read(HEAD)
            skipped = max(0, self.path.stat().st_size - HEAD - TAIL) // 2 * 2
            file.seek(len(head) + skipped)
            tail = file.read()
        end = b"\n\0" if head.startswith(b"\xff\xfe") else b"\n"
        text = head.rpartition(end)[0] + end + tail.partition(end)[2] if skipped else head + tail
        with tempfile.TemporaryDirectory() as folder:
            (copy := Path(folder, self.path.name)).write_bytes(text.rpartition(end)[0] + end)
            try:
                return read(copy, self._options)
            except InputError as error:
                raise InputError(str(error).replace(str(copy), str(self.path))) from error


def version_of(path: Path) -> tuple[int, int]:
    found = path.stat()
    return found.st_mtime_ns, found.st_size


def in_plant_time(plant: Plant, table: Table, time: int) -> int:
    return time if table.clock and table.clock.zoned else plant.instant(EPOCH + timedelta(microseconds=time))


def _column(table: Table, name: str) -> Any:
    return table.numbers[name] if name in table.numbers else table.words[name]
