import numpy as np
import polars as pl
import pytest

import softgauge as sg
from softgauge.apps import diagnose
from softgauge.apps.diagnose import fields
from softgauge.errors import InputError
from softgauge.graph import join
from softgauge.graph.evaluating import evaluated
from softgauge.sensor import Tag

WIRING = ["rcd_trips=yes", "insulation_mohm=0.3", "extent=one circuit"]
GASES = ["H2", "CH4", "C2H6", "C2H4", "C2H2"]
MIXES = {
    "PD": [90, 8, 2, 0.2, 0.05],
    "T1": [15, 45, 35, 6, 0.05],
    "T3": [10, 25, 8, 55, 2],
    "D2": [35, 12, 2, 20, 30],
}


def oil(count, seed):
    random = np.random.default_rng(seed)
    faults = random.choice(list(MIXES), count).tolist()
    gases = np.array([MIXES[each] for each in faults]) * random.lognormal(2, 1, (count, 1))
    return pl.DataFrame(gases * random.lognormal(0, 0.8, gases.shape), GASES).with_columns(
        fault=pl.Series(faults)
    )


@pytest.fixture(scope="module")
def transformer():
    return diagnose.fit(oil(200, 0)).model


@pytest.fixture(scope="module")
def building():
    return diagnose.fit(diagnose.STARTER).model


def test_it_comes_near_the_best_possible_with_a_confidence_that_means_what_it_says(transformer):
    asked = oil(1000, 1)
    gaps = np.log(asked[GASES].to_numpy())[:, None] - np.log(list(MIXES.values())) - 2
    likeliest = np.einsum("ncg,gh,nch->nc", gaps, np.linalg.inv(0.64 * np.eye(5) + 1), gaps).argmin(axis=1)
    answer = transformer.predict(asked)
    accuracy = (answer["fault"] == asked["fault"]).mean()
    assert accuracy > np.mean(np.array(list(MIXES))[likeliest] == asked["fault"].to_numpy()) - 0.025
    assert answer["confidence"].mean() == pytest.approx(accuracy, abs=0.04)


def test_duvals_zones_are_where_the_standard_puts_them():
    points = {"PD": [99.5, 0.3, 0.2], "T1": [89, 10, 1], "T2": [64, 35, 1], "T3": [25, 70, 5]}
    points |= {"D1": [30, 10, 60], "D2": [20, 35, 45], "DT": [62, 30, 8]}

    def zones(values):
        found = fields.gas_features(values, {"CH4": 0, "C2H4": 1, "C2H2": 2})
        by_name = {each.name: each.signal for each in found}
        return join([by_name[f"Duval's zone {zone}"] for zone in points])

    assert evaluated(zones, np.array(list(points.values()), float)) == pytest.approx(np.eye(7), abs=0.05)


def test_a_gas_below_its_limit_of_detection_counts_as_none(transformer):
    rows = oil(8, 2).with_columns(C2H2=pl.Series([0.0, 0.0, 0.0, 3, 4, 5, 6, 7]))
    typed = rows.with_columns(C2H2=pl.Series(["<1", "ND", "<0.5", "3", "4", "5", "6", "7"]))
    assert transformer.predict(typed).equals(transformer.predict(rows))


def test_a_case_like_no_other_is_unknown_and_one_without_symptoms_is_bad(transformer):
    rows = pl.DataFrame([[0.1, 0.1, 3000.0, 0.1, 900.0], [None] * 5], GASES, orient="row")
    answer = transformer.predict(rows)
    assert answer["status"].to_list() == ["unknown", "bad"]
    assert answer["fault"].is_null().to_list() == [False, True]


def test_three_phases_are_known_by_their_names():
    names = ["U_L1", "U_L2", "U_L3", "Ia (A)", "Ib (A)", "Ic (A)", "pump1", "pump2", "pump3"]
    assert fields.phase_places([Tag(name, 0, 1, 0) for name in names]) == [(0, 1, 2), (3, 4, 5)]


def test_an_earth_fault_is_told_by_the_small_sum_of_large_currents():
    def waves(seed):
        random = np.random.default_rng(seed)
        angle, earthed = random.uniform(0, 6.3, (200, 1)), random.random(200) < 0.5
        currents = 800 * np.sin(angle + np.array([0, 2, 4]) * np.pi / 3) + random.normal(0, 0.01, (200, 3))
        currents += 2 * earthed[:, None] * np.cos(angle)
        return pl.DataFrame(currents, ["Ia", "Ib", "Ic"]).with_columns(
            fault=np.where(earthed, "earth", "phases")
        )

    assert diagnose.fit(waves(0)).model.evaluate(waves(1))["fault"].accuracy > 0.95


def test_a_few_symptoms_give_ranked_causes_with_their_reasons(softgauge, building):
    building.save("m.json")
    told = softgauge("diagnose", "ask", "m.json", *WIRING).stdout
    assert "causes   wiring" in told
    assert "THEN wiring" in told
    assert "(wiring), closeness" in told
    assert "not a level" in softgauge("diagnose", "ask", "m.json", "heating=hihg", expect=2).stderr


def test_a_level_in_words_serves_for_a_number(building):
    def cause(insulation):
        case = {"rcd_trips": "yes", "extent": "one circuit", "insulation_mohm": insulation}
        return building.predict(diagnose.case_of(building, case))["fault"][0]

    assert (cause("very low"), cause("very high")) == (cause(0.01), cause(200)) == ("wiring", "component")


def test_a_confirmed_case_is_learned_and_a_slip_can_be_amended(softgauge, building):
    building.save("m.json")
    case = ["voltage_v=231", "flicker=yes", "extent=one floor", "heating=low", "tingle_on_touch=yes"]
    assert "--new" in softgauge("diagnose", "confirm", "m.json", *case, "--cause", "wirring", expect=2).stderr
    softgauge("diagnose", "confirm", "m.json", *case, "--cause", "supply")
    softgauge("diagnose", "confirm", "m.json", *case, "--cause", "stray current", "--new")
    assert "causes   stray current" in softgauge("diagnose", "ask", "m.json", *case).stdout
    assert "causes   wiring" in softgauge("diagnose", "ask", "m.json", *WIRING).stdout
    assert sg.load("m.json").cases.causes[48:] == ["stray current"]


def test_a_cause_with_one_case_is_kept_and_one_cause_alone_is_refused():
    lone = pl.DataFrame([[5.0, 5.0, 900.0, 5.0, 400.0, "odd"]], [*GASES, "fault"], orient="row")
    model = diagnose.fit(pl.concat([oil(40, 0), lone])).model
    assert model.predict(lone)["fault"][0] == "odd"
    assert any("One case" in note for note in model.warnings)
    with pytest.raises(InputError, match="names 1 cause"):
        diagnose.fit(oil(20, 0).with_columns(fault=pl.lit("PD")))


def test_the_starter_cases_are_marked_as_model_written(softgauge):
    softgauge("diagnose", "cases", "-o", "cases.csv")
    assert pl.read_csv("cases.csv")["source"].str.contains("model-written").all()
    assert "An illustration" in softgauge("diagnose", "fit", "cases.csv", "-o", "m.json").stdout


def test_a_negative_resistance_is_not_good_and_a_testers_limit_is_a_number(building):
    def status(insulation):
        case = diagnose.case_of(building, {"rcd_trips": "yes", "insulation_mohm": insulation})
        return building.predict(case)["status"][0]

    assert (status("0.3"), status("-0.3"), status(">200")) == ("good", "uncertain", status("200"))


def test_a_fault_is_not_good_on_gases_that_are_too_low_to_show_one(transformer):
    gases = pl.DataFrame(np.outer([10, 0.45], MIXES["T3"]), GASES)
    assert transformer.predict(gases)["status"].to_list() == ["good", "uncertain"]
