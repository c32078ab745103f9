import numpy as np
import polars as pl
import pytest
from live.plants import LEARNED_HOURS, labs_from, process, replayed_plant, run_through, scans, until
from msgspec.structs import replace

import softgauge as sg
from softgauge.errors import InputError
from softgauge.live import desk
from softgauge.live.history import history
from softgauge.live.plant import read_plant
from softgauge.live.service import serving


def follow(service, ready):
    """Let the service take up a change, with no scans meanwhile."""
    until(lambda: service.journal.commit() and (service._follow_roles() or ready(service.site.jobs["q"])))


def fitted(folder, name, gain):
    rows = process(0, 600, gain=gain)
    sg.fit(rows.drop("truth"), labs=labs_from(rows, 4), target="purity", model="linear").save(folder / name)
    return folder / name


def test_a_sound_sensor_needs_nothing_and_drifting_inputs_are_named(folder):
    rows = process(LEARNED_HOURS, 500)
    labs = labs_from(rows, 8).with_columns(pl.col("purity") + 9 * (pl.int_range(pl.len()) == 30))
    plant = replayed_plant(
        folder, rows.with_columns(pl.col("flow") + 30 * (pl.int_range(pl.len()) > 300)), labs
    )
    with serving(read_plant(plant)) as service:
        scans(service, 300)
        service.journal.commit()
        review = desk.review(plant, "q")
        assert review.advice == "" and review.errors[0].rmse < 0.05
        service.run()
    assert "flow is often outside" in desk.review(plant, "q").advice


def test_a_worn_sensor_is_refitted_shadowed_promoted_without_a_bump_and_rolled_back(folder, softgauge):
    rows = process(LEARNED_HOURS, 900, gain=2.0)
    frozen = process(0, 600)
    sg.fit(
        frozen.drop("truth"), labs=labs_from(frozen, 4), target="purity", model="linear", correction="bias"
    ).save(folder / "m.json")
    plant = replayed_plant(folder, rows, labs_from(rows, 4), sensor='transfer = "10h"')
    with serving(read_plant(plant)) as service:
        scans(service, 10)
        service.journal.commit()
        assert "too little" in softgauge("refit", plant, "q", expect=2).stderr
        old = scans(service, 690).active.model
        service.journal.commit()
        assert "needs rebuilding" in softgauge("status", plant, "q").stdout
        assert "no shadow" in softgauge("promote", plant, "q", expect=2).stderr
        assert "is put in shadow" in softgauge("refit", plant, "q").stdout
        follow(service, lambda job: job.shadow)
        job = scans(service, 100)
        (errors,) = desk.review(plant, "q").errors
        assert job.active.model == old and errors.shadow_rmse < 0.3 * errors.active_rmse
        while abs(job.values["purity"] - job.values["purity_shadow"]) < 0.15:
            scans(service, 1)
        before = job.values["purity"]
        softgauge("promote", plant, "q")
        follow(service, lambda job: job.active.model != old)
        assert scans(service, 1).values["purity"] == pytest.approx(before, abs=1e-9)
    with serving(read_plant(plant)) as service:  # the promotion outlasts a restart
        job = scans(service, 12)
        assert job.active.model != old
        assert job.values["purity"] == pytest.approx(rows["truth"][service.journal.tick - 1], abs=0.1)
        softgauge("rollback", plant, "q")
        follow(service, lambda job: job.active.model == old)
        tick = service.journal.tick
        scans(service, 12)
        assert "not promoted" not in softgauge("promote", plant, "q").stderr
    unbroken = sg.load(folder / "m.json").predict(rows, labs=labs_from(rows, 4))["purity"]
    assert history(plant, "q").frame["purity"][tick + 11] == pytest.approx(unbroken[tick + 11], abs=1e-9)


def test_a_shadow_that_does_worse_is_not_promoted_and_never_goes_out(folder, sensor):
    rows = process(LEARNED_HOURS, 150)
    labs = labs_from(rows, 8)
    plant = replayed_plant(folder, rows, labs)
    desk.shadow(plant, "q", fitted(folder, "wrong.json", gain=-1.0))
    with serving(read_plant(plant)) as service:
        follow(service, lambda job: job.shadow)
        service.run()
    np.testing.assert_allclose(history(plant, "q").frame["purity"], sensor.predict(rows, labs=labs)["purity"])
    with pytest.raises(InputError, match="not promoted"):
        desk.promote(plant, "q")
    assert "promoted" in desk.promote(plant, "q", force=True)


def test_a_model_that_does_not_fit_the_sensor_is_refused(folder, sensor):
    plant = replayed_plant(folder, process(LEARNED_HOURS, 5))
    replace(sensor, tags=[replace(sensor.tags[0], name="steam"), *sensor.tags[1:]]).save(
        folder / "other.json"
    )
    with pytest.raises(InputError, match="needs steam"):
        desk.shadow(plant, "q", folder / "other.json")
    with pytest.raises(InputError, match="already runs"):
        desk.shadow(plant, "q", folder / "m.json")
    with pytest.raises(InputError, match="no earlier model"):
        desk.roll_back(plant, "q")


def test_a_new_file_in_the_plant_takes_over_and_the_old_one_is_kept(folder, sensor):
    plant = replayed_plant(folder, process(LEARNED_HOURS, 20))
    with serving(read_plant(plant)) as service:
        old = scans(service, 10).active.model
    replace(sensor, warnings=["another file"]).save(folder / "m.json")
    run_through(plant)
    state = desk.overview(plant).sensors[0]
    assert state.model != old == state.previous
    assert old in desk.roll_back(plant, "q")


def test_a_model_that_failed_its_validation_does_not_start_in_silence(folder):
    rows = process(0, 300)
    labs = labs_from(rows, 4).with_columns(pl.col("purity").shuffle(0))
    sg.fit(rows.drop("truth"), labs=labs, target="purity", model="linear", force="flow").save(
        folder / "m.json"
    )
    run_through(plant := replayed_plant(folder, rows[:2]))
    said = [each.text for each in desk.events(plant, "q")]
    assert any("validation says" in text for text in said) and "stopped" in said[0]
