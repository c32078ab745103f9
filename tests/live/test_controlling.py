"""A controller and the adviser against simulated plants, scan by scan, through a link in memory."""

import numpy as np
import polars as pl
import pytest
from live.plants import plant_file, until
from scipy.signal import lfilter

import softgauge as sg
from softgauge.build.control.identification import identify
from softgauge.build.control.search import Wishes
from softgauge.build.control.tuning import tune
from softgauge.errors import InputError
from softgauge.live.links.link import Link, LinkSettings
from softgauge.live.plant import read_plant
from softgauge.live.service import serving
from softgauge.simulators.kiln import SETTINGS, TARGETS, kiln, response

LINK = '[links.io]\nkind = "csv"\nwrite = true\nstale_after = "1h"\n'


class Memory(Link):
    Settings = LinkSettings

    def start(self):
        self.problem, self.sent = "", {}

    def write(self, address, value):
        self.sent[address] = value


@pytest.fixture(autouse=True)
def link_in_memory(monkeypatch):
    monkeypatch.setattr("softgauge.live.links.csv_file.CsvFile", Memory)


def scan(service, **tags):
    """Returns what was written."""
    link = service.site.links["io"]
    for name, value in tags.items():
        link.cells[name].put(value)
    link.sent.clear()
    service.scan(max(service.journal.time, 10**15) + 10**6)
    return link.sent


@pytest.fixture(scope="module")
def controller():
    """For y = 0.8 y + 0.4 u, in steps of two seconds."""
    moves = np.repeat(np.random.default_rng(0).uniform(0, 100, 40), 15)
    level = lfilter([0, 0.4], [1, -0.8], moves) + np.random.default_rng(1).normal(0, 0.05, 600)
    times = np.datetime64("2025-01-01", "us") + np.arange(600) * np.timedelta64(2, "s")
    record = pl.DataFrame({"time": times, "u": moves, "y": level})
    return tune(
        identify(record, "u", "y", Wishes("linear", 1, 1, (1,), 1, 0.1)).model, (0, 100), effort=0.1
    ).controller


def loop_plant(folder, controller, more, period="1s"):
    controller.save(folder / "c.json")
    text = """[controllers.level]
        model = "c.json"
        setpoint = 120
        inputs = { measured = "io:pv", applied = "io:op", enabled = "io:auto" }
        outputs = { advice = "io:advice", output = "io:op", status = "io:status" }"""
    return read_plant(plant_file(folder, f"{LINK}{text}\n{more}", period))


def test_a_controller_advises_until_it_is_told_to_write_and_then_holds_the_setpoint(tmp_path, controller):
    with serving(loop_plant(tmp_path, controller, "")) as service:
        sent = [dict(scan(service, pv=80, op=40, auto=1)) for _ in range(20)]
    assert not any("op" in each for each in sent) and sent[-1]["advice"] > 40
    with serving(loop_plant(tmp_path, controller, "write = true\nmax_rate = 60")) as service:
        assert "op" not in scan(service, pv=80, op=40, auto=0)
        level, valve = 80.0, [40.0]
        for _ in range(80):
            for _ in range(2):  # a read-back in tenths
                sent = scan(service, pv=level, op=round(valve[-1], 1), auto=1)
                valve += [sent["op"]] if "op" in sent else []
            level = 0.8 * level + 0.4 * valve[-1]
        assert len(valve) == 81 and np.abs(np.diff(valve)).max() <= 2.051
        assert level == pytest.approx(120, abs=0.3)
        assert scan(service, pv=None) == {"status": 2}
    with pytest.raises(InputError, match="multiple"), serving(loop_plant(tmp_path, controller, "", "3s")):
        pass


def test_a_controller_comes_back_from_an_outage_without_a_kick_and_obeys_only_a_number(tmp_path, controller):
    with serving(loop_plant(tmp_path, controller, "write = true")) as service:
        for level in [80] * 6 + [None] * 6:
            scan(service, pv=level, op=60, auto=1)
        assert scan(service, pv=120)["op"] == pytest.approx(60, abs=0.5)
        assert not any("op" in scan(service, auto="OFF") for _ in range(4))


def test_the_adviser_finds_a_true_gain_and_writes_it_once_only_if_told_to(tmp_path):
    sg.fit(kiln(400), target=list(TARGETS), model="gp").save(tmp_path / "m.json")
    now = {"stone": 36.0, "moisture": 2.0, "gas": 4.8, "air": 60.0, "speed": 1.2}
    outputs = ", ".join(f'{tag}_setpoint = "io:{tag}_sp"' for tag in SETTINGS)
    text = f"""[sensors.kiln]
        model = "m.json"
        inputs = {{ {", ".join(f'{tag} = "io:{tag}"' for tag in now)} }}
        [advisers.best]
        sensor = "kiln"
        aim = {{ adjust = {list(SETTINGS)}, maximize = "efficiency", limits = ["unburnt<=2"] }}
        outputs = {{ {outputs}, air_advice = "io:shown" }}"""
    for write in ("false", "true"):
        with serving(read_plant(plant_file(tmp_path, f"{LINK}{text}\nwrite = {write}", "1s"))) as service:
            job = service.site.jobs["best"]
            sent = dict(scan(service, **now))
            if job._search:
                until(job._search.done)
                sent = dict(scan(service))
            assert ("air_sp" in sent) == (write == "true") and scan(service) == {"shown": sent["shown"]}
            scan(service, gas=None, air=None)
            assert job.status == 2
    with serving(read_plant(plant_file(tmp_path, f"{LINK}{text}\nwrite = true", "1s"))) as service:
        service.site.links["io"].outputs["air_sp"] = "it is read-only"
        partly = dict(scan(service, **now))
        until(lambda: partly.update(scan(service)) or "shown" in partly)
        assert "gas_sp" not in partly
    advised = response(now | {tag: sent[f"{tag}_sp"] for tag in SETTINGS})
    assert advised["efficiency"] > response(now)["efficiency"] + 0.3 and advised["unburnt"] <= 2
