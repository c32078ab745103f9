"""What users stored with an earlier release still opens, and gives the same answers."""

import shutil
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import softgauge as sg
from softgauge.api import KINDS
from softgauge.graph.file import FORMAT, kind_of

ARCHIVES = sorted(Path(__file__).parent.glob("format-*.zip"))


@pytest.fixture(autouse=True, params=ARCHIVES, ids=lambda path: path.stem)
def stored(request, softgauge):
    shutil.unpack_archive(request.param)
    return request.param


def assert_same(found, expected):
    assert_frame_equal(pl.read_csv(found), pl.read_csv(expected), rel_tol=1e-4, abs_tol=2e-4)


def test_the_present_format_is_kept_with_every_kind(stored):
    assert ARCHIVES[-1].stem == f"format-{FORMAT}"
    assert stored != ARCHIVES[-1] or set(map(kind_of, Path().glob("*.json"))) == set(KINDS)


def test_every_model_answers_as_it_did(softgauge):
    for command in Path("commands.txt").read_text().splitlines():
        *words, expected = command.split()
        softgauge(*words, "found.csv")
        assert_same("found.csv", expected)


def test_the_controller_moves_as_it_did():
    loop, expected = sg.load("controller.json").start(45.0), pl.read_csv("expected/controller.csv")
    assert [loop.step(540.0, each) for each in expected["measured"]] == pytest.approx(
        list(expected["output"])
    )


def test_the_recipe_and_the_one_in_the_model_still_fit():
    for recipe in ("recipe.toml", sg.load("sensor.json").recipe):
        sensor = sg.fit("history.csv", "labs.csv", recipe=recipe)
        assert sensor.targets[0].limits == (0, 100) and any("reflux" in tag.name for tag in sensor.tags)


def test_the_store_is_whole_and_a_service_resumes_from_it(softgauge):
    softgauge("history", "plant.toml", "purity", "-o", "found.csv", "--labs", "found_labs.csv")
    assert_same("found.csv", "expected/history.csv")
    assert_same("found_labs.csv", "expected/history_labs.csv")
    shutil.copy("later.csv", "now.csv")
    softgauge("run", "plant.toml")
    softgauge("history", "plant.toml", "purity", "-o", "found.csv")
    found, unbroken = (pl.read_csv(name).select("purity") for name in ("found.csv", "expected/sensor.csv"))
    assert_frame_equal(found, unbroken, rel_tol=1e-8)
