import stat
import subprocess
import sys

import pytest

from jamedge.cli import main
from jamedge.report import packet
from jamedge.report.enrolment import Enrolment
from tests.hub.fleet import create_report
from tests.services import wait_until


@pytest.fixture
def run_command(tmp_path, capsys):
    def run_hub_command(*arguments):
        exit_code = main(["hub", "--data", str(tmp_path / "hub"), *map(str, arguments)])
        return exit_code, *capsys.readouterr()

    return run_hub_command


def test_running_hub_accepts_new_device_and_imported_file(hub, fleet, tmp_path):
    with (tmp_path / "north.toml").open("w") as file:
        arguments = ["hub", "enrol", "north", "--data", hub.data_directory]
        subprocess.run([sys.executable, "-m", "jamedge", *arguments], stdout=file, check=True)
    assert stat.S_IMODE((tmp_path / "north.toml").stat().st_mode) == 0o600
    enrolment = fleet.enrolments["north"] = Enrolment.from_toml(
        (tmp_path / "north.toml").read_text()
    )
    assert enrolment.url == hub.url
    (tmp_path / "card").write_bytes(fleet.create_packets("north", [create_report(fleet.now_s)])[0])
    assert main(["hub", "import", str(tmp_path / "card"), "--data", str(hub.data_directory)]) == 0
    assert wait_until(lambda: hub.get_json("/v1/incidents"))[0]["reports"] == 1
    hub.process.terminate()
    assert hub.process.wait(30) == 0
    assert enrolment.key.hex() not in hub.log_path.read_text()


def test_second_enrolment_requires_revocation_and_keeps_device_id(run_command):
    first = Enrolment.from_toml(run_command("enrol", 'Tür "3"')[1])
    assert "revoke it first" in run_command("enrol", 'Tür "3"')[2]
    assert run_command("revoke", 'Tür "3"')[0] == 0
    assert "revoked" in run_command("devices")[1]
    second = Enrolment.from_toml(run_command("enrol", 'Tür "3"')[1])
    assert (second.name, second.device_id) == (first.name, first.device_id)
    assert second.key != first.key


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (["enrol", ""], "visible characters"),
        (["enrol", "a\x1b[2Jb"], "visible characters"),
        (["enrol", "x" * 101], "visible characters"),
        (["enrol", "north", "--url", "http://hub.example"], "unencrypted"),
        (["revoke", "nobody"], "no device is named"),
        (["remove-user", "nobody"], "no user is named"),
        (["import", "missing.jep"], "missing.jep"),
        (["import", __file__], "no jamedge packet"),
        (["--port", "0", "--tls-cert", __file__], "not a PEM pair"),
    ],
)
def test_invalid_input_exits_2_with_one_line(run_command, arguments, expected_message):
    exit_code, stdout, stderr = run_command(*arguments)
    assert (exit_code, stdout, stderr.count("\n")) == (2, "", 1)
    assert expected_message in stderr


def test_port_in_use_is_named_in_error(run_command, mosquitto):
    exit_code, _, stderr = run_command("--port", mosquitto.port)
    assert exit_code == 2
    assert f"port {mosquitto.port}" in stderr


def test_import_stores_complete_packets_and_unsigned_ones_only_with_option(
    run_command, fleet, tmp_path
):
    signed = b"".join(
        fleet.create_packets("north", [create_report(fleet.now_s, i0_n0_db=None)] * 300)
    )
    signed_path, unsigned_path = tmp_path / "card", tmp_path / "unsigned"
    signed_path.write_bytes(signed[:-5])
    unsigned_path.write_bytes(packet.encode([create_report(fleet.now_s)], "survey car")[0])
    assert "256 reports stored" in run_command("import", signed_path)[2]
    signed_path.write_bytes(signed)
    exit_code, _, stderr = run_command("import", unsigned_path, signed_path)
    assert exit_code == 2
    assert "--unsigned" in stderr
    assert "44 reports stored, 256 already known" in stderr
    assert run_command("import", "--unsigned", unsigned_path)[0] == 0
    assert fleet.get_devices()["survey car"]["health"] == "imported"
    run_command("revoke", "survey car")
    assert "revoked" in run_command("import", "--unsigned", unsigned_path)[2]
