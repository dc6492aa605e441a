import sys

from jamedge.device import external_command


def test_hanging_or_missing_command_returns_false_and_logs_no_argument(monkeypatch, caplog):
    monkeypatch.setattr(external_command, "COMMAND_TIMEOUT_S", 0.1)
    assert not external_command.run_command(
        [sys.executable, "-c", "import time; time.sleep(300)"], {}
    )
    assert not external_command.run_command(["no-such-siren", "secret"], {})
    assert "timed out after" in caplog.text
    assert "cannot run no-such-siren" in caplog.text
    assert "secret" not in caplog.text
