"""From the plant file to the parts that a scan goes through."""

import time
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from threading import Event
from typing import Any

from softgauge.errors import InputError, extra
from softgauge.live.alarms import NORMAL, Alarm
from softgauge.live.estimating import Estimator
from softgauge.live.jobs import Job, Recorder, Site
from softgauge.live.lab_sources import Source, lab_source
from softgauge.live.labs import hand_in
from softgauge.live.links.csv_file import CsvFile
from softgauge.live.plant import AdviserSettings, ControllerSettings, SensorSettings
from softgauge.live.roles import Roles, outline
from softgauge.sensor.checks import UNCERTAIN, UNKNOWN
from softgauge.tomlfile import shaped

GOODBYE_SECONDS = 3.0  # for the links to deliver the last status


class Assembly:
    def __init__(self, site: Site, roles: Mapping[str, Roles]) -> None:
        self.site, self.links, plant = site, list(site.links.values()), site.plant
        self.lab_sources: list[Source] = []
        self.alarms: list[Alarm] = []
        for name in plant.jobs:
            with self._within(name):
                site.jobs[name] = self._job(roles[name])
        self.estimators = {job.id: job for job in site.jobs.values() if isinstance(job, Estimator)}
        for name, settings in plant.alarms.items():
            with self._within(f"alarms.{name}"):
                self.alarms.append(Alarm(site, name, settings))
        replays = [link for link in self.links if isinstance(link, CsvFile) and link.settings.replay]
        if len(replays) > 1:
            raise InputError(f"{plant.path}: only one link can be a replay, because it sets the time.")
        self.replay = replays[0] if replays else None
        self.publisher = None
        if plant.settings.publish is not None:
            with extra("live"):
                from softgauge.live.links.publishing import Publisher
            settings_ = shaped(f"{plant.path}, [publish]", plant.settings.publish, Publisher.Settings)
            with self._within("publish"):
                self.publisher = Publisher("publish", settings_, plant)
            self.links.append(self.publisher)

    def summary(self) -> str:
        counts = Counter(
            type(job).__name__.lower().replace("estimator", "sensor") for job in self.site.jobs.values()
        )
        counts += Counter(alarm=len(self.alarms))
        muted = [link.name for link in self.links if link.outputs and not link.writes]
        return ", ".join(f"{count:,} {kind}{'s' * (count > 1)}" for kind, count in counts.items()) + "".join(
            f" (nothing is written to {name} without write = true)" for name in muted
        )

    def problems(self) -> dict[str, str]:
        return {link.name: link.problem for link in self.links} | {
            f"labs from {source.name}": source.problem for source in self.lab_sources
        }

    def await_values(self, longest: float, stopping: Event) -> None:
        """So that a start does not begin with a bad scan. A link that has failed is not waited for."""
        deadline = time.monotonic() + longest
        while time.monotonic() < deadline and not stopping.wait(0.01):
            if all(
                link.tried.is_set()
                and (link.problem or link.polled or not any(c.problem for c in link.cells.values()))
                for link in self.links
            ):
                return

    def send(self, now: int) -> None:
        for link in self.links:
            link.flush()
        if self.publisher:
            shown = {job.name: _published(job) for job in self.site.jobs.values()}
            alarms = {alarm.name: float(alarm.state != NORMAL) for alarm in self.alarms}
            self.publisher.show(
                self.site.plant.shown(now), shown | ({"alarms": (0, alarms)} if alarms else {})
            )

    def stop(self) -> None:
        for job in self.site.jobs.values():
            job.stop()
        for alarm in self.alarms:
            alarm.stop()
        deadline = time.monotonic() + GOODBYE_SECONDS
        for link in self.links:
            link.stop()
        for link in self.links:
            link.join(deadline)

    def _job(self, roles: Roles) -> Job:
        site, settings = self.site, self.site.plant.jobs[roles.name]
        if isinstance(settings, ControllerSettings | AdviserSettings):
            from softgauge.live.controlling import acting_job

            return acting_job(site, roles, settings)
        assert isinstance(settings, SensorSettings)
        if not roles.active:
            if settings.labs:
                raise InputError("labs need a model to correct.")
            return Recorder(site, roles, settings)
        job, store = Estimator(site, roles, settings), site.journal.store
        job.outputs.check_apart(job.inputs.values())
        model, inbox = outline(store.model_file(roles.active)), partial(hand_in, store, site.plant, roles.id)
        for given in settings.lab_sources:
            self.lab_sources.append(lab_source(site.plant, site.links, given, model, inbox))
        return job

    @contextmanager
    def _within(self, part: str) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise InputError(f"{self.site.plant.path}, {part}: {error}") from error


def _published(job: Job) -> tuple[int, dict[str, Any]]:
    status = UNCERTAIN if job.status == UNKNOWN else job.status
    values = {column: job.values.get(column) for column in job.columns} or dict(
        zip(job.names, job.read, strict=False)
    )
    return status, values | {"status": status, "reason": job.reason, "heartbeat": job.outputs.beat}
