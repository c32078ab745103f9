"""Every feature on a small, a usual and a ten-times input, with peak memory. All data is simulated.

Each job is timed as a command, and at its small size again in a Python that has done it before, which
shows what starting up costs. `python -m benchmarks.interfaces NAME...` runs only the features named.
"""

import io
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import chdir, redirect_stderr, redirect_stdout
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.timing import process, seconds, write_plant
from softgauge.apps.diagnose import STARTER
from softgauge.cli.commands import app
from softgauge.simulators import boiler, buildings, kiln, radio, shake, steel, street, ultrasonic
from softgauge.simulators.flames import Camera, flame
from softgauge.vision import images

REPLAY = """period = "1min"
[links.file]
kind = "csv"
path = "history.csv"
replay = true
[sensors.q]
model = "m.json"
inputs = "file"
labs = "labs.csv"
"""


def plant(folder, rows, random):
    write_plant(folder, rows, 20, every=120)
    labs = pl.read_csv(folder / "labs.csv")
    labs[: len(labs) * 3 // 4].write_csv(folder / "past.csv")
    (folder / "plant.toml").write_text(REPLAY)
    (folder / "m.toml").write_text('data = "history.csv"\nlabs = "past.csv"\ntarget = "quality"\n')


def tables(**makers):
    def write(folder, size, random):
        for name, make in makers.items():
            make(size).write_csv(folder / f"{name}.csv")

    return write


def cases(count):
    drawn = pl.read_csv(STARTER).drop("case").sample(count, with_replacement=True, seed=0)
    return drawn.with_columns(pl.col("voltage_v") + np.random.default_rng(0).normal(0, 2, count))


def flames(folder, count, random):
    camera = Camera()
    for kelvin in range(1000, 2101, 100):
        images.write(folder / "black" / f"{kelvin}K.png", camera.black_body(kelvin, random))
    for number in range(count):
        images.write(folder / "new" / f"{number}.jpg", camera.counts(*flame(480, 640, 1900, random), random))


def surfaces(folder, count, random):
    for number, name in enumerate(np.resize([steel.SOUND, *steel.DEFECTS], count)):
        images.write(folder / "train" / name / f"{number}.png", steel.sample(name, random))
    images.write(folder / "strip.png", steel.strip(8 * count, 800, list(steel.DEFECTS)[:2], random)[0])


def cars(folder, count, random):
    few = [street.car(random)[0] for _ in range(5)]
    for number in range(count):
        images.write(folder / "new" / f"{number}.jpg", few[number % 5])


def burst(folder, pixels, random):
    height = round((0.75 * pixels) ** 0.5)
    scene = street.car(random, height / 6, worn=False, size=(2 * height, 2 * (4 * height // 3)))[0]
    for number, frame in enumerate(shake.burst([scene] * 16, 2, random)):
        images.write(folder / "frames" / f"{number:02}.png", frame)


PREDICT = "predict m.json a.csv -o out.csv"
FEATURES = {  # the unit of size, the usual size, what writes the input, and the commands
    "sensor": (
        "rows",
        40_000,
        plant,
        "inspect history.csv",
        "fit --recipe m.toml -o m.json",
        "predict m.json history.csv --labs labs.csv -o out.csv",
        "evaluate m.json history.csv --labs labs.csv",
        "export m.json --to c -o c",
        "export m.json --to st -o st",
        "export m.json --to onnx -o onnx",
        "run plant.toml",
        "history plant.toml q -o out.csv",
    ),
    "control": (
        "rows",
        2000,
        tables(a=boiler.boiler),
        "identify a.csv --input 'spray valve' --target 'steam temperature' -o m.json",
        f"{PREDICT} --free-run",
        "tune m.json --limits 10 90 -o pid.json",
    ),
    "kiln": (
        "rows",
        1000,
        tables(a=kiln.kiln, now=lambda rows: kiln.kiln(rows // 10, seed=1)),
        "fit a.csv --target efficiency --target nox -o m.json",
        "optimize m.json now.csv --adjust gas --adjust air --maximize efficiency --limit nox<=400 -o out.csv",
    ),
    "oxygen": ("points", 200, tables(a=ultrasonic.transit_times), "oxygen fit a.csv -o m.json", PREDICT),
    "locate": (
        "positions",
        100,
        tables(
            survey=lambda count: radio.survey((600 / count) ** 0.5), a=lambda count: radio.walk(10 * count)
        ),
        "locate fit survey.csv -o m.json",
        PREDICT,
    ),
    "cost": ("projects", 200, tables(a=buildings.projects), "cost fit a.csv -o m.json", PREDICT),
    "diagnose": ("cases", 400, tables(a=cases), "diagnose fit a.csv -o m.json", PREDICT),
    "pyrometer": (
        "images",
        20,
        flames,
        "pyrometer fit black -o m.json",
        "pyrometer find new -o masks",
        "pyrometer map m.json new -o maps",
    ),
    "defects": (
        "images",
        300,
        surfaces,
        "defects fit train -o m.json",
        "predict m.json train -o out.csv",
        "defects scan strip.png -o scan",
    ),
    "plates": ("images", 30, cars, "plates read new -o out.csv"),
    "superres": ("pixels", 100_000, burst, "superres frames -o out.png"),
}


def in_this_python(words, folder):
    with chdir(folder), redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
        app(words, standalone_mode=False)


def by_exported_c(folder):
    subprocess.run("cc -O2 c/*.c -lm -o example", shell=True, cwd=folder, check=True)
    with (folder / "history.csv").open() as rows:
        return seconds(
            lambda: subprocess.run(folder / "example", stdin=rows, capture_output=True, check=True), 1
        )[0]


def by_the_workbench(folder):
    from starlette.testclient import TestClient

    from softgauge.web.server import application

    with TestClient(application(folder), base_url="http://127.0.0.1/api/") as client:
        start, job = time.perf_counter(), client.post("fit?name=m.toml").json()
        while (state := client.get(f"jobs/{job['id']}").json()["state"]) == "running":
            time.sleep(0.3)
    assert state == "done"
    return time.perf_counter() - start


def measure(name, home):
    unit, usual, write, *commands = FEATURES[name]
    sizes = (usual // 10, usual, 10 * usual)
    folders = [home / f"{name}-{size}" for size in sizes]
    for folder, size in zip(folders, sizes, strict=True):
        folder.mkdir()
        write(folder, size, np.random.default_rng(0))
    print(f"| **{name}**, {unit} | | {' | '.join(f'{size:,}' for size in sizes)} |")
    for words in map(shlex.split, commands):
        copies = [shutil.copytree(folders[0], home / f"copy-{time.time_ns()}") for _ in range(2)]
        warm = [seconds(lambda w=words, f=copy: in_this_python(w, f), 1)[0] for copy in copies][-1]
        runs = [process("-m", "softgauge", *words, folder=folder) for folder in folders]
        label = " ".join(words[: 2 if words[0] == name else 1] + words[3:4] * (words[0] == "export"))
        cells = " | ".join(f"{length:.1f} s, {peak:.0f} MB" for length, peak, _ in runs)
        print(f"| `{label}` | {warm:.2f} s | {cells} |", flush=True)
    for label, run in (("exported C", by_exported_c), ("fit in the workbench", by_the_workbench)) * (
        name == "sensor"
    ):
        print(f"| {label} | | {' | '.join(f'{run(folder):.2f} s' for folder in folders)} |", flush=True)


def main(names=FEATURES):
    print("| job | small, in a running Python | small | usual | ten times |\n|" + " --- |" * 5)
    with tempfile.TemporaryDirectory() as home:
        for name in names:
            measure(name, Path(home))


if __name__ == "__main__":
    main(sys.argv[1:] or FEATURES)
