import numpy as np
import pandas as pd
import plants
import pytest

import softgauge as sg


def after(fault, tag="temperature", rows=slice(100, 140)):
    history = plants.plant()[0].iloc[3000:3200].copy()
    history.iloc[rows, history.columns.get_loc(tag)] = fault
    return plants.sensor("pls").predict(history)


@pytest.mark.parametrize(
    ("fault", "reason"), [(np.nan, "missing"), (np.inf, "missing"), (900, "far outside what was learned")]
)
def test_a_failed_tag_is_uncertain_at_once_then_bad_and_then_recovers(fault, reason):
    found = after(fault)
    assert found.status[99:104].tolist() == ["good", "uncertain", "uncertain", "bad", "bad"]
    assert set(found.reason[100:140]) == {f"temperature is {reason}"}
    assert found.quality.isna().tolist() == (found.status == "bad").tolist()
    assert found.status[140] == "good"


def test_a_frozen_tag_is_noticed():
    found = after(80.25)
    assert (found.status[105], found.status[139], found.reason[139]) == (
        "good",
        "bad",
        "temperature is frozen",
    )


def test_a_value_outside_the_learned_range_is_uncertain():
    found = after(86, rows=100)
    assert (found.status[100], found.reason[100]) == ("uncertain", "temperature is outside what was learned")


def test_losing_a_tag_that_hardly_matters_is_only_uncertain():
    assert set(after(np.nan, "other 0").status[100:140]) == {"uncertain"}


def test_a_held_setpoint_is_not_frozen_and_a_tag_stored_on_change_is_not_missing():
    history, labs, _ = plants.plant()
    history["setpoint"] = np.repeat(np.random.default_rng(0).integers(5, 9, 40), 100).astype(float)
    history["valve"] = history.flow.where(np.arange(len(history)) % 7 == 0) + history["other 0"] - 101325
    sensor = sg.fit(history, labs, "quality", model="ridge")
    assert {"setpoint", "valve"} <= {tag.name for tag in sensor.tags}
    assert (sensor.predict(history).status == "good").mean() > 0.99


def test_tags_that_stop_agreeing_are_noticed_and_one_stands_in_for_the_other():
    history, labs, truth = plants.plant(useless=0)
    history["twin"] = history.temperature + np.random.default_rng(0).normal(0, 0.02, len(history))
    sensor = sg.fit(history, labs, "quality", model="ridge", force=["twin"])
    assert "combination" in sensor.start().step(0, {"temperature": 78.5, "twin": 81.5, "flow": 30}).reason
    found = sensor.predict(history.assign(temperature=history.temperature[:3000]))[3000:]
    assert set(found.status) == {"uncertain"}
    assert np.std(found.quality.to_numpy() - truth[3000:]) < 0.2 * truth.std()


def test_a_scan_takes_names_in_any_case_and_text_as_a_fault():
    tracker, values = plants.sensor("pls").start(), {"TEMPERATURE": 80, "Flow": 30, "other 0": "101325"}
    assert tracker.step(pd.Timestamp("2024-02-01"), values).status == "good"
    assert tracker.step("2024-02-01T00:10", values | {"Flow": "I/O Timeout"}).reason == "flow is missing"
    with pytest.raises(sg.InputError, match='Did you mean "temprature"'):
        tracker.step("2024-02-02", {"temprature": 80})


@pytest.mark.parametrize("mark", [None, "Bad Input"])
def test_a_tag_of_words_that_is_marked_bad_does_not_stay_good(mark):
    history, labs, _ = plants.plant()
    history = history.assign(grade=np.where(np.arange(len(history)) // 300 % 2, "heavy", "light"))
    labs = labs.assign(quality=labs.quality + 10 * (history.grade[labs.sampled].to_numpy() == "heavy"))
    tracker, rows = sg.fit(history, labs, "quality", model="ridge").start(), history[:12].to_dict("index")
    readings = [
        tracker.step(time, row | {"grade": mark} if time > history.index[5] else row)
        for time, row in rows.items()
    ]
    assert (readings[5].status, readings[6].status, readings[-1].status) == ("good", "uncertain", "bad")


def test_a_grade_that_reads_like_a_status_is_learned_and_a_historians_word_is_not():
    history, labs, _ = plants.plant()
    grade = np.where(np.arange(len(history)) // 300 % 2, "Commercial", "None").astype(object)
    grade[5::100] = "Bad Input"
    sensor = sg.fit(history.assign(grade=grade), labs, "quality", model="ridge", grade="grade")
    assert {word for tag in sensor.tags for word in tag.words} == {"Commercial", "None"}


def test_a_negative_estimate_of_what_was_never_negative_is_not_good():
    frame = pd.DataFrame(np.random.default_rng(0).uniform(size=(200, 2)), columns=["a", "b"])
    frame = frame.assign(content=frame.a - frame.b + 0.8).query("content > 0")
    found = sg.fit(frame, target="content", model="ridge").predict(
        pd.DataFrame({"a": 0.1, "b": [0.85, 0.95]})
    )
    assert found.content[1] < 0 < found.content[0] and found.status.tolist() == ["good", "uncertain"]
