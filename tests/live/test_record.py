"""What the service computes, stores and resumes."""

import sqlite3
from contextlib import closing
from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from live.plants import LEARNED_HOURS, labs_from, process, replayed_plant, run_through, scans

from softgauge.errors import InputError
from softgauge.live import desk
from softgauge.live.history import history
from softgauge.live.plant import read_plant
from softgauge.live.service import serving

NUMBERS = ["purity", "purity_low", "purity_high"]


def assert_same(one, other):
    assert one["status"].to_list() == other["status"].to_list()
    np.testing.assert_allclose(one[NUMBERS].to_numpy(), other[NUMBERS].to_numpy(), rtol=1e-12)


def test_predict_on_the_stores_record_gives_the_same_numbers(folder, softgauge):
    rows = process(LEARNED_HOURS, 100, step=600, gain=1.1)
    labs = labs_from(rows, 24)
    slip = labs[5].with_columns(purity=9.0)
    labs = pl.concat(
        [labs[:5], slip, labs[5].with_columns(pl.col("reported") + timedelta(hours=9)), labs[6:]]
    )
    broken = pl.int_range(pl.len()).is_between(200, 215)
    rows = rows.with_columns(flow=pl.when(broken).then(pl.lit("Bad")).otherwise(pl.col("flow").cast(str)))
    softgauge("run", replayed_plant(folder, rows, labs, period="10min"))
    softgauge("history", "plant.toml", "q", "-o", "out.csv", "--labs", "out_labs.csv")
    softgauge("predict", "m.json", "out.csv", "--labs", "out_labs.csv", "-o", "again.csv")
    softgauge("predict", "m.json", "rows.csv", "--labs", "labs.csv", "-o", "original.csv")
    live = pl.read_csv("out.csv", infer_schema_length=None)
    assert len(live) == len(rows) and {"good", "uncertain", "bad"} <= set(live["status"])
    assert_same(live, pl.read_csv("again.csv"))
    assert_same(live, pl.read_csv("original.csv"))
    assert "amended" in softgauge("labs", "plant.toml", "q").stdout


def test_an_hourly_model_is_as_accurate_when_scanned_every_ten_seconds(folder, sensor):
    fast, hourly = process(LEARNED_HOURS, 48, step=10), process(LEARNED_HOURS, 48)
    run_through(replayed_plant(folder, fast, period="10s"))
    live = history(folder / "plant.toml", "q").frame["purity"].to_numpy()
    errors = (live - fast["truth"].to_numpy())[12 * 360 :]
    usual = (sensor.predict(hourly)["purity"] - hourly["truth"]).to_numpy()[12:]
    instant = fast.select(90 + (pl.col("flow") - 50) / 3 - 0.4 * (pl.col("heat") - 120) - pl.col("truth"))
    assert errors.std() < 1.2 * usual.std() + 0.01
    assert errors.std() < 0.15 * instant.to_numpy().std()  # what it would be if the lag were lost


@pytest.mark.parametrize("ending", ["stop", "crash", "upgrade"])
def test_a_restart_resumes_as_if_only_time_had_passed(folder, sensor, ending):
    rows = process(LEARNED_HOURS, 400, gain=1.2)
    rows = pl.concat([rows[:333], rows[340:]])  # it is away for seven hours
    labs = labs_from(rows, 20)
    plant = replayed_plant(folder, rows, labs)
    with serving(read_plant(plant)) as service:
        job = scans(service, 333)
        if ending == "crash":
            job.checkpoint = lambda: None
        if ending == "upgrade":
            job.active._executor += 1
    run_through(plant)
    live, whole = history(plant, "q").frame, sensor.predict(rows, labs=labs)
    np.testing.assert_allclose(live["purity"], whole["purity"], atol=1e-4 if ending == "upgrade" else 1e-10)


def test_old_scans_are_dropped_and_the_correction_is_kept(folder, sensor):
    rows = process(LEARNED_HOURS, 2500)
    labs = labs_from(rows, 100)
    plant = replayed_plant(folder, rows, labs, top='keep = "50 days"')
    run_through(plant)
    kept = history(plant, "q").frame
    assert 1200 <= len(kept) < 1400
    assert kept["purity"][-1] == pytest.approx(sensor.predict(rows, labs=labs)["purity"][-1], abs=1e-10)
    assert len(desk.lab_results(plant, "q")) == len(labs)


def test_a_clock_that_is_years_ahead_does_not_empty_the_store(folder):
    rows = process(LEARNED_HOURS, 1500)
    ahead = rows[-5:].with_columns(pl.col("time") + timedelta(days=3000))
    plant = replayed_plant(folder, pl.concat([rows, ahead]))
    run_through(plant)
    assert len(history(plant, "q").frame) == 1505


def test_the_store_keeps_to_its_size(folder):
    plant = replayed_plant(folder, process(LEARNED_HOURS, 20, step=10), top="max_gb = 0.0003", period="10s")
    with serving(read_plant(plant)) as service:
        for _ in range(4):
            scans(service, 1000)
            service.journal.commit()
    assert 1000 <= len(history(plant, "q").frame) < 3500


def test_a_second_service_on_the_store_is_refused(folder, softgauge):
    plant = replayed_plant(folder, process(LEARNED_HOURS, 5))
    with serving(read_plant(plant)):
        assert "already running" in softgauge("run", plant, expect=2).stderr
    softgauge("run", plant)


def test_a_file_that_is_no_store_is_left_alone(folder):
    plant = replayed_plant(folder, process(LEARNED_HOURS, 5))
    with closing(sqlite3.connect(folder / "plant.db")) as db:
        db.execute("CREATE TABLE theirs (a)")
    with pytest.raises(InputError, match="another program"):
        run_through(plant)
    (folder / "plant.db").write_text("time,flow\n" * 100)
    with pytest.raises(InputError, match="not a database"):
        run_through(plant)
    assert (folder / "plant.db").read_text() == "time,flow\n" * 100


def test_history_takes_a_span_and_never_overwrites_the_plants_files(folder, softgauge):
    rows = process(LEARNED_HOURS, 48, step=600)
    softgauge("run", replayed_plant(folder, rows, period="10min"))
    span = [
        "--since",
        rows["time"][60].isoformat(),
        "--until",
        rows["time"][119].isoformat(),
        "--every",
        "1h",
    ]
    softgauge("history", "plant.toml", "q", "-o", "out.csv", *span)
    assert pl.read_csv("out.csv")["flow"].to_list() == rows["flow"][60:120:6].to_list()
    for name in ("rows.csv", "plant.db", "m.json"):
        assert "overwritten" in softgauge("history", "plant.toml", "q", "-o", name, expect=2).stderr


def test_what_goes_out_keeps_to_its_range_and_rate_across_a_restart(folder):
    plant = replayed_plant(folder, process(LEARNED_HOURS, 200), sensor="limits = [89, 91]\nmax_rate = 0.002")
    with serving(read_plant(plant)) as service:
        scans(service, 100)
    run_through(plant)
    live = history(plant, "q").frame
    assert live["purity"].is_between(89, 91).all() and live["purity"].diff().abs().max() == pytest.approx(
        0.12
    )
    assert set(live.filter(pl.col("reason").str.contains("limit"))["status"]) == {"uncertain"}
