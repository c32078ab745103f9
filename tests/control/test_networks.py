import numpy as np
import pytest
from scipy.signal import lfilter
from scipy.stats import trim_mean

from softgauge.build.control.assembly import simulator_graph
from softgauge.build.control.committee import middle_signal
from softgauge.build.control.experiment import Experiment
from softgauge.build.control.shapes import Shape, curved, linear
from softgauge.graph import Builder
from softgauge.graph.machine import Machine
from softgauge.models.plant import Runs
from softgauge.sensor import Tag

SHAPES = [
    Shape("bp", 2, 2, (1,), 3, "cubic"),
    Shape("bp", 1, 2, (2,), 3, "ramp"),
    Shape("rbf", 2, 2, (1,), 3, "gaussian"),
    Shape("state", 2, 1, (1,), 3),
    Shape("elman", 3, 1, (1,), 3),
]


@pytest.fixture(scope="module")
def experiment():
    u = np.repeat(np.random.default_rng(0).normal(size=60), 5)
    return Experiment(u[:, None], lfilter([0, 0.2, 0.1], [1, -1.1, 0.4], np.tanh(u)), [(0, 300)])


@pytest.fixture(scope="module", params=SHAPES, ids=str)
def network(request, experiment):
    straight = linear(request.param.straight, experiment).network
    return curved(request.param, straight, experiment, np.random.default_rng(0), 8).network


def test_the_jacobian_matches_finite_differences(network, experiment):
    runs = experiment.course(network.taps, 50).runs
    rows = np.arange(3, len(runs.modes), 2)
    jacobian = np.empty((len(rows), len(network.weights)))
    network.differentiate(runs, rows, jacobian)
    nudge = np.random.default_rng(1).normal(0, 1e-7, len(network.weights))
    up, down = (network.with_weights(network.weights + each).simulate(runs) for each in (nudge, -nudge))
    np.testing.assert_allclose(jacobian @ nudge, (up - down)[rows] / 2, atol=1e-10)


def test_the_graph_gives_what_was_trained(network, experiment):
    runs, builder = experiment.course(network.taps, 50).runs, Builder()
    given = [builder.input(name, len(network.taps) if name == "drive" else 1) for name in ("drive", *"abc")]
    machine = Machine(builder.graph({"estimate": network.observed(*given)}))
    rows = np.column_stack([runs.drive[:, :-1], runs.measured, runs.modes > 0, runs.modes == 2])
    np.testing.assert_allclose(machine.table(rows, ["estimate"])[0][:, 0], network.simulate(runs), atol=1e-6)


def test_the_simulator_is_the_same_plant_one_scan_early(network, experiment):
    graph = simulator_graph([Tag(name, -3, 3, 0, 1) for name in "uy"], [network])
    early = Machine(graph).table(experiment.u, ["plain"])[0][:, 0]
    runs = Runs(experiment.drive(np.arange(300), network.taps), np.zeros(300), np.zeros(300, np.int8))
    np.testing.assert_allclose(early[200:-1], network.simulate(runs)[201:], atol=1e-4)


def test_free_run_training_finds_a_linear_plant_that_noise_hides_from_least_squares(experiment):
    clean = lfilter([0, 0.3], [1, -0.8], experiment.u[:, 0])
    noisy = Experiment(experiment.u, clean + np.random.default_rng(2).normal(0, 0.3, 300), [(0, 300)])
    found = linear(Shape("linear", 1, 1, (1,)), noisy).network.readout[0]
    np.testing.assert_allclose(found, [0.8, 0.3, 0], atol=0.025)


def test_the_middle_of_twelve_is_their_trimmed_mean_even_with_ties():
    builder, rows = Builder(), np.random.default_rng(0).integers(6, size=(50, 12))
    machine = Machine(builder.graph({"middle": middle_signal(builder.input("members", 12))}))
    np.testing.assert_allclose(machine.table(rows, ["middle"])[0][:, 0], trim_mean(rows, 0.34, axis=1))
