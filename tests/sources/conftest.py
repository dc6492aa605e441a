import pytest

from jamedge.sources import live
from tests.sources.receivers import PseudoTerminal


@pytest.fixture
def short_retry_delays(monkeypatch):
    monkeypatch.setattr(live, "_INITIAL_CONNECTION_TIMEOUT_S", 0.0)
    monkeypatch.setattr(live, "_INITIAL_RETRY_DELAY_S", 0.02)


@pytest.fixture
def port(tmp_path):
    with PseudoTerminal(tmp_path / "gps") as terminal:
        yield terminal
