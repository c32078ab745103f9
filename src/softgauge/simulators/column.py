"""A simulated ethylbenzene column, whose overhead purity is sampled every two hours.

The impurity follows the sensitive tray's temperature at constant pressure and the reflux, with
lags, and fouling makes it drift. The record has the faults that real ones have.
"""

import numpy as np
import polars as pl

from softgauge.simulators.signals import lagged, stepping, wandering

ROWS_PER_SAMPLE = 24  # of five minutes
TARGET = "purity"


def column(samples: int, seed: int = 0) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The history, and the lab results."""
    random, rows = np.random.default_rng(seed), (samples + 8) * ROWS_PER_SAMPLE

    def noisy(values: np.ndarray, noise: float) -> np.ndarray:
        return (values + random.normal(0, noise, rows)).round(3)

    pressure, reflux = 1.5 * wandering(random, rows, 150), 2 * stepping(random, rows, 120)
    boil_up, feed = (
        stepping(random, rows, 90) + 0.4 * wandering(random, rows, 20),
        wandering(random, rows, 200),
    )
    profile = lagged(1.2 * boil_up + 0.5 * feed - 0.2 * reflux, 4)  # the tray's temperature, pressure aside
    fouling = 0.12 * wandering(random, rows, 4000)
    impurity = 0.6 * np.exp(0.2 * lagged(profile, 6, 4) - 0.07 * lagged(reflux, 10, 9) + fouling)
    tags = {
        "top pressure (kPa)": noisy(120 + pressure, 0.08),
        "top temperature (°C)": noisy(
            142.3 + 0.32 * pressure + 0.05 * profile + 0.1 * wandering(random, rows, 60), 0.05
        ),
        "tray temperature (°C)": noisy(151 + 0.32 * pressure + profile, 0.08),
        "bottom temperature (°C)": noisy(
            196 + 0.35 * pressure + lagged(0.8 * boil_up + 1.5 * feed, 15), 0.15
        ),
        "reflux (t/h)": noisy(42 + reflux, 0.15),
    }
    tags["tray temperature (°C)"][random.integers(rows, size=5)] += 40  # spikes
    stuck, shut = rows // 3, slice(rows // 2, rows // 2 + 150)
    tags["top temperature (°C)"][stuck : stuck + 200] = tags["top temperature (°C)"][stuck]
    tags["reflux (t/h)"][rows * 9 // 10 : rows * 9 // 10 + 40] = np.nan
    for name, values in tags.items():
        values[shut] = noisy(101.3 if "kPa" in name else 25.0 * ("°C" in name), 0.05)[shut]  # type: ignore[arg-type]
    times = np.datetime64("2025-01-06T00:00", "us") + np.arange(rows) * np.timedelta64(5, "m")
    taken = np.arange(ROWS_PER_SAMPLE, rows, ROWS_PER_SAMPLE)
    taken = taken[(taken < shut.start) | (taken >= shut.stop)][:samples]
    purity = noisy(100 - impurity, 0.015)[taken]
    purity[len(taken) // 4] -= 9  # a slip of the pen
    waits = random.integers(45, 110, len(taken)) * np.timedelta64(1, "m")
    labs = {"sampled": times[taken], "reported": times[taken] + waits, TARGET: purity}
    return pl.DataFrame({"time": times, **tags}, nan_to_null=True), pl.DataFrame(labs)
