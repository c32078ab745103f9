import io
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import softgauge as sg
from softgauge.build.control import tuning as tuning_module
from softgauge.build.control.identification import identify
from softgauge.build.control.search import Wishes
from softgauge.build.control.tuning import tune
from softgauge.export import export
from softgauge.graph import Builder
from softgauge.graph.machine import Machine
from softgauge.report.controller import controller_report
from softgauge.simulators.excitation import multilevel

TOUR = np.repeat([55, 45, 35, 28, 38, 50, 62, 75, 88, 100, 90, 78, 66], 70)


def textbook_pid(gains, output):
    errors = [0.0, 0.0]

    def step(setpoint, measured):
        nonlocal output
        older, old, new = *errors[-2:], setpoint - measured
        errors.append(new)
        output = np.clip(output + np.dot(gains, [new - old, new, new - 2 * old + older]), 0, 100)
        return output

    return step


def test_it_beats_its_own_fixed_gains_on_the_true_plant_which_also_hold_it(controller, oven):
    neural, moves = oven().controlled(controller.start(50).step, TOUR)
    fixed, fixed_moves = oven().controlled(textbook_pid(controller.fixed_gains, 50), TOUR)
    assert np.abs(fixed[69::70]).max() < 0.6
    assert np.abs(neural).mean() < 0.9 * np.abs(fixed).mean()
    assert np.abs(np.diff(moves)).sum() < 1.25 * np.abs(np.diff(fixed_moves)).sum()


def test_a_misleading_identifier_is_left_out(model, oven, monkeypatch):
    def backward(*given, honest=tuning_module._identifier):
        found = honest(*given)
        return replace(found, network=replace(found.network, readout=-30 * found.network.readout))

    monkeypatch.setattr(tuning_module, "_identifier", backward)
    controller = tune(model, (0, 100), effort=0.4).controller
    neural, _ = oven().controlled(controller.start(50).step, TOUR)
    fixed, _ = oven().controlled(textbook_pid(controller.fixed_gains, 50), TOUR)
    assert "without one" in controller.warnings[-1]
    assert np.abs(neural).mean() < np.abs(fixed).mean()


def test_the_start_is_bumpless(controller, oven):
    outputs = oven(70).controlled(controller.start(70).step, [oven.steady(70)] * 40)[1]
    assert outputs[0] == 70 and np.abs(outputs - 70).max() < 1
    assert controller.start().step(90, oven.steady(30)) == pytest.approx(30, abs=1.5)


@pytest.mark.parametrize("bad", [None, np.nan, np.inf, -9999, "I/O timeout"])
def test_a_bad_value_holds_the_output(controller, oven, bad):
    plant, loop = oven(), controller.start(50)
    held = plant.controlled(loop.step, [60] * 50)[1][-1]
    assert (loop.step(60, bad), loop.step(bad, 60), loop.status) == (held, held, "bad")
    assert abs(loop.step(60, 60.0) - held) < 0.5 and loop.status == "good"


def test_it_does_not_wind_up(controller, oven):
    plant, loop = oven(), controller.start(50)
    assert plant.controlled(loop.step, [150] * 500)[1].max() == 100
    errors, outputs = plant.controlled(loop.step, [100] * 60)
    assert outputs[0] < 100 and abs(errors[-1]) < 0.5


def test_advice_that_is_not_obeyed_stays_near_the_actuator(controller):
    loop = controller.start()
    advice = [loop.step(56, 54, applied=50) for _ in range(300)]
    assert 50 < advice[-1] < 52 and advice[-1] == pytest.approx(advice[100])


def test_adaptation_follows_a_stronger_plant(controller, oven):
    errors = {}
    for adapt in (False, True):
        plant = oven()
        plant.strength = 1.5
        errors[adapt] = np.abs(plant.controlled(controller.start(40, adapt).step, np.tile(TOUR, 2))[0][900:])
    assert errors[True].mean() < 0.95 * errors[False].mean()


@pytest.mark.parametrize("strength", [4, 8])
def test_an_oscillation_brings_the_fall_back_which_ends_it(controller, oven, strength):
    plant, loop = oven(), controller.start(30)
    plant.strength = strength
    errors = plant.controlled(loop.step, [120] * 1500)[0]
    assert (loop.status, "oscillated" in loop.reason) == ("uncertain", True)
    assert np.abs(errors[-200:]).max() < 1
    loop.resume()
    loop.step(120, 120)
    assert loop.status == "good"


def test_nothing_drifts_in_a_million_scans_at_one_setpoint(controller, oven):
    builder = Builder()
    value, pipe, zero = builder.previous(oven.steady(50)), builder.previous([50.0] * 2), builder.constant(0)
    given = {"setpoint": builder.constant(60), "measured": value + builder.input("noise", 1)}
    loop = builder.include(controller.graph, **given, applied=zero, track=zero, resume=zero)
    pipe.becomes(pipe[[1, 1]] * [1, 0] + loop["output"] * [0, 1])
    value.becomes(value + (20 + pipe[0] * (0.3 + 0.0075 * pipe[0]) - value) * 0.2)
    machine = Machine(builder.graph({"value": value, "ki": loop["ki"], "status": loop["status"]}))
    noise = np.random.default_rng(0).normal(0, oven.NOISE, (1_000_000, 1))
    values, ki, status = (each[200:] for each in machine.table(noise, ["value", "ki", "status"]))
    assert np.abs(values - 60).max() < 0.5 and not status.any()
    assert ki[-10_000:].mean() == pytest.approx(ki[:10_000].mean(), rel=0.01)


def test_exported_c_gives_what_the_frozen_loop_does(controller, tmp_path):
    compiler = shutil.which("gcc") or pytest.skip("gcc is not installed")
    controller.save(tmp_path / "c.json")
    export(sg.load(tmp_path / "c.json"), "c", tmp_path)
    subprocess.run([compiler, *tmp_path.glob("*.c"), "-lm", "-o", tmp_path / "example"], check=True)
    rows = (tmp_path / "vectors_in.csv").read_bytes()
    printed = subprocess.run([tmp_path / "example"], input=rows, capture_output=True, check=True).stdout
    loop = controller.start(adapt=False)
    expected = [loop.step(*row) for row in pl.read_csv(rows).select("setpoint", "measured").iter_rows()]
    np.testing.assert_allclose(pl.read_csv(io.BytesIO(printed), has_header=False)[:, 0], expected, atol=1e-5)


def test_the_report_gives_the_fixed_gains(tuning):
    assert f"{tuning.controller.fixed_gains[0]:.4g}" in controller_report(tuning).html()


def test_it_holds_the_tclab_heater_within_a_rate_limit():
    import random

    tclab = pytest.importorskip("tclab")
    random.seed(0)
    board, powers, temperatures = tclab.TCLabModel(synced=False), [], []

    def scan(power):
        powers.append(board.Q1(power))
        board.update(10.0 * len(powers))

    for power in multilevel(700, 0, 100, 8, np.random.default_rng(0)):
        temperatures.append(board.T1)
        scan(power)
    model = identify(pl.DataFrame({"Q1": powers, "T1": temperatures}), "Q1", "T1", Wishes("linear")).model
    loop = tune(model, (0, 100), rate=10, effort=0.3).controller.start(powers[-1])
    for setpoint in (40, 60):
        for _ in range(120):
            scan(loop.step(setpoint, board.T1))
        assert abs(board.T1 - setpoint) < 0.6 and loop.status == "good"
    assert np.abs(np.diff(powers[699:])).max() <= 10 + 1e-9
