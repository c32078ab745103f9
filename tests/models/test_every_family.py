"""One set of promises, held to by every estimator."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import load_wine, make_friedman1
from sklearn.utils.estimator_checks import check_estimator

from softgauge import InputError, models
from softgauge.graph.machine import Machine

REGRESSORS = [
    getattr(models, name)() for name in models.__all__ if name.endswith("Regressor") and "Elman" not in name
]
REGRESSORS.append(models.ElmanRegressor(3, max_iter=30))
CLASSIFIERS = [
    getattr(models, name)() for name in models.__all__ if name.endswith("Classifier") and "Elman" not in name
]
CLASSIFIERS.append(models.ElmanClassifier(3, max_iter=30))
VARIANTS = [
    models.BPRegressor((5, 4), activation=["relu", "logistic"], output="logistic"),
    models.BPRegressor((4,), activation="saturating", output="tanh", normalise="min-max"),
    *(
        models.BPRegressor((4,), activation=name, max_iter=20)
        for name in ("step", "bipolar-step", "boltzmann")
    ),
    models.RBFRegressor(8, centres="ols", tune=True),
    models.RBFRegressor(8, centres="subtractive"),
]


def friedman(rows=200):
    X, y = make_friedman1(rows, 6, noise=0.5, random_state=0)
    return X * [1, 10, 3, 1, 1e-3, 1] + [0, 0, 101325, 0, 0, 0], np.column_stack([y, 500 + 20 * X[:, 0]])


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("model", [*REGRESSORS, *CLASSIFIERS, models.PCA()], ids=repr)
def test_scikit_learn_accepts_it(model):
    quicker = {"max_iter": 12} if "max_iter" in model.get_params() else {}
    results = check_estimator(clone(model).set_params(**quicker), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 30


@pytest.mark.parametrize("model", REGRESSORS + VARIANTS, ids=repr)
def test_the_graph_gives_the_estimates_and_a_seed_gives_the_same_model(model):
    X, Y = friedman()
    estimates = clone(model).fit(X, Y).predict(X)
    (from_graph,) = Machine(clone(model).fit(X, Y).to_graph()).table(X, ["y"])
    np.testing.assert_allclose(from_graph, estimates, rtol=1e-9)


@pytest.mark.parametrize("model", CLASSIFIERS, ids=repr)
def test_classifiers_tell_wines_apart_and_their_graphs_agree(model):
    X, y = load_wine(return_X_y=True)
    order = np.random.default_rng(0).permutation(len(X))
    X, y = X[order], np.array(["a", "b", "c"])[y[order]]
    fitted = clone(model).fit(X[:120], y[:120])
    assert fitted.score(X[120:], y[120:]) > 0.9
    (from_graph,) = Machine(fitted.to_graph()).table(X, ["y"])
    np.testing.assert_allclose(from_graph, fitted.predict_proba(X), atol=1e-9)


@pytest.mark.parametrize("model", REGRESSORS, ids=repr)
def test_bad_numbers_and_a_single_row_are_refused(model):
    X, Y = friedman(600)
    for bad in (np.nan, np.inf):
        spoiled = X.copy()
        spoiled[301, 2] = bad
        with pytest.raises(InputError, match="NaN or infinity"):
            clone(model).fit(spoiled, Y)
    with pytest.raises(InputError, match="1 sample"):
        clone(model).fit(X[:1], Y[:1])


@pytest.mark.parametrize("model", REGRESSORS, ids=repr)
def test_a_constant_column_is_ignored_and_a_constant_target_is_repeated(model):
    X, Y = friedman()
    X[:, 5] = 0.1
    fitted = clone(model).fit(X, Y[:, 0])
    moved = X + np.eye(6)[5]
    np.testing.assert_allclose(fitted.predict(moved), fitted.predict(X))
    assert fitted.score(X, Y[:, 0]) > 0.6
    np.testing.assert_allclose(clone(model).fit(X, np.full(len(X), 7.0)).predict(X), 7.0)


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-11), (np.float32, 1e-4)])
def test_a_long_table_gets_the_estimates_of_a_short_one(monkeypatch, dtype, tolerance):
    random = np.random.default_rng(0)
    X = random.normal(size=(1200, 7))
    model = models.BPRegressor((6, 3), max_iter=5).fit(X, 5 + np.sin(X[:, :2]))
    rows = X * np.geomspace(1e-3, 1e3, len(X))[:, None]
    expected = model.predict(rows)
    monkeypatch.setattr("softgauge.models.bp.WORTH_COMPILING", 0)
    np.testing.assert_allclose(model.predict(rows.astype(dtype)), expected, atol=tolerance, rtol=0)
