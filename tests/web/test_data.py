import numpy as np
import polars as pl
import pytest

START = np.datetime64("2025-01-01T00:00", "us")
MINUTE = np.timedelta64(60, "s")


def history(folder, minutes, **tags):
    pl.DataFrame({"time": START + minutes * MINUTE, **tags}).write_parquet(folder / "history.parquet")
    (folder / "a.toml").write_text('data = "history.parquet"\n')


def trend(client, span=None):
    return client.post("trends?name=a.toml", json={"tags": ["TI101"], "span": span}).json()["tags"][0]


def test_a_year_is_thinned_but_keeps_every_spike_and_a_zoom_reaches_every_row(client, folder):
    minutes = np.arange(525_600)
    values = np.random.default_rng(0).normal(size=len(minutes))
    spikes = {7: 40.0, 123_456: -55.0, 400_001: 61.0, 525_599: -70.0}
    values[list(spikes)] = list(spikes.values())
    history(folder, minutes, TI101=values)
    whole = trend(client)
    assert len(whole["y"]) <= 2000
    assert [value for value in whole["y"] if abs(value) > 10] == list(spikes.values())
    assert trend(client, ["2025-01-02 00:00", "2025-01-02 02:00"])["y"] == values[1439:1561].tolist()


def test_no_line_is_drawn_across_a_gap(client, folder):
    history(folder, np.r_[0:100, 5000:5100], TI101=np.sin(np.arange(200)))
    assert [place for place, value in enumerate(trend(client)["y"]) if value is None] == [100]


def test_a_file_that_changes_is_read_again(client, folder):
    for level in (1.5, 2.5):
        history(folder, np.arange(50), TI101=np.full(50, level))
        assert client.get("described?name=a.toml").json()["data"]["tags"]["TI101"]["mean"] == level


def test_correlations_and_loadings_match_numpy_without_the_periods_left_out(client, folder):
    values = np.random.default_rng(1).uniform(size=(1000, 3)) @ [[1, 0.8, 0], [0, 1, -0.3], [0, 0, 1]]
    history(folder, np.arange(1000), **dict(zip("abc", values.T, strict=True)))
    with (folder / "a.toml").open("a") as recipe:
        recipe.write('leave_out = [["2025-01-01T00:00", "2025-01-01T04:59"]]\n')
    heatmap, scores, loadings = client.get("relations?name=a.toml").json()["figures"]
    truth = np.corrcoef(values[300:].T)
    assert np.array(heatmap["data"][0]["z"]) == pytest.approx(truth, abs=1e-5)
    assert np.abs(loadings["data"][0]["x"][::-1]) == pytest.approx(
        np.abs(np.linalg.eigh(truth)[1][:, -1]), abs=1e-5
    )
    assert len(scores["data"][0]["x"]) == 700


def test_labs_from_another_zone_are_drawn_on_the_historys_clock_or_asked_about(client, folder):
    (folder / "history.csv").write_text(
        "time,TI101\n" + "".join(f"2025-01-01T{h:02}:00+08:00,{h % 5}\n" for h in range(24))
    )
    (folder / "labs.csv").write_text("sampled,RVP\n2025-01-01T02:00,61.5\n2025-01-01T06:00,62.5\n")
    (folder / "a.toml").write_text(recipe := 'data = "history.csv"\nlabs = "labs.csv"\n')
    assert "--timezone" in client.get("described?name=a.toml").json()["data"]["problem"]
    (folder / "a.toml").write_text(recipe + 'read_labs = { timezone = "UTC" }\n')
    drawn = client.post("trends?name=a.toml", json={"tags": [], "results": "RVP"}).json()["results"]
    assert drawn["x"] == ["2025-01-01T10:00:00.000", "2025-01-01T14:00:00.000"]
