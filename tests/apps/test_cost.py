import numpy as np
import polars as pl
import pytest

import softgauge as sg
from softgauge.apps import cost
from softgauge.errors import InputError
from softgauge.simulators import buildings

PAST, NEW = buildings.projects(100), buildings.projects(300, seed=1)
QUANTITIES = buildings.TARGETS[1:]


@pytest.fixture(scope="module")
def done():
    return cost.fit(PAST, buildings.TARGETS, index=buildings.price_index())


def errors(model, table, name="cost"):
    return (model.predict(table)[name] / table[name] - 1).abs().to_numpy()


def widths(answer):
    return (answer["cost_high"] / answer["cost_low"]).to_numpy()


@pytest.mark.parametrize("name", buildings.TARGETS)
def test_every_target_comes_near_the_simulated_scatter_with_an_honest_interval(done, name):
    assert errors(done.model, NEW, name).mean() < 0.05  # the scatter alone gives 0.032
    assert 0.82 < done.model.evaluate(NEW)[name].coverage < 0.98


def test_the_index_moves_the_cost_and_not_the_concrete(done):
    answer = done.model.predict(pl.concat([NEW[:1].with_columns(year=year) for year in (2020, 2022)]))
    assert answer["cost"][1] / answer["cost"][0] == pytest.approx(1.12 * 1.14, rel=0.04)
    assert answer["concrete_m3"][1] / answer["concrete_m3"][0] == pytest.approx(1, abs=0.04)


def test_a_later_or_an_odd_project_is_uncertain_with_a_wider_interval(done):
    usual = PAST[:1].with_columns(year=2023)
    changes = [{}, {"year": 2028}, {"floor_area": 900_000.0}, {"structure": pl.lit("timber")}]
    answer = done.model.predict(pl.concat([usual.with_columns(**change) for change in changes]))
    assert answer["status"].to_list() == ["good", "uncertain", "uncertain", "uncertain"]
    assert (widths(answer)[1:] > 1.03 * widths(answer)[0]).all()


def test_a_project_without_its_size_gets_no_estimate(done):
    answer = done.model.predict(NEW[:3].with_columns(floor_area=pl.Series([None, 0.0, -5.0])))
    assert answer["status"].to_list() == ["bad"] * 3


def test_a_known_project_is_its_own_most_similar_and_size_drives_a_huge_one(done):
    answer = done.model.predict(PAST.sort("floor_area")[-1:])
    assert answer["similar"][0].startswith(PAST.sort("floor_area")["name"][-1])
    assert answer["drivers"][0].startswith("floor_area +")


@pytest.mark.parametrize("seed", [2, 3, 4])
def test_fifteen_projects_beat_the_nearest_cost_per_area(seed):
    past = buildings.projects(15, seed).drop(QUANTITIES)
    known, asked = (np.log(table["floor_area", "storeys", "year"].to_numpy()) for table in (past, NEW))
    nearest = (((asked[:, None] - known) / known.std(axis=0)) ** 2).sum(axis=2).argmin(axis=1)
    thumb = (past["cost"] / past["floor_area"]).gather(nearest) * NEW["floor_area"] / NEW["cost"]
    assert errors(cost.fit(past).model, NEW).mean() < 0.8 * (thumb - 1).abs().mean()


def test_a_cost_of_zero_and_a_slipped_digit_do_no_harm(softgauge):
    past = PAST.drop(QUANTITIES).clone()
    past[4, "cost"], past[9, "cost"] = 0.0, past[9, "cost"] * 10
    past.write_csv("past.csv")
    assert "left out: P0004" in softgauge("cost", "fit", "past.csv", "-o", "m.json").stderr
    assert errors(sg.load("m.json"), NEW).mean() < 0.07


def test_real_dates_serve_as_years_do():
    def dated(table):
        return table.drop(QUANTITIES).with_columns(year=pl.date("year", 1, 1)).rename({"year": "tender date"})

    model = cost.fit(dated(PAST), index=buildings.price_index()).model
    assert errors(model, dated(NEW).sort("tender date", maintain_order=True)).mean() < 0.05


def test_too_few_projects_or_a_short_index_get_a_message():
    with pytest.raises(InputError, match="has 5 projects"):
        cost.fit(PAST[:5])
    with pytest.raises(InputError, match="covers them"):
        cost.fit(PAST, index=buildings.price_index()[8:])


def test_the_estimate_command_tells_the_interval_and_the_reasons(softgauge, done):
    done.model.save("m.json")
    PAST[:1].write_csv("new.csv")
    told = softgauge("cost", "estimate", "m.json", "new.csv").stdout
    assert all(word in told for word in ("steel_t", "90% from", "P0000", "drivers"))


def test_a_size_far_below_the_smallest_is_uncertain(done):
    small = PAST[:20].with_columns(floor_area=PAST["floor_area"].min() / 2)
    assert set(done.model.predict(small)["status"]) == {"uncertain"}


def test_a_cost_per_area_among_the_inputs_is_too_good_to_be_true():
    leaky = PAST[:30].with_columns(rate=pl.col("cost") / pl.col("floor_area"))
    assert "Too good to be true" in cost.fit(leaky.drop(QUANTITIES)).report.html()
