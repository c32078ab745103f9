import json

import numpy as np
import polars as pl
import pytest
from PIL import Image

import softgauge as sg
from softgauge.apps.pyrometer import calibration, finder, matcher
from softgauge.apps.pyrometer.field import Reader
from softgauge.apps.pyrometer.mapping import map_temperatures
from softgauge.apps.pyrometer.methods import LAW
from softgauge.apps.pyrometer.points import points_of
from softgauge.errors import InputError
from softgauge.simulators.flames import Camera, flame
from softgauge.vision import images
from softgauge.vision.footage import Footage, recording

CAMERA = Camera()


def points(camera, kelvin, seed=0, levels=(0.3, 0.9)):
    random = np.random.default_rng(seed)
    counts = camera.counts(kelvin, random.uniform(*levels, len(kelvin)), random).astype(int)
    return pl.DataFrame(counts, ["r", "g", "b"], orient="row").with_columns(temperature=kelvin)


def fresh(camera):
    return points(camera, np.linspace(1000, 2000, 1500), seed=1)


def rms(gauge, table):
    return float(
        np.sqrt(np.mean((gauge.predict(table)["temperature"] - table["temperature"]).to_numpy() ** 2))
    )


def nearest_neighbour_rms(camera, table):
    """With 40,000 labelled colours, the mean of the nearest is close to the best possible estimate."""
    from scipy.spatial import KDTree

    known = points(camera, np.linspace(1000, 2000, 40_000), seed=2)
    _, nearest = KDTree(known.drop("temperature")).query(table.drop("temperature"), 12)
    errors = known["temperature"].to_numpy()[nearest].mean(axis=1) - table["temperature"].to_numpy()
    return np.sqrt(np.mean(errors**2))


@pytest.fixture(scope="module")
def gauge():
    return calibration.fit(points(CAMERA, np.linspace(1000, 2000, 100))).gauge


def uniform(kelvin, level, seed=0, camera=CAMERA):
    return camera.counts(np.full((60, 80), kelvin), level, np.random.default_rng(seed))


@pytest.mark.parametrize(("srgb", "tone"), [(False, "linear"), (True, "sRGB")])
def test_twelve_points_find_the_tone_curve_and_come_near_the_noise(srgb, tone):
    camera = Camera(srgb=srgb)
    fitted = calibration.fit(points(camera, np.linspace(1000, 2000, 12))).gauge
    assert (fitted.tone, fitted.method) == (tone, LAW)
    assert rms(fitted, fresh(camera)) < 1.2 * nearest_neighbour_rms(camera, fresh(camera))


def test_narrow_bands_without_noise_are_read_as_plancks_law_says():
    def table(kelvin):
        light = 1 / np.expm1(14387.77 / np.outer(kelvin, [0.65, 0.55, 0.47])) * [1, 3, 10]
        counts = 60_000 * np.linspace(0.3, 1, len(kelvin))[:, None] * light / light.max(axis=1, keepdims=True)
        return pl.DataFrame(counts, ["R", "G", "B"], orient="row").with_columns(temperature=kelvin)

    fitted = calibration.fit(table(np.linspace(1500, 3000, 8))).gauge
    assert rms(fitted, table(np.array([2950.0, 1600, 2222]))) < 0.5


def test_a_black_level_is_found():
    def lifted(table):
        return table.with_columns((pl.col("r", "g", "b") * 0.9 + 16).round())

    camera = Camera(srgb=False)
    fitted = calibration.fit(lifted(points(camera, np.linspace(1000, 2000, 60)))).gauge
    assert "black level" in fitted.tone
    assert rms(fitted, lifted(fresh(camera))) < 1.3 * nearest_neighbour_rms(camera, fresh(camera))


def test_a_network_takes_over_where_the_law_is_clearly_wrong():
    def warped(table):
        return table.with_columns(g=(pl.col("g") * (1 + 0.12 * np.sin(table["r"].to_numpy() / 14))).round())

    fitted = calibration.fit(warped(points(CAMERA, np.linspace(1000, 2000, 200))))
    assert fitted.gauge.method != LAW
    assert (
        rms(fitted.gauge, warped(fresh(CAMERA)).filter(pl.col("temperature").is_between(1200, 1800)))
        < (fitted.gauge.candidates["temperature"][LAW])
    )


def test_the_interval_holds_nine_in_ten(gauge):
    table = fresh(CAMERA)
    read = gauge.predict(table)
    assert (
        0.85
        < table["temperature"].is_between(read["temperature_low"], read["temperature_high"]).mean()
        < 0.96
    )
    assert (read["status"] == "good").mean() > 0.99


def test_colours_that_cannot_be_read_get_no_good_temperature(gauge):
    hot, hotter = (uniform(kelvin, 0.7)[0, 0].tolist() for kelvin in (2350, 3200))
    rows = [[255, 150, 60], [9, 4, 1], [60, 120, 220], [200, 20, 150], [200, None, 50], hotter, hot]
    read = gauge.predict(pl.DataFrame(rows, ["r", "g", "b"], orient="row"))
    assert read["status"].to_list() == ["bad"] * 6 + ["uncertain"]
    assert read["temperature"][:6].is_null().all()
    assert "saturated" in read["reason"][0] and "dark" in read["reason"][1]


def test_celsius_and_a_mistyped_point_give_the_clean_result(softgauge, tmp_path):
    table = points(CAMERA, np.linspace(1000, 2000, 14))
    celsius = table["temperature"].to_numpy() - 273.15
    celsius[5] += 600
    typed = table.drop("temperature").with_columns(pl.Series("Temp (°C)", celsius))
    typed.write_csv(tmp_path / "points.csv", separator=";")
    assert "point 6" in softgauge("pyrometer", "fit", "points.csv", "-o", "m.json").stderr
    assert rms(sg.load("m.json"), fresh(CAMERA)) < 1.25 * nearest_neighbour_rms(CAMERA, fresh(CAMERA))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda table: table.drop("b"), 'named "b"'),
        (lambda table: table[:3], "needs 4"),
        (lambda table: table.with_columns(pl.col("temperature").shuffle(0)), "say little"),
    ],
)
def test_useless_points_are_refused(change, message):
    with pytest.raises(InputError, match=message):
        calibration.fit(change(points(CAMERA, np.linspace(1000, 2000, 20))))


def test_dust_and_exposure_do_not_shift_a_map(gauge):
    means = [
        Reader(gauge).field(uniform(1600, level)).targets[0]["temperature"] for level in (0.08, 0.3, 0.9)
    ]
    np.testing.assert_allclose(means, 1600, atol=10)


def test_a_map_is_what_predict_gives_for_each_pixel_in_8_or_16_bits(gauge):
    image = uniform(1500, 0.6)
    image[:10], image[-10:] = (255, 180, 90), (8, 3, 1)
    each = gauge.predict(pl.DataFrame(image.reshape(-1, 3), ["r", "g", "b"], orient="row"))["temperature"]
    for given in (image, image.astype(np.uint16) * 257):
        field = Reader(gauge).field(given)
        np.testing.assert_allclose(field.kelvin.ravel(), each.fill_null(0), rtol=1e-6)
        assert not field.kelvin[:10].any() and not field.kelvin[-10:].any()
        assert field.targets[0]["status"] == "uncertain"


def test_a_warm_colour_in_a_lit_scene_is_not_passed_as_good(gauge):
    scene = np.full((120, 160, 3), (120, 160, 200), np.uint8)
    scene[:60, :80] = uniform(1700, 0.5)
    assert "reflected" in Reader(gauge).field(scene).targets[0]["reason"]


def test_each_target_of_a_video_keeps_its_number_and_gets_its_trend(gauge, tmp_path):
    with recording(tmp_path / "two.mp4", 5, 256, 128) as add:
        for step in range(4):
            frame = np.zeros((128, 256, 3), np.uint8)
            frame[32:92, 16:96] = uniform(1300 + 100 * step, 0.6)
            frame[8 : 48 + 24 * step, 160:240] = uniform(1800, 0.6).mean(axis=(0, 1))  # it outgrows the other
            add(frame)
    table = map_temperatures(gauge, tmp_path / "two.mp4", tmp_path / "out").table().sort("target", "frame")
    np.testing.assert_allclose(table["temperature"], [1300, 1400, 1500, 1600, *[1800] * 4], atol=50)
    assert len(list(Footage.of(tmp_path / "out" / "two_map.mp4"))) == 4


def test_a_network_learns_targets_that_the_rule_cannot_see(tmp_path):
    random = np.random.default_rng(0)
    for number in range(5):
        mask = flame(60, 80, 1800, random, random.uniform(0.5, 0.9))[1] > 0
        gas = np.where(mask[..., None], (60, 90, 200), (70, 60, 50)) + random.normal(0, 12, (60, 80, 3))
        images.write(
            tmp_path / ("new" if number == 4 else "images") / f"{number}.png",
            gas.clip(0, 255).astype(np.uint8),
        )
        images.write(tmp_path / "masks" / f"{number}.png", mask.astype(np.uint8) * 255)
    learned = finder.learn(tmp_path / "images", tmp_path / "masks")
    learned.finder.save(tmp_path / "m.json")
    assert finder.overlap(sg.load(tmp_path / "m.json").mask(images.read(tmp_path / "new/4.png")), mask) > 0.9
    assert all(rule < 0.1 < network for _, network, rule, _ in learned.checks)


def test_find_loses_no_input_and_no_mask(softgauge, tmp_path):
    for name in ("a.png", "a.jpg"):
        images.write(tmp_path / "in" / name, uniform(1500, 0.8))
    softgauge("pyrometer", "find", "in", "-o", "in/masks")
    softgauge("pyrometer", "find", "in", "-o", "in/masks")
    assert sorted(path.name for path in tmp_path.glob("in/masks/*.png")) == ["a.jpg.png", "a.png.png"]
    assert "overwritten" in softgauge("pyrometer", "find", "in/a.png", "-o", "in", expect=2).stderr


def test_a_scene_like_no_reference_is_unknown(tmp_path):
    random = np.random.default_rng(0)
    for name, length in {"short": 0.45, "long": 0.9}.items():
        for folder in ("references", "live"):
            images.write(
                tmp_path / folder / f"{name}.png",
                CAMERA.counts(*flame(96, 128, 1800, random, length), random),
            )
    images.write(tmp_path / "live" / "other.png", random.integers(0, 255, (8, 8, 3), np.uint8))
    found = matcher.learn(tmp_path / "references").predict(tmp_path / "live")
    assert found["status"].to_list() == ["good", "unknown", "good"]
    assert found["label"][::2].to_list() == ["long.png", "short.png"]


def test_the_demo_calibrates_from_images_and_reads_the_burner(softgauge, tmp_path):
    softgauge("demo", "pyrometer", "-o", "demo")
    assert json.loads((tmp_path / "demo/camera.json").read_bytes())["span"] == [1000, 2100]
    softgauge("predict", "demo/camera.json", "demo/black_body", "-o", "out.csv")
    np.testing.assert_allclose(pl.read_csv("out.csv")["temperature"], range(1000, 2101, 100), atol=6)
    numbers = np.array(Image.open("demo/maps/simulated_high_kelvin.tif"))
    assert np.isnan(numbers[0, 0]) and 1600 < np.nanmean(numbers) < 1950
    assert all(label[:-4] in file for file, label in pl.read_csv("demo/matches.csv")[:, :2].rows())


def test_other_headings_are_found_and_a_guessed_unit_is_said():
    table = points(CAMERA, np.linspace(1000, 2000, 12))
    assert "--unit C" in points_of(table).notes[0]
    named = points_of(
        table.rename({"r": "R_mean", "g": "G_mean", "b": "B_mean", "temperature": "T_ref (°C)"})
    )
    assert named.kelvin[0] == pytest.approx(1273.15) and not named.notes
