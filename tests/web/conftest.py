import os
import re
import shutil
import subprocess
import sys
import time

import pytest
from playwright.sync_api import expect, sync_playwright
from starlette.testclient import TestClient

import softgauge as sg
from softgauge.data.writing import Results
from softgauge.simulators.column import column
from softgauge.web.server import application

PATIENCE = 120  # seconds, on a machine that is busy with other tests


@pytest.fixture(scope="session")
def simulated(tmp_path_factory):
    """A small simulated column: its history, its labs, and two sensors for it."""
    folder = tmp_path_factory.mktemp("simulated")
    for name, frame in zip(("history.csv", "labs.csv"), column(120), strict=True):
        Results(frame).save(folder / name)
    for name, family in (("purity", "ridge"), ("other", "pls")):
        sensor = sg.fit(folder / "history.csv", folder / "labs.csv", "purity", model=family)
        sensor.save(folder / f"{name}.json")
    return folder


@pytest.fixture
def folder(tmp_path):
    (made := tmp_path / "work").mkdir()
    return made


@pytest.fixture
def stocked(folder, simulated):
    shutil.copytree(simulated, folder, dirs_exist_ok=True)
    (folder / "purity.toml").write_text('data = "history.csv"\nlabs = "labs.csv"\ntarget = "purity"\n')
    return folder


@pytest.fixture
def client(folder):
    with TestClient(application(folder), base_url="http://127.0.0.1:8765/api/") as made:
        yield made


@pytest.fixture
def finished(client):
    def wait(job):
        deadline = time.monotonic() + PATIENCE
        while job["state"] == "running" and time.monotonic() < deadline:
            time.sleep(0.1)
            job = client.get(f"jobs/{job['id']}").json()
        return job

    return wait


@pytest.fixture
def start():
    """Start a command in its own process, which ends with the test."""
    processes = []

    def started(*words, **environment):
        command = [sys.executable, "-m", "softgauge", *map(str, words)]
        processes.append(
            subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=os.environ | environment)
        )
        return processes[-1]

    yield started
    for process in processes:
        process.terminate()
        process.communicate()


@pytest.fixture
def serve(start, folder):
    def served(port=0, **environment):
        process = start("serve", folder, "--port", port, **environment)
        process.address = re.search(r"http://\S+", process.stdout.readline())[0]
        return process

    return served


@pytest.fixture(scope="module")
def chromium():
    with sync_playwright() as playwright:
        expect.set_options(timeout=PATIENCE * 1000)
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def page(chromium):
    """A small laptop's screen. The test fails on any console error, or any request to elsewhere."""
    context = chromium.new_context(
        viewport={"width": 1280, "height": 720}, locale="en-GB", reduced_motion="reduce"
    )
    made = context.new_page()
    made.set_default_timeout(PATIENCE * 1000)
    made.errors = []
    made.on("console", lambda message: message.type == "error" and made.errors.append(message.text))
    made.on("pageerror", lambda error: made.errors.append(error.stack))
    own = re.compile(r"http://127\.0\.0\.1:|data:|blob:")
    made.on("request", lambda request: own.match(request.url) or made.errors.append(request.url))
    yield made
    context.close()
    assert made.errors == []
