import multiprocessing

import pandas as pd
import plants
import psutil
import pytest
from distributed import LocalCluster
from live.plants import until

from softgauge.fleet import fit_fleet
from softgauge.fleet.job import _history

FILES = 'data = "history.csv"\nlabs = "labs.csv"\ntarget = "quality"\n'


@pytest.fixture
def site(tmp_path):
    (folder := tmp_path / "recipes").mkdir()
    history, labs, _ = plants.plant()
    history.to_csv(folder / "history.csv")
    labs.to_csv(folder / "labs.csv", index=False)
    for family in ("pls", "ridge", "linear"):
        (folder / f"{family}.toml").write_text(f'{FILES}model = "{family}"\n')
    return folder


@pytest.fixture(scope="module")
def scheduler():
    settings = {
        "processes": False,
        "n_workers": 1,
        "threads_per_worker": 1,
        "dashboard_address": "127.0.0.1:0",
    }
    with LocalCluster(host="127.0.0.1", protocol="tcp://", **settings) as cluster:
        yield cluster.scheduler_address


def test_a_killed_worker_loses_nothing_and_a_cluster_gives_the_same_models(site, scheduler, tmp_path):
    killed = []

    def kill_the_workers(line):
        if line.startswith("1/"):
            killed.extend(
                child for child in psutil.Process().children() if "spawn_main" in " ".join(child.cmdline())
            )
            for child in killed:
                child.kill()

    standings = fit_fleet(site, tmp_path / "local", progress=kill_the_workers)
    assert killed and [standing.error for standing in standings.values()] == [""] * 3
    _history.cache_clear()
    fit_fleet(site, tmp_path / "cluster", scheduler=scheduler)
    assert _history.cache_info().misses == 1
    for name in standings:
        assert (tmp_path / f"local/{name}.json").read_bytes() == (
            tmp_path / f"cluster/{name}.json"
        ).read_bytes()


def test_one_failure_stops_nothing_and_a_rerun_fits_only_what_changed(softgauge, site, scheduler, tmp_path):
    (site / "typo.toml").write_text(FILES.replace("quality", "qualty"))
    (site / "broken.toml").write_text("data = [")
    command = ("fleet", site, "-o", "out", "--scheduler", scheduler)
    assert "broken, typo" in softgauge(*command, expect=2).stderr
    assert sorted(path.stem for path in (tmp_path / "out").glob("*.json")) == ["linear", "pls", "ridge"]
    assert "Did you mean &#34;quality&#34;?" in (tmp_path / "out/index.html").read_text("utf-8")
    (site / "broken.toml").unlink()
    (site / "typo.toml").write_text(FILES + 'model = "pls"')
    (site / "history.csv").touch()
    assert "Fitting 1 of 4" in softgauge(*command).stderr


def test_a_new_model_is_compared_with_the_one_that_it_replaces(site, scheduler, tmp_path):
    labs = pd.read_csv(site / "labs.csv")
    labs[:150].to_csv(site / "labs.csv", index=False)
    fit_fleet(site, tmp_path, scheduler=scheduler)
    old = (tmp_path / "pls.json").read_bytes()
    labs.to_csv(site / "labs.csv", index=False)
    (site / "pls.toml").write_text(f'{FILES}model = "pls"\nforbid = "flow"')
    standings = fit_fleet(site, tmp_path, scheduler=scheduler)
    assert standings["pls"].against_service["quality"] > 3
    assert standings["ridge"].against_service["quality"] == pytest.approx(1, abs=0.2)
    assert "worse than the model in service" in (tmp_path / "index.html").read_text("utf-8")
    assert (tmp_path / "previous/pls.json").read_bytes() == old


def test_a_rerun_mends_a_damaged_model_and_compares_with_a_new_rival(site, scheduler, tmp_path):
    for name in ("pls", "ridge"):
        (site / f"{name}.toml").unlink()
    out, service, said = tmp_path / "out", tmp_path / "service", []
    fit_fleet(site, out, scheduler=scheduler)
    with pytest.raises(ValueError, match="not a folder"):
        fit_fleet(site, out, in_service=service)
    service.mkdir()
    (service / "linear.json").write_bytes((model := (out / "linear.json").read_bytes()) + b" ")
    for _ in range(2):
        fit_fleet(site, out, scheduler=scheduler, in_service=service, progress=said.append)
    assert not (out / "previous").exists()
    (out / "linear.json").write_text("{")
    fit_fleet(site, out, scheduler=scheduler)
    assert [line for line in said if "Fitting" in line] == [f"Fitting {n} of 1 recipes" for n in (1, 0)]
    assert (out / "linear.json").read_bytes() == model


def test_an_interruption_does_not_wait_for_the_fits_under_way(site, tmp_path):
    def interrupt(line):
        if line.startswith("1/"):
            raise KeyboardInterrupt

    (site / "pls.toml").unlink()
    endless = 'model = "bp"\nsettings = { solver = "gd", max_iter = 100_000_000, learning_rate = 1e-4 }'
    (site / "ridge.toml").write_text(FILES + endless)
    with pytest.raises(KeyboardInterrupt):
        fit_fleet(site, tmp_path, progress=interrupt)
    assert (tmp_path / "linear.json").exists()
    until(lambda: not multiprocessing.active_children())
