"""A simulated lime kiln: an invented response with a real one's trade-offs, not a physical model.

More fuel burns the lime through but wastes heat and makes NOx. Less air saves heat until the fuel no
longer burns out. A slower kiln gives the stone more time, and loses more through its shell.
"""

from collections.abc import Mapping

import numpy as np
import polars as pl

from softgauge.arrays import Array

SETTINGS = ("gas", "air", "speed")
TARGETS = ("efficiency", "nox", "unburnt")


def response(state: Mapping[str, Array]) -> dict[str, Array]:
    oxygen = state["air"] / (9.6 * state["gas"]) - 1
    burnout = 1 / (1 + 0.3 * np.exp(-oxygen / 0.05))
    flame = 8.5 * state["gas"] * burnout / state["stone"] / (1 + 0.2 * oxygen) - 0.012 * state["moisture"]
    soak = flame * (1.2 / state["speed"]) ** 0.25
    return {
        "efficiency": 72 * burnout / (0.55 + 0.45 * flame) - 18 * oxygen - 4 / state["speed"],
        "nox": 700 * np.exp(3.5 * (flame - 1)) * np.sqrt(np.abs(oxygen)),
        "unburnt": 0.5 + 12 / (1 + np.exp(12 * (soak - 0.82))),
    }


def kiln(rows: int, seed: int = 0) -> pl.DataFrame:
    """Steady states under cautious operators, who keep gas in step with stone, and air with gas."""
    random = np.random.default_rng(seed)
    state = {"stone": random.uniform(30, 42, rows), "moisture": random.uniform(0.5, 4, rows)}
    state["gas"] = state["stone"] * random.normal(0.131, 0.005, rows)
    state["air"] = 9.6 * state["gas"] * random.normal(1.27, 0.05, rows)
    state["speed"] = random.normal(1.2, 0.1, rows)
    state |= {name: v + random.normal(0, 0.12 * v.std(), rows) for name, v in response(state).items()}
    return pl.DataFrame({name: values.round(3) for name, values in state.items()})
