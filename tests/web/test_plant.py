"""The Operate page, against a running service."""

from datetime import UTC, datetime

from playwright.sync_api import expect

import softgauge as sg
from softgauge.live import desk

PLANT = """
period = "0.2s"
store = "plant.db"
timezone = "UTC"
[links.file]
kind = "csv"
path = "now.csv"
stale_after = "1h"
[sensors.purity]
model = "purity.json"
inputs = "file"
"""


def confirm(page, name):
    page.get_by_role("button", name=name, exact=True).first.click()
    page.get_by_role("dialog").get_by_role("button", name=name).click()


def test_a_lab_result_is_entered_amended_and_withdrawn_and_a_model_changed(page, serve, start, stocked):
    (plant := stocked / "plant.toml").write_text(PLANT)
    now = sg.read(stocked / "history.csv").tail(1).with_columns(time=datetime.now(UTC))
    now.write_csv(stocked / "now.csv")
    service = start("run", plant)
    page.goto(f"{serve().address}#/operate")
    expect(page.locator(".faceplate .badge")).to_have_text("good")
    before = float(page.locator(".faceplate .reading").inner_text())

    page.wait_for_timeout(1500)  # so that there is a record of the inputs at the whole second
    page.get_by_label("Sampled").fill(f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%S}".removesuffix(":00"))
    page.get_by_label("Result", exact=True).fill(f"{before + 0.04:.3f}")
    page.keyboard.press("Enter")
    expect(page.get_by_role("cell", name="accepted")).to_be_visible()
    page.wait_for_function(
        "(x) => parseFloat(document.querySelector('.reading').textContent) > x", arg=before
    )

    page.get_by_role("button", name="Amend").click()
    page.get_by_role("dialog").get_by_label("Result").fill("9.94")
    page.keyboard.press("Enter")
    expect(page.get_by_role("cell", name="amended")).to_be_visible()
    expect(page.locator(".textpoint", has_text="9.94")).to_be_visible()  # a slip does not flatten the trend
    assert page.evaluate("document.querySelector('.js-plotly-plot').layout.yaxis.range[0]") > before - 5
    assert page.locator(".scroll").first.evaluate("table => table.scrollWidth <= table.clientWidth")
    confirm(page, "Withdraw")
    expect(page.get_by_role("cell", name="withdrawn")).to_be_visible()
    assert [lab.value for lab in desk.lab_results(plant, "purity")] == [9.94, round(before + 0.04, 3)]

    first = desk.overview(plant).sensors[0].model
    page.get_by_label("A model to run in shadow").select_option("other.json")
    page.get_by_role("button", name="Run it in shadow").click()
    confirm(page, "Promote")
    expect(page.get_by_role("button", name="Roll back")).to_be_enabled()
    assert desk.overview(plant).sensors[0].previous == first
    confirm(page, "Roll back")
    expect(page.get_by_role("definition").first).to_have_text(first)

    service.terminate()
    expect(page.get_by_role("alert")).to_contain_text("not running")
    expect(page.locator(".faceplate .reading")).to_have_text("–")


def test_a_plant_whose_store_is_outside_the_folder_is_refused(client, stocked):
    (stocked / "plant.toml").write_text(PLANT.replace("plant.db", "../plant.db"))
    assert "outside" in client.get("plant?name=plant.toml").json()["problem"]
    assert list(stocked.parent.iterdir()) == [stocked]
