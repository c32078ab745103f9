import numpy as np
import pytest

from softgauge.apps.pyrometer.finder import overlap
from softgauge.simulators.flames import Camera, flame
from softgauge.vision import images
from softgauge.vision.flames import by_rule, regions


def burner(height, background):
    random = np.random.default_rng(0)
    kelvin, level = flame(height, height * 4 // 3, 1900, random)
    return np.where(
        level[..., None] > 0, Camera().counts(kelvin, level * 1.3, random), np.uint8(background)
    ), level > 0


@pytest.mark.parametrize("height", [120, 720])
@pytest.mark.parametrize("background", [(0, 0, 0), (70, 90, 60), (150, 190, 240)])
def test_a_flame_is_outlined_at_full_size_by_night_or_day(height, background):
    image, truth = burner(height, background)
    assert overlap(by_rule(image), truth) > 0.75


@pytest.mark.parametrize("colour", [(0, 0, 0), (255, 255, 255), (150, 100, 60), (90, 140, 230)])
def test_a_scene_without_a_glow_has_no_target(colour):
    scene = np.random.default_rng(0).normal(colour, 4, (90, 120, 3)).clip(0, 255).astype(np.uint8)
    assert not by_rule(scene).any()


def test_an_overexposed_white_centre_belongs_to_the_flame():
    random = np.random.default_rng(0)
    kelvin, level = flame(240, 320, 1900, random)
    assert overlap(by_rule(Camera().counts(kelvin, 100 * level**4, random)), level) > 0.9


def test_a_dim_billet_is_found_beside_a_bright_one():
    scene = np.zeros((100, 200, 3), np.uint8)
    scene[20:50, 10:90], scene[60:80, 120:180] = (250, 170, 60), (110, 30, 5)
    assert [(box["x"], box["width"]) for _, box in regions(by_rule(scene))[1]] == [(10, 80), (120, 60)]


def test_without_colour_the_bright_spot_is_the_target():
    scene = np.full((100, 100), 5000, np.uint16)
    scene[30:60, 40:70] = 50_000
    assert overlap(by_rule(scene), scene > 5000) > 0.95


def test_real_fires_are_outlined_about_as_people_did(public_data):
    folder = public_data / "pyrometry" / "flames"
    scores = [
        overlap(by_rule(images.read(path)), images.grey(images.read(folder / "masks" / f"{path.stem}.png")))
        for path in (folder / "images").iterdir()
    ]
    assert np.mean(scores) > 0.58
