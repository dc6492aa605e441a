"""Write `fixtures/` with the code of commit 9cb1f6f, from generated input only.

The fixtures are frozen. Keys, boot ids and arrival times differ between runs, so a new run
replaces all of them together. Copy `tests/released` into a checkout of 9cb1f6f, and run there:

    python -m tests.released.generate_fixtures OUTPUT_DIRECTORY
"""

import gzip
import hashlib
import json
import re
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

import jamedge
from jamedge.bridge import messages
from jamedge.bridge.embed import Embedded
from jamedge.report import packet
from jamedge.report.enrolment import Enrolment
from jamedge.report.spool import Spool
from tests.released import inputs, support, wire

# SHA-256 of jamedge/**/*.py at 9cb1f6f, concatenated in path order.
SOURCE_DIGEST = "57858af24fe463432b3aef592be44e3f0645198415ec70d11625a340a6bf92f3"
PACKAGE_DIRECTORY = Path(jamedge.__file__).parent
UNUSED_DEVICES = ("packets", "heartbeat", "spool", "bridge", "outbox", "settings")
FLEET_SIZE = 6


def write_file(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data.encode() if isinstance(data, str) else data)


def write_json(path, value):
    """Write a list with one item on each line, or a dictionary with one key on each line."""
    if isinstance(value, list):
        text = "[\n" + ",\n".join(map(json.dumps, value)) + "\n]\n"
    else:
        lines = [f"{json.dumps(key)}: {json.dumps(item)}" for key, item in value.items()]
        text = "{\n" + ",\n".join(lines) + "\n}\n"
    write_file(path, text)


def run_command(*arguments):
    argv = [sys.executable, "-m", "jamedge", *map(str, arguments)]
    environment = support.create_environment()
    return subprocess.check_output(argv, text=True, env=environment)


def write_examples(output):
    root = PACKAGE_DIRECTORY.parent
    for page in [root / "README.md", *root.glob("docs/*.md")]:
        for number, code in enumerate(
            re.findall(r"```python\n(.*?)```", page.read_text(), re.S), 1
        ):
            write_file(output / f"examples/{page.stem.lower()}-{number}.txt", code)


def write_baselines(output):
    directory = output / "baseline"
    write_file(directory / "clear.json", support.save_baseline_after(40))
    write_file(directory / "alarm.json", support.save_baseline_after(55))
    for name in support.BASELINE_CASES:
        write_json(output / f"verdicts/{name}.json", support.run_baseline_case(name, directory))


def write_model(output):
    run_command("train", "--out", output / "model", "--scenes", 120, "--steps", 400, "--folds", 1)
    write_json(output / "verdicts/model.json", support.run_model(output / "model", "onnx"))
    write_json(output / "verdicts/default-model.json", support.run_model(None, "onnx"))


def write_spool(output):
    """Each start opens two new segments of one 4 kB block, so the ninth exceeds `max_bytes`."""
    for boot_id in range(1, 11):
        reports = inputs.generate_varied_reports(boot_id)
        with Spool(output / "spool", max_bytes=65_536) as spool:
            spool.add(reports[:4])
            spool.add(reports[4:])
            pending = spool.peek(1000)
    write_json(output / "spool-reports.json", list(map(support.serialize_report, pending)))


def encode_heartbeat(enrolment, next_s):
    health = packet.Health(1234, "jammed", next_s, 56, 7, ("cn0", "agc"))
    return packet.encode_health(health, 0x0A0B0C0D0E, enrolment.device_id, enrolment.key)


def write_packets(output, enrolments):
    reports, enrolment = inputs.generate_varied_reports(), enrolments["packets"]
    (signed,) = packet.encode(reports, enrolment.device_id, enrolment.key)
    write_file(output / "packets/signed.packets", signed)
    write_file(output / "packets/unsigned.packets", packet.encode(reports, "Åland-1")[0])
    write_file(output / "packets/heartbeat.packets", encode_heartbeat(enrolments["heartbeat"], 60))
    # One packet for each outcome: stored, refused (version 2) and denied (wrong key).
    newer = signed[:2] + b"\x02" + signed[3:-8]
    upload = signed + newer + wire.compute_tag(newer, enrolment.key)
    upload += packet.encode(reports, enrolment.device_id, bytes(16))[0]
    write_file(output / "packets/mixed.packets", upload)
    return upload


def populate_hub(hub, enrolments, temporary_directory):
    fleet_reports = inputs.generate_fleet_reports(FLEET_SIZE)
    for index in range(FLEET_SIZE):
        enrolment = enrolments[f"receiver-{index}"]
        reports = [report for report in fleet_reports if report.device == enrolment.name]
        if index == 0:  # a revision, and a report with the flag "time"
            reports += [reports[-1]._replace(revision=1), inputs.create_report(None, sequence=3)]
        upload = b"".join(packet.encode(reports, enrolment.device_id, enrolment.key))
        assert hub.upload_packets(upload + encode_heartbeat(enrolment, 1))[0] == 200
    unsigned_path = temporary_directory / "imported.packets"
    unsigned_path.write_bytes(packet.encode([inputs.create_report(lat=50.0)], "imported")[0])
    run_command("hub", "import", unsigned_path, "--unsigned", "--data", hub.data_directory)
    run_command("hub", "revoke", "revoked", "--data", hub.data_directory)

    def is_idle():
        kinds = [event["kind"] for event in hub.get_json("/v1/events")]
        return kinds.count("device.quiet") == FLEET_SIZE and len(hub.get_json("/v1/incidents")) == 2

    support.wait_until(is_idle, "device.quiet event for each fleet device")


def write_hub(output, temporary_directory):
    data_directory, enrolments = temporary_directory / "hub", {}
    for name in (*(f"receiver-{index}" for index in range(FLEET_SIZE)), *UNUSED_DEVICES, "revoked"):
        text = run_command("hub", "enrol", name, "--data", data_directory)
        write_file(output / f"enrolments/{name}.toml", text)
        enrolments[name] = Enrolment.from_toml(text)
    password = run_command("hub", "add-user", "operator", "--data", data_directory).strip()
    write_file(output / "hub/password.txt", password)
    write_file(output / "hub/heartbeat.packets", encode_heartbeat(enrolments["receiver-1"], 1))
    with support.start_hub(data_directory, password) as hub:
        populate_hub(hub, enrolments, temporary_directory)
    assert [path.name for path in data_directory.glob("*-wal")] == []
    database = (data_directory / "hub.sqlite").read_bytes()
    write_file(output / "hub/hub.sqlite.gz", gzip.compress(database, mtime=0))
    with support.start_hub(data_directory, password) as hub:
        routes = ["devices", "devices.geojson", "reports", "events", "status", "incidents"]
        routes += ["incidents.geojson", "incidents/1", "incidents/1.geojson", "incidents/2"]
        responses = {route: hub.get_json(f"/v1/{route}") for route in routes}
        for route in ("reports.csv", "incidents.csv", "incidents/1.csv"):
            responses[route] = hub.get_bytes(f"/v1/{route}").decode()
        write_json(output / "hub/responses.json", responses)
        receipts = hub.upload_packets(write_packets(output, enrolments))[1]
        write_file(output / "packets/mixed.receipts", receipts)
    return enrolments


def write_full_enrolment(output):
    authority = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n"
    enrolment = Enrolment("http://hub.example.org", 17, bytes(range(16)), 'Å "1"', authority, True)
    write_file(output / "enrolments/all-keys.toml", enrolment.as_toml())


def write_bridge(output, enrolment):
    frames = [
        wire.encode_frame(wire.HELLO, b"\x03bridge\0ZED-F9P\0\0"),  # share, stationary
        messages.encode(jamedge.Position(60.17, 24.94, sigma_m=40.0)),
        *map(messages.encode, inputs.generate_epochs(range(70))),
        wire.encode_frame(0x7F),  # an unknown type is ignored
        wire.encode_frame(wire.TICK, struct.pack("<I", 1000), version=2),  # an error
        wire.encode_frame(wire.TICK, struct.pack("<I", 15_000)),
        wire.encode_frame(wire.BYE),
    ]
    # With no url, the reports stay in the spool.
    text = Enrolment("", enrolment.device_id, enrolment.key, enrolment.name).as_toml()
    write_file(output / "bridge/enrolment.toml", text)
    write_file(output / "bridge/client.frames", b"".join(frames))
    bridge = Embedded(str(output / "bridge/data"), text)
    write_file(output / "bridge/host.frames", bridge.feed(b"".join(frames)))
    bridge.close()


def main():
    source = b"".join(path.read_bytes() for path in sorted(PACKAGE_DIRECTORY.rglob("*.py")))
    if hashlib.sha256(source).hexdigest() != SOURCE_DIGEST:
        sys.exit(f"{PACKAGE_DIRECTORY} is not the source of commit 9cb1f6f")
    output = Path(sys.argv[1])
    output.mkdir()
    write_examples(output)
    write_baselines(output)
    write_spool(output)
    write_full_enrolment(output)
    with tempfile.TemporaryDirectory() as temporary_directory:
        enrolments = write_hub(output, Path(temporary_directory))
    write_bridge(output, enrolments["bridge"])
    write_model(output)


if __name__ == "__main__":
    main()
