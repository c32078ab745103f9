import itertools
import json
from pathlib import Path

import cv2
import numpy as np
import polars as pl
import pytest

import softgauge as sg
from softgauge.apps import plates
from softgauge.apps.plates import sighting
from softgauge.apps.plates.characters import bits
from softgauge.apps.plates.spelling import Pattern, likelihood, spell
from softgauge.errors import InputError
from softgauge.models.convolutional import Convolutional, Layer
from softgauge.simulators import lettering, street
from softgauge.vision import images

OWN = {
    "Ж": "X",
    "沪": "H",
    "A": "A",
    "2": "2",
    "4": "4",
    "7": "7",
}  # a label, and the shape that stands for it


def printed(*rows, turn=0.0):
    """A plate in OpenCV's own typeface, which the bundled networks never saw."""
    style = cv2.FONT_HERSHEY_DUPLEX, 1.5
    width, height = max(cv2.getTextSize(row, *style, 2)[0] for row in rows)
    picture = np.full((80 + 46 * len(rows), width + 60), 225, np.uint8)
    for number, row in enumerate(rows):
        left = (picture.shape[1] - cv2.getTextSize(row, *style, 2)[0][0]) // 2
        cv2.putText(picture, row, (left, 40 + height + 46 * number), *style, 30, 2, cv2.LINE_AA)
    turning = cv2.getRotationMatrix2D((picture.shape[1] / 2, len(picture) / 2), turn, 1)
    turned = cv2.warpAffine(picture, turning, picture.shape[::-1], borderMode=cv2.BORDER_REPLICATE)
    return cv2.resize(turned, None, fx=0.75, fy=1, interpolation=cv2.INTER_AREA)


def in_a_street(*pictures):
    scene = street.clutter(480, 720, np.random.default_rng(0))
    for number, picture in enumerate(pictures):
        scene[60 + 220 * number :, 100 + 250 * number :][: len(picture), : picture.shape[1]] = picture
    return scene


def write_characters(folder, seed, count):
    random = np.random.default_rng(seed)
    for number in range(count):
        face = lettering.drawn(random)
        for label, shape in OWN.items():
            images.write(folder / label / f"{number}.png", 255 - np.pad(face[shape], 4))
    return folder


@pytest.fixture(scope="module")
def characters(tmp_path_factory):
    return write_characters(tmp_path_factory.mktemp("known"), 0, 18)


@pytest.fixture(scope="module")
def unseen(tmp_path_factory):
    return write_characters(tmp_path_factory.mktemp("unseen"), 1, 5)


@pytest.fixture(scope="module")
def own(characters):
    return plates.fit(characters).model


def accuracy(table):
    return np.mean([file.split("/")[0] == label for file, label in table.select("file", "label").rows()])


def test_the_sliding_network_matches_opencvs_filter_and_its_gradient_matches_differences():
    random = np.random.default_rng(0)
    pictures = random.normal(size=(2, 9, 11))
    single = Convolutional([Layer(1, (3, 3), (2, 1), (1, 1))], [random.normal(size=(10, 1))])
    kernel, bias = single.weights[0][:9].reshape(3, 3), single.weights[0][9]
    wanted = cv2.filter2D(pictures[0], -1, kernel, borderType=cv2.BORDER_CONSTANT)[::2] + bias
    assert single(pictures)[0, ..., 0] == pytest.approx(wanted)
    layers = [Layer(3, (3, 3), padding=(1, 1)), Layer(4, (3, 2), (2, 2), (1, 1)), Layer(2, (2, 3))]
    network = Convolutional(
        layers, [w.astype(float) * 3 for w in Convolutional.untrained(layers, random).weights]
    )
    lesson = pictures, lambda outputs: (np.sum(outputs**2) / 2, outputs)
    value, gradients = network.gradient(lesson)
    for weights, gradient in zip(network.weights, gradients, strict=True):
        weights += (nudge := 1e-7 * random.normal(size=weights.shape))
        assert network.gradient(lesson)[0] - value == pytest.approx(np.vdot(nudge, gradient), rel=1e-3)
        weights -= nudge


def test_a_texts_chance_is_the_sum_over_every_split():
    chances = np.random.default_rng(0).dirichlet(np.ones(3), 6)
    paths = itertools.product(range(3), repeat=6)
    spelling = [path for path in paths if [code for code, _ in itertools.groupby(path) if code] == [1, 1, 2]]
    total = sum(chances[range(6), path].prod() for path in spelling)
    assert likelihood(chances[:, 0], chances[:, [1, 1, 2]]) == pytest.approx(total)


@pytest.mark.parametrize(("pattern", "text"), [(None, "8O"), ("LD", "B0"), ("D-L", "8O"), ("DDD|L?", "BO")])
def test_a_pattern_settles_look_alikes(pattern, text):
    none, first, second = [1, 0, 0, 0, 0], [0, 0, 0.6, 0.4, 0], [0, 0.3, 0, 0, 0.7]
    assert spell(np.array([none, first, none, second, none]), "08BO", Pattern.of(pattern)).text == text


@pytest.mark.parametrize("turn", [0, 12, -9])
@pytest.mark.parametrize("light", [False, True])
def test_a_cut_out_is_read_at_a_slant_and_in_either_polarity(turn, light):
    picture = printed("KXT 4739", turn=turn)
    (found,) = plates.read(255 - picture if light else picture)
    assert (found.text, found.status) == ("KXT4739", "good")


def test_a_long_row_is_not_taken_for_the_whole_of_a_plate_in_two_rows():
    assert plates.read(printed("MH 12", "DE 4739"))[0].text == "MH12DE4739"


def test_red_on_green_of_the_same_grey_is_read():
    ink = (225 - printed("KXT 4739")[..., None]) / 195
    picture = (ink * [220, 70, 50] + (1 - ink) * [60, 148, 70]).round().astype(np.uint8)
    assert plates.read(picture)[0].text == "KXT4739"


@pytest.mark.parametrize(("step", "text"), [(2, "KXT"), (20, "4KXT")])
def test_a_faint_guess_is_dropped_only_if_it_stands_apart(step, text):
    chances = np.tile(np.eye(1, 1 + len(sighting.ALPHABET)), (40, 1))
    for at, mark, sure in ((step, "4", 0.2), (25, "K", 1), (30, "X", 1), (35, "T", 1)):
        chances[at] = (1 - sure) / len(sighting.ALPHABET) * (np.arange(chances.shape[1]) > 0)
        chances[at, 1 + sighting.ALPHABET.index(mark)] += sure
    assert spell(sighting.without_strays(chances), sighting.ALPHABET, Pattern()).text == text


def test_plates_are_found_in_a_photo_and_boxed():
    plate = printed("KXT 4739")
    photo = in_a_street(
        plate, cv2.resize(printed("36 HPA 54"), None, fx=0.6, fy=0.6, interpolation=cv2.INTER_AREA)
    )
    assert [each.text for each in plates.read(photo, every=True) if each.status == "good"] == [
        "KXT4739",
        "36HPA54",
    ]
    (main,) = plates.read(photo)
    assert main.box == pytest.approx(np.add(cv2.boundingRect(np.uint8(plate < 128)), (100, 60, 0, 0)), abs=6)


def test_two_rows_are_one_plate():
    assert plates.read(printed("KXT", "4739"))[0].text == "KXT4739"


@pytest.mark.parametrize(
    ("picture", "pattern", "words"),
    [
        (in_a_street(printed("PARKED")), None, "may be a sign"),
        (printed("KXT 4739"), "DDDD", "does not fit"),
        (printed("KXT 4739")[:, :-30], None, "edge"),
    ],
)
def test_a_doubtful_reading_is_not_good(picture, pattern, words):
    (found,) = plates.read(picture, pattern)
    assert found.status == "uncertain"
    assert words in found.reason


def test_good_readings_of_worn_plates_are_right():
    random = np.random.default_rng(5)
    cars = [street.car(random, random.uniform(11, 26), size=(160, 320)) for _ in range(40)]
    found = [(text, each) for picture, text in cars for each in plates.read(picture, street.PATTERN)]
    right = [text == each.text for text, each in found if each.status == "good"]
    assert len(right) >= 20
    assert np.mean(right) >= 0.95


def test_every_picture_gets_a_row_and_a_drawing(softgauge):
    images.write("in/deep.png", images.colour(printed("KXT 4739")).astype(np.uint16) * 257)
    images.write("in/empty.png", in_a_street())
    images.write("in/speck.png", np.zeros((1, 1), np.uint8))
    Path("in/torn.jpg").write_bytes(b"\xff\xd8")
    for _ in range(2):  # the drawings of the first run are not inputs of the second
        softgauge("plates", "read", "in", "--draw", "in/drawn", "-o", "out.csv")
    table = pl.read_csv("out.csv")
    assert table.columns == ["file", "text", "confidence", "x", "y", "width", "height", "status", "reason"]
    assert table.select("text", "status").rows() == [("KXT4739", "good"), *[(None, "bad")] * 3]
    assert table["reason"][1] == "No plate was found."
    assert np.ptp(images.read("in/drawn/deep.png.jpg"), axis=2).max() > 100


def test_own_characters_are_learned_in_any_script_and_reloaded(softgauge, own, unseen):
    own.save("own.json")
    softgauge("predict", "own.json", unseen, "-o", "labels.csv")
    assert accuracy(pl.read_csv("labels.csv")) == accuracy(sg.load("own.json").predict(unseen)) == 1


def test_what_is_no_known_character_is_not_good(own, tmp_path):
    images.write(tmp_path / "blank.png", np.full((20, 20), 90, np.uint8))
    images.write(
        tmp_path / "noise.png", np.random.default_rng(0).integers(256, size=(20, 20), dtype=np.uint8)
    )
    assert own.predict(tmp_path)["status"].to_list() == ["bad", "unknown"]


@pytest.mark.parametrize("pattern", [None, "LLL-DDDD"])
def test_a_plate_is_read_with_own_characters(own, pattern):
    assert plates.read(in_a_street(printed("HAX 7427")), pattern, own)[0].text == "沪AЖ7427"


@pytest.mark.parametrize(
    "options",
    [["--features", "pixels"], ["--features", "scan-lines"], ["--separate", "--coded", "--momentum", 0.9]],
)
def test_the_classic_designs_learn(softgauge, characters, unseen, options):
    assert "held back 18" in softgauge("plates", "fit", characters, *options, "-o", "m.json").stdout
    assert accuracy(sg.load("m.json").predict(unseen)) >= 0.8
    assert "沪" in Path("m.html").read_text("utf-8")


def test_digits_are_coded_8421():
    assert (bits(10) @ [8, 4, 2, 1]).tolist() == list(range(10))


@pytest.mark.parametrize(
    "harm",
    [
        lambda model: model["labels"].pop(),
        lambda model: model["sliding"]["weights"].pop(),
        lambda model: model["sliding"]["layers"][0].update(stride=[0, 1]),
        lambda model: model["sliding"]["layers"][0].update(stride=[30, 30]),
        lambda model: model.update(sliding=None),
    ],
)
def test_a_damaged_model_is_refused(own, tmp_path, harm):
    own.save(path := tmp_path / "own.json")
    harm(model := json.loads(path.read_bytes()))
    path.write_text(json.dumps(model))
    with pytest.raises(InputError, match="damaged"):
        sg.load(path)


def test_mistakes_are_explained(softgauge, characters):
    said = softgauge("plates", "read", characters, "--pattern", "AB123", "-o", "out.csv", expect=2).stderr
    assert "L for a letter" in said
    assert "holds no folders" in softgauge("plates", "fit", characters / "A", "-o", "m.json", expect=2).stderr
    assert (
        "below 1" in softgauge("plates", "fit", characters, "--momentum", 1, "-o", "m.json", expect=2).stderr
    )


def test_the_demo_reads_most_of_its_plates(softgauge):
    softgauge("demo", "plates")
    found, truth = (pl.read_csv(f"demo-plates/{name}.csv")["text"] for name in ("plates", "truth"))
    assert (found == truth).sum() >= 10
