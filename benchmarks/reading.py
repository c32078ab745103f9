"""Reading a 300 MB CSV, and fitting a year of one-minute data, beside pandas.read_csv."""

import tempfile
from pathlib import Path

from benchmarks.timing import process, show, write_plant

TIMED = "import time; {}; start = time.perf_counter(); {}; print(time.perf_counter() - start)"
PANDAS = TIMED.format("import pandas", "pandas.read_csv('history.csv', parse_dates=['time'])")
OURS = TIMED.format("from softgauge.data.reading import read", "read('history.csv')")
FIT = "fit history.csv --labs labs.csv --target quality -o m.json"


def best(code, folder):
    return min((float(out), peak) for _, peak, out in (process("-c", code, folder=folder) for _ in range(3)))


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for rows, tags in ((3_000_000, 10), (365_000, 100), (525_600, 100)):
            write_plant(folder, rows, tags, every=240)
            size = (folder / "history.csv").stat().st_size / 1e6
            (ours, our_peak), (theirs, their_peak) = best(OURS, folder), best(PANDAS, folder)
            show(
                f"read {size:.0f} MB, {tags} tags",
                ours,
                "pandas.read_csv",
                theirs,
                f"{our_peak:.0f} MB against {their_peak:.0f} MB",
            )
        fit, peak, _ = process("-m", "softgauge", *FIT.split(), folder=folder)
        print(
            f"fit that year, with 2,190 labs: {fit:.1f} s, {fit / theirs:.1f} times pandas' reading, "
            f"{peak:.0f} MB"
        )
