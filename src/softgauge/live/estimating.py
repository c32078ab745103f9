"""A soft sensor in service: its models, its lab results, and the number that goes out."""

import logging
import math
import sqlite3
from concurrent.futures import Future
from threading import Event
from typing import Any

import msgspec

from softgauge.durations import seconds
from softgauge.errors import InputError
from softgauge.live.jobs import Job, Result, Site, points_for
from softgauge.live.limiting import Given, limiters
from softgauge.live.plant import SensorSettings
from softgauge.live.receipts import Receipts, Waiting
from softgauge.live.record import Record
from softgauge.live.resuming import Run
from softgauge.live.roles import Roles
from softgauge.sensor import Reading, Sensor
from softgauge.sensor.checks import BAD, GOOD, STATUSES, UNCERTAIN

CHECKPOINT_SCANS = 300


class Estimator(Job):
    def __init__(self, site: Site, roles: Roles, settings: SensorSettings) -> None:
        super().__init__(site, roles, settings)
        assert roles.active
        self.roles, self.receipts = roles, Receipts(site.journal, roles)
        self.inbox: list[Waiting] = []
        self.active = self._run(roles.active)
        self.shadow: Run | None = None
        self._warming: dict[str, Future[Run]] = {}
        self._failed: set[str] = set()
        self._transfer, sensor = seconds(settings.transfer), self.active.sensor
        parts = {"estimate": "", "low": "_low", "high": "_high", "confidence": "_confidence"}
        columns = _columns(sensor)
        first = {
            name: column for name, end in parts.items() if (column := sensor.targets[0].name + end) in columns
        }
        # A link's name stands for the tags of the plant file's model, so that they stay when it is replaced.
        named = isinstance(settings.inputs, str) and roles.filed != roles.active
        tags = site.load(site.journal.store.model_file(roles.filed or "")).tags if named else sensor.tags
        numeric = {tag.name for tag in tags if not tag.words}
        self.wire(points_for(tags, settings.inputs), {column: column for column in columns} | first, numeric)
        self._limiters = limiters(settings, [target.name for target in sensor.targets], site.plant.period)
        self._given = Given()
        self._arrange()

    def resume(self) -> None:
        store = self.site.journal.store
        self.active.resume(self.site.stopping)
        if saved := store.value("SELECT value FROM facts WHERE name = ?", f"given {self.id}"):
            self._given = msgspec.json.decode(saved, type=Given)
        if (scan := Record(store, self.id).newest()) and scan.status != BAD:
            numbers = {name: value for name, value in scan.outputs.items() if isinstance(value, float)}
            self._given.model, self._given.time, self._given.values = scan.layout.model, scan.time, numbers
        for name, limiter in self._limiters.items():
            limiter.last = self._given.values.get(name)
        self.follow(self.roles)
        for score in self.active.sensor.validation.values():
            if score.decision == "do not deploy":
                self.site.journal.event(self.name, f'its validation says "{score.verdict}"', logging.WARNING)

    def follow(self, roles: Roles) -> None:
        """Between scans, with all of them stored. The old model stays until the new one has warmed up."""
        self.roles, journal = roles, self.site.journal
        runs = {run.model: run for run in (self.active, self.shadow) if run}
        wanted = {model for model in (roles.active, roles.shadow) if model}
        self._failed &= wanted
        self._warming = {model: future for model, future in self._warming.items() if model in wanted}
        for model in wanted - runs.keys() - self._warming.keys() - self._failed:
            self._warming[model] = self.site.background.submit(self._warmed, model)
        for model in [model for model, future in self._warming.items() if future.done()]:
            if self.site.stopping.is_set():  # it may have been cut short
                return
            if error := self._warming[model].exception():
                journal.event(self.name, f"model {model} cannot run: {error}", logging.ERROR)
                self._failed.add(model)
            else:
                runs[model] = self._warming[model].result()
                runs[model].catch_up(Event())
            del self._warming[model]
        active = runs.get(roles.active or "", self.active)
        shadow = runs.get(roles.shadow or "") if roles.shadow != active.model else None
        if (active, shadow) != (self.active, self.shadow):
            for run in runs.values():
                journal.due[run] = None
            self.active, self.shadow = active, shadow
            journal.event(
                self.name,
                f"model {active.model} runs" + (f", with {shadow.model} in shadow" if shadow else ""),
            )
            self._arrange()

    @property
    def is_warming(self) -> bool:
        return bool(self._warming)

    def work(self, tick: int, time: int) -> Result:
        reading = self.active.step(tick, time, self.names, self.read)
        rival = self.shadow and self.shadow.step(tick, time, self.names, self.read)
        if self.inbox:
            labs, self.inbox = self.inbox, []
            self.checkpoint()
            reading = self.receipts.apply(labs, self.active, self.shadow)
            rival = self.shadow and self.shadow.corrected()
        elif (tick + self.id) % CHECKPOINT_SCANS == 0:
            self.checkpoint()
        status, reason, values = self._result(reading, time)
        if rival and rival.status != "bad":
            values |= {f"{name}_shadow": rival[name].value for name in self._shadowed}
        return status, reason, values

    def written(self) -> dict[str, Any]:
        codes = {
            name: classes.index(self.values[name]) for name, classes in self._classes if name in self.values
        }
        return self.values | codes if codes else self.values

    def checkpoint(self) -> None:
        self.site.journal.due |= dict.fromkeys(each for each in (self, self.active, self.shadow) if each)

    def save(self, db: sqlite3.Connection) -> None:
        given = msgspec.json.encode(self._given).decode()
        db.execute("INSERT OR REPLACE INTO facts VALUES (?, ?)", (f"given {self.id}", given))

    def saved(self) -> None:
        pass

    def _result(self, reading: Reading, time: int) -> Result:
        status, given = STATUSES.index(reading.status), self._given
        reason, values = reading.reason if status else "", dict[str, Any]()
        if status == BAD:
            return status, reason, values
        if given.model != self.active.model:
            self._take_over(reading, time)
        for number, target in enumerate(self.active.sensor.targets):
            name, own = target.name, reading[target.name] if number else reading
            if target.classes:
                values[name], values[f"{name}_confidence"] = own.value, own.confidence
                continue
            value, low, high = own.value, own.low, own.high
            if not math.isfinite(value + low + high):
                return BAD, "the model gives no number for these inputs", {}
            if step := given.step_left(name, time, self._transfer):
                value = min(max(value + step, target.limits[0]), target.limits[1])
                reason = reason or "moving over to a new model"
            if name in self._limiters:
                value, limit = self._limiters[name](value)
                if limit and status == GOOD:
                    status, reason = UNCERTAIN, f"{name} is held back by {limit}"
            given.values[name] = values[name] = value
            values[f"{name}_low"], values[f"{name}_high"] = min(low, value), max(high, value)
        given.time = time
        return status, reason, values

    def _take_over(self, reading: Reading, time: int) -> None:
        names = [target.name for target in self.active.sensor.targets if not target.classes]
        within = max(self._transfer, 3 * self.site.plant.period)
        if self._given.model:  # at a first start, a thousand checkpoints at once would cost scans
            self.checkpoint()
        self._given.hand_over(self.active.model, {name: reading[name].value for name in names}, time, within)

    def _arrange(self) -> None:
        targets = self.active.sensor.targets
        self._classes = [(target.name, target.classes) for target in targets if target.classes]
        self._shadowed = [target.name for target in self.shadow.sensor.targets] if self.shadow else []
        columns = _columns(self.active.sensor) + [f"{name}_shadow" for name in self._shadowed]
        self.lay_out(columns, self.active.model, self.shadow.model if self.shadow else None)

    def _run(self, model: str) -> Run:
        store = self.site.journal.store
        if not isinstance(sensor := self.site.load(store.model_file(model)), Sensor):
            raise InputError(f'a model of the kind "{type(sensor).__name__.lower()}" cannot run as a sensor.')
        return Run(sensor, store, self.id, model)

    def _warmed(self, model: str) -> Run:
        run = self._run(model)
        points_for(run.sensor.tags, dict.fromkeys(self.names, ""))
        return run.resume(self.site.stopping)


def _columns(sensor: Sensor) -> list[str]:
    return [
        target.name + end
        for target in sensor.targets
        for end in (("", "_confidence") if target.classes else ("", "_low", "_high"))
    ]
