import gzip

import pytest

from jamedge.report.enrolment import Enrolment
from tests.released.support import FIXTURES, start_hub


@pytest.fixture(scope="session")
def released_directory(data):
    """The files that 9cb1f6f wrote from real recordings. Tests that write must use a copy."""
    return data.parent / "released" / "9cb1f6f"


def serve_fixture_database(tmp_path_factory):
    directory = tmp_path_factory.mktemp("hub")
    database = gzip.decompress((FIXTURES / "hub/hub.sqlite.gz").read_bytes())
    (directory / "hub.sqlite").write_bytes(database)
    with start_hub(directory, (FIXTURES / "hub/password.txt").read_text()) as hub:
        yield hub


@pytest.fixture(scope="module")
def unchanged_hub(tmp_path_factory):
    """A hub on a copy of the fixture database, for tests that only read."""
    yield from serve_fixture_database(tmp_path_factory)


@pytest.fixture(scope="session")
def hub(tmp_path_factory):
    """A hub on a copy of the fixture database. Each test uploads as a different device."""
    yield from serve_fixture_database(tmp_path_factory)


@pytest.fixture
def load_enrolment_text(hub):
    """Return a function that reads a stored enrolment and sets its url to that of `hub`."""

    def load(name):
        text = (FIXTURES / f"enrolments/{name}.toml").read_text()
        return text.replace(Enrolment.from_toml(text).url, hub.url)

    return load
