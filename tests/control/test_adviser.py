import numpy as np
import polars as pl
import pytest

import softgauge as sg
from softgauge.control import Adviser, Aim, optimize
from softgauge.simulators.kiln import SETTINGS, TARGETS, kiln, response

NOW = kiln(20, seed=1).drop(TARGETS)
LIMITS = ["nox<=400", "unburnt <= 2"]


@pytest.fixture(scope="module")
def sensor():
    return sg.fit(kiln(500), target=TARGETS, model="gp")


def aim(**changes):
    return Aim(**{"adjust": list(SETTINGS), "maximize": "efficiency", "limits": LIMITS} | changes)


def truth(advice=None):
    frame = NOW if advice is None else NOW.with_columns(advice.select(SETTINGS))
    return response({column.name: column.to_numpy() for column in frame})


def test_the_advice_gains_on_the_true_kiln_and_keeps_its_limits(sensor):
    advice = optimize(sensor, NOW, aim())
    after = truth(advice)
    assert advice.columns == [*SETTINGS, *TARGETS, "status", "reason"]
    assert np.mean(after["efficiency"] - truth()["efficiency"]) > 1
    assert after["nox"].max() <= 400 and after["unburnt"].max() <= 2
    np.testing.assert_allclose(advice["efficiency"], after["efficiency"], atol=0.6)


def test_it_keeps_a_ratio_that_the_history_always_kept(sensor):
    advice, history = optimize(sensor, NOW, aim(maximize=None, minimize="nox", limits=[])), kiln(500)
    assert truth(advice)["nox"].mean() < 0.8 * truth()["nox"].mean()
    assert (advice["air"] / advice["gas"]).min() >= (history["air"] / history["gas"]).min()
    assert (advice["gas"] / NOW["stone"]).min() >= (history["gas"] / history["stone"]).min()


def test_bounds_and_largest_moves_are_kept(sensor):
    advice = optimize(sensor, NOW, aim(bounds=["speed<=1.5"], max_move={"air": 1.0, "gas": 0}))
    assert (advice["air"] - NOW["air"]).abs().max() == pytest.approx(1)
    assert advice["gas"].equals(NOW["gas"]) and advice["speed"].max() <= 1.5


def test_advice_that_was_followed_is_not_changed_again(sensor):
    adviser, row = Adviser(sensor, aim()), NOW.row(0, named=True)
    first = adviser.advise(row)
    second = adviser.advise(row | first.settings)
    assert first.changed and not second.changed and second.settings == first.settings


@pytest.mark.parametrize(
    ("change", "limits", "status"),
    [({"stone": 20}, LIMITS, "uncertain"), ({"gas": None}, LIMITS, "bad"), ({}, ["nox<=1"], "uncertain")],
    ids=["new conditions", "no reading", "impossible limit"],
)
def test_where_nothing_is_sure_no_change_is_advised(sensor, change, limits, status):
    advice = Adviser(sensor, aim(limits=limits)).advise(NOW.row(0, named=True) | change)
    assert (advice.changed, advice.status) == (False, status) and advice.reason


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"limits": ["nox=<400"]}, "is no limit"),
        ({"limits": ["nox<=1,5"]}, "decimal point"),
        ({"limits": ["nax<=400"]}, 'Did you mean "nox"'),
        ({"limits": ["nox<=1", "nox>=2"]}, "No value"),
        ({"minimize": "nox"}, "one target"),
        ({"max_move": {"air": -1}}, "0 or more"),
    ],
)
def test_a_mistaken_aim_is_explained(sensor, change, cause):
    with pytest.raises(sg.InputError, match=cause):
        Adviser(sensor, aim(**change))


def test_the_command_writes_advice_and_the_trade_off(sensor, softgauge, tmp_path):
    sensor.save(tmp_path / "m.json")
    NOW[:4].with_columns(damper=7.5).write_csv(tmp_path / "now.csv")
    words = [
        "--adjust=air",
        "--adjust=damper",
        "--maximize=efficiency",
        "--limit=nox<=400",
        "--max-move=air=2",
    ]
    done = softgauge("optimize", "m.json", "now.csv", *words, "-o", "out.csv", "--report", "out.html")
    advice = pl.read_csv(tmp_path / "out.csv")
    assert set(advice["damper"]) == {7.5} and 'no effect of "damper"' in done.stderr
    assert 0 < (advice["air"] - NOW["air"][:4]).abs().max() <= 2 + 1e-9
    assert "efficiency against nox" in (tmp_path / "out.html").read_text("utf-8")
