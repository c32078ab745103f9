"""Timing, and simulated files to time with."""

import statistics
import subprocess
import sys
import time

import numpy as np
import polars as pl
import psutil

from softgauge.simulators.signals import lagged, wandering


def seconds(work, repeats=5):
    """The median time, and the last result."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return statistics.median(times), result


def process(*arguments, folder=None):
    """The seconds, the peak megabytes and the output of a fresh Python."""
    start, peak = time.perf_counter(), 0
    child = psutil.Popen(
        [sys.executable, *map(str, arguments)],
        cwd=folder,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )
    while True:
        peak = max(peak, child.memory_info().rss)
        try:
            out, err = child.communicate(timeout=0.01)
            break
        except subprocess.TimeoutExpired:
            continue
    if child.returncode:
        raise RuntimeError(err)
    return time.perf_counter() - start, peak / 1e6, out


def show(work, ours, peer, theirs, note=""):
    def spoken(length):
        return next(
            f"{length / size:.3g} {unit}"
            for size, unit in ((1, "s"), (1e-3, "ms"), (1e-6, "us"), (1e-9, "ns"))
            if length >= size
        )

    print(
        f"{work:44} {spoken(ours):>9}  {peer:>22} {spoken(theirs):>9}  {theirs / ours:6.1f}x  {note}",
        flush=True,
    )


def write_plant(folder, rows, tags, every):
    """history.csv, of one-minute rows, and labs.csv, with a result in `every` rows."""
    random = np.random.default_rng(0)
    causes = np.array([wandering(random, rows, 40) for _ in range(8)])
    times = np.datetime64("2024-01-01", "us") + np.arange(rows) * np.timedelta64(1, "m")
    columns = {
        f"TAG{k:03}": (
            100 + 10 * k + causes[k % 8] + causes[k % 5] * k / tags + random.normal(0, 0.2, rows)
        ).round(3)
        for k in range(tags)
    }
    quality = 2 * lagged(causes[0], 20, 30) + np.tanh(lagged(causes[1], 8, 10)) + random.normal(0, 0.1, rows)
    labs = {
        "sampled": times[::every],
        "reported": times[::every] + np.timedelta64(1, "h"),
        "quality": quality[::every],
    }
    for name, frame in (("history", {"time": times, **columns}), ("labs", labs)):
        pl.DataFrame(frame).write_csv(folder / f"{name}.csv", datetime_format="%Y-%m-%d %H:%M:%S")
