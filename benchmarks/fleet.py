"""100 recipes on one Dask worker process and on two, and on this machine's cores."""

import tempfile
from pathlib import Path

from distributed import LocalCluster

from benchmarks.timing import process, show, write_plant

RECIPES = 100


def main():
    with tempfile.TemporaryDirectory() as name:
        folder, times = Path(name), {}
        write_plant(folder, 20_000, 24, every=160)
        for number in range(RECIPES):
            inputs = [f"TAG{(number + step) % 24:03}" for step in (0, 3, 7, 12)] + ["TAG000", "TAG001"]
            (folder / f"s{number}.toml").write_text(
                f'data = "history.csv"\nlabs = "labs.csv"\ntarget = "quality"\ninputs = {inputs}'
            )

        def fleet(output, *options):
            return process("-m", "softgauge", "fleet", ".", "-o", output, *options, folder=folder)[0]

        for workers in (1, 2):
            with LocalCluster(
                n_workers=workers, threads_per_worker=1, dashboard_address="127.0.0.1:0"
            ) as cluster:
                times[workers] = fleet(f"dask{workers}", "--scheduler", cluster.scheduler_address)
        show(f"{RECIPES} recipes, two Dask workers", times[2], "one worker", times[1])
        show(f"{RECIPES} recipes, local cores", fleet("local"), "one worker", times[1])
        print(f"again, with nothing changed: {fleet('local'):.1f} s")
