"""A simulated process with a known truth, and real servers on loopback for the service to talk to."""

import subprocess
import sys
import time
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from threading import Thread

import numpy as np
import polars as pl
from asyncua import ua
from scipy.signal import lfilter

from softgauge.live.links.opcua import event_loop
from softgauge.live.links.publishing import new_server
from softgauge.live.plant import read_plant
from softgauge.live.service import serving
from softgauge.simulators.live_plant import free_port

START = datetime(2025, 1, 1, tzinfo=UTC)
LEARNED_HOURS = 1500
USUAL = {"flow": 50.0, "heat": 120.0, "twin": 60.0}
URI = "urn:test:plant"


def process(first_hour, hours, step=3600, gain=1.0):
    """Tags, and a purity that follows them with a lag of two hours. `twin` is a second view of `heat`."""
    random, fine = np.random.default_rng(1), min(step, 600)
    at = np.arange((first_hour - 30) * 3600, (first_hour + hours) * 3600, fine)

    def wave():
        periods, phases = random.uniform(12, 150, 8) * 3600, random.uniform(0, 7, 8)
        return np.sin(2 * np.pi * at[:, None] / periods + phases).sum(axis=1) / 2

    flow, heat, kept = wave(), wave(), np.exp(-fine / 7200)
    purity = 90 + lfilter([1 - kept], [1, -kept], gain * flow - 0.8 * heat)
    noise = np.random.default_rng(first_hour).normal(0, 0.01, (3, len(at)))
    columns = {
        "flow": 50 + 3 * flow + noise[0],
        "heat": 120 + 2 * heat + noise[1],
        "twin": 60 + heat + noise[2],
    }
    times = (pl.Series(at * 10**6 + int(START.timestamp()) * 10**6)).cast(pl.Datetime("us", "UTC"))
    return pl.DataFrame({"time": times, **columns, "truth": purity})[30 * 3600 // fine :: step // fine]


def labs_from(frame, every, noise=0.02):
    taken = frame[every // 2 :: every]
    values = (taken["truth"] + np.random.default_rng(2).normal(0, noise, len(taken))).round(3)
    return pl.DataFrame(
        {"sampled": taken["time"], "reported": taken["time"] + timedelta(hours=1), "purity": values}
    )


def until(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never came to pass"
        time.sleep(0.01)
    return found


def plant_file(folder, text, period="0.05s"):
    path = Path(folder, "plant.toml")
    path.write_text(f'period = "{period}"\ntimezone = "UTC"\n{text}', encoding="utf-8")
    return path


def still_plant(folder, sensor="", top="", period="0.05s"):
    """One row, stamped now, that stays good for the length of a test."""
    Path(folder, "now.csv").write_text(f"time,flow,heat,twin\n{datetime.now(UTC):%FT%TZ},50,120,60\n")
    link = '[links.file]\nkind = "csv"\npath = "now.csv"\nstale_after = "1h"\n'
    return plant_file(
        folder, f'{top}\n{link}[sensors.q]\nmodel = "m.json"\ninputs = "file"\n{sensor}', period
    )


def replayed_plant(folder, frame, labs=None, sensor="", top="", period="1h"):
    frame.drop("truth").write_csv(Path(folder, "rows.csv"))
    if labs is not None:
        labs.write_csv(Path(folder, "labs.csv"))
        sensor = f'labs = "labs.csv"\n{sensor}'
    link = '[links.file]\nkind = "csv"\npath = "rows.csv"\nreplay = true\n'
    return plant_file(
        folder, f'{top}\n{link}[sensors.q]\nmodel = "m.json"\ninputs = "file"\n{sensor}', period
    )


def scans(service, count):
    """The next rows of a replay."""
    for source in service.parts.lab_sources:
        source.look()
    for _, now in zip(range(count), service.parts.replay.rows(service.journal.time), strict=False):
        service.scan(now)
    return service.site.jobs.get("q")


def run_through(plant):
    with serving(read_plant(plant)) as service:
        service.run()


@contextmanager
def running(plant):
    """The service, scanning on a thread."""
    with serving(read_plant(plant)) as service:
        thread = Thread(target=service.run)
        thread.start()
        try:
            until(lambda: service.scans)
            yield service
        finally:
            service.stopping.set()
            thread.join()


def more_scans(service, count=3):
    goal = service.scans + count
    until(lambda: service.scans >= goal)


@contextmanager
def spawned(plant, **options):
    command = [sys.executable, "-m", "softgauge", "run", str(plant)]
    with (
        Path(plant).with_suffix(".log").open("a") as log,
        subprocess.Popen(command, stderr=log, **options) as child,
    ):
        try:
            yield child
        finally:
            child.kill()


class Dcs:
    """An OPC UA server that can be stopped, and started again with its namespaces in another order."""

    def __init__(self):
        self.url, self.written = f"opc.tcp://127.0.0.1:{free_port()}", []
        self.loop = event_loop()
        self.loop.start()
        self.server = None

    def start(self, namespaces=(URI,), prepare=None, **login):
        self.loop.post(self._start(namespaces, prepare, login))
        return self

    async def _start(self, namespaces, prepare, login):
        self.server = server = await new_server(self.url, **login)
        typed = {name: ua.Variant(value, ua.VariantType.Double) for name, value in USUAL.items()}
        typed |= {"Q": ua.Variant(-1.0, ua.VariantType.Float), "LAB": ua.Variant(1.0, ua.VariantType.Double)}
        typed |= {name: ua.Variant(-1, ua.VariantType.Int16) for name in ("ST", "HB")}
        typed["LAB_TIME"] = ua.Variant(START, ua.VariantType.DateTime)
        for uri in namespaces:
            index = await server.register_namespace(uri)
            self.index = index if uri == URI else getattr(self, "index", None)
            # Another namespace has tags of the same names, and other values.
            for name, value in typed.items():
                value = value if uri == URI else ua.Variant(0.0, ua.VariantType.Double)
                names = ua.NodeId(name, index), ua.QualifiedName(name, index)
                node = await server.nodes.objects.add_variable_with_id(*names, value)
                await node.set_writable(name in ("Q", "ST", "HB"))
        service = server.iserver.attribute_service
        write = service.write

        async def noting(parameters, *rest, **named):
            self.written += [each for each in parameters.NodesToWrite if each.NodeId.NamespaceIndex > 1]
            return await write(parameters, *rest, **named)

        service.write = noting
        if prepare:
            await prepare(server)
        await server.start()

    def stop(self):
        if self.server:
            self.loop.post(self.server.stop())
        self.server = None

    def __getitem__(self, name):
        return self.server.read_attribute_value(ua.NodeId(name, self.index)).to_python()

    def set(self, name, value, quality=ua.StatusCodes.Good, stamp=None):
        read = ua.DataValue(ua.Variant.from_python(value), ua.StatusCode(quality), stamp or datetime.now(UTC))
        self.loop.post(self.server.write_attribute_value(ua.NodeId(name, self.index), read))

    def plant(self, folder, link="write = true", sensor="", top="", **outputs):
        outputs = outputs or {"estimate": "Q", "status": "ST", "heartbeat": "HB"}
        written = ", ".join(f'{name} = "dcs:ns=2;s={node}"' for name, node in outputs.items())
        inputs = ", ".join(f'{name} = "dcs:ns=2;s={name}"' for name in USUAL)
        return plant_file(
            folder,
            f"""{top}
            [links.dcs]
            kind = "opcua"
            url = "{self.url}"
            {link}
            [sensors.q]
            model = "m.json"
            inputs = {{ {inputs} }}
            outputs = {{ {written} }}
            {sensor}""",
        )


def certificate(folder, name):
    """A self-signed certificate for this machine, and its key, made by OpenSSL."""
    files = Path(folder, f"{name}.pem"), Path(folder, f"{name}.key.pem")
    extensions = [
        f"subjectAltName=URI:urn:test:{name},DNS:localhost,IP:127.0.0.1",
        "keyUsage=digitalSignature,nonRepudiation,keyEncipherment,dataEncipherment,keyCertSign",
    ]
    command = f"openssl req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN={name}".split()
    command += [word for each in extensions for word in ("-addext", each)]
    subprocess.run([*command, "-out", files[0], "-keyout", files[1]], check=True, capture_output=True)
    return files
