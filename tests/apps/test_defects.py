import json

import numpy as np
import polars as pl
import pytest

import softgauge as sg
from softgauge.apps.defects import report, training
from softgauge.errors import InputError
from softgauge.simulators.steel import sample, strip
from softgauge.vision import images

KNOWN = ("crack", "pit", "scale", "sound")


def write(folder, names, count, seed, change=lambda image, random: image):
    random = np.random.default_rng(seed)
    for name in names:
        for number in range(count):
            images.write(folder / name / f"{number}.png", change(sample(name, random), random))
    return folder


def share_right(answers):
    return (answers["label"] == answers["file"].str.split("/").list[0]).mean()


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = write(tmp_path_factory.mktemp("steel"), KNOWN, 30, 0)
    training.fit(folder).gauge.save(folder / "m.json")
    return folder / "m.json"


@pytest.mark.parametrize(
    "change",
    [
        lambda image, random: image,
        lambda image, random: (
            random.normal(image * random.choice([0.7, 1.3]), 4).clip(0, 255).astype(np.uint8)
        ),
        lambda image, random: images.colour(image.astype(np.uint16) * 16),
    ],
    ids=["as learned", "other exposure and noise", "12-bit colour"],
)
def test_small_defects_are_named_on_new_images(model, tmp_path, change):
    answers = sg.load(model).predict(write(tmp_path, KNOWN, 15, 1, change))
    assert share_right(answers) >= 0.95
    assert (answers["status"] == "good").mean() > 0.75


def test_a_new_defect_is_unknown_then_grouped_then_learned_without_forgetting(model, softgauge, tmp_path):
    write(tmp_path / "line", ["scratch", "sound"], 12, 2)
    softgauge("defects", "review", model, "line", "-o", "review")
    strangers = pl.read_csv("review/review.csv").filter(pl.col("file").str.starts_with("scratch"))
    group = strangers["group"].drop_nulls().mode()[0]
    assert strangers["group"].count() >= 9 and strangers["group"].drop_nulls().n_unique() <= 2
    (tmp_path / "more").mkdir()
    (tmp_path / f"review/group-{group}").rename(tmp_path / "more/scratch")
    softgauge("defects", "learn", model, "more", "-o", "m2.json")
    answers = sg.load("m2.json").predict(write(tmp_path / "new", [*KNOWN, "scratch"], 10, 3))
    new = pl.col("file").str.starts_with("scratch")
    assert share_right(answers.filter(~new)) >= 0.95
    assert share_right(answers.filter(new)) >= 0.7


def test_a_strips_defects_are_listed_named_and_drawn(model, softgauge, tmp_path):
    images.write(tmp_path / "in/marked.png", strip(600, 500, KNOWN[:3], np.random.default_rng(0))[0])
    images.write(tmp_path / "in/clean.png", strip(600, 500, [], np.random.default_rng(1))[0])
    softgauge("defects", "scan", "in", "--model", model, "-o", "out")
    assert pl.read_csv("out/defects.csv")["label"].to_list() == [None, *KNOWN[:3]]
    assert [path.name for path in tmp_path.glob("out/*.jpg")] == ["marked_defects.jpg"]
    assert "good" not in sg.load(model).predict("in")["status"]


def test_unreadable_and_blank_images_get_bad_rows(model, softgauge, tmp_path):
    write(tmp_path / "in", ["pit"], 1, 4)
    images.write(tmp_path / "in/=blank.png", np.zeros((99, 99), np.uint8))
    (tmp_path / "in/сломан.jpg").write_bytes(b"\xff\xd8 not a picture")
    softgauge("predict", model, "in", "-o", "out.csv")
    assert pl.read_csv("out.csv").select("file", "label", "status").rows() == [
        ("'=blank.png", None, "bad"),
        ("pit/0.png", "pit", "good"),
        ("сломан.jpg", None, "bad"),
    ]


def test_the_report_shows_a_misfiled_image(tmp_path):
    write(tmp_path, ["scale", "pit"], 10, 0)
    images.write(tmp_path / "pit/&misfiled.png", sample("scale", np.random.default_rng(9)))
    assert "pit / &amp;misfiled.png was called scale" in report.fit_report(training.fit(tmp_path)).html()


def test_classes_that_do_not_differ_are_not_passed_as_learned(tmp_path):
    for seed, name in enumerate("ab"):
        write(tmp_path / name, ["sound"], 15, seed)
    assert report.verdict(training.fit(tmp_path))[1] == "do not deploy"


@pytest.mark.parametrize(
    ("names", "sound"),
    [
        (["MT_Crack", "MT_Free"], "MT_Free"),
        (["OK", "not_OK"], "OK"),
        (["No defect", "pit"], "No defect"),
        (["a", "b"], None),
    ],
)
def test_the_class_of_sound_surface_is_known_by_its_name(names, sound):
    assert training.sound_class(names) == sound


@pytest.mark.parametrize(
    ("names", "count", "message"), [(["pit"], 5, "one class"), (["pit", "crack"], 2, "needs 3")]
)
def test_too_little_to_learn_from_is_refused(tmp_path, names, count, message):
    with pytest.raises(InputError, match=message):
        training.fit(write(tmp_path, names, count, 0))


def test_a_model_whose_parts_disagree_is_refused(model, tmp_path):
    (tmp_path / "m.json").write_text(json.dumps(json.loads(model.read_bytes()) | {"classes": ["a", "b"]}))
    with pytest.raises(InputError, match="damaged"):
        sg.load(tmp_path / "m.json")


def test_the_demo_finds_and_names_every_defect_on_its_strip(softgauge):
    softgauge("demo", "defects", "-o", "demo")
    assert pl.read_csv("demo/scan/defects.csv")["label"].to_list() == [
        "crack",
        "pit",
        "scale",
        "scratch",
        "stain",
    ]
