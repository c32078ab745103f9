import pytest
from live.plants import LEARNED_HOURS, Dcs, labs_from, process

import softgauge as sg


@pytest.fixture(scope="session")
def sensor():
    """Fitted on hourly rows."""
    rows = process(0, LEARNED_HOURS)
    tags = ["flow", "heat", "twin"]
    return sg.fit(rows.drop("truth"), labs=labs_from(rows, 4), target="purity", model="linear", force=tags)


@pytest.fixture
def folder(tmp_path, sensor):
    sensor.save(tmp_path / "m.json")
    return tmp_path


@pytest.fixture
def new_dcs():
    server = Dcs()
    yield server
    server.stop()
    server.loop.stop()


@pytest.fixture(scope="session")
def shared_dcs():
    server = Dcs().start()
    yield server
    server.stop()
    server.loop.stop()


@pytest.fixture
def dcs(shared_dcs):
    """A server takes a second to build, so tests share one."""
    for name, value in {"flow": 50.0, "heat": 120.0, "twin": 60.0}.items():
        shared_dcs.set(name, value)
    shared_dcs.written.clear()
    return shared_dcs
