import re
from pathlib import Path

import pytest

from jamedge.core.epoch import Position
from jamedge.core.errors import InputError
from jamedge.device.config import DeviceConfig, load_config
from tests.report.samples import KEY

HUB_TABLE = f'[hub]\ndevice_id = 17\nkey = "{KEY.hex()}"\n'


@pytest.fixture
def load_settings(tmp_path):
    def write_and_load(text):
        (tmp_path / "jamedge.toml").write_bytes(text.encode() if isinstance(text, str) else text)
        return load_config(tmp_path / "jamedge.toml")

    return write_and_load


def test_defaults_are_private_with_no_upload_or_metrics(load_settings):
    config = load_settings('source = "gpsd://"')
    assert (config.hub, config.metrics_port, config.lorawan_command) == (None, 0, ())
    assert config.get_monitor_options()["private"]
    assert not load_settings("stationary = true").get_monitor_options()["private"]


@pytest.mark.parametrize("position", ["[60.5, -24]", '"60.5, -24"', '"60.5 -24.0"'])
def test_file_with_bom_and_crlf_is_parsed(load_settings, tmp_path, position):
    config = load_settings(
        f"\ufeffposition = {position}\r\nstate_dir = 'state'\r\nspool_mb = 1\r\n{HUB_TABLE}"
    )
    assert config.position == Position(60.5, -24.0)
    assert (config.state_directory, config.max_spool_bytes) == (tmp_path / "state", 1_000_000)
    assert config.hub.key == KEY


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('sorce = "gpsd://"', "sorce is not a setting; did you mean source"),
        ("source = /dev/ttyACM0", "source: .*line 1.*quotes"),
        ("source = \u201cgpsd://\u201d", "source: .*curly quotes"),
        ("source = 5", "source must be text"),
        ('configure = "yes"', "configure must be true or false"),
        ("position = [95, 0]", "position must be latitude, longitude"),
        ('position = "60,17, 24,94"', "position must be"),
        ("position = [nan, 0]", "position must be"),
        ("spool_mb = 0", "spool_mb must be 0.1 to"),
        ('backend = "torch"', "backend must be"),
        ("metrics = 9464", "metrics must be a table"),
        ("[metrics]\nport = 70000", "metrics.port must be 1 to 65535"),
        ("[alarm]\non_start = 5", "alarm.on_start must be a command"),
        ('[alarm]\non_end = "date > x"', "alarm.on_end runs without a shell"),
        ("[upload]\nbatch_s = -1", "upload.batch_s must be"),
        ('[lorawan]\ncommand = "send"', r"needs the \[hub\] table"),
        (f"[lorawan]\n{HUB_TABLE}", "lorawan.command is missing"),
        (HUB_TABLE + 'source = "gpsd://"', "source must be above the first table"),
        (HUB_TABLE + 'url = "hub.invalid"', "hub.url must be an address like"),
        (HUB_TABLE + 'url = "http://hub.invalid"', "hub.allow_plaintext"),
        (HUB_TABLE + 'ca_file = "absent.pem"', "hub.ca_file cannot be read"),
        (HUB_TABLE.replace("0f", "0"), "hub.key must be 32 hexadecimal digits"),
        (HUB_TABLE.replace('"', ""), "key: "),
        (HUB_TABLE.replace("device_id = 17", ""), "hub.device_id is missing"),
        ("source = 'x'".encode("utf-16"), "not UTF-8"),
        ("position = " + "[" * 5000, "nested too deeply"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_invalid_setting_raises_one_line_error_with_key_and_no_secret(load_settings, text, cause):
    with pytest.raises(InputError, match=cause) as error:
        load_settings(text)
    assert "\n" not in str(error.value)
    assert KEY.hex()[:20] not in str(error.value)


@pytest.mark.parametrize("text", [HUB_TABLE, 'source = "ntrip://me:secret@127.0.0.1/M"'])
def test_file_with_secret_becomes_owner_only(load_settings, tmp_path, text):
    (tmp_path / "jamedge.toml").touch()
    (tmp_path / "jamedge.toml").chmod(0o644)
    config = load_settings(text)
    assert (tmp_path / "jamedge.toml").stat().st_mode & 0o777 == 0o600
    assert not any(secret in repr(config) for secret in ("me:secret", repr(KEY)))


def test_every_documented_example_loads(load_settings):
    docs_directory = Path(__file__).parents[2] / "docs"
    pages = [docs_directory / f"{name}.md" for name in ("device", "packet", "guide-raspberry-pi")]
    examples = re.findall(r"```toml\n(.*?)```", "".join(map(Path.read_text, pages)), re.DOTALL)
    configs = [load_settings(text + ("" if "[hub]" in text else HUB_TABLE)) for text in examples]
    assert any(config.lorawan_command for config in configs)


def test_default_state_directory_is_from_systemd_then_xdg_then_home(monkeypatch, tmp_path):
    monkeypatch.delenv("STATE_DIRECTORY", raising=False)
    monkeypatch.delenv("XDG_STATE_HOME", raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    assert DeviceConfig().state_directory == tmp_path / ".local/state/jamedge"
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "xdg"))
    assert DeviceConfig().state_directory == tmp_path / "xdg/jamedge"
    monkeypatch.setenv("STATE_DIRECTORY", str(tmp_path / "systemd"))
    assert DeviceConfig().state_directory == tmp_path / "systemd"
