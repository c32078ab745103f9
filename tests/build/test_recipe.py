"""What the engineer knows goes in through the recipe."""

import numpy as np
import pandas as pd
import plants
import pytest

import softgauge as sg
from softgauge.build.formulas import Formula
from softgauge.build.recipe import recipe_from
from softgauge.graph import Builder
from softgauge.graph.machine import Machine


def fitted(history=None, labs=None, **settings):
    usual, results, _ = plants.plant(useless=3)
    history, labs = usual if history is None else history, results if labs is None else labs
    sensor = sg.fit(history, labs, "quality", **{"model": "linear"} | settings)
    return sensor, {effect.tag: effect for effect in sensor.effects["quality"]}


def test_tags_are_forced_and_forbidden():
    _, effects = fitted(force="OTHER 2", forbid=["flow"])
    assert "other 2" in effects and "flow" not in effects
    assert set(fitted(inputs=["flow"])[1]) == {"flow"}


def test_a_sign_holds_against_the_data_and_against_later_results():
    (history, labs), (whole, all_labs), _ = plants.halves()
    sensor, effects = fitted(history, labs, model="auto", signs={"flow": "+", "temperature": "+"})
    assert effects["flow"].gain >= -1e-4 and effects["temperature"].gain > 1.5
    raised = whole.assign(flow=whole.flow + (whole.index > whole.index[-200]))
    before = all_labs[all_labs.reported < whole.index[-200]]
    assert (
        sensor.predict(raised, before).quality.iloc[-1]
        >= sensor.predict(whole, before).quality.iloc[-1] - 0.01
    )


def test_a_known_delay_is_kept():
    assert fitted(delays={"temperature": "90 min"})[1]["temperature"].delay == pytest.approx(5400, abs=600)


def test_a_calculated_input_a_log_target_and_limits():
    history, labs, _ = plants.plant(useless=0)
    ratio = ((history.temperature - 70) / history.flow)[labs.sampled].to_numpy()
    labs["quality"] = np.exp(20 * ratio - 6 + np.random.default_rng(0).normal(0, 0.01, len(labs)))
    recipe = {"calculated": {"ratio": "(`temperature` - 70) / flow"}, "inputs": ["ratio"], "log_target": True}
    sensor, _ = fitted(history, labs, **recipe, limits=[0, 9])
    found = sensor.predict(history).set_index("time")
    expected = np.minimum(labs.quality, 9)
    assert np.abs(np.log(found.quality[labs.sampled].to_numpy() / expected)).max() < 0.06
    assert found.quality_high.max() == 9


def test_a_period_is_left_out_and_grades_get_their_own_level():
    history, labs, _ = plants.plant()
    history["product"] = np.array([310, 120, 205])[np.arange(len(history)) // 150 % 3]
    labs["quality"] += history["product"].map({120: 0, 205: 5, 310: -2})[labs.sampled].to_numpy()
    labs.loc[labs.sampled.between("2024-01-08", "2024-01-10 23:59"), "quality"] *= 1.2
    sensor, effects = fitted(history, labs, grade="product", leave_out=[["2024-01-08", "2024-01-10"]])
    assert sensor.validation["quality"].rmse < 0.25
    assert effects["temperature"].gain == pytest.approx(2, rel=0.05)


def test_formulas_compute_what_they_say():
    builder, (a, b) = Builder(), (2.0, 3.5)
    x = builder.input("x", 2)
    formula = Formula("-log10(TI1.PV) * sqrt(`b b`) + TI1.PV^2 / max('b b', 4) - exp(1) ** 0.5")
    assert formula.names == ["TI1.PV", "b b"]
    graph = builder.graph({"y": formula.signal(builder, lambda name: x[formula.names.index(name)])})
    expected = -np.log10(a) * np.sqrt(b) + a**2 / 4 - np.exp(0.5)
    assert Machine(graph).table([[a, b]], ["y"])[0] == pytest.approx(expected)


@pytest.mark.parametrize(
    "text", ["__import__('os').system('true')", "flow if 1 else 2", "flow +", "(" * 400, "1+" * 9999]
)
def test_a_formula_is_never_run_as_code(text):
    with pytest.raises(sg.InputError, match="formula"):
        fitted(calculated={"x": text})


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_recipe_is_read_as_windows_saves_it(encoding, tmp_path):
    text = (
        "Data = 'exports\\history.csv'\r\ntarget = \"Dichte\"\r\nlab-delay = '4 h'\r\nforbid = ['Kopf "
        "°C', 'Rücklauf']\r\n"
    )
    (tmp_path / "r.toml").write_bytes(text.encode(encoding))
    recipe = recipe_from(tmp_path / "r.toml")
    assert recipe.data == [str(tmp_path / "exports" / "history.csv")]
    assert (recipe.target, recipe.lab_delay, recipe.forbid) == (["Dichte"], "4 h", ["Kopf °C", "Rücklauf"])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"forbidden": ["flow"]}, 'Did you mean "forbid"'),
        ({"forbid": ["flw"]}, 'Did you mean "flow"'),
        ({"signs": {"flow": "up"}}, "signs"),
        ({"lab_delay": "4"}, "Give a number and a unit"),
        ({"model": "bp", "settings": {"hidden": 3}}, "no setting 'hidden'"),
        ({"model": "bp", "settings": {"max_iter": "many"}}, "wrong type"),
        ({"limits": [100, 0]}, "lower and then the upper"),
    ],
)
def test_a_wrong_setting_is_named(settings, message):
    with pytest.raises(sg.InputError, match=message):
        fitted(**settings)


def test_a_database_password_is_not_stored():
    recipe = recipe_from({"data": "postgresql://reader:secret@historian/plant#SELECT 1"})
    assert "secret" in recipe.data[0] and "secret" not in str(recipe.stored())


def test_polars_frames_give_what_pandas_frames_give():
    import polars as pl

    history, labs, _ = plants.plant()
    theirs = plants.sensor("pls").predict(
        pl.DataFrame({name: column.to_numpy() for name, column in history.reset_index().items()}), labs
    )
    ours = plants.sensor("pls").predict(history, labs)
    assert isinstance(theirs, pl.DataFrame) and isinstance(ours, pd.DataFrame)
    np.testing.assert_array_equal(theirs["quality"], ours.quality)
