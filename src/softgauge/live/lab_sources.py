"""Lab results that arrive by themselves: in a watched file, on an MQTT topic, or in a tag."""

import sqlite3
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import msgspec

from softgauge.data.labs import labs_of
from softgauge.data.reading import options_from, read
from softgauge.data.table import SECOND, find_name
from softgauge.durations import seconds
from softgauge.errors import InputError, suggestion
from softgauge.live.labs import Lab, is_ahead, lab_value, sampling_time
from softgauge.live.links import Links
from softgauge.live.links.csv_file import in_plant_time, version_of
from softgauge.live.plant import LabSource, Plant
from softgauge.live.points import Input
from softgauge.live.roles import Outline
from softgauge.live.store import now

# Takes the source's name; raises if it could not store them.
type HandIn = Callable[[str, Iterable[Lab]], object]


@dataclass
class Source:
    """`look` is called about once a second, and not on the scan's thread."""

    plant: Plant
    settings: LabSource
    model: Outline
    hand_in: HandIn
    name: str
    problem: str = ""

    def look(self) -> None:
        try:
            self.problem = self._look()
        except (InputError, OSError, sqlite3.Error) as error:
            self.problem = str(error)
        except Exception as error:  # no file or tag may end the watch on the others
            self.problem = f"it cannot be read: {error!r}"

    def _look(self) -> str:
        return ""


@dataclass
class LabFile(Source):
    _seen: tuple[int, int] | None = None
    _read: tuple[int, int] | None = None
    _notes: str = ""
    _known: set[Lab] = field(default_factory=set)

    def _look(self) -> str:
        path = self.plant.file(self.name)
        version, before = version_of(path), self._seen
        self._seen = version
        if version != self._read and before in (version, None):  # it must have come to rest
            try:
                labs, self._notes = self._labs(path)
            except InputError as error:
                if isinstance(error.__cause__, OSError):  # Excel lets a file go without changing it
                    raise
                labs, self._notes = list(self._known), str(error)
            if new := [lab for lab in labs if lab not in self._known]:
                self.hand_in(self.name, self._retimed(labs, new) + new)
            self._known, self._read = set(labs), version
        return self._notes

    def _retimed(self, labs: list[Lab], new: list[Lab]) -> list[Lab]:
        """Withdrawals of the results that have come again under another time, so that they count once."""
        present, values = {lab[:2] for lab in labs}, {(lab.target, lab.value) for lab in new}
        oldest = min(lab.sampled for lab in labs)  # what was before that may just have rolled off
        return [
            lab._replace(value=None)
            for lab in self._known
            if lab[:2] not in present
            and (lab.target, lab.value) in values
            and lab.sampled > oldest
            and not is_ahead(self.plant, lab.sampled)
        ]

    def _labs(self, path: Path) -> tuple[list[Lab], str]:
        table = read(path, options_from({"timezone": self.plant.settings.timezone} | self.settings.read))
        wanted = [self.model.target(self.settings.target)] if self.settings.target else None
        targets = wanted or [target.name for target in self.model.targets]
        if not (present := [name for name in targets if find_name(name, table.names)]):
            raise InputError(f'{path} has no column "{targets[0]}". {suggestion(targets[0], table.names)}')
        labs, notes = [], []
        for target in present:
            found = labs_of(table, target, replace(table), self.model.lab_delay)
            notes += [note for note in found.notes if "not used" in note]
            # Live, a result is known because it is there. In a replay it has to wait for its report time.
            found = found if self.plant.replays else replace(found.final(), reported=found.final().sampled)
            for *times, value in zip(
                found.sampled.tolist(), found.reported.tolist(), found.values.tolist(), strict=True
            ):
                sampled, reported = (in_plant_time(self.plant, table, time) for time in times)
                labs.append(Lab(target, sampled, value, reported))
        return labs, " ".join(notes)


@dataclass
class LabTopic(Source):
    _last_fault: bytes = b""

    def take(self, payload: bytes, retained: bool) -> None:
        try:
            message = msgspec.json.decode(payload, type=dict[str, Any])
            sampled, value = sampling_time(self.plant, message["sampled"]), message["value"]
            target = self.model.target(str(message.get("target") or self.settings.target or "") or None)
            lab = Lab(target, sampled, None if value is None else lab_value(value), retained=retained)
        except (ValueError, KeyError, RecursionError) as error:
            if payload and payload == self._last_fault:  # a retained one comes at every connection
                return
            cause = error if isinstance(error, InputError) else 'It must be JSON with "sampled" and "value".'
            fault = f"the message {payload[:80].decode(errors='replace')!r} cannot be read. {cause}"
            lab = Lab(self.model.targets[0].name, now(), None, fault=fault)
        self.hand_in(self.name, [lab])
        self._last_fault = payload if lab.fault else b""


@dataclass
class LabTag(Source):
    """A result is a new sampling time or, where there is no tag for that, a new value."""

    tags: list[Input] = field(default_factory=list)
    _seen: list[Any] | None = None
    _polled: float = 0.0
    _taken: Any = None

    def _look(self) -> str:
        values = [tag.read() for tag in self.tags]
        if None in values:
            return next(tag.cause for tag in self.tags if tag.cause)
        polled = min(tag.cell.heard for tag in self.tags)
        if values != self._seen:  # the two tags may not have been written together: wait for another poll
            self._seen, self._polled = values, polled
        elif values[-1] != self._taken and (polled > self._polled or not self.tags[0].link.polled):
            if self.settings.sampled:
                self._take(sampling_time(self.plant, values[1]), values[0])
            elif self._taken is not None:  # what is there at the start is of unknown age
                self._take(round(now() / SECOND - seconds(self.settings.delay or "0")) * SECOND, values[0])
            self._taken = values[-1]
        return ""

    def _take(self, sampled: int, value: Any) -> None:
        self.hand_in(self.name, [Lab(self.model.target(self.settings.target), sampled, lab_value(value))])


def lab_source(plant: Plant, links: Links, settings: LabSource, model: Outline, hand_in: HandIn) -> Source:
    if settings.target or settings.value:
        model.target(settings.target)
    if settings.file:
        options_from(settings.read)
        return LabFile(plant, settings, model, hand_in, settings.file)
    if settings.topic:
        link, topic = links.find(settings.topic)
        if not hasattr(link, "deliver"):
            raise InputError(f'"{settings.topic}": a topic needs a link of the kind mqtt.')
        source = LabTopic(plant, settings, model, hand_in, settings.topic)
        link.deliver(topic, source.take)
        return source
    seconds(settings.delay or "0")
    tags = [Input(links, point) for point in (settings.value, settings.sampled) if point]
    return LabTag(plant, settings, model, hand_in, tags[0].tag, tags=tags)
