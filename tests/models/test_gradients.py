"""Every derivative, against finite differences."""

import numpy as np
import pytest

from softgauge.models.elman import Recurrent
from softgauge.models.losses import NetworkLoss
from softgauge.models.perceptron import Perceptron
from softgauge.models.process.evidence import Beliefs, Block, Examples, Prior, posterior_cost
from softgauge.models.rbf import Radial
from softgauge.models.transfers import TRANSFERS

SMOOTH = [name for name, transfer in TRANSFERS.items() if transfer.slope]
NETWORKS = {
    name: Perceptron((3, 4, 3, 2), (TRANSFERS[name], TRANSFERS["tanh"], TRANSFERS["logistic"]))
    for name in SMOOTH
}
NETWORKS |= {"rbf": Radial(3, 4, 2), "elman": Recurrent(3, 4, 2)}


def differences(function, point, step=1e-6):
    return np.array(
        [(function(point + move) - function(point - move)) / (2 * step) for move in step * np.eye(len(point))]
    )


@pytest.mark.parametrize("classifies", [False, True])
@pytest.mark.parametrize("name", NETWORKS)
def test_gradient_jacobian_and_curvature(name, classifies):
    network, random = NETWORKS[name], np.random.default_rng(0)
    inputs, weights = (
        np.vstack([random.normal(size=(3, 30)), np.ones(30)]),
        random.normal(0, 0.4, network.size),
    )
    loss = NetworkLoss(network, inputs, np.eye(2)[random.integers(2, size=30)].T, classifies, decay=0.01)
    gradient, curvature = loss.curvature(weights)
    for found in (gradient, loss.gradient(weights)[1]):
        np.testing.assert_allclose(found, differences(loss.value, weights), atol=1e-7)
    expected = differences(lambda w: network.forward(w, inputs, slice(None))[0], weights)
    trace = network.forward(weights, inputs, slice(None))[1]
    for output, seed in enumerate(np.eye(2)[:, :, None]):
        np.testing.assert_allclose(network.jacobian(weights, trace, seed), expected[:, output], atol=1e-7)
    if not classifies:
        flat = expected.reshape(len(weights), -1)
        np.testing.assert_allclose(curvature, 2 * flat @ flat.T / 60 + 0.02 * np.eye(len(weights)), atol=1e-7)


@pytest.mark.parametrize("timed", [False, True])
@pytest.mark.parametrize("curved", [False, True])
def test_the_gradient_of_the_evidence(timed, curved):
    random = np.random.default_rng(0)
    X, times = random.normal(size=(70, 4)), np.cumsum(random.uniform(1, 9, 70))
    examples = Examples(
        X, np.sin(X[:, 0]) + X[:, 1], times if timed else None, [np.array([0, 0, 1, 1])], np.arange(4) == 3
    )
    prior, blocks = Prior(examples, Beliefs(curved)), [Block(examples, np.arange(70))]
    u = random.normal(0, 0.3, prior.loadings.shape[1])
    expected = differences(lambda point: posterior_cost(prior, blocks, point)[0], u, 2e-3)
    np.testing.assert_allclose(posterior_cost(prior, blocks, u)[1], expected, atol=0.01, rtol=1e-3)
