"""The plant file, alarms and the demo."""

import signal
import socket
from threading import Event

import polars as pl
import pytest
from live.plants import LEARNED_HOURS, plant_file, process, replayed_plant, scans, still_plant

import softgauge as sg
from softgauge.cli.live import live_demo
from softgauge.live import desk
from softgauge.live.checking import check
from softgauge.live.links.login import Login
from softgauge.live.plant import Point, read_plant
from softgauge.live.process import _stopped_by_signals
from softgauge.live.service import serving

UA = '[links.dcs]\nkind = "opcua"\nurl = "opc.tcp://127.0.0.1:1"\n'
PLC = '[links.plc]\nkind = "modbus"\nhost = "127.0.0.1"\nport = 1\n'


@pytest.mark.parametrize(
    ("added", "message"),
    [
        ('ouputs = { estimate = "a:b" }', 'Did you mean "outputs"'),
        ('outputs = { estimate = "dsc:ns=2;s=Q" }\n' + UA, 'Did you mean "dcs"'),
        ('outputs = { estimat = "dcs:ns=2;s=Q" }\n' + UA, 'Did you mean "estimate"'),
        ('outputs = { estimate = "dcs:Q900" }\n' + UA, "is not a node"),
        ('outputs = { estimate = "dcs:i=7", low = "dcs:i=7" }\n' + UA, "two outputs"),
        ('outputs = { estimate = "file:purity" }', "cannot write"),
        ('outputs = { estimate = "plc:40001" }\n' + PLC, "needs its type"),
        ('outputs = { estimate = "plc:40001:float32", status = "plc:40002:int16" }\n' + PLC, "overlaps"),
        ('outputs = { estimate = "plc:40001:int16" }\n' + PLC + "write = true", "cannot show that it is bad"),
        (
            'outputs = { estimate = "dcs:i=7", status = "plc:coil:0" }\n' + UA + PLC + "Write = true",
            "seem good",
        ),
        (
            'outputs = { estimate = "dcs:i=7", status = "plc:coil:0" }\n' + PLC + UA + "write = true",
            'not "status"',
        ),
        ('when_bad = "hold"\noutputs = { estimate = "dcs:i=7" }\n' + UA + "write = true", "Add a status"),
        (UA + 'password = "x"', "keep passwords out"),
        (UA + 'user = "a"\npassword_env = "SOFTGAUGE_UNSET"', "SOFTGAUGE_UNSET is not set"),
        (UA + 'password_env = "PATH"', "needs a user"),
        (UA + 'certificate = "m.json"', "all three"),
        (UA + 'certificate = "m.json"\nkey = "m.json"\nserver_certificate = "m.json"', "not a PEM or DER"),
        (UA.replace("//", "//["), "url must be like"),
        (PLC.replace('.1"', '.1:1"'), "on its own line"),
        ('outputs = { estimate = "dcs:ns=99999;s=Q" }\n' + UA, "is not a node"),
        ('[sensors.r]\nmodel = "models\\new.json"', "single quotes"),
        (
            PLC + '[sensors.r]\nmodel = "m.json"\noutputs = { status = "plc:holding:1:int16" }\n'
            'inputs = { flow = "plc:40001:float32", heat = "file:heat", twin = "file:twin" }',
            "would overwrite the input",
        ),
        ('[links.x]\nkind = "profibus"', "Choose from"),
        ("limits = [5, 1]", "low below high"),
        ('labs = { value = "file:flow" }', "delay"),
        ('[sensors.r]\nmodel = "m.json"\ninputs = { flow = "file:flow" }', "lacks 'heat', 'twin'"),
        ('[sensors.r]\nmodel = "n.json"', "no such file"),
        ('[sensors.r]\nmodel = "now.csv"', "not a softgauge model"),
        ('[alarms.a]\nwatch = "q"', "needs low, high"),
        ('[alarms.a]\nwatch = "q.purty"\nlow = 1', 'Did you mean "purity"'),
    ],
)
def test_a_mistake_in_the_plant_file_is_explained(folder, softgauge, added, message):
    assert message in softgauge("run", still_plant(folder, added), expect=2).stderr


@pytest.mark.parametrize(
    "added",
    [
        UA + 'user = "a"\npassword_env = "Hunter2"',
        UA.replace("//", "//a:Hunter2@"),
        PLC.replace('"127', '"a:Hunter2@127'),
        '[publish]\nurl = "opc.tcp://a:Hunter2@127.0.0.1:1"',
    ],
)
def test_a_password_in_the_wrong_place_is_refused_and_not_repeated(folder, softgauge, added):
    said = softgauge("run", still_plant(folder, added), "--check", expect=2).stderr
    assert "password" in said.partition("plant.toml")[2] and "Hunter2" not in said


def test_a_password_does_not_leave_the_machine_unencrypted():
    with pytest.raises(ValueError, match="unencrypted"):
        Login(user="a", password_env="PATH").password("another machine", encrypted=False)


def test_a_tag_with_dots_needs_no_quotes(tmp_path):
    inputs = 'FIC204.PV = "a:b"\nU1.TI101.PV = { tag = "a:c", scale = 2 }\nplain = { tag = "a:d" }'
    read = read_plant(plant_file(tmp_path, f"[sensors.q.inputs]\n{inputs}")).jobs["q"].inputs
    assert read == {"FIC204.PV": "a:b", "U1.TI101.PV": Point("a:c", 2), "plain": Point("a:d")}


def test_a_check_tries_the_store_and_the_ports(folder):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        top = f'store = "now.csv/plant.db"\nhealth = {taken.getsockname()[1]}'
        findings = check(read_plant(still_plant(folder, top=top)))
    assert [each.what for each in findings if not each.well] == ["store", "health"]


def test_an_alarm_waits_for_its_delay_and_clears_beyond_its_deadband(folder):
    flows = [50, 44, 50, 44, 44, 44, 45.5, 46.5, None, None, None]
    rows = process(LEARNED_HOURS, len(flows)).with_columns(flow=pl.Series(flows, dtype=float, strict=False))
    alarm = '[alarms.a]\nwatch = "file:flow"\nlow = 45\ndeadband = 1\ndelay = "2h"'
    with serving(read_plant(replayed_plant(folder, rows, sensor=alarm))) as service:
        states = [scans(service, 1) and service.parts.alarms[0].state for _ in flows]
    assert states == ["normal"] * 5 + ["low"] * 2 + ["normal"] * 3 + ["no value"]


def test_a_model_without_time_runs_live_and_can_name_a_class(folder):
    rows = process(0, 300).with_columns(
        grade=pl.when(pl.col("flow") > 50).then(pl.lit("A")).otherwise(pl.lit("B"))
    )
    model = sg.fit(rows.drop("time", "truth"), target="grade", model="linear")
    model.save(folder / "m.json")
    plant = replayed_plant(folder, rows[:30])
    for _ in range(2):
        with serving(read_plant(plant)) as service:
            scans(service, 15)
    assert (
        desk.trend(plant, "q", "2 days")["grade"] == model.predict(rows[:30].drop("time"))["grade"].to_list()
    )


def test_the_demo_runs_against_its_own_server(tmp_path):
    live_demo(tmp_path, seconds=2.5)
    trend = desk.trend(tmp_path / "plant.toml", "purity")
    assert trend["status"][-1] != "bad" and 98 < trend["purity"][-1] < 100


@pytest.mark.skipif(not hasattr(signal, "SIGHUP"), reason="Windows has no such signal")
@pytest.mark.parametrize("nohup", [False, True])
def test_a_closed_terminal_stops_it_cleanly_except_under_nohup(nohup):
    usual = signal.signal(signal.SIGHUP, signal.SIG_IGN if nohup else lambda *_: None)
    try:
        with _stopped_by_signals(stopping := Event()):
            signal.raise_signal(signal.SIGHUP)
            assert stopping.wait(0.05 if nohup else 20) != nohup
    finally:
        signal.signal(signal.SIGHUP, usual)
