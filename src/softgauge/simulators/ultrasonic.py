"""A simulated ultrasonic cell behind an oxygen concentrator.

The gas is ideal. The cell has what no law foresees: a delay that bends with temperature, and a flow
profile that flattens as the flow rises.
"""

import numpy as np
import polars as pl

PATH_M, BORE_M, DELAY_US = 0.08, 0.007, 9.0


def transit_times(rows: int, seed: int = 0, noise: float = 1.0, drift_us: float = 0.0) -> pl.DataFrame:
    random = np.random.default_rng(seed)
    oxygen, celsius, flow = random.uniform([21, 5, 0], [95, 45, 10], (rows, 3)).round(2).T
    argon = oxygen / 100 * 0.0446
    mass = 0.028013 + oxygen / 100 * (0.031999 - 0.028013) + argon * (0.039948 - 0.028013)
    sound = np.sqrt((3.5 - argon) / (2.5 - argon) * 8.314462 * (celsius + 273.15) / mass)
    wind = flow / 60_000 / (np.pi * BORE_M**2 / 4) * (1.05 + 0.15 * np.exp(-flow / 5))
    delay = DELAY_US + drift_us + 0.0006 * (celsius - 25) ** 2
    times = [1e6 * PATH_M / (sound + way * wind) + delay for way in (1, -1)]
    readings = np.array([*times, celsius]) + noise * random.normal(0, [[0.015], [0.015], [0.04]], (3, rows))
    names = ["t_down_us", "t_up_us", "temperature_c", "oxygen_pct", "flow_lpm"]
    return pl.DataFrame(dict(zip(names, [*readings.round(4), oxygen, flow], strict=True)))
