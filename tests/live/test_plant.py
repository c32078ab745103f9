"""The plant file, alarms and the demo."""

import polars as pl
import pytest
from live.plants import LEARNED_HOURS, process, replayed_plant, scans, still_plant

import softgauge as sg
from softgauge.cli.live import live_demo
from softgauge.live import desk
from softgauge.live.plant import read_plant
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
        (UA + 'certificate = "m.json"', "all three"),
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


def test_a_password_does_not_leave_the_machine_unencrypted():
    from softgauge.live.links.link import check_password_is_safe

    with pytest.raises(ValueError, match="unencrypted"):
        check_password_is_safe("another machine", "s3cret", protected=False)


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
    assert desk.is_plant(tmp_path / "plant.toml") and not desk.is_plant(tmp_path / "purity.toml")
    assert trend["status"][-1] != "bad" and 98 < trend["purity"][-1] < 100
