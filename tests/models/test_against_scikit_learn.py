import numpy as np
import pytest
from sklearn import cross_decomposition, decomposition, gaussian_process, linear_model
from sklearn.gaussian_process import kernels

from softgauge import models
from softgauge.graph import NEVER
from softgauge.models.process.evidence import Examples, Settings
from softgauge.models.process.filtering import filtered
from softgauge.models.process.posterior import Room, posterior
from softgauge.sensor import Head


def table(rows, columns, outputs=1):
    random = np.random.default_rng(rows)
    X = random.normal(size=(rows, 5)) @ random.normal(size=(5, columns)) + random.normal(
        0, 0.3, (rows, columns)
    )
    return X + 101325, X @ random.normal(size=(columns, outputs)) + random.normal(size=(rows, outputs))


@pytest.mark.parametrize(("rows", "columns", "outputs"), [(200, 12, 1), (5000, 12, 3), (20, 90, 1)])
@pytest.mark.parametrize("components", [1, 4])
def test_pls_matches_scikit_learn(rows, columns, outputs, components):
    X, Y = table(rows, columns, outputs)
    theirs = cross_decomposition.PLSRegression(components, tol=1e-18, max_iter=5000).fit(X, Y)
    ours = models.PLSRegressor(components).fit(X, Y)
    np.testing.assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-5)
    explained = (theirs.x_scores_**2).sum(axis=0) * (theirs.y_loadings_**2).sum(axis=0)
    np.testing.assert_allclose(
        ours.vip_, np.sqrt(columns * theirs.x_weights_**2 @ explained / explained.sum()), atol=1e-5
    )


def test_validation_gives_pls_as_many_components_as_the_data_has():
    random = np.random.default_rng(0)
    hidden = random.normal(size=(60, 3)) * [5, 2, 1]
    X = hidden @ random.normal(size=(3, 40)) + random.normal(0, 0.05, (60, 40))
    assert models.PLSRegressor().fit(X, hidden.sum(axis=1) + random.normal(0, 0.3, 60)).n_components_ in (
        3,
        4,
    )


def test_ridge_matches_scikit_learn():
    X, Y = table(100, 8, 2)
    ours = models.RidgeRegressor(3.0, scale=False).fit(X, Y)
    np.testing.assert_allclose(ours.coef_, linear_model.Ridge(3.0).fit(X, Y).coef_, atol=1e-7)


def test_pca_matches_scikit_learn():
    X, _ = table(300, 9)
    ours, theirs = models.PCA(4).fit(X), decomposition.PCA(4, svd_solver="full").fit(X)
    scores = theirs.transform(X)
    np.testing.assert_allclose(ours.transform(X), scores, atol=1e-7)
    np.testing.assert_allclose(
        ours.t_squared(X), (scores**2 / theirs.explained_variance_).sum(axis=1), atol=1e-7
    )
    np.testing.assert_allclose(
        ours.q(X), ((X - theirs.inverse_transform(scores)) ** 2).sum(axis=1), atol=1e-7
    )


def test_stepwise_regression_keeps_only_the_inputs_that_matter():
    X = np.random.default_rng(1).normal(size=(80, 30))
    model = models.StepwiseRegressor(20, 19).fit(
        X, 2 * X[:, 3] - X[:, 17] + np.random.default_rng(2).normal(0, 0.3, 80)
    )
    assert np.flatnonzero(model.coef_).tolist() == [3, 17]


def test_the_gaussian_process_matches_scikit_learn():
    X = np.random.default_rng(0).normal(size=(80, 2))
    y = np.sin(2 * X[:, 0]) + X[:, 1]
    settings = Settings(0.01, 0, 1, 0, 1, 0, 0, 1, 0.7, np.full(2, 0.4), np.array([1.0, 0.25]))
    ours = posterior(Examples(X, y, None, [], np.zeros(2, bool)), settings, Room(), robust=False)
    kernel = 0.7 * kernels.RBF([1, 2]) + 0.4 * kernels.DotProduct(1e-9) + 1
    theirs = gaussian_process.GaussianProcessRegressor(kernel, alpha=0.01, optimizer=None).fit(X, y)
    np.testing.assert_allclose(ours.mean(X), theirs.predict(X), atol=0.01)


def test_filtering_in_blocks_equals_the_textbook_kalman_filter():
    random = np.random.default_rng(0)
    seen, y, times = (
        random.normal(size=(300, 4)),
        random.normal(size=300),
        np.cumsum(random.uniform(0, 5, 300)),
    )
    drift, lives = np.array([0, 0.5, 0.2, 1.0]), np.array([NEVER, 20, 20, 300])
    weights, covariance = np.zeros(4), np.diag([1, 0.5, 0.2, 1.0])
    head, _ = filtered(
        Head(weights, covariance, drift, lives), seen, y, np.full(300, 0.3), times, robust=False
    )
    for row, value, gap in zip(seen, y, np.diff(times, prepend=times[0]), strict=True):
        kept = np.diag(np.exp(-gap / lives))
        weights, covariance = (
            kept @ weights,
            kept @ covariance @ kept + np.diag(drift) @ (np.eye(4) - kept**2),
        )
        gain = covariance @ row / (row @ covariance @ row + 0.3)
        weights, covariance = (
            weights + gain * (value - row @ weights),
            covariance - np.outer(gain, row @ covariance),
        )
    np.testing.assert_allclose(head.weights, weights, atol=1e-9)
    np.testing.assert_allclose(head.covariance, covariance, atol=1e-9)
