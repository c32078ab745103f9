"""`run --check`: try the plant file, the links and every tag, and write nothing to plant or store."""

import os
import socket
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from threading import Event
from typing import Any, NamedTuple

from softgauge.live.assembly import Assembly
from softgauge.live.changing import load_sensor
from softgauge.live.estimating import Estimator
from softgauge.live.jobs import Job, Site
from softgauge.live.journal import Journal
from softgauge.live.links import Links
from softgauge.live.links.link import Link
from softgauge.live.plant import Plant
from softgauge.live.roles import ROLES, Roles, enrol
from softgauge.live.store import Store, is_served, now
from softgauge.sensor.checks import BAD, STATUSES

LONGEST_WAIT = 10.0  # seconds, for a first value of each tag


class Finding(NamedTuple):
    what: str
    well: bool
    detail: str


def check(plant: Plant, load: Callable[[Path], Any] = load_sensor) -> list[Finding]:
    """The service is put together on a scratch store, and makes one scan with its outputs cut."""
    links = Links(plant)
    with tempfile.TemporaryDirectory() as folder, Store(Path(folder, "check.db")) as store:
        _copy_roles(plant.store, store)
        site = Site(plant, links, Journal(store, plant), cache(load), ThreadPoolExecutor(1))
        parts = Assembly(site, {name: enrol(store, plant, name) for name in plant.jobs})
        allowed = {name: link.writes for name, link in links.items()}
        try:
            for link in links.values():
                link.checking, link.writes = True, False
                link.start()
            parts.links = list(links.values())  # the results are not published
            parts.await_values(LONGEST_WAIT, Event())
            for source in parts.lab_sources:
                source.look()
            site.journal.begin_scan(now())
            findings = [each for link in links.values() for each in _of_link(link, allowed[link.name])]
            findings += [each for job in site.jobs.values() for each in _of_job(job)]
            findings += [
                Finding(f"labs from {source.name}", not source.problem, source.problem)
                for source in parts.lab_sources
            ]
            return [*findings, _of_store(plant.store), *_of_ports(plant, parts)]
        finally:
            for link in links.values():
                link.stop()
            for link in links.values():
                link.join(time.monotonic() + 1)


def _copy_roles(real: Path, scratch: Store) -> None:
    """So that the model that is checked is the one that would run, which may have been promoted."""
    if real.exists() and real.stat().st_size:
        with Store(real) as store:
            for roles in map(Roles._make, store.db.execute(ROLES).fetchall()):
                scratch.db.execute("INSERT INTO sensors VALUES (?, ?, ?, ?, ?, ?, ?)", roles)
                if roles.active and roles.active != roles.filed:
                    scratch.model_file(roles.active).parent.mkdir(exist_ok=True)
                    store.model_file(roles.active).copy(scratch.model_file(roles.active))


def _of_store(store: Path) -> Finding:
    folder = next((each for each in store.parents if each.exists()), store.parent)
    if folder.is_dir() and all(os.access(each, os.W_OK) for each in (folder, store) if each.exists()):
        return Finding("store", True, str(store))
    return Finding("store", False, f"{store} cannot be written")


def _of_ports(plant: Plant, parts: Assembly) -> Iterator[Finding]:
    wanted = {"health": plant.health, "publish": parts.publisher.address if parts.publisher else None}
    for what, address in wanted.items():
        if address and not is_served(plant.store):  # a running service has them itself
            try:
                family = socket.AF_INET6 if ":" in address[0] else socket.AF_INET
                socket.create_server(address, family=family).close()
                yield Finding(what, True, f"port {address[1]} is free")
            except OSError as error:
                yield Finding(what, False, f"port {address[1]} cannot be used: {error.strerror}")


def _of_link(link: Link, writes: bool) -> list[Finding]:
    findings = [Finding(f"link {link.name}", not link.problem, link.problem or "connected")]
    for address, problem in () if link.problem else link.outputs.items():
        detail = problem or ("would be written" if writes else "not written without write = true")
        findings.append(Finding(f"{link.name}:{address}", not (problem and writes), detail))
    return findings


def _of_job(job: Job) -> list[Finding]:
    job.read = [each.read() for each in job.inputs.values()]
    findings = [
        Finding(
            f"{job.name}: {name}",
            not each.cause,
            each.cause or (f"{value:.6g}" if isinstance(value, float) else value),
        )
        for (name, each), value in zip(job.inputs.items(), job.read, strict=True)
    ]
    if isinstance(job, Estimator):
        status, reason, values = job.work(1, now())
        shown = [f"{name} {value:.6g}" for name, value in values.items() if isinstance(value, float)][:1]
        doubts = [each.verdict for each in job.active.sensor.validation.values() if each.decision != "deploy"]
        detail = ", ".join(filter(None, [*shown, STATUSES[status], reason]))
        findings.append(Finding(job.name, status != BAD, ". ".join([detail, *doubts])))
    return findings
