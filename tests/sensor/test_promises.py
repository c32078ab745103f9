"""What holds for a sensor of every family."""

import numpy as np
import pandas as pd
import plants
import pytest

import softgauge as sg

every_family = pytest.mark.parametrize("family", plants.FAMILIES)
COLUMNS = ["quality", "quality_low", "quality_high"]


def troubled():
    _, (history, labs), _ = plants.halves()
    history, labs = history.iloc[2900:3600].copy(), labs.copy()
    history.iloc[200:206, 0], history.iloc[300, 1], history.iloc[400:440, 1] = np.nan, 1e6, 30.5
    labs.loc[195, "reported"] += pd.Timedelta("9h")  # after the next three
    labs.loc[200, "reported"] = labs.sampled[200]  # known at once
    labs.loc[203, "sampled"] += pd.Timedelta("3min")  # between scans
    labs.loc[len(labs)] = labs.sampled[205], labs.reported[209], labs.quality[205] + 0.3  # amended
    return history.drop(history.index[500:560]), labs


@every_family
def test_a_table_equals_scan_by_scan_equals_the_reloaded_model(family, tmp_path):
    history, labs = troubled()
    table = plants.sensor(family).predict(history, labs)
    plants.sensor(family).save(tmp_path / "m.json")
    pd.testing.assert_frame_equal(
        sg.load(tmp_path / "m.json").predict(history, labs), table, check_exact=True
    )
    tracker, waiting, readings = (
        plants.sensor(family).start(),
        list(labs.sort_values("reported").itertuples()),
        [],
    )
    for time, values in history.to_dict("index").items():
        while waiting and waiting[0].reported <= time:
            tracker.lab(sampled=waiting[0].sampled, value=waiting.pop(0).quality)
        readings.append(tracker.step(time, values))
    np.testing.assert_array_equal([[each.value, each.low, each.high] for each in readings], table[COLUMNS])
    assert [(each.status, each.reason) for each in readings] == list(
        zip(table.status, table.reason, strict=True)
    )
    assert set(table.status) == {"good", "uncertain", "bad"}


@every_family
def test_later_data_never_changes_an_earlier_estimate(family):
    history, labs = troubled()
    whole = plants.sensor(family).predict(history, labs)
    for rows in (203, 350, 420):
        early = plants.sensor(family).predict(history[:rows], labs[labs.reported <= history.index[rows - 1]])
        np.testing.assert_array_equal(early[COLUMNS], whole[COLUMNS][:rows])


@every_family
def test_it_follows_the_hidden_truth_and_its_interval_is_honest(family):
    _, (history, labs), truth = plants.halves()
    found = plants.sensor(family).predict(history, labs).set_index("time").loc[truth.index]
    assert np.sqrt(np.mean((found.quality - truth) ** 2)) < 0.15 * truth.std()
    score = plants.sensor(family).evaluate(history, labs)["quality"]
    assert (
        score.results == (labs.sampled > pd.Timestamp(plants.sensor(family).learned_until, unit="us")).sum()
    )
    assert 0.75 < score.coverage <= 1
    assert score.decision == "deploy"


@pytest.mark.parametrize("family", ["auto", "pls", "elman"])
def test_faster_scans_keep_the_lags(family):
    history = plants.plant()[0].iloc[3000:3300]
    slow = plants.sensor(family).predict(history).set_index("time").quality
    fast = plants.sensor(family).predict(history.resample("20s").interpolate()).set_index("time").quality
    assert (fast[slow.index] - slow).abs().mean() < 0.01 * slow.std()


def test_labs_that_were_learned_from_are_not_counted_twice():
    (history, labs), _, _ = plants.halves()
    pd.testing.assert_frame_equal(plants.sensor().predict(history, labs), plants.sensor().predict(history))
