"""The device against the real hub."""

import base64
import json
import shutil

import httpx
import pytest

from tests.device import chaos
from tests.device.device_process import DeviceProcess, get_identities, serve_recordings
from tests.services import Hub
from tests.sources.receivers import START_S, simulate_recording


@pytest.fixture(scope="module")
def hub(tmp_path_factory):
    with Hub(tmp_path_factory.mktemp("hub")) as server:
        yield server


@pytest.fixture
def source_setting(tmp_path):
    (tmp_path / "drive.ubx").write_bytes(
        b"".join(simulate_recording(40, 20, 20, start=START_S - 10**7))
    )
    return f'source = "{tmp_path / "drive.ubx"}"\n'


def run_to_completion(directory, settings):
    with DeviceProcess(directory, settings) as device:
        assert device.join() == 0, device.log
    return device


def get_stored_identities(hub, name):
    return sorted(get_identities(hub.get_json("/v1/reports", device=name)))


def test_kills_full_disks_clock_steps_and_outage_lose_and_duplicate_no_report(tmp_path):
    day_steps_s = ([1] * 239 + [4 * 3600 - 239]) * 6  # most of the day is gaps between epochs
    spooled_count, _ = chaos.run_fault_injection(
        tmp_path, kill_count=8, offline_steps_s=day_steps_s
    )
    assert spooled_count > 500


def test_wrong_key_loses_no_report_and_cloned_card_is_not_a_replay(hub, tmp_path, source_setting):
    enrolment = hub.run_command("enrol", "card", "--url", hub.url)
    key = enrolment.split('key = "')[1][:32]
    first = run_to_completion(tmp_path / "card", source_setting + enrolment.replace(key, "0" * 32))
    assert "hub.key" in first.log
    assert not get_stored_identities(hub, "card")
    shutil.copytree(tmp_path / "card", tmp_path / "clone")
    card, clone = (
        run_to_completion(tmp_path / name, source_setting + enrolment) for name in ("card", "clone")
    )
    identities = get_identities(first.reports + card.reports + clone.reports)
    assert get_stored_identities(hub, "card") == sorted(set(identities))
    assert len(set(identities)) == 3 * len(set(get_identities(first.reports))) > 60
    assert "stopped; 0 spooled" in clone.log


def test_exported_spool_is_imported_completely(cli, hub, tmp_path, source_setting):
    lines = hub.run_command("enrol", "offline device", "--url", hub.url).splitlines(keepends=True)
    device = run_to_completion(
        tmp_path, source_setting + "".join(line for line in lines if not line.startswith("url"))
    )
    assert not get_stored_identities(hub, "offline device")
    assert cli("run", device.config_path, "--export", tmp_path / "export.packets").returncode == 0
    hub.run_command("import", tmp_path / "export.packets")
    assert get_stored_identities(hub, "offline device") == sorted(
        set(get_identities(device.reports))
    )


def test_lorawan_onset_reaches_hub_through_webhook(hub, tmp_path):
    uplink_path, chunks = tmp_path / "uplink", simulate_recording(40, 20, start=START_S - 10**7)
    lines = hub.run_command("enrol", "lora", "--url", hub.url).splitlines(keepends=True)
    modem_command = json.dumps(
        ["sh", "-c", f'echo "$0" > {uplink_path}.new; mv {uplink_path}.new {uplink_path}']
    )
    with serve_recordings(chunks) as port:
        settings = f'source = "tcp://127.0.0.1:{port}"\nlorawan.command = {modem_command}\n'
        settings += "".join(line for line in lines if not line.startswith("url"))
        with DeviceProcess(tmp_path, settings) as device:
            device.wait_until(uplink_path.exists)
            device.stop()
    payload = bytes.fromhex(uplink_path.read_text())
    message = {"uplink_message": {"frm_payload": base64.b64encode(payload).decode()}}
    httpx.post(f"{hub.url}/v1/lorawan", json=message, trust_env=False).raise_for_status()
    assert len(payload) <= 51
    assert get_stored_identities(hub, "lora") == get_identities(
        report for report in device.reports if report["onset"]
    )
    assert f"stopped; {len(device.reports)} spooled" in device.log
