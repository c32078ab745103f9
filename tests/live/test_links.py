"""Modbus, MQTT, the serial line and the growing file, each against the real thing on loopback."""

import asyncio
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta

import pytest
from live.plants import USUAL, certificate, more_scans, plant_file, running, until
from paho.mqtt import publish
from pymodbus.server import ModbusSerialServer, ModbusTcpServer
from pymodbus.simulator import DataType, SimData, SimDevice

from softgauge.live import desk
from softgauge.live.checking import check
from softgauge.live.links.opcua import event_loop
from softgauge.live.plant import read_plant
from softgauge.simulators.live_plant import free_port

posix = pytest.mark.skipif(sys.platform == "win32", reason="it needs a pseudo-terminal")


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")


@contextmanager
def modbus(kind, **where):
    async def started():
        bits = [[SimData(0, 16, False, DataType.BITS)] for _ in range(2)]
        registers = [
            [SimData(0, 300, 0, DataType.REGISTERS)],
            [SimData(0, 1, [50, 120, 60], DataType.REGISTERS)],
        ]
        server = kind(SimDevice(1, (*bits, *registers)), **where)
        await server.serve_forever(background=True)
        return server

    with event_loop() as loop:
        server = loop.post(started())
        yield
        loop.post(server.shutdown())
        loop.post(asyncio.sleep(0))


def mbpoll(port, kind, reference, *values, big=True):
    command = ["mbpoll", "-1", "-p", port, "-t", kind, "-r", reference, *["-B"] * big, "127.0.0.1", *values]
    said = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=True).stdout
    return None if values else float(re.search(r"\]:\s+(\S+)", said)[1])


@needs("mbpoll")
@pytest.mark.parametrize("order", ["big", "little"])
def test_modbus_agrees_with_mbpoll_and_survives_a_restart(folder, order):
    port, big = free_port(), order == "big"
    plant = plant_file(
        folder,
        f"""[links.plc]
        kind = "modbus"
        host = "127.0.0.1"
        port = {port}
        word_order = "{order}"
        write = true
        [sensors.q]
        model = "m.json"
        [sensors.q.outputs]
        estimate = "plc:holding:20:float32"
        status = "plc:40031:uint16"
        heartbeat = "plc:coil:9"
        [sensors.q.inputs]
        flow = "plc:40001:float32"
        heat = {{ tag = "plc:holding:2:int16", scale = 0.1 }}
        twin = "plc:input:2:uint16"
        beyond = "plc:input:3:uint16"
        [alarms.high]
        watch = "q.flow"
        high = 50
        output = "plc:coil:4" """,
    )
    with running(plant) as service:
        job = service.site.jobs["q"]
        for _ in range(2):
            until(lambda: job.status == 2)
            with modbus(ModbusTcpServer, address=("127.0.0.1", port)):
                mbpoll(port, "4:float", 1, 50.25, big=big)
                mbpoll(port, "4", 3, 1201)
                until(lambda: job.read == [50.25, pytest.approx(120.1), 60, None] and job.status == 0)
                until(
                    lambda: (
                        mbpoll(port, "4:float", 21, big=big) == pytest.approx(job.values["purity"], abs=1e-3)
                    )
                )
                until(lambda: (mbpoll(port, "4", 31), mbpoll(port, "0", 5)) == (0, 1))
                until(lambda: mbpoll(port, "0", 10) == 1)
                until(lambda: mbpoll(port, "0", 10) == 0)
                assert "illegal address" in job.inputs["beyond"].cause


@needs("mbpoll")
def test_modbus_reads_more_registers_than_fit_one_request(tmp_path):
    port = free_port()
    inputs = ", ".join(f'r{n} = "plc:holding:{2 * n}:int32"' for n in range(140))
    link = f'[links.plc]\nkind = "modbus"\nhost = "127.0.0.1"\nport = {port}\n'
    with modbus(ModbusTcpServer, address=("127.0.0.1", port)):
        mbpoll(port, "4:int", 279, 123456)
        findings = check(read_plant(plant_file(tmp_path, f"{link}[sensors.all]\ninputs = {{ {inputs} }}")))
    assert all(each.well for each in findings) and ("all: r139", True, "123456") in findings


@posix
@needs("socat")
def test_modbus_rtu_works_over_a_serial_line(folder):
    ends = [folder / "a", folder / "b"]
    inputs = ", ".join(f'{name} = "plc:3000{n}:int16"' for n, name in enumerate(USUAL, 1))
    text = (
        f"[links.plc]\nkind = 'modbus'\nport = '{ends[1]}'\n[sensors.q]\nmodel = 'm.json'\ninputs = "
        f"{{ {inputs} }}"
    )
    with subprocess.Popen(["socat", *(f"pty,raw,echo=0,link={end}" for end in ends)]) as cable:
        try:
            until(lambda: all(end.exists() for end in ends))
            with modbus(ModbusSerialServer, port=str(ends[0])), running(plant_file(folder, text)) as service:
                until(lambda: service.site.jobs["q"].read == [50, 120, 60])
        finally:
            cable.terminate()


@contextmanager
def broker(folder, port, more="allow_anonymous true"):
    def listening():
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True

    (folder / "broker.conf").write_text(f"user root\nlistener {port} 127.0.0.1\n{more}\n")
    with subprocess.Popen(["mosquitto", "-c", folder / "broker.conf"], stderr=subprocess.DEVNULL) as child:
        try:
            until(listening)
            yield lambda topic, payload, **how: publish.single(
                topic, payload, hostname="127.0.0.1", port=port, **how
            )
        finally:
            child.terminate()


def mqtt_plant(folder, port, link=""):
    return plant_file(
        folder,
        f"""[links.bus]
        kind = "mqtt"
        host = "127.0.0.1"
        port = {port}
        write = true
        {link}
        [sensors.q]
        model = "m.json"
        inputs = {{ flow = "bus:unit/flow", heat = "bus:unit/t#heat", twin = "bus:unit/t#twin" }}
        outputs = {{ estimate = "bus:unit/purity", status = "bus:unit/status" }}
        labs = {{ topic = "bus:lab/purity" }}
        [sensors.echo]
        inputs = {{ purity = "bus:unit/purity" }}""",
    )


def temperatures(age=0):
    return json.dumps({"heat": 120, "twin": 60, "time": time.time() - age})


@needs("mosquitto")
def test_mqtt_distrusts_old_and_garbled_messages_and_survives_a_broker_restart(folder, monkeypatch):
    monkeypatch.setattr("softgauge.live.service.FIRST_VALUES_SECONDS", 0.1)
    port = free_port()
    with running(mqtt_plant(folder, port)) as service:
        job, echo = service.site.jobs.values()
        for _ in range(2):
            until(lambda: job.status == 2 and service.site.links["bus"].problem)
            with broker(folder, port) as send:
                send("unit/t", temperatures(age=86_400), retain=True)
                until(lambda: "no new value" in job.inputs["heat"].cause)
                send("unit/t", temperatures())
                send("unit/flow", "50.0")
                until(lambda: job.status == 0 and echo.read == [pytest.approx(90, abs=0.1)])
                send("unit/t", b'{"heat": 12\xff')
                until(lambda: job.status == 2)


@needs("mosquitto")
def test_an_mqtt_lab_result_is_kept_while_we_are_away_and_applied_once(folder, monkeypatch):
    monkeypatch.setattr("softgauge.live.service.FIRST_VALUES_SECONDS", 0.1)
    port = free_port()
    plant = mqtt_plant(folder, port)
    with broker(folder, port) as send:
        send("unit/flow", "50", retain=True)
        with running(plant) as service:
            until(lambda: "retained" in service.site.jobs["q"].inputs["flow"].cause)
            send("lab/purity", "90.1", qos=1)
            until(lambda: desk.lab_results(plant, "q"))
        first, second = (datetime.now(UTC) - timedelta(milliseconds=ago) for ago in (2, 1))
        send("lab/purity", json.dumps({"sampled": first.isoformat(), "value": 90.01}), qos=1)
        send("lab/purity", json.dumps({"sampled": second.isoformat(), "value": 90.02}), qos=1, retain=True)
        send("lab/purity", json.dumps({"sampled": second.isoformat(), "value": 90.03}), qos=1)
        for _ in range(2):
            with running(plant) as service:
                until(
                    lambda: (
                        [each.applied is None for each in desk.lab_results(plant, "q")]
                        == [False, False, False, True]
                    )
                )
                more_scans(service, 5)
    results = desk.lab_results(plant, "q")
    assert [each.value for each in results] == [90.03, 90.02, 90.01, None]
    assert "must be JSON" in results[3].reason


@needs("mosquitto")
def test_mqtt_checks_the_brokers_certificate_and_signs_in(folder, monkeypatch):
    port, (public, key), _ = free_port(), certificate(folder, "broker"), certificate(folder, "other")
    subprocess.run(["mosquitto_passwd", "-c", "-b", folder / "users", "soft", "s3cret"], check=True)

    def link(password, ca):
        monkeypatch.setenv("BUS_PASSWORD", password)
        plant = mqtt_plant(folder, port, f'ca = "{ca}.pem"\nuser = "soft"\npassword_env = "BUS_PASSWORD"')
        return check(read_plant(plant))[0]

    monkeypatch.setattr("softgauge.live.checking.LONGEST_WAIT", 1.0)
    with broker(folder, port, f"certfile {public}\nkeyfile {key}\npassword_file {folder / 'users'}"):
        assert link("s3cret", "broker").well
        assert "refuses" in link("wrong", "broker").detail
        assert "CERTIFICATE_VERIFY_FAILED" in link("s3cret", "other").detail


@pytest.fixture
def meter(tmp_path, monkeypatch):
    """The instrument's end of a pseudo-terminal, whose other end is `port`."""
    monkeypatch.setattr("softgauge.live.service.FIRST_VALUES_SECONDS", 0.1)
    ours, theirs = os.openpty()
    (tmp_path / "port").symlink_to(os.ttyname(theirs))
    yield ours
    os.close(ours)
    os.close(theirs)


@posix
def test_serial_lines_feed_a_sensor_until_they_stop(folder, meter):
    link = (
        f"[links.m]\nkind = 'serial'\nport = '{folder / 'port'}'\nfields = {list(USUAL)}\nstale_after = "
        "'1s'\n"
    )
    with running(plant_file(folder, f"{link}[sensors.q]\nmodel = 'm.json'\ninputs = 'm'")) as service:
        job, line = service.site.jobs["q"], service.site.links["m"]
        until(lambda: not line.problem)
        os.write(meter, b"50.5,120,6")
        more_scans(service)
        assert job.status == 2
        os.write(meter, b"0\r\n5\xf1.5,120,60\r\n")
        until(lambda: job.read == [50.5, 120, 60] and line.garbled == 1)
        until(lambda: job.status == 2 and "no new value" in job.reason)


@posix
def test_a_gasboard_is_asked_logged_and_alarmed_on(tmp_path, meter):
    plant = plant_file(
        tmp_path,
        f"""[links.board]
        kind = "serial"
        port = '{tmp_path / "port"}'
        format = "gasboard"
        [sensors.o2]
        inputs = {{ oxygen = "board:oxygen", flow = "board:flow" }}
        [alarms.purity]
        watch = "o2.oxygen"
        low = 82""",
    )
    with running(plant):
        assert os.read(meter, 4) == bytes.fromhex("11 01 01 ED")
        until(lambda: desk.overview(plant).alarms == {"purity": "no value"})
        os.write(meter, bytes.fromhex("16 09 01 03 A2 00 3D 00 DF 00 00 1F"))
        until(lambda: desk.overview(plant).alarms == {"purity": "normal"})
        assert [each.value for each in desk.overview(plant).sensors[0].values] == [93.0, 6.1]
        os.write(meter, bytes.fromhex("16 09 01 00 D2 00 00 00 C8 00 00 46"))
        until(lambda: desk.overview(plant).alarms == {"purity": "low"})
    assert any("o2.oxygen is 21" in each.text for each in desk.events(plant))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_growing_file_gives_its_last_whole_row_while_that_is_fresh(folder, encoding, monkeypatch):
    monkeypatch.setattr("softgauge.live.links.csv_file.HEAD", 1024)
    monkeypatch.setattr("softgauge.live.links.csv_file.TAIL", 1024)
    now = datetime.now(UTC)
    link = '[links.f]\nkind = "csv"\npath = "grow.csv"\n[sensors.q]\nmodel = "m.json"\ninputs = "f"'
    with (folder / "grow.csv").open("w", encoding=encoding, buffering=1) as file:
        file.write("time;flow;heat;twin\n")
        file.writelines(f"{now - timedelta(minutes=ago):%F %T};49,5;120;60\n" for ago in range(500, 60, -1))
        with running(plant_file(folder, link)) as service:
            job = service.site.jobs["q"]
            until(lambda: "no new value" in job.reason)
            file.write(f"{now:%F %T};50,5;120;60\n{now + timedelta(seconds=1):%F %T};51,5;120;6")
            until(lambda: job.read == [50.5, 120, 60])
            file.write("1\n")
            until(lambda: job.read == [51.5, 120, 61])
