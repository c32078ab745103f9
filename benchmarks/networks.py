"""Training and estimating, beside scikit-learn, torch-levenberg-marquardt, ikpls and onnxruntime.

Training is timed to the same training error, as the median of several seeds. The peers get
standardised data for free. Each is stopped the moment it reaches the goal, and the time spent on
finding that out is not charged to it.
"""

import statistics
import time
import warnings
from itertools import cycle

import numpy as np
import onnxruntime
import pandas as pd
from onnx import TensorProto, helper, numpy_helper
from sklearn.cluster import KMeans
from sklearn.datasets import load_diabetes, load_digits, make_friedman1
from sklearn.linear_model import Ridge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.neural_network import MLPClassifier, MLPRegressor

import softgauge as sg
from benchmarks.timing import seconds, show
from softgauge import models

PATIENCE = 20  # seconds, after which a peer is said not to have reached the goal


class Reached(Exception):
    pass


def standardised(*arrays):
    return [(array - arrays[0].mean(axis=0)) / (arrays[0].std(axis=0) + 1e-12) for array in arrays]


def by_scikit_learn(solver, X, y, new_X, units, goal, seed, classes=False):
    """`goal` is in its own loss: half the MSE, or the cross-entropy."""

    class Stopping(MLPClassifier if classes else MLPRegressor):
        def _loss_grad_lbfgs(self, *arguments):
            return watched(*super()._loss_grad_lbfgs(*arguments))

        def _update_no_improvement_count(self, *_):
            watched(self.loss_)

    def watched(*results):
        if results[0] <= goal or time.perf_counter() - start > PATIENCE:
            raise Reached
        return results

    model = Stopping(
        hidden_layer_sizes=(units,),
        activation="tanh",
        solver=solver,
        alpha=0,
        learning_rate_init=0.01,
        max_iter=10**6,
        max_fun=10**6,
        tol=0,
        random_state=seed,
    )
    start = time.perf_counter()
    try:
        model.fit(X, y)
    except Reached:
        return time.perf_counter() - start, model.predict(new_X)
    return np.inf, model.predict(new_X)


def by_torch(X, y, new_X, units, goal, seed, batch):
    import torch
    import torch_levenberg_marquardt as tlm

    torch.manual_seed(seed)
    X, y, new_X = (
        torch.tensor(array.reshape(len(array), -1), dtype=torch.float32) for array in (X, y, new_X)
    )
    network = torch.nn.Sequential(
        torch.nn.Linear(X.shape[1], units), torch.nn.Tanh(), torch.nn.Linear(units, y.shape[1])
    )
    trainer, spent = tlm.training.LevenbergMarquardtModule(network, tlm.loss.MSELoss()), 0.0
    batches = cycle(zip(X.split(batch), y.split(batch), strict=True))
    while spent < PATIENCE and ((network(X) - y) ** 2).mean() > 2 * goal:
        start = time.perf_counter()
        trainer.training_step(*next(batches))
        spent += time.perf_counter() - start
    return spent, network(new_X).detach().numpy().squeeze()


def race(name, X, y, new_X, new_y, units, goal, seeds):
    """`goal` is a training MSE, or a cross-entropy where y holds classes."""
    classes = y.dtype.kind == "i"
    (Z, new_Z), level, size = standardised(X, new_X), *((0, 1) if classes else (y.mean(axis=0), y.std()))
    target, their_goal = (y, goal) if classes else ((y - level) / size, goal / size**2 / 2)

    def ours(seed):
        kind = models.BPClassifier if classes else models.BPRegressor
        spent, model = seconds(lambda: kind((units,), solver="lm", goal=goal, random_state=seed).fit(X, y), 1)
        return spent if model.stopped_by_ == "goal" else np.inf, (model.predict(new_X) - level) / size

    runners = {
        "ours": ours,
        "L-BFGS": lambda seed: by_scikit_learn("lbfgs", Z, target, new_Z, units, their_goal, seed, classes),
        "Adam": lambda seed: by_scikit_learn("adam", Z, target, new_Z, units, their_goal, seed, classes),
    }
    if not classes:
        runners["torch LM"] = lambda seed: by_torch(Z, target, new_Z, units, their_goal, seed, len(X))
    if not classes and len(X) > 10_000:
        runners["torch LM in batches"] = lambda seed: by_torch(
            Z, target, new_Z, units, their_goal, seed, 10_000
        )
    results = {}
    for runner, run in runners.items():
        time.sleep(0.3)  # the last one's threads stop spinning
        runs = [run(0)]
        runs += [run(seed) for seed in range(1, seeds)] if runs[0][0] < PATIENCE / 4 else []
        errors = [
            np.mean(found != new_y) if classes else np.mean((found * size + level - new_y) ** 2)
            for _, found in runs
        ]
        results[runner] = statistics.median(spent for spent, _ in runs), statistics.median(errors)
    (spent, error), peer = results.pop("ours"), min(results, key=results.get)
    others = ", ".join(f"{other} {each[0] / spent:.0f}x" for other, each in results.items() if other != peer)
    show(
        name,
        spent,
        peer,
        results[peer][0],
        f"test error {error:.3g} against {results[peer][1]:.3g}; {others}",
    )


def back_propagation():
    for rows, inputs, units, seeds in ((1000, 5, 8, 9), (10_000, 10, 20, 5), (100_000, 10, 20, 3)):
        data = [
            part for seed in (0, 1) for part in make_friedman1(rows, inputs, noise=0.5, random_state=seed)
        ]
        race(f"BP, Friedman {rows:,} x {inputs} x {units}", *data, units, 0.3, seeds)


def other_shapes():
    random = np.random.default_rng(0)
    for name, inputs, outputs in (("wide", 100, 1), ("10 outputs", 12, 10)):
        X = random.normal(size=(10_000, inputs))
        y = np.tanh(X @ random.normal(0, 1.5 / inputs**0.5, (inputs, 6))) @ random.normal(size=(6, outputs))
        y = (y + random.normal(0, 0.1, y.shape)).squeeze()
        race(f"BP, {name}: 5,000 x {inputs} x 8", X[:5000], y[:5000], X[5000:], y[5000:], 8, 0.012, 3)
    X, y = load_diabetes(return_X_y=True)
    race("BP, diabetes (real): 350 x 10 x 6", X[:350], y[:350], X[350:], y[350:], 6, 2400, 9)
    X, y = load_digits(return_X_y=True)
    race(
        "BP, digits (real): 1,400 x 64 x 12, 10 classes", X[:1400], y[:1400], X[1400:], y[1400:], 12, 0.02, 5
    )


def pls():
    from ikpls.numpy import PLS

    random = np.random.default_rng(0)
    X = random.normal(size=(100_000, 50))
    y = X @ random.normal(size=50) + random.normal(size=len(X))
    ours, model = seconds(lambda: models.PLSRegressor(10).fit(X, y), 9)
    theirs, peer = min(
        (seconds(lambda kind=kind: PLS(algorithm=kind).fit(X, y, 10), 9) for kind in (1, 2)),
        key=lambda run: run[0],
    )
    apart = np.abs(model.predict(X[:99]) - peer.predict(X[:99], 10).ravel()).max()
    show("PLS, 100,000 x 50, 10 components", ours, "ikpls", theirs, f"estimates agree to {apart:.0e}")


def rbf():
    for rows in (2000, 50_000):
        (X, y), (new_X, new_y) = (make_friedman1(rows, 5, noise=0.5, random_state=seed) for seed in (0, 1))
        Z, new_Z = standardised(X, new_X)
        ours, model = seconds(lambda X=X, y=y: models.RBFRegressor(80).fit(X, y))
        gamma = 0.5 / model.widths_[0] ** 2  # the peer is told the width that we searched for

        def peer(Z=Z, y=y, gamma=gamma):
            centres = KMeans(80, n_init=1, random_state=0).fit(Z).cluster_centers_
            return centres, Ridge(1e-6).fit(rbf_kernel(Z, centres, gamma), y)

        theirs, (centres, ridge) = seconds(peer)
        errors = (
            np.mean((found - new_y) ** 2)
            for found in (model.predict(new_X), ridge.predict(rbf_kernel(new_Z, centres, gamma)))
        )
        show(
            f"RBF, {rows:,} x 5, 80 centres",
            ours,
            "KMeans + Ridge",
            theirs,
            "test error {:.3g} against {:.3g}".format(*errors),
        )


def plain_onnx(model):
    """The same network as a converter would write it, with the scaling folded into the weights."""
    (hidden, last), scale = model.weights_, model.scale_
    first = hidden[:, :-1] / scale.spread
    weights = {
        "w1": first.T,
        "b1": hidden[:, -1] - first @ scale.centre,
        "w2": last[:, :-1].T * model.size_,
        "b2": last[:, -1] * model.size_ + model.level_,
    }
    steps = [
        ("Gemm", ["x", "w1", "b1"], ["net"]),
        ("Tanh", ["net"], ["hidden"]),
        ("Gemm", ["hidden", "w2", "b2"], ["y"]),
    ]
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [None, None]) for name in "xy")
    constants = [numpy_helper.from_array(values.astype(np.float32), name) for name, values in weights.items()]
    graph = helper.make_graph([helper.make_node(*step) for step in steps], "bp", [x], [y], constants)
    return helper.make_model(
        graph, ir_version=8, opset_imports=[helper.make_opsetid("", 18)]
    ).SerializeToString()


def estimating():
    X, y = make_friedman1(1_000_000, 10, noise=0.5, random_state=0)
    model, single = models.BPRegressor((20,), max_iter=20).fit(X[:2000], y[:2000]), X.astype(np.float32)
    ours, found = seconds(lambda: model.predict(single), 9)
    session = onnxruntime.InferenceSession(plain_onnx(model))
    theirs, expected = seconds(lambda: session.run(None, {"x": single})[0], 9)
    show(
        "predict 1,000,000 x 10 x 20, float32",
        ours,
        "onnxruntime",
        theirs,
        f"agree to {np.abs(found - expected[:, 0]).max():.0e}",
    )

    history = pd.DataFrame(X[:3000], pd.date_range("2024", periods=3000, freq="min")).add_prefix("tag")
    peer = MLPRegressor(hidden_layer_sizes=(20,), activation="tanh", max_iter=5).fit(X[:200], y[:200])
    theirs = seconds(lambda: [peer.predict(X[row : row + 1]) for row in range(3000)])[0] / 3000
    scans = list(zip(history.index.to_pydatetime(), history.to_dict("records"), strict=True))
    for family, settings in (("bp", {"hidden_layer_sizes": 20}), ("auto", None)):
        sensor = sg.fit(
            history.assign(y=y[:3000])[:400], target="y", model=family, settings=settings, force=list(history)
        )

        def scanned(tracker):
            return seconds(lambda: [tracker.step(*scan).value for scan in scans], 1)[0] / len(scans)

        ours = statistics.median(scanned(sensor.start()) for _ in range(5))
        show(
            f"tracker.step, {family}, with checks and interval",
            ours,
            "scikit-learn, one row",
            theirs,
            f"{sensor.graph.multiply_adds:,} multiply-adds",
        )


def main():
    warnings.simplefilter("ignore")
    for part in (pls, rbf, estimating, back_propagation, other_shapes):
        part()
