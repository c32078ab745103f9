"""A simulated superheater: spray water cools the steam, less and less as its valve opens."""

import numpy as np
import polars as pl

from softgauge.simulators.excitation import multilevel

INPUT, TARGET = "spray valve (%)", "steam temperature (°C)"
PERIOD = 10  # seconds


def boiler(rows: int, seed: int = 0) -> pl.DataFrame:
    """Two lags in a row. The first is quicker when the steam is hot."""
    random = np.random.default_rng(seed)
    valve = multilevel(rows, 10, 90, 12, random).round(1)
    metal = steam = 540.0
    temperatures = []
    for opening in valve:
        temperatures.append(steam)
        metal += (570 - 60 * np.tanh(opening / 70) - metal) / (7 - (steam - 540) / 10)
        steam += (metal - steam) / 4
    times = np.datetime64("2026-03-02T08:00", "us") + np.arange(rows) * np.timedelta64(PERIOD, "s")
    measured = (temperatures + random.normal(0, 0.1, rows)).round(2)
    return pl.DataFrame({"time": times, INPUT: valve, TARGET: measured})
