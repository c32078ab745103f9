import numpy as np
import polars as pl
import pytest
from scipy.signal import lfilter

import softgauge as sg
from softgauge.build.control.identification import identify
from softgauge.build.control.search import Wishes
from softgauge.control.responses import step_responses
from softgauge.simulators.excitation import multilevel, prbs

LINEAR = Wishes("linear")
QUICK = Wishes("bp", 1, 1, members=2, effort=0.02)


def rms(errors):
    return np.sqrt(np.mean(np.square(errors.to_numpy())))


def lag_record(numerator=(0, 0, 0.3), bend=lambda u: u, u=None):
    random = np.random.default_rng(0)
    u = multilevel(600, -1, 1, 4, random) if u is None else u
    return pl.DataFrame(
        {"u": u, "y": lfilter(numerator, [1, -0.7], bend(u)) + random.normal(0, 0.003, len(u))}
    )


def test_a_free_run_on_a_new_record_is_near_the_noise(model, oven):
    later = oven(seed=1).record(400)
    run = model.predict(later, free_run=True, warm_up=30)
    assert rms((run["temperature"] - later["temperature"])[30:]) < 3 * oven.NOISE
    inside = later["temperature"].is_between(run["temperature_low"], run["temperature_high"])
    assert inside[30:].mean() > 0.75 and set(run["status"][40:]) == {"good"}


def test_a_free_run_reads_the_target_in_the_warm_up_only(model, oven):
    later = oven(seed=1).record(100)
    spoiled = later.with_columns(temperature=pl.col("temperature") + 9 * (pl.int_range(100) >= 30))
    assert model.predict(later, True, 30).equals(model.predict(spoiled, True, 30))
    one_step = [model.predict(frame)["temperature"] for frame in (later, spoiled)]
    assert one_step[0][:31].equals(one_step[1][:31]) and one_step[0][31] != one_step[1][31]


def test_step_responses_give_the_true_gain_and_dead_time(model, oven):
    for step in step_responses(model, 0):
        gain = (oven.steady(step.start + step.step) - oven.steady(step.start)) / step.step
        assert step.gain == pytest.approx(gain, rel=0.08) and step.dead_time == 3


def test_the_tracker_and_the_reloaded_file_give_what_the_table_does(model, oven, tmp_path):
    later, tracker = oven(seed=1).record(60), model.start()
    stepped = [tracker.step(row, row["temperature"]).value for row in later.iter_rows(named=True)]
    model.save(tmp_path / "m.json")
    np.testing.assert_allclose(stepped, sg.load(tmp_path / "m.json").predict(later)["temperature"])


def test_the_tracker_learns_a_plant_that_has_changed(model, oven):
    plant = oven(seed=1)
    plant.strength = 0.85
    later = plant.record(2500)
    errors = model.predict(later)["temperature"] - later["temperature"]
    unadapted = model.predict(later[-450:])["temperature"] - later["temperature"][-450:]
    assert rms(errors[-420:]) < 0.85 * rms(unadapted[30:])


def test_a_lost_input_gives_no_estimate_and_a_strange_one_no_good_one(model):
    tracker = model.start()
    for _ in range(60):
        settled = tracker.step({"valve": 50})
    assert settled.status == "good" and tracker.step({"valve": 125}).status == "uncertain"
    lost = [tracker.step({"valve": value}) for value in (None, "Bad", -9999)][-1]
    assert lost.status == "bad" and np.isnan(lost.value) and "valve is missing" in lost.reason
    assert tracker.step({"valve": 50}).status == "uncertain"


def test_each_input_gets_its_own_delay_and_gain_despite_spikes_and_a_gap():
    random = np.random.default_rng(0)
    a, b = (multilevel(1200, 0, 1, 3, random) for _ in range(2))
    y = (
        lfilter([0, 0.4], [1, -0.8], a)
        + lfilter([0] * 17 + [-0.2], [1, -0.8], b)
        + random.normal(0, 0.01, 1200)
    )
    y[[200, 900]] = -9999, 4
    times = np.datetime64("2026-01-01", "us") + np.arange(1200) * np.timedelta64(5, "s")
    frame = pl.DataFrame({"time": times, "a": a, "b": b, "y": y}).filter(
        ~pl.int_range(1200).is_between(500, 640)
    )
    found = identify(frame, ["a", "b"], "y", LINEAR)
    steps = [step_responses(found.model, number)[1] for number in range(2)]
    assert [step.dead_time for step in steps] == [1, 17] and found.model.period == 5
    np.testing.assert_allclose([step.gain for step in steps], [2, -1], rtol=0.04)
    assert any("spikes" in note for note in found.record.notes)


def test_an_inverse_recovers_the_input():
    record = lag_record()
    run = identify(record, "u", "y", LINEAR, inverse=True).model.predict(record, free_run=True)
    assert rms((run["u"] - record["u"])[30:-10]) < 0.05


@pytest.mark.parametrize(
    ("record", "wishes", "cause"),
    [
        (lag_record(bend=np.square), QUICK, "same steady output"),
        (lag_record((0, -0.3, 0.6)), LINEAR, "wrong way"),
    ],
    ids=["square", "inverse response"],
)
def test_a_plant_with_no_inverse_is_refused(record, wishes, cause):
    with pytest.raises(sg.InputError, match=cause):
        identify(record, "u", "y", wishes, inverse=True)


@pytest.mark.parametrize(
    "u", [np.sin(np.arange(600) / 9), np.repeat([0.0, 1], 300)], ids=["sine", "one step"]
)
def test_a_poor_test_is_called_so(u, model):
    assert "too little" in identify(lag_record(u=u), "u", "y", LINEAR).model.warnings[0]
    assert model.warnings == []


def test_a_prbs_is_white():
    signal = prbs(127, -1, 1, 1, np.random.default_rng(0))
    assert {signal @ np.roll(signal, lag) for lag in range(1, 127)} == {-1}


def test_the_commands_work_together(softgauge, tmp_path):
    softgauge("test-signal", "--limits", -1, 1, "--hold", 4, "--rows", 400, "-o", "test.csv")
    record = lag_record(u=pl.read_csv(tmp_path / "test.csv")["signal"].to_numpy())
    record.write_csv(tmp_path / "r.csv")
    fit = ("identify", "r.csv", "--input", "u", "--target", "y", "--model", "linear")
    assert "Fit to use" in softgauge(*fit, "-o", "m.json").stdout
    assert "Residual correlation" in (tmp_path / "m.html").read_text("utf-8")
    softgauge("predict", "m.json", "r.csv", "--free-run", "--warm-up", 10, "-o", "run.csv")
    assert rms((pl.read_csv(tmp_path / "run.csv")["y"] - record["y"])[10:]) < 0.01
    assert "--order" in softgauge(*fit, "--order", 0, "-o", "x.json", expect=2).stderr
    assert "low end" in softgauge("tune", "m.json", "--limits", 1, -1, "-o", "c.json", expect=2).stderr
    assert "own units" in softgauge("tune", "m.json", "--limits", 4, 20, "-o", "c.json", expect=2).stderr


@pytest.mark.parametrize(
    ("record", "cause"),
    [(lag_record()[:40], "at least 60"), (lag_record().with_columns(u=1.0), "never moves")],
    ids=["short", "still"],
)
def test_a_record_with_nothing_to_learn_is_refused(record, cause):
    with pytest.raises(sg.InputError, match=cause):
        identify(record, "u", "y", LINEAR)
