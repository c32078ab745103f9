"""A simulated warehouse with beacons: path loss, shadows that belong to a place, and fading."""

import numpy as np
import polars as pl

from softgauge.arrays import Array

SIZE = np.array([30.0, 20.0])
BEACONS = np.array([[1, 1], [15, 0], [29, 2], [8, 10], [22, 10], [0, 19], [14, 20], [30, 18]], float)
NAMES = [f"B{number}" for number in range(1, len(BEACONS) + 1)]
DEAF_BELOW = -88.0


def readings(positions: Array, seed: int, fading_db: float = 3.0) -> pl.DataFrame:
    building, random = np.random.default_rng(7), np.random.default_rng(seed)
    waves, phases = building.normal(0, 0.3, (2, len(NAMES) * 12)), building.uniform(0, 6.3, len(NAMES) * 12)
    shadows = 1.2 * np.cos(positions @ waves + phases).reshape(len(positions), len(NAMES), 12).sum(axis=2)
    apart = np.hypot(np.linalg.norm(positions[:, None] - BEACONS, axis=2), 1.5)
    dbm = (-52 - 24 * np.log10(apart) + shadows + random.normal(0, fading_db, apart.shape)).round()
    columns = [*positions.T.round(2), *np.where(dbm < DEAF_BELOW, np.nan, dbm).T]
    return pl.DataFrame(dict(zip(["x", "y", *NAMES], columns, strict=True)), nan_to_null=True)


def survey(spacing: float = 2.5, repeats: int = 5) -> pl.DataFrame:
    axes = [np.arange(0, side + 1e-9, spacing) for side in SIZE]
    return readings(np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 2).repeat(repeats, axis=0), seed=0)


def anchors() -> pl.DataFrame:
    return pl.DataFrame({"name": NAMES, "x": BEACONS[:, 0], "y": BEACONS[:, 1]})


def walk(seconds: int, seed: int = 1) -> pl.DataFrame:
    """A figure of eight, at a little under 1 m/s."""
    turn = np.arange(seconds) / 18
    positions = SIZE / 2 + np.column_stack([13 * np.sin(turn), 8 * np.sin(2 * turn)])
    times = np.datetime64("2025-03-03T09:00", "us") + np.arange(seconds) * np.timedelta64(1, "s")
    return readings(positions, seed).insert_column(0, pl.Series("time", times))
