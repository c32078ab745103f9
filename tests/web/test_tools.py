"""Each tool, used through its form in a real Chromium."""

import numpy as np
import polars as pl
import pytest
import typer
from playwright.sync_api import expect

import softgauge as sg
from softgauge.apps import diagnose
from softgauge.cli.commands import app
from softgauge.cli.demo import DEMOS
from softgauge.simulators import boiler, buildings, flames, kiln, radio, shake, steel, street, ultrasonic
from softgauge.vision import images
from softgauge.web.tools import catalogue

ACTIONS = [action for tool in catalogue().tools.values() for action in tool.actions]


@pytest.mark.parametrize("action", ACTIONS, ids=lambda action: action.command)
def test_each_description_fits_its_command(action):
    command = typer.main.get_command(app)
    for word in action.command.split():
        command = command.commands[word]
    options = {name: each for each in command.params for name in each.opts if name.startswith("--")}
    offered = {field.option for field in action.fields if field.option} | set(action.also)
    offered |= {"--output"} if action.output else set()
    assert {name for name, each in options.items() if each.required} <= offered <= options.keys()
    assert bool(action.output) == ("--output" in options)
    assert ("--date-order" in options) == any("table" in field.files for field in action.fields) or any(
        field.option == "--point" for field in action.fields
    )


def test_every_demo_is_offered():
    assert catalogue().demos.keys() == DEMOS.keys()


def test_a_form_cannot_lead_outside_the_folder_or_add_an_option(client, folder, finished):
    def run(values):
        return client.post("tools/diagnose/0", json={"values": values, "reading": {}}).json()

    assert "outside" in run({"Past cases": ["../cases.csv"]})["problem"]
    for typed in ("../cases.csv", "../a=b.csv", "--output=a.json"):
        asked = {"values": {"Model": ["m.json"], "Symptoms": [typed]}, "reading": {}}
        assert client.post("tools/diagnose/1", json=asked).status_code == 400
    (folder / "--help").write_text(diagnose.STARTER.read_text("utf-8"), "utf-8")
    job = finished(run({"Past cases": ["--help"], "Column of the cause": ["--version"]}))
    assert job["state"] == "failed" and 'no column "--version"' in job["problem"]


class Bench:
    def __init__(self, page, address, scratch):
        self.page, self.address, self.scratch = page, address, scratch

    def open(self, tool, step=0):
        self.page.goto(f"{self.address}#/tools/{tool}/{step}")
        label = catalogue().tools[tool].actions[step].label
        self.start = self.page.get_by_role("button", name=label, exact=True)
        expect(self.page.get_by_role("heading", level=1).first).to_have_text(catalogue().tools[tool].title)
        expect(self.start).to_be_visible()

    def upload(self, label, path):
        zone = self.page.locator(".drop").filter(has_text=label)
        zone.locator("input[webkitdirectory]" if path.is_dir() else "input[type=file]").first.set_input_files(
            path
        )
        expect(zone.get_by_role("combobox")).to_have_value(path.name)

    def table(self, label, name, frame):
        frame.write_csv(path := self.scratch / f"{name}.csv")
        self.upload(label, path)

    def pictures(self, label, folder, named):
        for name, picture in named.items():
            images.write(self.scratch / folder / f"{name}.png", picture)
        self.upload(label, self.scratch / folder)

    def tick(self, group, *names):
        for name in names:
            self.page.get_by_role("group", name=group).get_by_label(name, exact=True).check()

    def choose(self, label, value):
        self.page.get_by_role("combobox", name=label, exact=True).select_option(value)

    def run(self, shown=".report .js-plotly-plot"):
        self.start.click()
        expect(self.page.locator(f"{shown}, [role=alert]").first).to_be_visible()
        assert self.page.get_by_role("alert").all_inner_texts() == []


@pytest.fixture
def bench(page, serve, tmp_path):
    return Bench(page, serve().address, tmp_path)


def test_the_control_tools(bench, folder):
    bench.open("identify")
    bench.table("Record", "record", boiler.boiler(300))
    bench.tick("Inputs", boiler.INPUT)
    bench.choose("Output", boiler.TARGET)
    bench.choose("Family", "linear")
    bench.page.get_by_label("Effort").fill("0.1")
    bench.run()

    bench.open("tune")
    bench.choose("Identified plant", "results/identify/plant.json")
    bench.page.get_by_label("Lowest output").fill("-5")
    bench.page.get_by_label("Highest output").fill("90")
    bench.run()
    assert tuple(sg.load(folder / "results/tune/controller.json").limits) == (-5, 90)

    sg.fit(kiln.kiln(200), target=list(kiln.TARGETS), model="ridge").save(folder / "kiln.json")
    bench.open("optimize")
    bench.choose("Sensor", "kiln.json")
    bench.table("Present conditions", "now", kiln.kiln(4, seed=1).drop(kiln.TARGETS))
    bench.tick("Tags to adjust", "gas", "air")
    bench.choose("Maximise", "efficiency")
    bench.page.get_by_label("Limits on targets").fill("nox<=400; unburnt<=2")
    bench.run()
    assert len(pl.read_csv(folder / "results/optimize/advice.csv")) == 4


def test_the_gauges_from_tables(bench, folder):
    for tool, label, frame in (
        ("oxygen", "Calibration points", ultrasonic.transit_times(24)),
        ("locate", "Survey", radio.survey(spacing=6, repeats=2)),
        ("cost", "Past projects", buildings.projects(20)),
        ("diagnose", "Past cases", pl.read_csv(diagnose.STARTER, infer_schema=False)),
    ):
        bench.open(tool)
        bench.table(label, tool, frame)
        bench.run()
        (model,) = (folder / "results" / tool).glob("*.json")
        assert type(sg.load(model)).__name__.lower() == tool

    bench.open("diagnose", 1)
    bench.choose("Model", "results/diagnose/faults.json")
    bench.page.get_by_label("Symptoms").fill("rcd_trips=yes; insulation_mohm=0.3")
    bench.run(".printed")
    expect(bench.page.locator(".printed")).to_contain_text("wiring")

    bench.open("model")
    bench.choose("Model", "results/oxygen/oxygen.json")
    bench.choose("Data or images", "oxygen.csv")
    bench.run("table")
    expect(bench.page.get_by_role("row")).to_have_count(25)


def test_the_gauges_from_cameras(bench, folder):
    random, camera = np.random.default_rng(0), flames.Camera()
    bench.open("pyrometer")
    bench.pictures("Points", "black", {f"{k}K": camera.black_body(k, random) for k in range(1000, 2101, 200)})
    bench.run()

    bench.open("defects")
    classes = (steel.SOUND, next(iter(steel.DEFECTS)))
    bench.pictures(
        "One folder", "steel", {f"{c}/{k}": steel.sample(c, random) for c in classes for k in range(8)}
    )
    bench.run()

    photo, text = street.car(random, height=32, worn=False)
    bench.open("plates")
    bench.pictures("Images", "gate", {"car": photo})
    bench.run("table")
    expect(bench.page.get_by_role("cell", name=text)).to_be_visible()

    bench.open("superres")
    bench.pictures("A video", "frames", dict(enumerate(shake.burst([photo[:128, :128]] * 5, 2, random))))
    bench.run("figure img")
    assert images.read(folder / "results/superres/sharp.png").shape[:2] == (128, 128)
