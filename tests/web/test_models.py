import numpy as np
import polars as pl
import pytest

import softgauge as sg


def test_what_if_finds_the_plants_own_gain_and_flags_a_wild_value(client, folder):
    random = np.random.default_rng(0)
    a, b = random.uniform(0, 10, (2, 200))
    grade = random.choice(["light", "heavy"], 200)
    y = 3 * a - b + 5 * (grade == "light") + random.normal(0, 0.01, 200)
    sensor = sg.fit(pl.DataFrame({"a": a, "b": b, "grade": grade, "y": y}), target="y", model="ridge")
    sensor.save(folder / "m.json")
    light = next(tag.words for tag in sensor.tags if tag.words).index("light")

    def asked(**values):
        return client.post("model/what-if?name=m.json", json=values).json()

    assert asked(a=4, b=2, grade=light)["targets"][0]["value"] == pytest.approx(15, abs=0.05)
    assert asked(a=12)["status"] == "uncertain"
    assert (asked(a=1e6)["status"], asked(a=1e6)["targets"][0]["value"]) == ("bad", None)


def test_the_way_there_ends_at_the_number_shown(client, stocked):
    tag = max(sg.load(stocked / "purity.json").tags, key=lambda tag: tag.share)
    answer = client.post("model/what-if?name=purity.json", json={tag.name: tag.usual + tag.spread}).json()
    (target,) = answer["targets"]
    assert target["way"][-1] - target["usual"] == pytest.approx(target["value"] - target["usual"], rel=0.02)


def test_the_estimates_are_those_of_predict_and_no_upload_is_ever_imported(client, stocked, finished):
    client.put("files?name=numpy.py", content=b"raise SystemExit('an upload was run')")
    job = finished(client.post("model/produce?name=purity.json&what=estimates", json={}).json())
    expected = sg.load(stocked / "purity.json").predict(stocked / "history.csv")
    assert pl.read_csv(stocked / job["output"])["purity"].to_list() == expected["purity"].to_list()
