"""Helpers shared by the tests and by `generate_fixtures`."""

import http.client
import json
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import jamedge
from tests.released.inputs import generate_epochs

FIXTURES = Path(__file__).parent / "fixtures"
TIMEOUT_S = 60
REPORT_FIELDS = (
    *("time", "band", "lat", "lon", "pos_sigma_m", "sigma_db", "bound", "i0_n0_db"),
    *("jammed", "onset", "boot_id", "sequence", "revision"),
)
STATE_FIELDS = ("time", "elapsed_s", "state", "bands", "event")

# name: (saved baseline, arguments of `generate_epochs`)
BASELINE_CASES = {
    "clear-then-clean": ("clear.json", {"seconds": range(200, 210)}),
    "clear-then-jammed": ("clear.json", {"seconds": range(200, 215), "jamming_s": range(215)}),
    "alarm-then-recovery": ("alarm.json", {"seconds": range(200, 225), "jamming_s": range(210)}),
}


def load_json(relative_path):
    return json.loads((FIXTURES / relative_path).read_bytes())


def copy_writable(source, destination):
    """Copy a directory of files without their permissions, and return `destination`."""
    shutil.copytree(source, destination, copy_function=shutil.copyfile)
    destination.chmod(0o700)
    return destination


def serialize_report(report):
    """Return `REPORT_FIELDS` of a Report, or of its JSON form, with the time in Unix seconds."""
    fields = {
        name: report[name] if isinstance(report, dict) else getattr(report, name)
        for name in REPORT_FIELDS
    }
    if isinstance(fields["time"], str):
        fields["time"] = datetime.fromisoformat(fields["time"])
    if isinstance(fields["time"], datetime):
        fields["time"] = int(fields["time"].timestamp())
    return fields


def serialize_reports(reports):
    """Serialize `reports`, and sort them by boot id, sequence and revision."""
    serialized = map(serialize_report, reports)
    return sorted(serialized, key=lambda row: (row["boot_id"], row["sequence"], row["revision"]))


def serialize_verdict(verdict):
    return {
        "time": int(verdict.time.timestamp()),
        "elapsed_s": verdict.elapsed_s,
        "state": verdict.state,
        "bands": list(verdict.bands),
        "event": verdict.event and verdict.event.kind,
        "p_jam": verdict.p_jam,
        "drop_db": verdict.drop_db,
    }


def select_fields(rows, names):
    return [{name: row[name] for name in names} for row in rows]


def run_monitor(epochs, **options):
    monitor = jamedge.Monitor(**options)
    return [serialize_verdict(verdict) for verdict in monitor.push_block(epochs) + monitor.close()]


def run_baseline_case(name, directory=FIXTURES / "baseline"):
    filename, arguments = BASELINE_CASES[name]
    baseline = (directory / filename).read_bytes()
    return run_monitor(generate_epochs(**arguments), baseline=baseline, receiver="ZED-F9P")


def run_model(model_directory, backend):
    """Return the verdicts on epochs with no AGC, for which the network decides the alarm."""
    epochs = generate_epochs(range(70), drop_db=10.0, has_agc=False)
    return run_monitor(epochs, model=model_directory, backend=backend)


def save_baseline_after(duration_s):
    monitor = jamedge.Monitor(receiver="ZED-F9P")
    monitor.push_block(generate_epochs(range(duration_s)))
    return monitor.save_baseline()


def wait_until(predicate, description):
    """Poll `predicate` until it returns a true value, and return that value."""
    deadline_s = time.monotonic() + TIMEOUT_S
    while not (result := predicate()):
        assert time.monotonic() < deadline_s, f"no {description} within {TIMEOUT_S} s"
        time.sleep(0.05)
    return result


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def create_environment():
    """Return the environment without variables that would redirect a hub or a bridge."""
    prefixes = ("JAMEDGE_HUB_", "JAMEDGE_BRIDGE_")
    return {name: value for name, value in os.environ.items() if not name.startswith(prefixes)}


@contextmanager
def start_server(command, data_directory):
    """Run `jamedge hub` or `jamedge bridge` on a loopback port, and yield the port."""
    port = find_free_port()
    argv = [sys.executable, "-m", "jamedge", command, "--data", data_directory, "--port", str(port)]
    with subprocess.Popen(argv, env=create_environment()) as process:

        def is_listening():
            assert process.poll() is None, f"jamedge {command} exited with {process.returncode}"
            with suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)):
                return True
            return False

        try:
            wait_until(is_listening, f"listener on port {port}")
            yield port
        finally:
            process.terminate()


@dataclass
class HubClient:
    port: int
    data_directory: Path
    password: str | None = None

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def send_request(self, method, path, body=None, headers=None):
        """Return the response's status and body."""
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, TIMEOUT_S)) as connection:
            connection.request(method, path, body, headers or {})
            response = connection.getresponse()
            return response.status, response.read()

    def get_bytes(self, path):
        headers = {"Authorization": f"Bearer {self.password}"} if self.password else {}
        status, body = self.send_request("GET", path, headers=headers)
        assert status == 200, f"GET {path} returned {status}: {body!r}"
        return body

    def get_json(self, path):
        return json.loads(self.get_bytes(path))

    def get_device(self, name):
        return {row["name"]: row for row in self.get_json("/v1/devices")["devices"]}[name]

    def get_reports(self, device):
        return serialize_reports(self.get_json(f"/v1/reports?device={device}"))

    def upload_packets(self, data):
        headers = {"Content-Type": "application/cbor-seq"}
        return self.send_request("POST", "/v1/reports", data, headers)


@contextmanager
def start_hub(data_directory, password=None):
    with start_server("hub", data_directory) as port:
        yield HubClient(port, data_directory, password)
