"""Tags as a job sees them: inputs that know when they are bad, and outputs that keep within limits."""

import math
import time
from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from typing import Any

from softgauge.durations import seconds, spoken
from softgauge.errors import InputError, suggestion
from softgauge.live.links import Links
from softgauge.live.links.link import ADD_A_STATUS, HEARTBEATS
from softgauge.live.plant import JobSettings, Point
from softgauge.sensor.checks import BAD, UNCERTAIN

TELLING = ("status", "heartbeat")  # the outputs that can say that the others are bad


class Input:
    def __init__(self, links: Links, given: str | Point, numeric: bool = False) -> None:
        point = Point(given) if isinstance(given, str) else given
        self.tag, self.cause, self._numeric = point.tag, "", numeric
        self.link, self.address = links.find(point.tag)
        self.cell = self.link.input(self.address)
        self._scaling = None if (point.scale, point.offset) == (1, 0) else (point.scale, point.offset)
        own = seconds(point.stale_after) if point.stale_after else None
        # A server may stamp a value only when it changes, so a polled tag's stamp counts only if asked for.
        self._heard_within = own if own and not self.link.polled else self.link.stale_after
        self._stamped_within = own or (math.inf if self.link.polled else self.link.stale_after)
        self._frozen_after = seconds(point.frozen_after) if point.frozen_after else None
        self._last: tuple[Any, float] = None, 0.0

    def read(self) -> Any:
        """None if it is bad, and then `cause` says why."""
        cell, now = self.cell, time.monotonic()
        if cell.problem:
            self.cause = f"{self.link.name}: {self.link.problem or cell.problem}"
            return None
        value = cell.value
        if now - cell.heard > self._heard_within or now - cell.stamped > self._stamped_within:
            limit = self._heard_within if now - cell.heard > self._heard_within else self._stamped_within
            self.cause = f"{self.link.name}: no new value for over {spoken(limit)}"
            return None
        if self._numeric and isinstance(value, str):
            self.cause = f'{self.link.name}: "{value[:40]}" is not a number'
            return None
        if self._frozen_after:
            self._last = self._last if value == self._last[0] else (value, now)
            if now - self._last[1] > self._frozen_after:
                self.cause = f"frozen for over {spoken(self._frozen_after)}"
                return None
        self.cause = ""
        if self._scaling and not isinstance(value, str):
            return value * self._scaling[0] + self._scaling[1]
        return value


class Output:
    def __init__(self, links: Links, given: str | Point, alone: bool = False) -> None:
        self.point = Point(given) if isinstance(given, str) else given
        self.link, self.address = links.find(self.point.tag)
        self.link.output(self.address, alone)

    @property
    def problem(self) -> str:
        return (self.link.problem or self.link.outputs[self.address]) if self.link.writes else ""

    def write(self, value: float) -> None:
        self.link.write(self.address, (value - self.point.offset) / self.point.scale)

    def blank(self) -> None:
        if self.link.holds_nan(self.address):
            self.link.write(self.address, math.nan)


class Outputs:
    """`names` gives the column for each name that an output may have. Those in `acts` are never blanked."""

    def __init__(
        self, links: Links, settings: JobSettings, names: Mapping[str, str], acts: Sequence[str]
    ) -> None:
        for name in settings.outputs.keys() - {*names, *TELLING}:
            raise InputError(f'there is no output "{name}". {suggestion(name, [*names, *TELLING])}')
        told = any(name in settings.outputs for name in TELLING)
        outputs = {
            name: Output(links, point, alone=not told and names[name] not in acts)
            for name, point in settings.outputs.items()
        }
        written = [name for name, output in outputs.items() if output.link.writes]
        if told and written and (muted := [name for name in outputs if name not in written]):
            raise InputError(
                f'"{written[0]}" would be written, but not "{muted[0]}", so an old number could seem good. '
                f"Set write = true on the link {outputs[muted[0]].link.name} too, or on neither."
            )
        if settings.when_bad == "hold" and not told and any(names[name] not in acts for name in written):
            raise InputError('with when_bad = "hold", an old number would seem good. ' + ADD_A_STATUS)
        self._status, self._heartbeat = (outputs.pop(name, None) for name in TELLING)
        self._values = [(names[name], output) for name, output in outputs.items()]
        self._when_bad, self._acts, self.beat = settings.when_bad, acts, 0

    @property
    def problem(self) -> str:
        """Why a number that the plant is reading may be an old one."""
        for _, output in self._values:
            if output.problem:
                return f"{output.point.tag} cannot be written: {output.problem}"
        return ""

    @property
    def own_problem(self) -> str:
        """Why the plant may not be hearing the status."""
        for output in (self._status, self._heartbeat):
            if output and output.problem:
                return f"{output.point.tag} cannot be written: {output.problem}"
        return ""

    def check_apart(self, inputs: Iterable[Input]) -> None:
        every = [self._status, self._heartbeat, *(output for _, output in self._values)]
        for read, output in product(inputs, filter(None, every)):
            if read.link is output.link and read.link.overlap(read.address, output.address):
                raise InputError(f'the output "{output.point.tag}" would overwrite the input "{read.tag}".')

    def reaches(self, column: str) -> bool:
        return any(name == column and output.link.writes for name, output in self._values)

    def send(self, values: Mapping[str, Any], status: int) -> None:
        """A bad status goes out before the numbers, and a good one after them."""
        bad = status == BAD
        told = self._heartbeat or (self._status and not self._status.problem)
        blanks = self._when_bad == "nan" if self._when_bad else not told
        if self._status and bad:
            self._status.write(BAD)
        for column, output in self._values:
            if (value := values.get(column)) is not None:
                output.write(value)
            elif blanks and column not in self._acts:
                output.blank()
        if self._status and not bad:
            self._status.write(min(status, UNCERTAIN))
        self.beat = (self.beat + 1) % HEARTBEATS
        # Where no status can say that all is not well, the watchdog must.
        if self._heartbeat and (not self._status.problem if self._status else not bad):
            link, address = self._heartbeat.link, self._heartbeat.address
            link.write(address, self.beat % link.counts(address))
