import math
import signal
import socket
import time
from datetime import UTC, datetime, timedelta

import pytest
from asyncua import ua
from asyncua.sync import Client
from live.plants import URI, certificate, more_scans, running, spawned, still_plant, until

from softgauge.live.checking import check
from softgauge.live.plant import read_plant
from softgauge.simulators.live_plant import free_port


def written(dcs, name):
    return [each.Value.to_python() for each in list(dcs.written) if each.NodeId.Identifier == name]


def test_it_writes_bare_values_in_the_nodes_own_types_and_says_bad_on_sigterm(folder, dcs):
    with spawned(dcs.plant(folder)) as child:
        until(lambda: written(dcs, "ST")[-3:] == [0, 0, 0], 60)
        assert dcs["Q"] == pytest.approx(90, abs=0.1)
        child.send_signal(signal.SIGTERM)
        assert child.wait(20) == 0
    assert dcs["ST"] == 2 and len(set(written(dcs, "HB"))) >= 3
    assert {each.Value.Value.VariantType.name for each in dcs.written} == {"Float", "Int16"}
    assert not any(each.Value.SourceTimestamp or each.Value.Encoding & 2 for each in dcs.written)
    assert "stopped after" in (folder / "plant.log").read_text()


def test_nothing_is_written_without_leave_or_by_a_check(folder, dcs, softgauge):
    assert "All is well" in softgauge("run", dcs.plant(folder), "--check").stdout
    assert sorted(path.name for path in folder.iterdir()) == ["m.json", "plant.toml"]
    with running(dcs.plant(folder, link="")) as service:
        more_scans(service)
        assert service.site.jobs["q"].status == 0
    assert dcs.written == []


def test_a_check_names_each_tag_that_is_wrong(folder, dcs, softgauge):
    plant = dcs.plant(folder)
    plant.write_text(plant.read_text().replace("s=flow", "s=flwo").replace("s=Q", "s=LAB"))
    said = softgauge("run", plant, "--check", expect=2).stdout
    assert "BadNodeIdUnknown" in said and "read-only" in said


@pytest.mark.parametrize("quality", ["BadSensorFailure", "UncertainLastUsableValue"])
def test_bad_quality_shows_at_once_and_no_bad_estimate_is_written(folder, dcs, quality):
    with running(dcs.plant(folder)) as service:
        job = service.site.jobs["q"]
        until(lambda: written(dcs, "ST")[-1:] == [0])
        dcs.set("flow", 50.0, getattr(ua.StatusCodes, quality))
        until(lambda: job.inputs["flow"].cell.problem)
        more_scans(service, 2)  # the first may have been under way
        assert job.status > 0 and quality in job.reason
        until(lambda: dcs["ST"] == 2)
        dcs.written.clear()
        until(lambda: len(written(dcs, "HB")) > 2)
        assert written(dcs, "Q") == []
        dcs.set("flow", 50.0)
        until(lambda: dcs["ST"] == 0)


def test_text_in_place_of_a_number_is_a_bad_input(folder, dcs):
    plant = dcs.plant(folder)
    plant.write_text(plant.read_text().replace("s=flow", "s=LAB_TIME"))
    failed = {each.what: each.detail for each in check(read_plant(plant)) if not each.well}
    assert "is not a number" in failed["q: flow"]


def test_it_carries_on_as_uncertain_where_the_others_predict_a_failed_tag(folder, dcs):
    with running(dcs.plant(folder)) as service:
        dcs.set("heat", None, ua.StatusCodes.BadSensorFailure)
        until(lambda: written(dcs, "ST")[-8:] == [1] * 8)
        assert "heat" in service.site.jobs["q"].reason and dcs["Q"] == pytest.approx(90, abs=0.1)


@pytest.mark.parametrize(("limit", "cause"), [("stale_after", "no new value"), ("frozen_after", "frozen")])
def test_a_stale_or_frozen_tag_shows_after_its_limit(folder, dcs, limit, cause):
    plant = dcs.plant(folder)
    plant.write_text(
        plant.read_text().replace('"dcs:ns=2;s=flow"', f'{{ tag = "dcs:ns=2;s=flow", {limit} = "0.4s" }}')
    )
    dcs.set("heat", 120.0, stamp=datetime.now(UTC) - timedelta(days=3))  # a held value has an old stamp
    with running(plant) as service:
        job = service.site.jobs["q"]
        until(lambda: cause in job.reason)
        assert job.read[:2] == [None, 120]
        until(lambda: dcs.set("flow", 50 + time.time() % 1) or job.read[0])


def test_an_estimate_that_the_server_refuses_is_not_called_good(folder, dcs):
    plant = dcs.plant(folder)
    plant.write_text(plant.read_text().replace("s=Q", "s=LAB"))
    with running(plant) as service:
        until(lambda: len(written(dcs, "ST")) > 2)
        assert set(written(dcs, "ST")) == {2} and "read-only" in service.site.jobs["q"].reason


def test_an_integer_that_could_not_show_that_it_is_bad_is_never_written(folder, dcs):
    plant = dcs.plant(folder, estimate="ST")
    assert [each.what for each in check(read_plant(plant)) if not each.well] == ["dcs:ns=2;s=ST"]
    with running(plant) as service:
        more_scans(service)
        assert service.site.jobs["q"].status == 2 and "Add a status" in service.site.jobs["q"].reason
    assert dcs.written == []


def test_a_bad_estimate_is_blanked_while_the_status_cannot_be_written(folder, dcs):
    with running(dcs.plant(folder, estimate="Q", status="LAB")):
        until(lambda: written(dcs, "Q"))
        dcs.set("flow", 50.0, ua.StatusCodes.BadSensorFailure)
        until(lambda: math.isnan(dcs["Q"]))


def test_it_follows_its_namespace_through_a_server_restart(folder, new_dcs):
    plant = new_dcs.start().plant(folder)
    plant.write_text(plant.read_text().replace("ns=2;s=heat", f"nsu={URI};s=heat"))
    with running(plant) as service:
        job = service.site.jobs["q"]
        until(lambda: new_dcs["ST"] == 0)
        new_dcs.stop()
        until(lambda: job.status == 2)
        new_dcs.start(namespaces=["urn:test:newcomer", URI])
        until(lambda: new_dcs["ST"] == 0)
        assert new_dcs.index == 3 and job.read == [50, 120, 60]


def test_a_silent_peer_delays_no_other_link(folder):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        port = silent.getsockname()[1]
        others = f"""
            [links.ua]
            kind = "opcua"
            url = "opc.tcp://127.0.0.1:{port}"
            timeout = "0.5s"
            [links.plc]
            kind = "modbus"
            host = "127.0.0.1"
            port = {port}
            timeout = "0.5s"
            [sensors.dead]
            inputs = {{ a = "ua:ns=2;s=a", b = "plc:40001:int16" }}"""
        with running(still_plant(folder, others)) as service:
            before = service.scans
            until(lambda: min(service.site.links[name].failures for name in ("ua", "plc")) >= 2)
            assert service.scans > before + 2
            assert [job.status for job in service.site.jobs.values()] == [0, 2]
            assert "does not answer" in service.site.jobs["dead"].reason


def test_it_signs_in_over_an_encrypted_channel_to_the_one_server_that_it_trusts(folder, new_dcs, monkeypatch):
    files = {name: certificate(folder, name) for name in ("server", "client")}

    async def secured(server):
        await server.set_application_uri("urn:test:server")
        await server.load_certificate(files["server"][0])
        await server.load_private_key(files["server"][1])
        server.set_security_policy([ua.SecurityPolicyType.Basic256Sha256_SignAndEncrypt])

    def findings(password, trusted):
        monkeypatch.setenv("DCS_PASSWORD", password)
        link = f"""user = "soft"\npassword_env = "DCS_PASSWORD"\ntimeout = "2s"
            certificate = "client.pem"\nkey = "client.key.pem"\nserver_certificate = "{trusted}.pem" """
        return check(read_plant(new_dcs.plant(folder, link)))

    new_dcs.start(prepare=secured, user="soft", password="s3cret")
    assert all(each.well for each in findings("s3cret", "server"))
    assert "BadUserAccessDenied" in findings("wrong", "server")[0].detail
    assert not findings("s3cret", "client")[0].well


def test_the_published_server_is_read_only_and_shows_quality(folder):
    url = f"opc.tcp://127.0.0.1:{free_port()}"
    with running(still_plant(folder, top=f'publish = {{ url = "{url}" }}')) as service:
        until(lambda: not service.parts.publisher.problem)
        more_scans(service)
        with Client(url) as client:
            index = client.get_namespace_index("urn:softgauge")
            node = client.get_node(ua.NodeId("q.purity", index))
            assert node.read_value() == pytest.approx(90, abs=0.1)
            with pytest.raises(ua.UaStatusCodeError):
                node.write_value(1.0)
            (folder / "now.csv").unlink()
            until(lambda: node.read_data_value(raise_on_bad_status=False).StatusCode.is_bad())
            assert node.read_data_value(raise_on_bad_status=False).to_python() is None
        with pytest.raises(ua.UaStatusCodeError), Client(url.replace("//", "//admin@")):
            pass
