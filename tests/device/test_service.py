import json
import os
import re
import signal
import socket
import time
from contextlib import nullcontext
from pathlib import Path

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

import jamedge
from jamedge.simulate.encode import encode_epochs
from jamedge.sources.stations import group_stations
from tests.device.device_process import DeviceProcess, serve_recordings
from tests.services import find_free_port
from tests.sources.receivers import (
    ANTENNA_POSITION,
    GpsdService,
    PseudoTerminal,
    run_repeatedly,
    simulate_recording,
)


def wait_until_port_is_open(port, device, filler=b"\n"):
    """Wait until the device has opened `port`, because earlier bytes are lost."""
    with run_repeatedly(lambda: port.write(filler), 0.05):
        device.wait_until(lambda: "reading" in device.log)


def load_real_recording(data, format):
    if format == "nmea":  # as the phone's receiver sent it, without the logger's wrapping
        text = (data / "jammed/jammertest/samsung-driveby.nmea").read_bytes()
        lines = re.findall(rb"\$G[^Q].*\*[0-9A-F]{2}", text)  # gpsd 3.22 drops the talker GQ
        return b"".join(line + b"\r\n" for line in lines)
    path = data / "jammed/ultrahack/static.obs"
    if format == "rinex":
        return path.read_bytes()
    epochs = [epoch for block in group_stations([str(path)])[0].read_blocks() for epoch in block]
    return b"".join(encode_epochs(epochs, "ubx"))


@pytest.mark.parametrize(
    ("format", "through_gpsd", "min_alarm_count"),
    [("rinex", False, 11), ("nmea", True, 4), ("ubx", True, 11)],
)
def test_real_recording_played_live_gives_same_verdicts_as_file(
    data, tmp_path, format, through_gpsd, min_alarm_count
):
    (tmp_path / "recording").write_bytes(stream := load_real_recording(data, format))
    expected = [
        json.loads(json.dumps(verdict.to_json()))
        for verdict in jamedge.detect(tmp_path / "recording")
    ]
    with (
        PseudoTerminal(tmp_path / "gps") as port,
        GpsdService(tmp_path, port) if through_gpsd else nullcontext() as gpsd,
        DeviceProcess(tmp_path, f'source = "{gpsd.url if gpsd else port.path}"') as device,
        run_repeatedly(port.read),
    ):
        wait_until_port_is_open(port, device, b"$GPTXT,01,01,02,hello*2F\r\n" if gpsd else b"\n")
        for start in range(0, len(stream), 2000):
            port.write(stream[start : start + 2000])
            time.sleep(0.002)
        device.wait_until(lambda: len(device.lines) >= len(expected))
    live = [{name: line[name] for name in expected[0]} for line in device.lines[: len(expected)]]
    assert {"jammed", "degraded"} & {line["state"] for line in expected}
    assert sum(line["event"] == "start" for line in expected) >= min_alarm_count
    assert live == expected


def test_alarm_updates_hooks_and_metrics_while_watchdog_is_pinged(tmp_path):
    hook_output_path, metrics_port = tmp_path / "hook-output", find_free_port()
    script = (
        f'echo "$JAMEDGE_EVENT $JAMEDGE_STATE $JAMEDGE_BANDS $JAMEDGE_DEVICE" >> {hook_output_path}'
    )
    command = json.dumps(["sh", "-c", script])
    with (
        serve_recordings(simulate_recording(40, 20, 40, 20)) as tcp_port,
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd,
    ):
        systemd.bind(f"\0jamedge-test-{tcp_port}")
        systemd.settimeout(60)
        settings = f"""source = "tcp://127.0.0.1:{tcp_port}"
            alarm = {{ on_start = {command}, on_end = {command} }}
            metrics = {{ port = {metrics_port} }}
            hub = {{ name = "$(id)", device_id = 1, key = "{"ab" * 16}" }}"""
        environment = {"NOTIFY_SOCKET": f"@jamedge-test-{tcp_port}", "WATCHDOG_USEC": "400000"}
        with DeviceProcess(tmp_path, settings, environment=environment) as device:
            assert systemd.recv(99) == b"READY=1"
            while len(device.lines) <= 120:  # pings continue while no data arrives
                assert systemd.recv(99).startswith(b"WATCHDOG=1\n")
            text = httpx.get(f"http://127.0.0.1:{metrics_port}/metrics", trust_env=False).text
            device.stop()
    expected_states = "start jammed", "end (clear|degraded)", "start jammed", "end stopped"
    assert re.fullmatch(
        "".join(rf"{state} L1 \$\(id\)\n" for state in expected_states),
        hook_output_path.read_text(),
    )
    families = text_string_to_metric_families(text)
    values = {
        (sample.name, *sample.labels.values()): sample.value
        for family in families
        for sample in family.samples
    }
    assert values["jamedge_alarms_total",] == 2
    assert values["jamedge_state", "jammed"] == values["jamedge_evidence", "agc"] == 1
    assert values["jamedge_spool_reports",] == len(device.reports) > 40
    assert "the receiver provides C/N0, carrier phase, AGC" in device.log
    assert "abab" not in device.log + text
    quiet = [report for report in device.reports if not report["jammed"]]
    assert quiet[0]["pos_sigma_m"] == 500
    assert {report["lat"] for report in device.reports if report["jammed"]} == {
        ANTENNA_POSITION.lat
    }


def test_silent_port_starts_no_alarm_and_uses_little_cpu(tmp_path):
    def read_wakeups_and_cpu_s():
        tasks = list(Path(f"/proc/{device.process.pid}/task").iterdir())
        text = "".join((task / "status").read_text() for task in tasks)
        wakeup_count = sum(map(int, re.findall(r"\nvoluntary_ctxt_switches:\s*(\d+)", text)))
        tick_count = sum(
            int(field) for task in tasks for field in (task / "stat").read_text().split()[13:15]
        )
        return wakeup_count, tick_count / os.sysconf("SC_CLK_TCK")

    hub = f'url = "http://127.0.0.1:{find_free_port()}"\ndevice_id = 1\nkey = "{"ab" * 16}"'
    with (
        PseudoTerminal(tmp_path / "gps") as port,
        DeviceProcess(tmp_path, f'source = "gps"\n[hub]\n{hub}') as device,
    ):
        wait_until_port_is_open(port, device)
        port.write(b"".join(simulate_recording(30)))
        device.wait_until(lambda: len(device.lines) >= 30)
        before = read_wakeups_and_cpu_s()
        device.wait_until(lambda: len(device.lines) >= 34)
        wakeup_count, cpu_s = (
            end - start for start, end in zip(before, read_wakeups_and_cpu_s(), strict=True)
        )
    assert wakeup_count < 100
    assert cpu_s < 0.2
    assert "jammed" not in {line["state"] for line in device.lines}
    assert device.lines[-1]["state"] != "clear"


def test_baseline_survives_restart_but_not_reset_or_truncation(tmp_path):
    chunks = simulate_recording(100, 100)
    chunks_by_run = chunks[:100], chunks[130:160], chunks[160:], chunks[130:160]
    with serve_recordings(*chunks_by_run) as tcp_port:
        device = DeviceProcess(tmp_path, f'source = "tcp://127.0.0.1:{tcp_port}"')

        def run_and_collect_states(*arguments):
            device.lines, command = [], device.command
            device.command = [*command, *arguments]
            with device:
                device.wait_until(lambda: len(device.lines) >= 30)
                device.stop()
            device.command = command
            return {line["state"] for line in device.lines[15:30]}

        assert run_and_collect_states() == {"clear"}
        assert run_and_collect_states() == {"jammed"}
        saved = (path := tmp_path / "state/baseline").read_bytes()
        # With no saved baseline, the jammed level is learned as the reference.
        assert run_and_collect_states("--reset-baseline") == {"clear"}
        path.write_bytes(truncated := saved[: len(saved) // 2])
        assert run_and_collect_states() == {"clear"}
    assert (tmp_path / "state/baseline.unreadable").read_bytes() == truncated
    assert "learning a new baseline" in device.log


def test_sigusr1_resets_baseline_of_running_service(tmp_path):
    chunks = simulate_recording(40, 60)
    with (
        PseudoTerminal(tmp_path / "gps") as port,
        DeviceProcess(tmp_path, 'source = "gps"') as device,
    ):
        wait_until_port_is_open(port, device)
        port.write(b"".join(chunks[:60]))
        device.wait_until(lambda: len(device.lines) >= 60)
        device.process.send_signal(signal.SIGUSR1)
        device.wait_until(lambda: "baseline is reset" in device.log)
        port.write(b"".join(chunks[60:]))
        device.wait_until(lambda: len(device.lines) >= 100)
    assert (device.lines[59]["state"], device.lines[99]["state"]) == ("jammed", "clear")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [((), "give a SOURCE"), (["tcp://127.0.0.1"], "port"), (["--export", "x"], "[hub]")],
)
def test_bad_usage_exits_2_with_one_line(cli, tmp_path, arguments, cause):
    result = cli("run", "--state-dir", tmp_path, *arguments, cwd=tmp_path)
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert cause in result.stderr
