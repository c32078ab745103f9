"""`/health` and `/metrics`, for whatever watches the watcher."""

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from typing import TYPE_CHECKING, Any

import msgspec
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from softgauge.errors import InputError
from softgauge.live.alarms import NORMAL
from softgauge.sensor.checks import BAD, STATUSES

if TYPE_CHECKING:
    from softgauge.live.service import Service


def health(service: Service) -> dict[str, Any]:
    jobs, problems = service.site.jobs, service.parts.problems()
    scanning = service.scans > 0 and time.monotonic() - service.scanned_at < 3 * service.plant.period + 2
    linked = not any(link.problem for link in service.parts.links)
    well = (
        scanning
        and linked
        and not service.journal.problem
        and all(job.status != BAD for job in jobs.values())
    )
    return {
        "healthy": well,
        "scanning": scanning,
        "store": service.journal.problem,
        "links": problems,
        "sensors": {
            name: {"status": STATUSES[job.status], "reason": job.reason} for name, job in jobs.items()
        },
        "alarms": {alarm.name: alarm.state for alarm in service.parts.alarms},
    }


class Metrics(Collector):
    def __init__(self, service: Service) -> None:
        self.service = service

    def collect(self) -> Iterator[Metric]:
        service, parts, jobs = self.service, self.service.parts, self.service.site.jobs.values()
        sensors, links = parts.estimators.values(), parts.links
        yield _family("scans_total", "Scans made.", [], [[service.scans]])
        yield _family("missed_scans_total", "Scans left out for lack of time.", [], [[service.clock.missed]])
        yield _family("scan_seconds", "How long the last scan took.", [], [[service.scan_seconds]])
        yield _family("store_up", "Whether the store can be written.", [], [[not service.journal.problem]])
        yield _family(
            "link_up", "Whether it is connected.", ["link"], [(k.name, not k.problem) for k in links]
        )
        for name, text in (
            ("failures", "Lost connections."),
            ("garbled", "Unreadable messages."),
            ("late", "Polls that missed their scan."),
        ):
            yield _family(f"link_{name}_total", text, ["link"], [(k.name, getattr(k, name)) for k in links])
        statuses = [(job.name, job.status) for job in jobs]
        yield _family("status", "0 good, 1 uncertain, 2 bad, 3 unknown.", ["sensor"], statuses)
        values = [
            (job.name, *each) for job in jobs for each in job.values.items() if isinstance(each[1], float)
        ]
        yield _family("value", "An estimate, or an end of its interval.", ["sensor", "name"], values)
        labs = [(job.name, *count) for job in sensors for count in job.receipts.counts.items()]
        yield _family("labs_total", "Lab results.", ["sensor", "outcome"], labs)
        worn = [(job.name, bool(job.roles.advice)) for job in sensors]
        yield _family("needs_rebuilding", "Whether upkeep advises a refit.", ["sensor"], worn)
        alarms = [(alarm.name, alarm.state != NORMAL) for alarm in parts.alarms]
        yield _family("alarm", "Whether it is raised.", ["alarm"], alarms)


def _family(name: str, text: str, labels: list[str], rows: Iterable[Any]) -> Metric:
    kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
    family = kind(f"softgauge_{name}", text, labels=labels)
    for *names, value in rows:
        family.add_metric(names, float(value))
    return family


@contextmanager
def reporting(service: Service, address: tuple[str, int]) -> Iterator[None]:
    registry = CollectorRegistry()
    registry.register(Metrics(service))
    ProcessCollector(registry=registry)

    class Handler(BaseHTTPRequestHandler):
        timeout = 5

        def do_GET(self) -> None:
            path = self.path.partition("?")[0]
            if path == "/metrics":
                self._answer(200, CONTENT_TYPE_LATEST, generate_latest(registry))
            elif path == "/health":
                state = health(service)
                self._answer(200 if state["healthy"] else 503, "application/json", msgspec.json.encode(state))
            else:
                self._answer(404, "text/plain", b"There are /health and /metrics.\n")

        def _answer(self, code: int, kind: str, body: bytes) -> None:
            self.send_response(code)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: Any) -> None:
            pass

    class Server(ThreadingHTTPServer):
        allow_reuse_address = os.name != "nt"  # there it would let two services share the port

    try:
        server = Server(address, Handler)
    except OSError as error:
        raise InputError(
            f"health cannot be served at {address[0]}:{address[1]}: {error}. Give a free port, such as 9464."
        ) from error
    with server:
        Thread(target=server.serve_forever, args=[0.1], daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()
