import json

import numpy as np
import plants
import pytest

import softgauge as sg
from softgauge.graph import NEVER, Builder, join, where
from softgauge.graph.machine import Machine


def run(make, rows, elapsed=1.0):
    builder = Builder()
    seconds, x = builder.input("elapsed", 1), builder.input("x", rows.shape[1])
    steps = np.append(NEVER, np.broadcast_to(elapsed, len(rows) - 1))
    return Machine(builder.graph({"y": make(x, seconds)})).table(np.column_stack([steps, rows]), ["y"])[0]


def test_operations_match_numpy():
    random = np.random.default_rng(0)
    X, W, centres = random.normal(size=(50, 4)), random.normal(size=(3, 4)), random.normal(size=(2, 4))

    def make(x, _):
        picked = where(x > 0, x.map("abs").map("sqrt"), (x * x + 1).map("log") / 2)
        return join(
            [
                x.affine(W, 1.0).map("tanh"),
                x.distances(centres),
                x.softmax(),
                x.reduce("argmax"),
                picked,
                x.outer(x).dot(x),
            ]
        )

    raised = np.exp(X)
    expected = [
        np.tanh(X @ W.T + 1),
        ((X[:, None] - centres) ** 2).sum(axis=2),
        raised / raised.sum(axis=1, keepdims=True),
        X.argmax(axis=1),
        np.where(X > 0, np.sqrt(np.abs(X)), np.log(X * X + 1) / 2),
        X * (X**2).sum(axis=1, keepdims=True),
    ]
    np.testing.assert_allclose(run(make, X), np.column_stack(expected), atol=1e-12)


@pytest.mark.parametrize(
    "steps", [np.full(600, 1.0), np.full(10, 60.0), np.random.default_rng(0).uniform(0, 30, 40)]
)
def test_a_lag_follows_a_ramp_exactly_at_any_scan_period(steps):
    times = np.append(0, np.cumsum(steps))
    found = run(lambda x, seconds: x.filtered(90, seconds), 5 + times[:, None], steps)
    np.testing.assert_allclose(found[:, 0], 5 + times - 90 * (1 - np.exp(-times / 90)), atol=1e-9)


@pytest.mark.parametrize("period", [1.0, 5.0, 10.0])
def test_a_delay_is_in_seconds(period):
    times = np.arange(0, 200, period)
    found = run(lambda x, seconds: x.delayed(3, 10, seconds), times[:, None], period)
    np.testing.assert_allclose(found[:, 0], np.maximum(times - 30, 0), atol=1e-9)


def test_nothing_is_remembered_across_a_long_gap():
    found = run(
        lambda x, seconds: x.filtered(60, seconds).delayed(2, 60, seconds),
        np.array([[1.0], [1.0], [9.0]]),
        [60, 1e7],
    )
    assert found[-1, 0] == pytest.approx(9, abs=1e-3)


def wrong_index(model):
    next(op for op in model["graph"]["operations"] if op["op"] == "take")["indices"][0] = 10**6


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (wrong_index, "damaged"),
        (lambda model: model["tags"].pop(), "damaged"),
        (lambda model: model["targets"][0]["correction"]["state"].pop(), "damaged"),
        (lambda model: model.pop("graph"), "damaged"),
        (lambda model: model.update(softgauge_format=99, graph="new"), "Upgrade softgauge"),
    ],
)
def test_a_damaged_or_newer_model_file_is_refused(damage, message, tmp_path):
    plants.sensor("pls").save(path := tmp_path / "m.json")
    damage(model := json.loads(path.read_text()))
    path.write_text(json.dumps(model))
    with pytest.raises(sg.InputError, match=message):
        sg.load(path)
