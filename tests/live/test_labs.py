import json
import os
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from live.plants import (
    LEARNED_HOURS,
    labs_from,
    more_scans,
    process,
    replayed_plant,
    run_through,
    running,
    scans,
    still_plant,
    until,
)

from softgauge.errors import InputError
from softgauge.live import desk
from softgauge.live.plant import read_plant
from softgauge.live.service import serving


def outcomes(plant):
    return [(each.value, each.outcome) for each in desk.lab_results(plant, "q")]


def test_results_are_accepted_held_rejected_amended_and_withdrawn(folder, sensor):
    rows = process(LEARNED_HOURS, 60)
    plant, times, truth = replayed_plant(folder, rows), rows["time"], rows["truth"].round(2)
    with serving(read_plant(plant)) as service:
        scans(service, 40)
        desk.enter_lab(plant, "q", times[20], truth[20])
        desk.enter_lab(plant, "q", times[20], truth[20])
        desk.enter_lab(plant, "q", times[30], truth[30] + 9)
        desk.enter_lab(plant, "q", times[0] - timedelta(days=9), 90)
        scans(service, 1)
        slip, good, early = desk.lab_results(plant, "q")
        assert [each.outcome for each in (slip, good, early)] == ["held", "accepted", "rejected"]
        assert "far from" in slip.reason and "already learned" in early.reason
        assert abs(slip.moved) < 0.01 and good.estimate == pytest.approx(truth[20], abs=0.1)
        desk.enter_lab(plant, "q", times[30], truth[30])
        scans(service, 1)
        assert outcomes(plant)[:2] == [(truth[30], "accepted"), (truth[30] + 9, "amended")]
        for row in (20, 30):
            desk.withdraw_lab(plant, "q", times[row])
        job = scans(service, 1)
    assert [outcome for _, outcome in outcomes(plant)] == ["withdrawn", "amended", "withdrawn", "rejected"]
    assert desk.trend(plant, "q")["purity"][-1] == pytest.approx(
        sensor.predict(rows)["purity"][42], abs=1e-10
    )
    assert job.receipts.counts["withdrawn"] == 2


def test_a_result_given_while_the_service_is_down_is_applied_when_it_is_back(folder, softgauge):
    plant = still_plant(folder)
    with running(plant) as service:
        more_scans(service)
        estimate, sampled = service.site.jobs["q"].values["purity"], datetime.now(UTC).isoformat()
    said = softgauge(
        "lab", plant, "q", "--sampled", sampled, "--value", f"{estimate + 0.03:.4f}".replace(".", ",")
    )
    assert "not running" in said.stdout
    assert desk.overview(plant).sensors[0].values[0].value is None
    with running(plant) as service:
        until(lambda: outcomes(plant)[0][1] == "accepted")
        assert until(lambda: desk.overview(plant).sensors[0].values[0].value) > estimate
        assert (
            "withdrawn"
            in softgauge("lab", plant, "q", "--sampled", sampled, "--withdraw", "--wait", 20).stdout
        )
    assert json.loads(softgauge("labs", plant, "q", "--json").stdout)[0]["outcome"] == "withdrawn"


@pytest.mark.parametrize(
    ("sampled", "value", "message"),
    [
        ("yesterday", "90", "not a sampling time"),
        ("03/04/2025 08:00", "90", "not a sampling time"),
        ("2025-04-03", "90", "only a day"),
        ("2999-01-01T08:00", "90", "in the future"),
        ("2025-10-26T02:30", "90", "ambiguous"),
        ("now", "nan", "not a number"),
        ("now", "<0.1", "not a number"),
        ("now", "1,234", "could be"),
    ],
)
def test_a_doubtful_entry_is_refused_and_not_stored(folder, sampled, value, message):
    plant = still_plant(folder)
    plant.write_text(plant.read_text().replace("UTC", "Europe/Berlin"))
    with pytest.raises(InputError, match=message):
        desk.enter_lab(plant, "q", sampled, value)
    assert outcomes(plant) == []


def test_a_time_without_a_zone_is_the_plants(folder):
    plant = still_plant(folder)
    plant.write_text(plant.read_text().replace("UTC", "Asia/Shanghai"))
    assert desk.enter_lab(plant, "q", "2025-06-01 08:00", 90).sampled == datetime(2025, 6, 1, tzinfo=UTC)


def test_a_watched_file_is_applied_once_and_cannot_undo_a_withdrawal(folder):
    plant, file = still_plant(folder, 'labs = "lab.csv"'), folder / "lab.csv"
    with running(plant) as service:
        assert "lab.csv" in service.parts.problems()["labs from lab.csv"]
        sampled = datetime.now(UTC) + timedelta(seconds=1)
        sampled -= timedelta(microseconds=sampled.microsecond)
        file.write_text(f"Sampled;Purity\r\n{sampled:%Y-%m-%d %H:%M:%S};90,01\r\n")
        until(lambda: outcomes(plant) == [(90.01, "accepted")])
        file.write_text(file.read_text().replace("90,01", "90,025"))
        file.write_text(file.read_text().replace("90,025", "90,02"))
        until(lambda: outcomes(plant) == [(90.02, "accepted"), (90.01, "amended")])
        desk.withdraw_lab(plant, "q", sampled, wait=20)
    os.utime(file)
    with running(plant) as service:
        more_scans(service)
    assert outcomes(plant) == [(90.02, "withdrawn"), (90.01, "amended")]


def test_a_lab_tag_gives_one_result_for_each_sampling_time(folder, dcs):
    plant = dcs.plant(folder, sensor='labs = { value = "dcs:ns=2;s=LAB", sampled = "dcs:ns=2;s=LAB_TIME" }')
    with running(plant):
        until(lambda: outcomes(plant) == [(1.0, "rejected")])
        dcs.set("LAB", 90.01)
        dcs.set("LAB_TIME", datetime.now(UTC))
        until(lambda: outcomes(plant)[0] == (90.01, "accepted"))
    with running(plant) as service:
        until(lambda: service.parts.lab_sources[0]._taken)
    assert len(outcomes(plant)) == 2


def test_a_lab_file_under_a_new_name_does_not_undo_a_withdrawal(folder):
    rows = process(LEARNED_HOURS, 60)
    labs = labs_from(rows[10:11], 1)
    with serving(read_plant(plant := replayed_plant(folder, rows, labs))) as service:
        service.parts.lab_sources[0].look()
        scans(service, 30)
        desk.withdraw_lab(plant, "q", labs["sampled"][0])
        scans(service, 1)
    (folder / "labs.csv").rename(folder / "moved.csv")
    plant.write_text(plant.read_text().replace("labs.csv", "moved.csv"))
    run_through(plant)
    assert [outcome for _, outcome in outcomes(plant)] == ["withdrawn"]


def watching(service, text):
    """Write the lab file, and look until it has come to rest."""
    (service.plant.path.parent / "labs.csv").write_text(f"sampled,purity\n{text}")
    for _ in range(2):
        scans(service, 1)


def test_a_lab_file_that_another_program_holds_is_read_when_it_is_let_go(folder, monkeypatch):
    def locked(path, *rest, opened=Path.open, **named):
        if path.name == "labs.csv":
            raise PermissionError(13, "It is being used by another process")
        return opened(path, *rest, **named)

    rows = process(LEARNED_HOURS, 20)
    with serving(read_plant(plant := replayed_plant(folder, rows, labs_from(rows[5:6], 1)))) as service:
        with monkeypatch.context() as patch:
            patch.setattr(Path, "open", locked)
            scans(service, 1)
        assert "another process" in service.parts.lab_sources[0].problem
        scans(service, 10)
    assert [outcome for _, outcome in outcomes(plant)] == ["accepted"]


def test_a_sampling_time_that_is_corrected_in_the_file_does_not_count_twice(folder):
    rows = process(LEARNED_HOURS, 40)
    value, plant = round(rows["truth"][10], 2), replayed_plant(folder, rows, sensor='labs = "labs.csv"')
    first, slip, meant, later = (f"{rows['time'][row]:%F %T},{value}\n" for row in (9, 10, 11, 12))
    with serving(read_plant(plant)) as service:
        scans(service, 20)
        for text in (first + slip, first + meant + "\n", meant + later):  # at last, the oldest rolls off
            watching(service, text)
    assert [outcome == "withdrawn" for _, outcome in outcomes(plant)] == [False, False, True, False]


@pytest.mark.parametrize("written", ["2025/6/1 8:05", "2025-06-01 08:05:00", "2025.06.01 08:05"])
def test_a_time_that_starts_with_its_year_is_understood(folder, written):
    assert desk.enter_lab(still_plant(folder), "q", written, 90).sampled == datetime(
        2025, 6, 1, 8, 5, tzinfo=UTC
    )
