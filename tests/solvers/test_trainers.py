import numpy as np
import pytest
from scipy.optimize import rosen, rosen_der
from sklearn.datasets import make_friedman1

from softgauge import InputError
from softgauge.models import BPClassifier, BPRegressor, ElmanRegressor, RBFRegressor
from softgauge.simulators.signals import lagged
from softgauge.solvers import quasi_newton

X, Y = make_friedman1(300, 5, noise=0.3, random_state=0)


@pytest.mark.parametrize("solver", ["lm", "bfgs", "cg", "adam", "gd", "gda", "sgd", "es"])
def test_every_trainer_finds_the_least_squares_line(solver):
    design = np.column_stack([X, np.ones(len(X))])
    least = np.mean((design @ np.linalg.lstsq(design, Y)[0] - Y) ** 2)
    settings = {
        "sgd": {"learning_rate": 0.001, "max_iter": 15},
        "es": {"max_iter": 150},
        "gd": {"momentum": 0.9},
    }
    model = BPRegressor((), solver=solver, **settings.get(solver, {})).fit(X, Y)
    assert np.mean((model.predict(X) - Y) ** 2) == pytest.approx(least, rel=0.01)
    assert model.loss_curve_[-1] == pytest.approx(least, rel=0.01)


def test_training_stops_on_the_goal_the_epoch_limit_or_validation():
    reached = BPRegressor((8,), solver="lm", goal=2.0).fit(X, Y)
    assert reached.stopped_by_ == "goal"
    assert np.mean((reached.predict(X) - Y) ** 2) <= 2.0 < reached.loss_curve_[-2]
    limited = BPRegressor((8,), solver="cg", max_iter=7).fit(X, Y)
    assert (limited.stopped_by_, len(limited.loss_curve_)) == ("epochs", 8)
    noise = np.random.default_rng(0).normal(size=len(X))
    early = BPRegressor((20,), solver="lm", validation_fraction=0.3).fit(X, noise)
    assert early.stopped_by_ == "validation"
    assert np.mean((early.predict(X[210:]) - noise[210:]) ** 2) == pytest.approx(
        early.validation_curve_.min(), rel=1e-4
    )


def test_bayesian_regularisation_keeps_a_large_network_from_learning_noise():
    new_X, new_Y = make_friedman1(1000, 5, noise=0, random_state=1)
    noisy = Y + np.random.default_rng(0).normal(0, 2, len(Y))
    errors = [
        np.mean((BPRegressor((25,), solver=solver).fit(X, noisy).predict(new_X) - new_Y) ** 2)
        for solver in ("lm-br", "lm")
    ]
    assert errors[0] < errors[1] / 3


def test_a_rate_of_zero_keeps_its_layer_as_it_was_given():
    start = BPRegressor((3,), max_iter=0).fit(X, Y).weights_
    model = BPRegressor((3,), init=start, solver="gd", learning_rate=[0, 0.05], max_iter=20).fit(X, Y)
    np.testing.assert_array_equal(model.weights_[0], start[0])
    assert np.abs(model.weights_[1] - start[1]).max() > 0.01


def test_a_diverging_rate_is_explained():
    with pytest.raises(InputError, match="Lower the rate"):
        BPRegressor(solver="gd", learning_rate=50).fit(X, Y)


def test_step_units_learn_exclusive_or_by_evolution():
    corners = np.array([[0, 0], [0, 1], [1, 0], [1, 1]] * 5)
    model = BPClassifier((4,), activation="step", goal=0.1, restarts=3).fit(corners, corners.sum(axis=1) % 2)
    assert (model.solver_, model.predict(corners[:4]).tolist()) == ("es", [0, 1, 1, 0])


@pytest.mark.parametrize("sizing", ["grow", "prune"])
def test_sizing_finds_how_few_units_made_the_data(sizing):
    y = (
        np.tanh(4 * X[:, 0] - 2)
        - np.tanh(3 * X[:, 1] - 3 * X[:, 2])
        + np.random.default_rng(0).normal(0, 0.02, len(X))
    )
    assert BPRegressor((8,), sizing=sizing).fit(X, y).hidden_layer_sizes_[0] in (2, 3)


def test_a_network_too_large_for_levenberg_marquardt_takes_adam():
    assert BPRegressor((60, 60), max_iter=2).fit(X, Y).solver_ == "adam"


def test_tuning_improves_an_rbf_network():
    plain, tuned = (RBFRegressor(6, tune=tune).fit(X, Y).score(X, Y) for tune in (False, True))
    assert 1 - tuned < (1 - plain) / 3


def test_an_elman_network_learns_a_lag_that_a_static_one_cannot():
    u = np.random.default_rng(0).normal(size=(900, 1))
    y = np.tanh(3 * lagged(u[:, 0], 5))
    assert (
        ElmanRegressor(4).fit(u[:600], y[:600]).score(u, y)
        > 0.97
        > 0.5
        > BPRegressor(4).fit(u, y).score(u, y)
    )


def test_quasi_newton_finds_the_bottom_of_rosenbrocks_valley():
    found = quasi_newton(lambda x: (rosen(x), rosen_der(x)), np.zeros(5), 300, 1e-14)
    np.testing.assert_allclose(found, 1, atol=1e-4)
