"""The whole job, in a real Chromium against a real server."""

import io
import json
import tomllib
import zipfile

from playwright.sync_api import expect

import softgauge as sg

ENDLESS = 'model = "bp"\nsettings = { solver = "gd", max_iter = 100_000_000, learning_rate = 1e-4 }\n'


def go(page, name):
    page.locator("#side").get_by_role("link", name=name, exact=True).click()
    expect(page.get_by_role("heading", level=1).first).to_have_text(name)


def press(page, name):
    page.get_by_role("button", name=name).first.click()


def downloaded(page, action):
    with page.expect_download() as download:
        action()
    return download.value.path().read_bytes()


def drag(page, start, end):
    box = page.locator(".nsewdrag").first.bounding_box()
    page.mouse.move(box["x"] + start * box["width"], box["y"] + box["height"] / 2)
    page.mouse.down()
    page.mouse.move(box["x"] + end * box["width"], box["y"] + box["height"] / 2, steps=4)
    page.mouse.up()


def test_from_upload_to_fit_to_report_to_export(page, serve, folder, simulated):
    page.goto(serve().address)
    page.locator("input[type=file]").set_input_files([simulated / "history.csv", simulated / "labs.csv"])
    expect(page.locator(".scatterlayer .trace")).to_have_count(6)
    with page.expect_response("**/api/trends*"):
        drag(page, 0.1, 0.6)
    expect(page.get_by_label("from", exact=True)).not_to_have_value("2025-01-06T00:00")
    with page.expect_response("**/api/trends*"):
        press(page, "Drag to leave out")
    page.wait_for_function("() => document.querySelector('.js-plotly-plot').layout.dragmode === 'select'")
    drag(page, 0.2, 0.3)
    expect(page.get_by_text("Left out: 2025-01-0")).to_be_visible()
    page.get_by_role("link", name="Correlations and PCA").click()
    expect(page.get_by_role("img", name="PCA loadings")).to_be_visible()

    go(page, "Build")
    page.get_by_label("Use top temperature (°C)").select_option("forbid")
    page.get_by_text("Family, trainer").click()
    page.get_by_label("Family").select_option("bp")
    page.get_by_label("Units in each layer").fill("3")
    press(page, "Build the sensor")
    expect(page.get_by_role("img", name="Learning curve")).to_be_visible()
    page.get_by_role("link", name="See the evidence").click()
    sensor = sg.load(folder / "sensor.json")
    expect(page.locator(".report .verdict").first).to_have_text(sensor.validation["purity"].verdict)
    recipe = tomllib.loads((folder / "sensor.toml").read_text("utf-8"))
    assert (recipe["forbid"], recipe["settings"]) == (["top temperature (°C)"], {"hidden_layer_sizes": [3]})
    assert sg.fit(recipe=folder / "sensor.toml").validation == sensor.validation

    press(page, "Set the title and ranges")
    page.get_by_label("Title", exact=True).fill("Purity <b>A</b>")
    page.get_by_label("purity: from").fill("98")
    page.keyboard.press("Enter")
    expect(page.locator(".gtitle").first).to_have_text("Purity <b>A</b>")
    assert page.evaluate("document.querySelector('.js-plotly-plot').layout.yaxis.range[0]") == 98
    assert downloaded(page, lambda: press(page, "Save as a picture")).startswith(b"\x89PNG")

    page.get_by_role("link", name="What if").click()
    before = page.locator(".reading").inner_text()
    page.get_by_role("slider").first.press("PageUp")
    expect(page.locator(".reading")).not_to_have_text(before)

    page.get_by_role("link", name="Download and export").click()
    assert (
        json.loads(downloaded(page, page.get_by_role("link", name="The one file").click))["kind"] == "sensor"
    )
    assert b"Soft sensor for purity" in downloaded(page, page.get_by_role("link", name="Report").click)
    code = zipfile.ZipFile(io.BytesIO(downloaded(page, lambda: press(page, "C99"))))
    assert {"sensor.c", "sensor.h"} <= set(code.namelist())


def test_an_ambiguous_file_is_asked_about_and_its_names_stay_text(page, serve, folder):
    name = "<img src=x onerror=alert(1)>"
    rows = "".join(
        f"0{day}/0{month}/2025 08:00;{day},5;{month}\n" for month in (1, 2, 3) for day in (1, 2, 3)
    )
    page.goto(serve().address)
    upload = {"name": "<b>.csv", "mimeType": "text/csv", "buffer": f"time;{name};流量\n{rows}".encode("gbk")}
    page.locator("input[type=file]").set_input_files(upload)
    expect(page.get_by_role("alert")).to_contain_text("--date-order")
    page.get_by_label("Order of dates").select_option("dmy")
    expect(page.locator(".annotation-text").first).to_have_text(name)
    assert tomllib.loads((folder / "sensor.toml").read_text("utf-8"))["read"] == {"date_order": "dmy"}
    page.get_by_role("link", name="How it was read").click()
    expect(page.get_by_role("cell", name=name)).to_be_visible()
    go(page, "Build")
    expect(page.get_by_role("checkbox", name=name)).to_be_visible()
    assert page.locator("main img").count() == 0


def test_a_reload_or_a_restart_during_a_fit_loses_nothing_and_a_fit_can_be_cancelled(page, serve, stocked):
    (stocked / "purity.toml").write_text((stocked / "purity.toml").read_text() + ENDLESS)
    before = {path: path.read_bytes() for path in stocked.iterdir()}
    server = serve()
    page.goto(f"{server.address}#/build")
    press(page, "Build the sensor")
    expect(page.get_by_role("img", name="Learning curve")).to_be_visible()
    page.reload()
    expect(page.locator(".job .badge")).to_have_text("Working")
    go(page, "Understand")  # it answers while it fits
    page.get_by_role("link", name="Compare models").click()
    expect(page.get_by_role("link", name="other.json")).to_be_visible()
    server.terminate()
    server.wait()
    page.goto(f"{serve().address}#/build")
    expect(page.locator(".job .badge")).to_have_text("Interrupted by a restart")
    press(page, "Build the sensor")
    press(page, "Cancel")
    expect(page.locator(".job .badge")).to_have_text("Cancelled")
    assert {path: path.read_bytes() for path in stocked.iterdir() if path.is_file()} == before


def test_it_speaks_chinese_and_works_by_keyboard_on_a_small_screen(page, serve, stocked):
    page.set_viewport_size({"width": 1024, "height": 600})
    page.goto(serve().address)
    page.get_by_role("button", name="中文").press("Enter")
    expect(page.get_by_role("heading", name="演示")).to_be_visible()
    for name in ("数据", "建模", "解读", "运行", "工具"):
        page.locator("#side").get_by_role("link", name=name).press("Enter")
        expect(page.get_by_role("heading", level=1).first).to_have_text(name)
        expect(page.locator(":focus")).to_have_text(name)
        assert page.evaluate("document.documentElement.scrollWidth") <= 1024
        unnamed = "[...document.querySelectorAll('main :is(input, select, button):not([hidden])')]"
        assert not page.evaluate(f"{unnamed}.some(e => !(e.ariaLabel || e.labels.length || e.textContent))")
    go(page, "解读")
    expect(page.locator(".verdict").first).to_contain_text("其误差")
