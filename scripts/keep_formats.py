"""Write a small model of each kind, a recipe and a live store, for later releases to open.

`python scripts/keep_formats.py tests/stored/format-N.zip`, once for each new format. An archive that has
been released is never written again. All its data is simulated, or model-written.
"""

import os
import shlex
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

import softgauge as sg
from softgauge.apps.diagnose import STARTER
from softgauge.cli.commands import app
from softgauge.simulators import boiler, buildings, lettering, radio, steel, ultrasonic
from softgauge.simulators.column import column
from softgauge.simulators.flames import Camera, flame
from softgauge.vision import flames, images

RECIPE = """data = ["history.csv"]
labs = "labs.csv"
target = ["purity"]
limits = [0, 100]
force = ["reflux"]
max_kb = 80
"""
PLANT = """period = "5min"
[links.file]
kind = "csv"
path = "now.csv"
replay = true
[sensors.purity]
model = "sensor.json"
inputs = "file"
labs = "later_labs.csv"
"""
MAKING = """fit --recipe recipe.toml -o sensor.json
identify boiler.csv --input u --target y --members 2 --effort 0.1 -o identified.json
tune identified.json --limits 10 90 --effort 0.3 -o controller.json
oxygen fit points.csv -o oxygen.json
locate fit survey.csv -o locate.json
cost fit projects.csv -o cost.json
diagnose fit cases.csv -o diagnose.json
pyrometer fit black -o pyrometer.json
pyrometer learn flames masks -o finder.json
pyrometer match flames flames --save matcher.json -o matches.csv
defects fit steel -o defects.json
plates fit characters -o plates.json
run plant.toml
history plant.toml purity -o expected/history.csv --labs expected/history_labs.csv"""
INPUTS = {
    "sensor": "later.csv --labs later_labs.csv",
    "identified": "boiler.csv",
    "oxygen": "points.csv",
    "locate": "survey.csv",
    "cost": "projects.csv",
    "diagnose": "cases.csv",
    "pyrometer": "flames",
    "finder": "flames",
    "matcher": "flames",
    "defects": "steel",
    "plates": "characters",
}


def write_inputs():
    (history, labs), camera, random = column(70), Camera(), np.random.default_rng(0)
    later = history.filter(pl.col("time") > labs["sampled"][59])
    tables = {
        "history": history[: -len(later)],
        "labs": labs[:60],
        "later": later,
        "now": later[: len(later) // 2],
        "later_labs": labs[60:],
        "boiler": boiler.boiler(300).rename({boiler.INPUT: "u", boiler.TARGET: "y"}),
        "points": ultrasonic.transit_times(20),
        "survey": radio.survey(6, 1),
        "projects": buildings.projects(20),
        "cases": pl.read_csv(STARTER),
    }
    for name, frame in tables.items():
        frame.write_csv(f"{name}.csv")
    Path("recipe.toml").write_text(RECIPE)
    Path("plant.toml").write_text(PLANT)
    for kelvin in range(1000, 2101, 200):
        images.write(f"black/{kelvin}K.png", camera.black_body(kelvin, random))
    for number in range(3):
        picture = camera.counts(*flame(60, 80, 1700 + 100 * number, random, 0.5 + 0.2 * number), random)
        images.write(f"flames/{number}.png", picture)
        images.write(f"masks/{number}.png", flames.by_rule(picture))
        for name in (steel.SOUND, next(iter(steel.DEFECTS))):
            images.write(f"steel/{name}/{number}.png", steel.sample(name, random))
        for character in "A17":
            images.write(
                f"characters/{character}/{number}.png", np.pad(lettering.drawn(random)[character], 3)
            )


def main(archive):
    if archive.exists():
        sys.exit(f"{archive} exists.")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        write_inputs()
        asking = [f"predict {kind}.json {given} -o expected/{kind}.csv" for kind, given in INPUTS.items()]
        for command in MAKING.splitlines() + asking:
            app(shlex.split(command), standalone_mode=False)
        Path("commands.txt").write_text("\n".join(asking))
        loop, measured = sg.load("controller.json").start(45.0), np.linspace(535, 541, 40)
        outputs = [loop.step(540.0, each) for each in measured]
        pl.DataFrame({"measured": measured, "output": outputs}).write_csv("expected/controller.csv")
        for path in Path().glob("*.html"):
            path.unlink()
        shutil.rmtree("black")
        shutil.make_archive(str(archive.with_suffix("")), "zip")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
