"""How long a trend takes in a real Chromium, beside handing Plotly every row."""

import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from playwright.sync_api import Page, sync_playwright

from benchmarks.timing import write_plant

YEAR, TAGS, LANES = 525_600, 10, 5
# Each gives the seconds until the new picture has been painted.
PAINTED = "await new Promise(done => requestAnimationFrame(() => setTimeout(done)));"
UNTIL = "const until = async (test) => { while (!test()) await new Promise(done => setTimeout(done, 2)); };"
DRAW = f"""async (lanes) => {{ {UNTIL}
    const start = performance.now();
    location.hash = "#/data";
    await until(() => document.querySelectorAll(".scatterlayer .js-line").length >= lanes); {PAINTED}
    return (performance.now() - start) / 1000; }}"""
ZOOM = f"""async (range) => {{ {UNTIL}
    const plot = document.querySelector(".js-plotly-plot"), before = plot.data, start = performance.now();
    Plotly.relayout(plot, {{"xaxis.range": range}});
    await until(() => plot.data !== before); {PAINTED}
    return (performance.now() - start) / 1000; }}"""
EVERY_ROW = f"""async ([rows, lanes, range]) => {{
    const place = document.body.appendChild(document.createElement("div"));
    const x = Float64Array.from({{length: rows}}, (_, row) => Date.UTC(2024, 0, 1) + 60000 * row);
    const data = Array.from({{length: lanes}}, (_, lane) => {{
        let level = 0;
        return {{x, y: x.map(() => level += Math.random() - 0.5), mode: "lines", yaxis: `y${{lane + 1}}`}};
    }});
    const start = performance.now();
    const layout = {{width: 850, height: 600, xaxis: {{type: "date"}}, grid: {{rows: lanes, columns: 1}}}};
    await Plotly.newPlot(place, data, layout); {PAINTED}
    const drawn = performance.now();
    await Plotly.relayout(place, {{"xaxis.range": range}}); {PAINTED}
    return [(drawn - start) / 1000, (performance.now() - drawn) / 1000]; }}"""
SPANS = [["2024-02-01", "2024-11-01"], ["2024-03-01", "2024-04-01"], ["2024-03-10", "2024-03-11"]]


def drawn(page: Page) -> float:
    page.get_by_role("link", name="Home").click()
    page.get_by_role("heading", name="Demos").wait_for()
    return page.evaluate(DRAW, LANES)


def measure(page: Page, folder: Path, rows: int) -> None:
    write_plant(folder, rows, TAGS, 480)
    (folder / "sensor.toml").write_text('data = "history.csv"\nlabs = "labs.csv"\ntarget = "quality"\n')
    command = [sys.executable, "-m", "softgauge", "serve", str(folder), "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            start = time.perf_counter()
            page.goto(re.search(r"http://\S+", server.stdout.readline())[0])
            page.get_by_role("heading", name="Demos").wait_for()
            opened, megabytes = time.perf_counter() - start, (folder / "history.csv").stat().st_size / 1e6
            print(f"{rows:,} rows of {TAGS} tags ({megabytes:.0f} MB), {LANES} tags and the labs drawn")
            print(f"  start the server and show the home page  {opened:.2f} s")
            print(f"  read the CSV file, check it, and draw    {drawn(page):.2f} s")
            print(f"  draw again                               {median(drawn(page) for _ in range(3)):.2f} s")
            print(
                "  zoom, the slowest of three               "
                f"{max(page.evaluate(ZOOM, s) for s in SPANS):.2f} s"
            )
            if rows == YEAR:
                draw, zoom = page.evaluate(EVERY_ROW, [rows, LANES, SPANS[0]])
                print(
                    f"  Plotly with every row already in memory  {draw:.2f} s to draw, {zoom:.2f} s to zoom"
                )
        finally:
            server.terminate()


def main() -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for rows in (YEAR, 10 * YEAR):
            with tempfile.TemporaryDirectory() as folder:
                measure(browser.new_page(viewport={"width": 1366, "height": 768}), Path(folder), rows)
