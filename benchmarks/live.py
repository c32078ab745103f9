"""The live service: a thousand sensors over OPC UA, memory over a million scans, and a hundred kills.

All of it is simulated. `python -m benchmarks.live [scale] [memory] [kills]` runs only the parts named.
"""

import asyncio
import gc
import logging
import multiprocessing
import random
import re
import sqlite3
import subprocess
import sys
import tempfile
import time
import urllib.request
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
import psutil

import softgauge as sg
from softgauge.live import desk
from softgauge.live.history import history, lab_history
from softgauge.live.plant import read_plant
from softgauge.live.service import serving
from softgauge.simulators.live_plant import free_port
from softgauge.simulators.signals import lagged, wandering

TAGS = [f"T{number}" for number in range(10)]


def fit_model(folder):
    """The default model, on ten tags that all matter, in rows of one minute."""
    noise, rows = np.random.default_rng(0), 12_000
    tags = {name: 50 + wandering(noise, rows, 100) for name in TAGS}
    quality = sum(lagged(values - 50, 3 + 2 * place) for place, values in enumerate(tags.values()))
    times = np.datetime64("2025-01-01", "us") + np.arange(rows) * np.timedelta64(1, "m")
    labs = pl.DataFrame({"sampled": times, "quality": quality + noise.normal(0, 0.1, rows)})[::30]
    sg.fit(pl.DataFrame({"time": times, **tags}), labs=labs, target="quality", force=TAGS).save(
        folder / "m.json"
    )


def still_plant(folder, period):
    (folder / "now.csv").write_text(f"time,{','.join(TAGS)}\n{datetime.now(UTC):%FT%TZ}{',50' * len(TAGS)}\n")
    (folder / f"{period}.toml").write_text(
        f'period = "{period}"\nkeep = "1 day"\n[links.file]\nkind = "csv"\npath = "now.csv"\nstale_after = '
        '"1 day"\n'
        '[sensors.q]\nmodel = "m.json"\ninputs = "file"\n'
    )
    return folder / f"{period}.toml"


@contextmanager
def service_process(plant):
    command = [sys.executable, "-m", "softgauge", "run", str(plant)]
    with plant.with_suffix(".log").open("a") as log, subprocess.Popen(command, stderr=log) as child:
        try:
            yield child
        finally:
            child.kill()


def plant_server(url, sensors, ready):
    """Every tag moves each second."""
    from asyncua import ua

    from softgauge.live.links.publishing import new_server

    async def serve():
        server = await new_server(url)
        index, now = await server.register_namespace("urn:benchmark"), [ua.DataValue()]
        for sensor in range(sensors):
            unit = await server.nodes.objects.add_object(index, f"unit {sensor}")
            for name in (*TAGS, "Q", "ST", "HB"):
                names = ua.NodeId(f"{sensor}.{name}", index), ua.QualifiedName(name, index)
                node = await unit.add_variable_with_id(*names, ua.Variant(0.0, ua.VariantType.Double))
                if name in TAGS:
                    server.set_attribute_value_callback(node.nodeid, lambda *_: now[0])
                else:
                    await node.set_writable()
        async with server:
            gc.freeze()
            ready.set()
            while True:
                value = ua.Variant(50 + float(np.sin(time.time() / 60)), ua.VariantType.Double)
                now[0] = ua.DataValue(value, SourceTimestamp=datetime.now(UTC))
                await asyncio.sleep(1)

    asyncio.run(serve())


def metrics(port):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with suppress(OSError), direct.open(f"http://127.0.0.1:{port}/metrics") as answer:
        totals = {}
        for name, value in re.findall(r"^softgauge_(\w+)\S* (\S+)$", answer.read().decode(), re.MULTILINE):
            totals[name] = totals.get(name, 0) + float(value)
        return totals
    return {}


def scale(folder, sensors=1000, seconds=60):
    url, port, plant = f"opc.tcp://127.0.0.1:{free_port()}", free_port(), folder / "site.toml"
    text = f'period = "1s"\nhealth = {port}\n[links.dcs]\nkind = "opcua"\nurl = "{url}"\nwrite = true\n'
    for number in range(sensors):
        inputs, outputs = (
            ", ".join(f'{name} = "dcs:ns=2;s={number}.{node}"' for name, node in nodes)
            for nodes in (
                zip(TAGS, TAGS, strict=True),
                [("estimate", "Q"), ("status", "ST"), ("heartbeat", "HB")],
            )
        )
        text += f'[sensors.s{number}]\nmodel = "m.json"\ninputs = {{ {inputs} }}\noutputs = {{ {outputs} }}\n'
    plant.write_text(text)
    context = multiprocessing.get_context("spawn")
    ready = context.Event()
    server = context.Process(target=plant_server, args=(url, sensors, ready), daemon=True)
    server.start()
    try:
        ready.wait(300)
        began = time.monotonic()
        with service_process(plant) as child:
            while not metrics(port).get("scans_total") and child.poll() is None:
                time.sleep(0.5)
            start_up, processes = (
                time.monotonic() - began,
                [psutil.Process(each.pid) for each in (child, server)],
            )
            for each in processes:
                each.cpu_percent()
            time.sleep(seconds)
            loads, last = [each.cpu_percent() / 100 for each in processes], metrics(port)
            memory = processes[0].memory_info().rss
    finally:
        server.kill()
    with closing(sqlite3.connect(folder / "site.db")) as db:
        (not_good,) = db.execute("SELECT count(*) FROM scans WHERE status > 0").fetchone()
        (size,) = db.execute("SELECT avg(length(numbers)) FROM scans").fetchone()
    print(
        f"{sensors:,} sensors, {10 * sensors:,} reads and {3 * sensors:,} writes a second: "
        f"{last['scans_total']:.0f} scans, {last['missed_scans_total']:.0f} missed, "
        f"{last['link_late_total']:.0f} with the values of the poll before, {not_good} estimates not good\n"
        f"  a scan takes {last['scan_seconds']:.2f} s; the service uses {loads[0]:.2f} cores and "
        f"{memory / 1e6:.0f} MB, "
        f"the server {loads[1]:.2f} cores; start {start_up:.0f} s; {size:.0f} bytes of numbers a row"
    )


def memory(folder, scans=1_000_000):
    """At a second each by the service's clock, with a lab result every hour and a day's record kept."""
    plant, marks, began = still_plant(folder, "1s"), [], time.process_time()
    first = round(time.time()) - scans
    logging.disable(logging.WARNING)  # some of these made-up results are held
    with serving(read_plant(plant)) as service:
        service.parts.await_values(10, service.stopping)
        cells = list(service.site.links["file"].cells.values())
        for scan in range(1, scans + 1):
            if scan % 10 == 0:
                for place, cell in enumerate(cells):
                    cell.put(50 + np.sin(scan / (3000 + 100 * place)))
            if scan % 3600 == 0:
                desk.enter_lab(plant, "q", first + scan - 900, service.site.jobs["q"].values["quality"])
            service.scan((first + scan) * 10**6)
            if scan % (scans // 5) == 0:
                marks.append((psutil.Process().memory_info().rss, plant.with_suffix(".db").stat().st_size))
    print(
        f"{scans:,} scans, {(time.process_time() - began) / scans * 1e6:.0f} µs each. After each fifth, "
        f"memory {', '.join(f'{rss / 1e6:.1f}' for rss, _ in marks)} MB; "
        f"store {', '.join(f'{size / 1e6:.1f}' for _, size in marks)} MB"
    )


class Trial(NamedTuple):
    acknowledged: int
    lost: int
    twice: int
    difference: float  # the largest, between a live estimate and an unbroken replay with each result once


def kill_trial(plant, sensor, kills, seed=0):
    """Results are entered all the while. A quarter of the kills fall during the start."""
    chance, given, start_up = random.Random(seed), {}, None
    model = sg.load(plant.parent / "m.json")
    target = model.targets[0].name

    def await_scan(child):
        before = desk.overview(plant).scanned
        while (now := desk.overview(plant)).scanned == before or not now.sensors[0].values[0].value:
            assert child.poll() is None, plant.with_suffix(".log").read_text()
            time.sleep(0.02)
        return now.sensors[0].values[0].value

    for kill in range(kills):
        with service_process(plant) as child:
            began = time.monotonic()
            if kill % 4 == 3:
                time.sleep(chance.uniform(0.7, 1.0) * start_up)
                continue
            estimate, start_up = await_scan(child), time.monotonic() - began
            end = time.monotonic() + chance.uniform(0.2, 0.6)
            while time.monotonic() < end:
                result = desk.enter_lab(
                    plant, sensor, datetime.now(UTC), round(estimate + chance.gauss(0, 0.02), 6)
                )
                given[result.sampled] = result.value
                time.sleep(chance.uniform(0, 0.04))
    with service_process(plant) as child:
        await_scan(child)
        while any(each.outcome == "waiting" for each in desk.lab_results(plant, sensor)):
            time.sleep(0.05)
    listed = [each for each in desk.lab_results(plant, sensor, 10**6) if each.outcome in ("accepted", "held")]
    live = history(plant, sensor).frame
    replayed = model.predict(live, labs=lab_history(plant, sensor).frame)
    return Trial(
        len(given),
        len(given.items() - {(each.sampled, each.value) for each in listed}),
        len(listed) - len({each.sampled for each in listed}),
        (live[target] - replayed[target]).abs().max(),
    )


def kills(folder, count=100):
    trial = kill_trial(still_plant(folder, "20ms"), "q", count)
    print(
        f"{count} kills: {trial.acknowledged:,} lab results acknowledged, {trial.lost} lost, {trial.twice} "
        "applied "
        f"twice; the estimates differ from an unbroken replay by at most {trial.difference:.1e}"
    )


def main(parts=("scale", "memory", "kills")):
    with tempfile.TemporaryDirectory() as folder:
        fit_model(Path(folder))
        for part in parts:
            {"scale": scale, "memory": memory, "kills": kills}[part](Path(folder))


if __name__ == "__main__":
    main(*[sys.argv[1:]] if sys.argv[1:] else [])
