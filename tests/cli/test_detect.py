import gzip
import json
import random

import pytest

from jamedge.simulate.encode import encode_epochs
from tests.detector.scenes import simulate_burst


def write_recording(path, epochs, format="ubx"):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(b"".join(encode_epochs(epochs, format)))
    return path


def parse_json_lines(result):
    assert result.returncode == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_default_output_has_events_and_summary(cli, tmp_path):
    path = write_recording(tmp_path / "a.ubx", simulate_burst())
    result = cli("detect", path, "--plot", tmp_path / "a.png")
    event, summary = result.stdout.splitlines()
    assert event.split()[:7] == ["2026-01-01T00:01:00Z", "jammed", "20", "s", "L1", "L1", "down"]
    assert "1 alarm in 100 s" in summary
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")


def test_alarm_active_at_end_of_input_is_printed(cli, tmp_path):
    path = write_recording(tmp_path / "a.ubx", simulate_burst()[:70])
    assert "10 s and still on" in cli("detect", path).stdout


def test_compressed_standard_input_gives_one_json_line_per_second(cli):
    verdicts = parse_json_lines(
        cli(
            "detect",
            "-",
            "--jsonl",
            stdin=gzip.compress(b"".join(encode_epochs(simulate_burst(), "nmea"))),
        )
    )
    assert len(verdicts) == 100
    assert verdicts[0].items() >= {"time": "2026-01-01T00:00:00Z", "state": "starting"}.items()
    assert (verdicts[70]["state"], verdicts[70]["bands"]) == ("jammed", ["L1"])
    assert verdicts[70]["p_jam"] > 0.9


def test_low_epoch_rate_adds_warning_to_summary(cli, tmp_path):
    path = write_recording(tmp_path / "a.rnx", simulate_burst(before=600)[::30], "rinex")
    assert "one C/N0 epoch every 30 s" in cli("detect", path).stdout


def test_recording_split_into_files_gives_events_of_one_file(cli, tmp_path):
    epochs = simulate_burst(before=190, after=190)
    single_file_result = cli("detect", write_recording(tmp_path / "whole.rnx", epochs, "rinex"))
    for name, start in zip("dbca", range(0, 400, 100), strict=True):
        write_recording(tmp_path / "archive" / f"{name}.rnx", epochs[start : start + 100], "rinex")
    (tmp_path / "archive/a.rnx").write_bytes(random.Random(0).randbytes(5000))
    archive_result = cli("detect", tmp_path / "archive")
    assert archive_result.returncode == 0
    expected_events = single_file_result.stdout.splitlines()[:-1]
    assert archive_result.stdout.splitlines()[:-1] == expected_events != []
    assert "a.rnx" in archive_result.stderr


def test_multiple_stations_are_named_and_scanned_separately(cli, tmp_path):
    paths = (
        write_recording(tmp_path / "north.ubx", simulate_burst()),
        write_recording(tmp_path / "south.nmea", simulate_burst()[:50], "nmea"),
    )
    verdicts = parse_json_lines(cli("detect", *paths, "--jsonl"))
    jammed_stations = {verdict["station"] for verdict in verdicts if verdict["state"] == "jammed"}
    assert (len(verdicts), len({verdict["station"] for verdict in verdicts})) == (150, 2)
    assert ["north" in name for name in jammed_stations] == [True]


def test_corrupt_bytes_are_reported_and_remainder_is_read(cli, tmp_path):
    path = write_recording(tmp_path / "a.ubx", simulate_burst())
    data = path.read_bytes()
    path.write_bytes(data[:20000] + bytes(3000) + data[23000:-100])
    result = cli("detect", path)
    assert (result.returncode, "1 alarm" in result.stdout) == (0, True)
    assert "skipped" in result.stderr


def test_saved_baseline_detects_jamming_from_start_of_next_file(cli, tmp_path):
    epochs, baseline_path = simulate_burst(before=200, seconds=60), tmp_path / "baseline.json"
    cli("detect", write_recording(tmp_path / "a.ubx", epochs[:200]), "--baseline", baseline_path)
    later_path = write_recording(tmp_path / "b.ubx", epochs[220:260])
    assert "no alarms" in cli("detect", later_path).stdout
    assert "1 alarm" in cli("detect", later_path, "--baseline", baseline_path).stdout


def test_invalid_baseline_file_is_rejected_and_unchanged(cli, tmp_path):
    path = write_recording(tmp_path / "a.ubx", simulate_burst())
    original_content, result = path.read_bytes(), cli("detect", path, "--baseline", path)
    assert (result.returncode, path.read_bytes()) == (2, original_content)
    assert len(result.stderr) < 300


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["empty"], "empty"),
        (["notes"], "notes"),
        (["missing"], "missing"),
        (["a.ubx", "--model", "nowhere"], "not a usable model directory"),
        (["a.ubx", "--fast"], "--fast"),
        (["a.ubx", "tcp://127.0.0.1:1"], "only source"),
    ],
)
def test_bad_input_prints_one_line_and_exits_with_2(cli, tmp_path, arguments, cause):
    write_recording(tmp_path / "a.ubx", simulate_burst()[:5])
    (tmp_path / "empty").touch()
    (tmp_path / "notes").write_text("shopping list\n" * 50)
    result = cli("detect", *arguments, cwd=tmp_path)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert cause in result.stderr
