import numpy as np
import polars as pl
import pytest

import softgauge as sg
from softgauge.apps import oxygen
from softgauge.apps.oxygen.law import ARGON, Gas
from softgauge.errors import InputError
from softgauge.simulators.ultrasonic import transit_times

READINGS = ["t_down_us", "t_up_us", "temperature_c"]


@pytest.fixture(scope="module")
def meter():
    return oxygen.fit(transit_times(80)).model


def worst(meter, table, name="oxygen_pct"):
    return (meter.predict(table)[name] - table[name]).abs().max()


def test_the_law_gives_the_published_speeds_of_nitrogen_and_dry_air():
    nitrogen = Gas("nitrogen").sound_speed(np.array([0.0]), np.array([26.85]))
    air = Gas("concentrator").sound_speed(np.array([20.95]), np.array([0.0]))
    assert [*nitrogen, *air] == pytest.approx([353.16, 331.45], abs=0.1)


@pytest.mark.parametrize("source", ARGON)
def test_the_inverse_law_undoes_the_law(source):
    percent, celsius = np.random.default_rng(0).uniform([0, -20], [100, 70], (200, 2)).T
    gas = Gas(source)
    assert gas.percent(gas.sound_speed(percent, celsius), celsius) == pytest.approx(percent, abs=0.01)


def test_the_network_learns_what_the_law_lacks(meter):
    exact = transit_times(200, seed=5, noise=0)
    assert worst(meter, exact) < 0.3
    assert worst(meter, exact, "flow_lpm") < 0.08


def test_the_interval_covers_nine_in_ten(meter):
    scores = meter.evaluate(transit_times(1000, seed=6))
    assert all(0.82 < score.coverage < 0.96 for score in scores.values())


def test_gross_errors_are_listed_and_do_no_harm(softgauge):
    points = transit_times(60)
    points[3, "t_up_us"] += 25.0
    points[20, "oxygen_pct"] *= 10
    points[41, "flow_lpm"] += 2.0
    points[50, "t_down_us"] = -300.0
    points.write_csv("points.csv")
    done = softgauge("oxygen", "fit", "points.csv", "-o", "m.json")
    listed = done.stdout.split("left out: 3")[1].splitlines()[2:5]
    assert [line.split()[0] for line in listed] == ["4", "21", "42"]
    assert "cycle is missed" in listed[0]
    assert "left out: 51" in done.stderr
    assert worst(sg.load("m.json"), transit_times(100, seed=5, noise=0)) < 0.35


def test_one_time_in_nanoseconds_and_a_kelvin_thermometer_give_oxygen():
    def renamed(table):
        time = 2e3 / (1 / pl.col("t_down_us") + 1 / pl.col("t_up_us"))
        kelvin = pl.col("temperature_c") + 273.15
        return table.select(
            time.alias("ToF (ns)"), kelvin.alias("Temp K"), pl.col("oxygen_pct").alias("O2 %")
        )

    meter = oxygen.fit(renamed(transit_times(60))).model
    assert [target.name for target in meter.targets] == ["O2 %"]
    assert worst(meter, renamed(transit_times(100, seed=5, noise=0)), "O2 %") < 0.4


def test_a_missed_cycle_or_a_negative_time_gives_no_number(meter):
    rows = transit_times(4, seed=2).with_columns(pl.col("t_up_us") + pl.Series([0.0, 25.0, -25.0, -600.0]))
    answer = meter.predict(rows)
    assert answer["status"].to_list() == ["good", "bad", "bad", "bad"]
    assert answer["oxygen_pct"].null_count() == 3


def test_a_field_check_removes_drift_and_can_be_repeated(softgauge, meter):
    drifted = transit_times(400, seed=3, drift_us=0.5)
    meter.save("m.json")
    drifted.filter(~pl.col("oxygen_pct").is_between(25, 91)).write_csv("check.csv")
    softgauge("oxygen", "check", "m.json", "check.csv", "-o", "once.json")
    softgauge("oxygen", "check", "once.json", "check.csv", "-o", "twice.json")
    assert worst(meter, drifted) > 2.5
    assert worst(sg.load("once.json"), drifted) < 0.7
    assert sg.load("twice.json").field_check == pytest.approx(sg.load("once.json").field_check, rel=1e-3)


def test_a_finished_value_is_corrected_through_two_points(softgauge):
    softgauge("oxygen", "check", "--tag", "o2", "--point", "20=21", "--point", "90=93", "-o", "m.json")
    answer = sg.load("m.json").predict(pl.DataFrame({"o2": [20.0, 55.0, 90.0]}))
    assert answer["o2_corrected"].to_list() == pytest.approx([21, 57, 93])


def test_a_check_with_the_wrong_gas_is_refused(meter):
    with pytest.raises(InputError, match="fault and not drift"):
        meter.corrected([(21.0, 93.0)])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (pl.col("t_up_us") * -1, "not above zero"),
        (pl.col("oxygen_pct") / 100, "in percent"),
        (pl.col("oxygen_pct").reverse(), "do not follow"),
        (pl.col("temperature_c") * 100, "°C, K or °F"),
    ],
)
def test_impossible_points_get_a_message(change, message):
    with pytest.raises(InputError, match=message):
        oxygen.fit(transit_times(30).with_columns(change))


def test_twenty_points_come_close_to_the_noise_floor(public_data):
    known, asked = (
        pl.read_csv(public_data / f"oxygen/simulated_{name}.csv") for name in ("calibration", "test")
    )
    errors = [oxygen.fit(known[at : at + 20]).model.evaluate(asked)["oxygen_pct"].rmse for at in (0, 20, 40)]
    assert np.mean(errors) < 1.15 * 0.1323


def test_the_demo_writes_a_certificate(softgauge, tmp_path):
    softgauge("demo", "oxygen")
    assert "cycle is missed" in (tmp_path / "demo-oxygen/oxygen.html").read_text("utf-8")


def test_numbered_times_and_a_plain_t_are_understood():
    names = ["transit_time_1", "transit_time_2", "T", "o2_analyser", "mass_flow"]
    points = transit_times(20).select(*READINGS, "oxygen_pct", "flow_lpm")
    meter = oxygen.fit(points.rename(dict(zip(points.columns, names, strict=True)))).model
    assert [each.name for each in (*meter.tags, *meter.targets)] == names
