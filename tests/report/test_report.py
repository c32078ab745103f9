import shutil

import plants
import pytest
from playwright.sync_api import sync_playwright

import softgauge as sg

HOSTILE = "</script><img src=x onerror=alert(1)>'\"<b>"


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or pytest.skip("chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


def opened(browser, path):
    page, trouble = browser.new_page(), []
    page.on("console", lambda message: trouble.append(message.text) if message.type == "error" else None)
    page.on("pageerror", trouble.append)
    page.on("request", lambda request: None if request.url == path.as_uri() else trouble.append(request.url))
    page.goto(path.as_uri())
    page.wait_for_function(
        "[...document.querySelectorAll('[data-figure]')].every(f => f.querySelector('svg'))"
    )
    assert not trouble
    return page


def test_the_report_works_offline_zooms_and_keeps_names_as_text(browser, tmp_path):
    history, labs, _ = plants.plant()
    history = history.rename(columns={"flow": HOSTILE}).assign(constant=1.0)
    history.iloc[700, 0] += 15
    sg.fit(history, labs, "quality", model="pls", report=tmp_path / "r.html")
    page = opened(browser, tmp_path / "r.html")
    text = page.inner_text("body")
    assert page.locator("p").nth(1).inner_text().startswith("Fit to deploy")
    assert all(
        part in text for part in (HOSTILE, "VIP", "gross errors: 1", "it never changes", "Hotelling's T²")
    )
    assert page.locator("img").count() == 0
    span = "document.querySelector('[data-figure]').layout.xaxis.range"
    before, box = page.evaluate(span), page.locator("[data-figure]").first.bounding_box()
    page.mouse.move(box["x"] + 300, box["y"] + 150)
    page.mouse.down()
    page.mouse.move(box["x"] + 500, box["y"] + 160, steps=4)
    page.mouse.up()
    page.wait_for_function(f"{span}[0] > '{before[0]}' && {span}[1] < '{before[1]}'")


def test_a_page_of_trends_keeps_a_single_spike(browser, softgauge, tmp_path):
    history = plants.plant(rows=30_000)[0]
    history.iloc[12_345, 0] = 555
    history.to_csv("h.csv")
    assert "Spikes: temperature" in softgauge("inspect", "h.csv", "-o", "h.html").stdout
    drawn = opened(browser, tmp_path / "h.html").evaluate("document.querySelector('[data-figure]').data[0].y")
    assert max(drawn) == 555 and len(drawn) <= 2000
