import numpy as np
import polars as pl
import pytest

import softgauge as sg
from softgauge.apps import locate
from softgauge.apps.locate.report import verdict
from softgauge.errors import InputError
from softgauge.simulators import radio

SURVEY = radio.survey(spacing=3.3, repeats=3)
PLACES = np.random.default_rng(3).uniform([0, 0], radio.SIZE, (400, 2))
TEST = radio.readings(PLACES, seed=9)


@pytest.fixture(scope="module")
def locator():
    return locate.fit(SURVEY, radio.anchors()).model


def misses(answer, truth):
    return np.hypot(answer["x"] - truth["x"], answer["y"] - truth["y"]).to_numpy()


def test_it_beats_nearest_neighbours(locator):
    from sklearn.neighbors import KNeighborsRegressor

    known, asked = (table[radio.NAMES].fill_null(-90).to_numpy() for table in (SURVEY, TEST))
    guess = KNeighborsRegressor(6, weights="distance").fit(known, SURVEY["x", "y"].to_numpy()).predict(asked)
    assert misses(locator.predict(TEST), TEST).mean() < 0.92 * np.linalg.norm(guess - PLACES, axis=1).mean()


def test_the_radius_holds_nine_in_ten(locator):
    answer = locator.predict(TEST)
    assert 0.84 < np.mean(misses(answer, TEST) <= answer["radius"].to_numpy()) < 0.97


def test_anchor_positions_and_minus_signs_can_be_done_without_on_a_map_grid(locator):
    def spelt(table):
        return table.with_columns(pl.col(radio.NAMES).abs().fill_null(100), pl.col("x") + 500_000)

    answer = locate.fit(spelt(SURVEY)).model.predict(spelt(TEST))
    assert misses(answer, spelt(TEST)).mean() < 1.15 * misses(locator.predict(TEST), TEST).mean()


def test_a_dead_anchor_or_another_device_costs_little(locator):
    usual = misses(locator.predict(TEST), TEST).mean()
    assert misses(locator.predict(TEST.drop("B4")), TEST).mean() < 1.3 * usual
    assert misses(locator.predict(TEST.with_columns(pl.col(radio.NAMES) + 8)), TEST).mean() < 1.3 * usual


def test_few_anchors_are_uncertain_and_none_is_bad(locator):
    rows = pl.DataFrame({"B1": [-60.0, None, 0.0], "B2": [-80.0, None, -200.0]})
    assert locator.predict(rows)["status"].to_list() == ["uncertain", "bad", "bad"]


def test_repeated_readings_of_a_point_are_averaged(locator):
    rows = radio.readings(PLACES[:60].repeat(8, axis=0), seed=4)
    labelled = rows.with_columns(point=np.arange(60).repeat(8))
    assert misses(locator.predict(labelled), rows).mean() < 0.8 * misses(locator.predict(rows), rows).mean()


def test_a_track_is_smoothed_alike_in_a_table_and_scan_by_scan(locator):
    walk = radio.walk(200)
    smoothed = locator.predict(walk)
    assert misses(smoothed, walk).mean() < 0.9 * misses(locator.predict(walk.drop("time")), walk).mean()
    tracker = locator.tracking().start()
    live = [tracker.step(row["time"], row).value for row in walk.iter_rows(named=True)]
    assert live == pytest.approx(smoothed["x"].to_list())


def test_two_devices_at_the_same_times_keep_their_own_tracks(locator):
    one = radio.walk(60).with_columns(device=pl.lit("cart"))
    other = radio.walk(120)[60:].with_columns(time=one["time"], device=pl.lit("forklift"))
    together = locator.predict(pl.concat([one, other]))
    assert together["x"].gather_every(2).to_list() == pytest.approx(locator.predict(one)["x"].to_list())


def test_the_ranging_network_follows_the_path_loss_and_exports(softgauge, locator, tmp_path):
    locator.save("m.json")
    softgauge("locate", "ranging", "m.json", "-o", "range.json")
    softgauge("export", "range.json", "--to", "c", "-o", "c")
    dbm = np.array([-70.0, -76.0, -82.0])
    found = sg.load("range.json").predict(pl.DataFrame({"rssi": dbm}))["distance"].to_numpy()
    assert found == pytest.approx(10 ** ((-52 - dbm) / 24), rel=0.3)
    assert list((tmp_path / "c").glob("*.c"))


def test_a_survey_with_one_position_gets_a_message():
    with pytest.raises(InputError, match="from 1 position"):
        locate.fit(radio.readings(np.full((20, 2), 5.0), seed=0))


def test_signals_that_say_little_are_called_so():
    places = np.random.default_rng(0).uniform(12, 16, (30, 2))
    done = locate.fit(radio.readings(places, seed=0, fading_db=6))
    assert "says little" in verdict(done.methods, done.validation)[0]
    assert "says little" in done.report.html()


def test_a_label_that_names_a_whole_room_does_not_put_everything_in_its_middle(locator):
    labelled = locator.predict(TEST.with_columns(location=pl.lit("warehouse")))
    assert labelled["x"].to_list() == pytest.approx(locator.predict(TEST)["x"].to_list())


def test_the_track_keeps_up_with_a_forklift(locator):
    turned = np.arange(200) * 0.4
    path = np.array(radio.SIZE) / 2 * (1 + 0.8 * np.column_stack([np.cos(0.7 * turned), np.sin(turned)]))
    drive = radio.readings(path, seed=3).with_columns(time=radio.walk(200)["time"])
    answer = locator.predict(drive)
    assert np.mean(misses(answer, drive) <= answer["radius"].to_numpy()) > 0.84


@pytest.mark.parametrize(
    ("survey", "words"),
    [
        (SURVEY.with_columns(pl.col("x", "y") / 111_000 + 47).rename({"x": "lon", "y": "lat"}), "in metres"),
        (SURVEY.unpivot(index=["x", "y"], variable_name="beacon", value_name="rssi"), "a column of dBm"),
    ],
)
def test_degrees_or_a_row_for_each_beacon_get_a_message(survey, words):
    with pytest.raises(InputError, match=words):
        locate.fit(survey)
