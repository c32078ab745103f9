import numpy as np
import pandas as pd
import plants
import pytest

from softgauge import InputError

START, HOUR = pd.Timestamp("2024-01-22"), pd.Timedelta("1h")
both_rules = pytest.mark.parametrize(
    "sensor", [plants.sensor, lambda: plants.sensor("pls", correction="bias")], ids=["kalman", "bias"]
)


class Steady:
    """A tracker on a plant that stands still, scanned once an hour."""

    def __init__(self, sensor, hours=10):
        self.tracker, self.hours = sensor.start(), 0
        self.level = [self.step() for _ in range(hours)][-1].value

    def step(self):
        self.hours += 1
        values = {tag.name: tag.usual + 1e-7 * (self.hours % 2) for tag in self.tracker.sensor.tags}
        return self.tracker.step(START + self.hours * HOUR, values)

    def lab(self, offset, hour=None):
        value = None if offset is None else self.level + offset
        return self.tracker.lab(START + (hour or self.hours) * HOUR, value).outcome


def test_the_bias_rule_is_the_classic_one():
    plant, bias = Steady(plants.sensor("pls", correction="bias", bias_weight=0.4)), 0
    for offset in (0.2, -0.1, 0.3, 0.25):
        plant.lab(offset)
        bias = 0.4 * (0 - offset) + 0.6 * bias
        assert plant.step().value == pytest.approx(plant.level - bias, abs=1e-4)


@both_rules
@pytest.mark.parametrize("slip", [6, -54, 540, 1e20])
def test_a_mistyped_result_hardly_moves_the_estimate(sensor, slip):
    plant, untouched = Steady(sensor()), Steady(sensor())
    assert plant.lab(slip) == "held"
    assert plant.step().value == pytest.approx(untouched.step().value, abs=0.2)
    assert plant.lab(0.05) == "accepted"


@both_rules
def test_a_confirmed_shift_moves_it_for_good(sensor):
    plant = Steady(sensor())
    assert plant.lab(8) == "held"
    plant.step()
    assert plant.lab(8.1) == "confirmed"
    assert [plant.step() for _ in range(200)][-1].value == pytest.approx(plant.level + 8, abs=0.8)


@both_rules
def test_late_repeated_amended_and_withdrawn_results_end_as_if_they_had_come_in_order(sensor):
    tidy, messy = Steady(sensor()), Steady(sensor())
    for offset, hour in ((0.2, 3), (-0.1, 5), (0.3, 8)):
        tidy.lab(offset, hour)
    for offset, hour in ((0.3, 8), (9.0, 5), (0.2, 3), (0.2, 3), (0.4, 6), (-0.1, 5), (None, 6)):
        messy.lab(offset, hour)
    assert messy.step().value == tidy.step().value != Steady(sensor(), 11).level


@both_rules
def test_the_interval_widens_with_the_time_since_the_last_result(sensor):
    plant = Steady(sensor())
    plant.lab(0)
    widths = [reading.high - reading.low for reading in (plant.step() for _ in range(300))]
    assert (np.diff(widths[:50]) > 0).all()
    assert widths[-1] > 1.2 * widths[0]


def test_the_interval_widens_away_from_the_data():
    sensor = plants.sensor()
    usual, far = (
        sensor.start().step(START, {tag.name: pick(tag) for tag in sensor.tags})
        for pick in (lambda tag: tag.usual, lambda tag: tag.widened(0.3)[1])
    )
    assert far.high - far.low > 1.2 * (usual.high - usual.low)


def test_results_that_cannot_be_used_say_why():
    plant = Steady(plants.sensor("pls", limits=(0, 100)))
    assert plant.lab(100) == "rejected"
    assert "already learned" in plant.tracker.lab("2024-01-02", 60).reason
    assert "no record" in plant.tracker.lab(START - HOUR, 60).reason
    assert plant.lab(0.1, hour=12) == "waiting"
    with pytest.raises(InputError, match="not a number"):
        plant.tracker.lab(START, float("nan"))
    with pytest.raises(InputError, match="time order"):
        plant.tracker.step(START, {})
    with pytest.raises(InputError, match="zone"):
        plant.tracker.lab(START.tz_localize("UTC"), 60)


def test_a_result_counts_soon_after_bad_inputs_have_recovered():
    sensor, times = plants.sensor("pls"), pd.date_range(START, periods=90, freq="10s", name="time")
    history = pd.DataFrame({tag.name: tag.usual + 1e-7 * (np.arange(90) % 2) for tag in sensor.tags}, times)
    history.iloc[:3] = np.nan
    tracker = sensor.start()
    readings = [tracker.step(time, row) for time, row in history[:-1].to_dict("index").items()]
    lab = {"sampled": times[12], "value": readings[12].value + 0.2}
    assert (readings[0].status, tracker.lab(**lab).outcome) == ("bad", "accepted")
    labs = pd.DataFrame({"sampled": [times[12]], "reported": [times[-1]], "quality": [lab["value"]]})
    live = tracker.step(times[-1], history.iloc[-1].to_dict()).value
    assert sensor.predict(history, labs).quality.iloc[-1] == pytest.approx(live, abs=1e-9)
