"""identify, the loop and optimize beside the usual recipes, on simulated plants. Times are CPU times."""

import time
import warnings

import numpy as np
from scipy.stats import qmc
from sklearn.compose import TransformedTargetRegressor
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import softgauge as sg
from benchmarks.timing import show
from softgauge.build.control.identification import identify
from softgauge.build.control.search import Wishes
from softgauge.build.control.tuning import tune
from softgauge.control import Aim, optimize
from softgauge.cores import one_blas_thread
from softgauge.simulators import boiler, kiln


def spent(work):
    start = time.process_time()
    result = work()
    return time.process_time() - start, result


def network(X, y):
    net = MLPRegressor(
        hidden_layer_sizes=(20,), activation="tanh", solver="lbfgs", max_iter=400, random_state=0
    )
    return TransformedTargetRegressor(make_pipeline(StandardScaler(), net), transformer=StandardScaler()).fit(
        X, y
    )


def dynamics():
    record, later = boiler.boiler(2000), boiler.boiler(1000, seed=1)
    (u, y), (new_u, new_y) = (
        each.select(boiler.INPUT, boiler.TARGET).to_numpy().T for each in (record, later)
    )
    quick = Wishes("bp", 2, 2, (1,), members=1, effort=0.01)
    identify(record[:100], boiler.INPUT, boiler.TARGET, quick)  # loads the compiled loops
    ours, model = spent(lambda: identify(record, boiler.INPUT, boiler.TARGET, quick).model)
    theirs, peer = spent(lambda: network(np.column_stack([y[1:-1], y[:-2], u[1:-1], u[:-2]]), y[2:]))

    def simulate():
        run = list(new_y[:25])
        for k in range(25, len(new_u)):
            run.append(peer.predict([[run[-1], run[-2], new_u[k - 1], new_u[k - 2]]])[0])
        return run

    runs = spent(lambda: model.predict(later, free_run=True)[boiler.TARGET].to_numpy()), spent(simulate)
    errors = [np.sqrt(np.mean((run - new_y)[25:] ** 2)) for _, run in runs]
    note = "free-run RMSE {:.3f} against {:.3f}".format(*errors)
    show("identify, given the orders, 2,000 rows", ours, "scikit-learn NARX", theirs, note)
    show("free run, 1,000 rows", runs[0][0], "scikit-learn NARX", runs[1][0])
    seconds, tuning = spent(lambda: tune(model, (10, 90)))
    loop = tuning.controller.start()
    step = spent(lambda: [loop.step(540.0, 540.1) for _ in range(20_000)])[0] / 20_000
    print(f"tune: {seconds:.1f} s. One scan of the loop: {step * 1e6:.1f} us. Neither has a peer.")


def advice():
    history, now = kiln.kiln(1000), kiln.kiln(30, seed=1).drop(kiln.TARGETS)
    sensor = sg.fit(history, target=kiln.TARGETS, model="gp")
    peer = network(history.drop(kiln.TARGETS).to_numpy(), history.select(kiln.TARGETS).to_numpy())
    settings = history.select(kiln.SETTINGS).to_numpy()
    box = qmc.scale(qmc.Sobol(3, seed=0).random(2**16), settings.min(axis=0), settings.max(axis=0))

    def best(row):
        found = peer.predict(np.column_stack([np.tile(row[:2], (len(box), 1)), box]))
        return box[np.where((found[:, 1:] <= [400, 2]).all(axis=1), found[:, 0], -np.inf).argmax()]

    aim = Aim(adjust=list(kiln.SETTINGS), maximize="efficiency", limits=["nox<=400", "unburnt<=2"])
    ours = spent(lambda: optimize(sensor, now, aim).select(kiln.SETTINGS).to_numpy())
    theirs, broken = spent(lambda: np.array([best(row) for row in now.to_numpy()])), []
    for _, chosen in (ours, theirs):
        truth = kiln.response(dict(zip(now.columns, [*now.to_numpy().T[:2], *chosen.T], strict=True)))
        broken.append(np.mean((truth["nox"] > 400) | (truth["unburnt"] > 2)))
    note = "breaks a limit in {:.0%} of rows against {:.0%}".format(*broken)
    show("optimize, one row", ours[0] / len(now), "scikit-learn and Sobol", theirs[0] / len(now), note)


def main():
    warnings.simplefilter("ignore")
    with one_blas_thread():
        dynamics()
        advice()
