from contextlib import closing

import pytest

from jamedge.hub.storage.database import Database
from tests.browser import chromium  # noqa: F401
from tests.hub.fleet import FORMULA_NAME, Fleet, create_report, offset_position, serve_fleet
from tests.services import hub, mosquitto, postgres, wait_until  # noqa: F401


@pytest.fixture
def fleet(tmp_path):
    """Devices that write directly to an SQLite database."""
    with closing(Database(tmp_path / "hub")) as database:
        yield Fleet(database)


@pytest.fixture(params=["sqlite", "postgres"])
def any_fleet(request, tmp_path):
    """A fleet on each database backend."""
    is_postgres = request.param == "postgres"
    url = request.getfixturevalue("postgres").create_database() if is_postgres else None
    with closing(Database(tmp_path / "hub", url)) as database:
        yield Fleet(database)


@pytest.fixture
def served_fleet(tmp_path):
    """A fleet with a running hub."""
    with serve_fleet(tmp_path / "hub") as fleet:
        yield fleet


@pytest.fixture(scope="module")
def populated_client(tmp_path_factory):
    """The HTTP client of a hub with one located incident. Tests must not modify the hub."""
    with serve_fleet(tmp_path_factory.mktemp("hub")) as fleet:
        non_detection = create_report(fleet.now_s - 58, offset_position(3000, 0), None)
        packets = fleet.create_packets(FORMULA_NAME, [non_detection, create_report(None)])
        response = fleet.post_packets(fleet.simulate_jammer(fleet.now_s - 60) + packets)
        assert response.status_code == 200
        wait_until(fleet.get_incidents)
        yield fleet.client


@pytest.fixture
def off_loopback(monkeypatch):
    """Make the hub treat 127.0.0.1 as a network address, so that no test binds a real one."""
    for module in ("server", "settings"):
        monkeypatch.setattr(f"jamedge.hub.{module}.is_loopback", lambda _: False)
