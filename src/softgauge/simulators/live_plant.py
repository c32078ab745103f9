"""The simulated column behind a real OPC UA server on loopback, with five minutes passing in each second."""

import asyncio
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

import polars as pl
from asyncua import ua
from asyncua.server.server import Server
from asyncua.ua.status_codes import StatusCodes

from softgauge.data.writing import Results
from softgauge.files import write_text
from softgauge.live.links.opcua import event_loop
from softgauge.live.links.publishing import new_server
from softgauge.simulators.column import ROWS_PER_SAMPLE, TARGET, column

NAMESPACE = "urn:softgauge:simulated-column"
NODES = ("PI101", "TI101", "TI102", "TI103", "FI104")
OUTPUTS = {
    "estimate": "QI900",
    "low": "QI900_LO",
    "high": "QI900_HI",
    "status": "QI900_ST",
    "heartbeat": "QI900_HB",
}
LEARNED, LATER = 400, 300  # samples
LAB_SECONDS = 8
FAULT = range(35, 42)  # the seconds in which the tray's thermocouple fails


class LivePlant:
    def __init__(self) -> None:
        history, labs = column(LEARNED + LATER)
        self.tags = dict(zip(history.columns[1:], NODES, strict=True))
        self._first = history["time"].search_sorted(labs["sampled"][LEARNED]) - ROWS_PER_SAMPLE // 4
        origin, now = history["time"][self._first], datetime.now(UTC).replace(microsecond=0)
        quickened = (pl.col(pl.Datetime) - origin) / 300 + pl.lit(now)
        self.history, self.labs = (frame.with_columns(quickened.name.keep()) for frame in (history, labs))
        self._results = dict(zip(history["time"].search_sorted(labs["sampled"]), labs[TARGET], strict=True))
        self.url, self.health = f"opc.tcp://127.0.0.1:{free_port()}", free_port()

    def write_files(self, folder: Path) -> None:
        """The record up to now, its recipe, and the plant file."""
        Results(self.history[: self._first].with_columns(_iso("time"))).save(folder / "history.csv")
        Results(self.labs[:LEARNED].with_columns(_iso("sampled"), _iso("reported"))).save(folder / "labs.csv")
        recipe = f'data = ["history.csv"]\nlabs = "labs.csv"\ntarget = ["{TARGET}"]\nlimits = [0, 100]\n'
        write_text(folder / "purity.toml", recipe)

        def table(nodes: dict[str, str]) -> str:
            return "".join(f'"{name}" = "dcs:nsu={NAMESPACE};s={node}"\n' for name, node in nodes.items())

        write_text(
            folder / "plant.toml",
            f'period = "1s"\nstore = "plant.db"\nhealth = {self.health}\n\n'
            f'[links.dcs]\nkind = "opcua"\nurl = "{self.url}"\nwrite = true\n\n'
            f'[sensors.purity]\nmodel = "purity.json"\n\n[sensors.purity.inputs]\n{table(self.tags)}\n'
            f"[sensors.purity.outputs]\n{table(OUTPUTS)}\n"
            f"[sensors.purity.labs]\n{table({'value': 'LAB900', 'sampled': 'LAB900_TIME'})}",
        )

    @contextmanager
    def served(self) -> Iterator[None]:
        with event_loop() as loop:
            server = loop.post(self._server())
            playing = asyncio.run_coroutine_threadsafe(self._play(server), loop.loop)  # type: ignore[arg-type]
            try:
                yield
            finally:
                playing.cancel()
                loop.post(server.stop())

    async def _server(self) -> Server:
        server = await new_server(self.url)
        index = await server.register_namespace(NAMESPACE)
        first = dict(zip(NODES, self.history.row(self._first)[1:], strict=True))
        lab = {"LAB900": self.labs[TARGET][LEARNED - 1], "LAB900_TIME": self.labs["sampled"][LEARNED - 1]}
        self._nodes = {}
        for name, value in (first | lab | dict.fromkeys(OUTPUTS.values(), 0.0)).items():
            node = ua.NodeId(ua.String(name), ua.Int16(index))
            self._nodes[name] = await server.nodes.objects.add_variable_with_id(
                node, ua.QualifiedName(name, index), ua.Variant.from_python(value)
            )
            await self._nodes[name].set_writable(name in OUTPUTS.values())
        await server.start()
        return server

    async def _play(self, server: Server) -> None:
        start, later = time.monotonic(), self.history.height - self._first
        for second in range(10**9):
            await asyncio.sleep(start + second - time.monotonic())
            row = self._first + later - 1 - abs(second % (2 * later - 2) - later + 1)  # there and back again
            values = dict(zip(NODES, self.history.row(row)[1:], strict=True))
            if second in FAULT:
                values["TI102"] = None
            if (sampled := self._first + second - LAB_SECONDS) in self._results and second >= LAB_SECONDS:
                when = datetime.now(UTC).replace(microsecond=0) - timedelta(seconds=LAB_SECONDS)
                values |= {"LAB900": self._results[sampled], "LAB900_TIME": when}
            for name, value in values.items():
                quality = StatusCodes.BadSensorFailure if value is None else StatusCodes.Good
                read = ua.DataValue(
                    ua.Variant.from_python(value), ua.StatusCode(ua.UInt32(quality)), datetime.now(UTC)
                )
                await server.write_attribute_value(self._nodes[name].nodeid, read)


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def _iso(name: str) -> pl.Expr:
    return pl.col(name).dt.to_string("%Y-%m-%dT%H:%M:%S%.3fZ")
