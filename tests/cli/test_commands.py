import json
import subprocess
import sys

import pandas as pd
import plants
import pytest

FIT = ("fit", "history.csv", "--labs", "labs.xlsx", "--target", "quality", "--model", "pls")


@pytest.fixture
def files(tmp_path):
    (history, labs), (whole, all_labs), _ = plants.halves()
    history.to_csv(tmp_path / "history.csv")
    labs.to_excel(tmp_path / "labs.xlsx", index=False)
    whole.to_csv(tmp_path / "new.csv")
    all_labs.to_csv(tmp_path / "new_labs.csv", index=False)
    return tmp_path


def test_fit_predict_and_evaluate(softgauge, files):
    done = softgauge(*FIT, "-o", "models/m.json")
    assert "Fit to deploy" in done.stdout and "Reading" in done.stderr and (files / "models/m.html").exists()
    softgauge("predict", "models/m.json", "new.csv", "--labs", "new_labs.csv", "-o", "out.csv")
    found = pd.read_csv(files / "out.csv")
    assert list(found) == ["time", "quality", "quality_low", "quality_high", "status", "reason"]
    assert len(found) == 4000
    printed = softgauge("evaluate", "models/m.json", "new.csv", "--labs", "new_labs.csv").stdout
    assert all(
        word in printed for word in ("SSE", "MSE", "RMSE", "bias", "R²", "covers", "holding the last lab")
    )
    score = json.loads(
        softgauge("evaluate", "models/m.json", "new.csv", "--labs", "new_labs.csv", "--json").stdout
    )
    assert f"RMSE {score['quality']['rmse']:.4g}" in printed


def test_a_model_file_makes_itself_again_after_its_folder_has_moved(softgauge, files):
    softgauge(*FIT, "-o", "m.json")
    (files / "moved").mkdir()
    for name in ("history.csv", "labs.xlsx", "m.json"):
        (files / name).rename(files / "moved" / name)
    softgauge("fit", "--recipe", "moved/m.json", "-o", "moved/again.json")
    assert (files / "moved/again.json").read_bytes() == (files / "moved/m.json").read_bytes()


def test_a_missing_report_time_is_said_to_be_assumed(softgauge, files):
    pd.read_excel("labs.xlsx").drop(columns="reported").to_excel("labs.xlsx", index=False)
    assert "taken as known 4 h after sampling" in softgauge(*FIT, "--lab-delay", "4h", "-o", "m.json").stderr


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("fit histroy.csv --labs labs.xlsx --target quality -o m.json", 'Did you mean "history.csv"'),
        ("fit history.csv --labs labs.xlsx --target qualty -o m.json", 'Did you mean "quality"'),
        ("fit history.csv --labs labs.xlsx -o m.json", "--target"),
        ("fit history.csv --labs late.csv --target quality -o m.json", "do not overlap"),
        ("fit history.csv --labs few.csv --target quality -o m.json", "at least 12"),
        ("fit history.csv --labs labs.xlsx --target quality -o history.csv", ".json"),
        ("fit history.csv --labs labs.xlsx --target quality --model svm -o m.json", "Choose from"),
        ("predict cut.json new.csv -o out.csv", "damaged"),
        ("predict good.json new.csv -o new.csv", "would be overwritten"),
        ("predict good.json few.csv -o out.csv", 'no column "temperature"'),
        ("predict good.json new.csv --free-run -o out.csv", "does not apply"),
        ("evaluate good.json history.csv --labs labs.xlsx", "Give later data"),
    ],
)
def test_a_mistake_gets_one_message_and_changes_no_file(softgauge, files, command, message):
    labs = pd.read_csv("new_labs.csv", parse_dates=["sampled"]).drop(columns="reported")
    labs[:5].to_csv("few.csv", index=False)
    labs.assign(sampled=labs.sampled + pd.Timedelta(days=400)).to_csv("late.csv", index=False)
    plants.sensor("pls").save("good.json")
    (files / "cut.json").write_bytes((files / "good.json").read_bytes()[:3000])
    before = {path: path.read_bytes() for path in files.iterdir()}
    assert message in softgauge(*command.split(), expect=2).stderr
    assert {path: path.read_bytes() for path in files.iterdir()} == before


def test_text_that_is_written_cannot_become_a_formula(softgauge, tmp_path):
    table = plants.table().rename(columns={"a": "@a", "grade": "=grade"}).replace({"high": "=1+1"})
    table.drop(columns=["y", "z"]).to_csv("t.csv", index=False)
    softgauge("fit", "t.csv", "--target", "=grade", "--model", "ridge", "-o", "m.json")
    table.assign(**{"@a": 5.0}).to_csv("t.csv", index=False)
    softgauge("predict", "m.json", "t.csv", "-o", "out.csv")
    cells = set(pd.read_csv("out.csv", header=None).to_numpy().ravel())
    assert {"'=grade", "'=1+1", "'@a is outside what was learned"} <= cells


def test_the_demo_leaves_a_users_own_files_alone(softgauge, tmp_path):
    (tmp_path / "history.csv").write_text("mine")
    printed = softgauge("demo", "-o", ".").stdout
    assert printed.count("Fit to deploy") == 2
    assert (tmp_path / "history.csv").read_text() == "mine"
    assert len(pd.read_csv(tmp_path / "demo-column/labs.csv")) == 1000


def test_help_imports_nothing_heavy():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "softgauge", "--help"], capture_output=True, text=True
    )
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "predict" in done.stdout and "typer" in imported
    assert not imported & {"numpy", "polars", "rich", "numba"}
