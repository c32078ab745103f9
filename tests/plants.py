"""Small simulated plants whose truth is known, and sensors fitted to them once."""

from functools import cache

import numpy as np
import pandas as pd

import softgauge as sg
from softgauge.simulators.signals import lagged, stepping, wandering

FAMILIES = ["auto", "linear", "ridge", "pls", "stepwise", "bp", "rbf", "elman", "fuzzy"]
SETTINGS = {
    "bp": {"hidden_layer_sizes": 4},
    "rbf": {"n_centres": 8},
    "elman": {"hidden_units": 3, "max_iter": 15},
}
STEP = pd.Timedelta("10min")


def plant(rows=4000, every=16, useless=1, seed=0, noise=0.1, drift=0.3):
    """quality = 60 + 2 temperature (after 60 min, lag 40 min) - 0.5 flow (after 20 min, lag 20 min)."""
    random = np.random.default_rng(seed)
    temperature, flow = (stepping(random, rows, 25) + 0.5 * wandering(random, rows, 6) for _ in range(2))
    truth = 60 + 2 * lagged(temperature, 4, 6) - lagged(flow, 2, 2) + drift * wandering(random, rows, 600)
    tags = {"temperature": 80 + temperature, "flow": 30 + 2 * flow}
    tags |= {f"other {k}": 101325 + 3 * wandering(random, rows, 30) for k in range(useless)}
    times = pd.date_range("2024-01-01", periods=rows, freq=STEP, name="time")
    taken = np.arange(every, rows, every)
    labs = {"sampled": times[taken], "reported": times[taken] + 9 * STEP}
    labs["quality"] = truth[taken] + random.normal(0, noise, len(taken))
    return pd.DataFrame(tags, times), pd.DataFrame(labs), pd.Series(truth, times)


def halves(**settings):
    """The first three quarters, to fit on, and the whole."""
    history, labs, truth = plant(**settings)
    end = history.index[len(history) * 3 // 4]
    return (history[:end], labs[labs.reported <= end]), (history, labs), truth[end:]


@cache
def sensor(model="auto", **settings):
    past, _, _ = halves()
    return sg.fit(*past, "quality", model=model, settings=SETTINGS.get(model), max_kb=75, **settings)


def table(rows=150, seed=0):
    """Unrelated rows, with words."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame({"a": random.uniform(0, 3, rows), "b": random.normal(50, 5, rows)})
    frame["kind"] = random.choice(["steel", "wood, oak", "brick"], rows)
    frame["y"] = (
        np.sin(2 * frame.a) + 0.2 * frame.b + 2 * (frame.kind == "steel") + random.normal(0, 0.05, rows)
    )
    frame["z"] = frame.a * frame.b + random.normal(0, 1, rows)
    frame["grade"] = np.where(frame.a + frame.b / 5 > 11.5, "high", "low")
    return frame


@cache
def table_sensor(*targets, model="auto"):
    return sg.fit(table(), target=list(targets), inputs=["a", "b", "kind"], model=model, max_kb=50)
