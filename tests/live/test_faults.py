"""A killed process, a full disk and a stepped clock."""

import json
import sys
import time
import urllib.error
import urllib.request
from datetime import UTC, datetime

import pytest
from live.plants import more_scans, running, spawned, still_plant, until
from prometheus_client.parser import text_string_to_metric_families

from softgauge.live import clock, desk
from softgauge.live.history import history
from softgauge.simulators.live_plant import free_port


def get(port, path):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with direct.open(f"http://127.0.0.1:{port}/{path}") as answer:
            return answer.status, answer.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode()


def test_kills_at_random_moments_lose_no_lab_result_and_apply_none_twice(folder, monkeypatch, pytestconfig):
    monkeypatch.syspath_prepend(pytestconfig.rootpath)
    from benchmarks.live import kill_trial

    trial = kill_trial(still_plant(folder, period="0.02s"), "q", kills=4, seed=7)
    assert trial.acknowledged > 10 and (trial.lost, trial.twice) == (0, 0) and trial.difference < 1e-9


@pytest.mark.skipif(sys.platform != "linux", reason="it limits another process's file size")
def test_on_a_full_disk_it_says_so_goes_on_and_loses_nothing(folder):
    import resource

    port = free_port()
    plant = still_plant(folder, top=f"health = {port}")

    def health():
        return json.loads(get(port, "health")[1])

    with spawned(plant) as child:
        until(lambda: desk.overview(plant).sensors[0].status == "good", 60)
        limits = resource.prlimit(child.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(child.pid, resource.RLIMIT_FSIZE, (1, limits[1]))
        until(lambda: health()["sensors"]["q"]["status"] == "uncertain")
        assert "cannot be written" in health()["sensors"]["q"]["reason"] and get(port, "health")[0] == 503
        assert desk.enter_lab(plant, "q", datetime.now(UTC), 90.01, wait=0.3).outcome == "waiting"
        resource.prlimit(child.pid, resource.RLIMIT_FSIZE, limits)
        until(lambda: [each.outcome for each in desk.lab_results(plant, "q")] == ["accepted"])
        until(lambda: health()["healthy"])
    assert "uncertain" in history(plant, "q").frame["status"]  # the scans of that time were kept


class SteppedTime:
    monotonic_ns, sleep, offset = time.monotonic_ns, time.sleep, 0

    def time_ns(self):
        return time.time_ns() + self.offset * 10**9


@pytest.mark.parametrize("step", [3600, -3600, -5])
def test_scans_and_labs_go_on_through_a_clock_step(folder, monkeypatch, step):
    stepped, plant = SteppedTime(), still_plant(folder)
    stepped.offset = -7200
    monkeypatch.setattr(clock, "time", stepped)
    with running(plant) as service:
        more_scans(service)
        stepped.offset += step
        more_scans(service, 5)
        assert service.site.jobs["q"].status == 0 and service.clock.missed < 100
        assert desk.enter_lab(plant, "q", service.journal.time / 1e6, 90.01, wait=20).outcome == "accepted"
    record = history(plant, "q").frame
    assert sum("clock was set" in each.text for each in desk.events(plant)) == 1
    assert record["time"].is_sorted() == (step != -3600)
    assert record["reason"].str.contains("set back").sum() == (step == -3600)
    assert record["purity"].max() - record["purity"].min() < 0.02


def test_health_and_metrics_tell_the_truth(folder):
    port = free_port()
    with running(still_plant(folder, top=f"health = {port}")) as service:
        families = {
            each.name: each.samples for each in text_string_to_metric_families(get(port, "metrics")[1])
        }
        assert families["softgauge_value"][0].value == pytest.approx(90, abs=0.1)
        assert families["softgauge_scans"][0].value >= 1 and get(port, "health")[0] == 200
        (folder / "now.csv").unlink()
        until(lambda: service.site.jobs["q"].status == 2)
        assert get(port, "health")[0] == 503 and 'softgauge_link_up{link="file"} 0' in get(port, "metrics")[1]
