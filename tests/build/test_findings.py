"""On plants whose truth is known, the fit finds it, and does not flatter itself."""

import msgspec
import numpy as np
import pandas as pd
import plants
import pytest

import softgauge as sg
from softgauge.simulators.signals import lagged


def effects(sensor):
    return {effect.tag: effect for effect in sensor.effects["quality"]}


@pytest.mark.parametrize("useless", [3, 150])
def test_gains_delays_and_useless_tags_are_found(useless):
    history, labs, _ = plants.plant(useless=useless, seed=useless)
    sensor = sg.fit(history, labs, "quality")
    found = effects(sensor)
    for tag, gain, delay, lag in (("temperature", 2, 3600, 2400), ("flow", -0.5, 1200, 1200)):
        effect = found.pop(tag)
        assert effect.gain == pytest.approx(gain, rel=0.1)
        assert effect.delay == pytest.approx(delay, abs=900)
        assert effect.delay + effect.lag == pytest.approx(delay + lag, abs=900)
    assert all(effect.share < 0.02 for effect in found.values())
    assert len(msgspec.json.encode(sensor)) <= 256_000 and sensor.graph.multiply_adds <= 50_000


def test_tags_that_act_only_as_a_product_are_found_among_many():
    history, labs, _ = plants.plant(useless=80)
    one, other = (history[name] - history[name].mean() for name in ("other 41", "other 67"))
    labs["quality"] += 2 * (one * other / one.std() / other.std())[labs.sampled].to_numpy()
    assert {"other 41", "other 67"} <= {tag.name for tag in sg.fit(history, labs, "quality").tags}


@pytest.mark.parametrize("seed", range(3))
def test_a_target_that_is_noise_gets_do_not_deploy(seed):
    history, labs, _ = plants.plant(every=40, useless=10, seed=seed)
    labs["quality"] = np.random.default_rng(seed).normal(size=len(labs))
    assert sg.fit(history, labs, "quality").validation["quality"].verdict.startswith("Do not deploy")


def test_the_scores_are_those_of_the_estimates():
    _, (history, labs), truth = plants.halves()
    score, new = plants.sensor().evaluate(history, labs)["quality"], labs[labs.reported > truth.index[0]]
    errors = (
        plants.sensor().predict(history, labs).set_index("time").quality[new.sampled].to_numpy() - new.quality
    )
    assert (score.sse, score.bias) == pytest.approx(((errors**2).sum(), errors.mean()))
    assert score.r2 == pytest.approx(1 - (errors**2).mean() / new.quality.var(ddof=0))
    assert score.baselines["holding the last lab"] == pytest.approx(
        np.sqrt((labs.quality.diff()[new.index] ** 2).mean())
    )


def test_a_result_that_is_known_at_once_is_not_scored_against_itself():
    history, labs, _ = plants.plant(noise=1.0)
    assert (
        sg.fit(history, labs.drop(columns="reported"), "quality", model="ridge").validation["quality"].rmse
        > 0.9
    )


def test_explain_names_the_tag_that_moved_the_estimate():
    times = pd.date_range("2024-02-01", periods=100, freq="10min", name="time")
    history = pd.DataFrame({"temperature": 80.0, "flow": 30.0, "other 0": 101325.0}, times)
    history += np.random.default_rng(0).normal(0, 1e-4, history.shape)
    history.iloc[20:, 1] += 2
    moved = plants.sensor().explain(history, at=times[-1], since=times[10])
    assert next(iter(moved)) == "flow"
    assert (moved["flow"], moved["temperature"]) == pytest.approx((-1, 0), abs=0.1)


def test_faults_in_the_record_do_not_spoil_the_model():
    history, labs, _ = plants.plant()
    history.iloc[[500, 1500], 0] += 12
    history.iloc[2000:2200] = 0.0
    history["dead"], history["constant"], history["counter"] = np.nan, 5.0, np.arange(len(history))
    labs.loc[[30, 60], "quality"] += [540, 4]
    sensor = sg.fit(history, labs, "quality")
    assert {tag.name for tag in sensor.tags} <= {"temperature", "flow", "other 0"}
    assert sensor.tags[0].low > 75 and sensor.tags[0].high < 85
    assert sensor.validation["quality"].rmse < 1.5 * plants.sensor().validation["quality"].rmse


def test_a_tag_that_copies_the_result_is_a_leak():
    history, labs, _ = plants.plant()
    history["LIMS"] = labs.set_index("sampled").quality.reindex(history.index).ffill()
    sensor = sg.fit(history, labs, "quality", model="ridge")
    assert "LIMS" not in effects(sensor) and "copies the results" in sensor.warnings[0]


def test_filled_down_results_count_once():
    history, labs, _ = plants.plant()
    sparse = history.assign(quality=labs.set_index("sampled").quality)
    filled = sg.fit(sparse.ffill(), target="quality", model="ridge")
    assert "filled downward" in filled.warnings[0]
    assert filled.validation == sg.fit(sparse, target="quality", model="ridge").validation


def test_interpolated_history_is_noticed():
    history, labs, _ = plants.plant()
    history["flow"] = history.flow.where(np.arange(len(history)) % 6 == 0).interpolate()
    assert (
        "history of flow seems to be interpolated"
        in sg.fit(history, labs, "quality", model="ridge").warnings[0]
    )


def test_classes_are_told_apart_in_time():
    history, _, _ = plants.plant()
    history["state"] = np.where(lagged(history.temperature.to_numpy(), 3) > 80.3, "hot", "normal")
    sensor = sg.fit(history[:1500], target="state")
    assert sensor.evaluate(history)["state"].accuracy > 0.95


def test_several_targets_and_words_in_a_table_without_time():
    new = plants.table(400, seed=1)
    found = plants.table_sensor("y", "z").predict(new)
    assert np.sqrt(np.mean((found.y - new.y) ** 2)) < 0.1 and np.sqrt(np.mean((found.z - new.z) ** 2)) < 1.5
    assert 0.8 < ((found.y_low < new.y) & (new.y < found.y_high)).mean() < 0.98
    odd = plants.table_sensor("y", "z").predict(new[:2].assign(kind=["STEEL", "glass"], a=1.0, b=50.0))
    assert odd.status.tolist() == ["good", "uncertain"]


def test_a_row_like_no_known_class_is_unknown_and_still_named():
    new = plants.table(200, seed=1)
    new.loc[0, "b"] = 500
    found = plants.table_sensor("grade").predict(new)
    assert list(found) == ["grade", "confidence", "status", "reason"]
    assert (found.grade == new.grade).mean() > 0.93
    assert found.status[0] == "unknown" and found.grade[0] in ("high", "low")


def test_repeated_rows_are_not_used_to_check_each_other():
    random = np.random.default_rng(0)
    noise = pd.DataFrame(random.normal(size=(40, 4)), columns=list("abcy"))
    repeated = pd.concat([noise] * 4).sample(frac=1, random_state=0)
    assert sg.fit(repeated, target="y", model="gp").validation["y"].decision == "do not deploy"


def test_fat_from_the_tecator_spectra(public_data):
    spectra = pd.read_csv(next((public_data / "spectra").rglob("*.csv"))).drop(
        columns=["moisture", "protein"]
    )
    sensor = sg.fit(spectra[spectra.set.isin(["C", "M"])], target="fat")
    assert sensor.evaluate(spectra[spectra.set == "T"])["fat"].rmse <= 0.55
