"""Seed inputs for the fuzzer."""

import json
from datetime import UTC, datetime

from jamedge import Agc, Epoch, Position, Report, Signal
from jamedge.bridge import messages as bridge_messages
from jamedge.formats import bridge
from jamedge.report import packet
from jamedge.simulate.encode import encode_epochs
from tests.formats.messages import NOON_UNIX_S, build_meas_epoch, build_msm

MAX_BYTES = 6000
_DIRECTORY_NAMES = {"gpsd": "gpsd-json"}


def generate_seeds(name):
    """Return valid inputs for the target `name`, without using recordings."""
    signals = [
        Signal("G05", "L1", 44.0, phase_locked=True),
        Signal("E11", "L5", 31.0, phase_locked=False),
    ]
    agc = [Agc("L1", gain_db=40.0, count=3000, jam_flag="ok")]
    fix = Position(48.1, 11.5, sigma_m=3.0, speed_mps=1.0)
    epochs = [Epoch(NOON_UNIX_S + second, signals, agc=agc, position=fix) for second in range(4)]
    if name == "packet":
        now = datetime.fromtimestamp(NOON_UNIX_S, UTC)
        report = Report(
            time=now,
            device="a",
            band="L1",
            lat=48.1,
            lon=11.5,
            pos_sigma_m=3.0,
            rss_db=-120.0,
            sigma_db=1.0,
            bound="exact",
            i0_n0_db=10.0,
            jammed=True,
        )
        health = packet.encode_health(
            packet.Health(uptime_s=5, state="clear", next_s=60), 7, 3, b"key"
        )
        return [*packet.encode([report] * 3, "name"), *packet.encode([report], 70_000), health]
    if name == "bridge":
        messages = [
            bridge.Hello(device="phone", receiver="Pixel"),
            *epochs,
            fix,
            bridge.Tick(elapsed_s=1.0),
            bridge.Bye(),
        ]
        frames = map(bridge_messages.encode, messages)
    elif name == "rtcm3":
        frames = [build_msm(1077, second * 1000, {5: 40, 9: 33}) for second in range(4)]
    elif name == "sbf":
        frames = [build_meas_epoch(second, [(0, 5, 120), (20, 81, 90)]) for second in range(4)]
    elif name == "gpsd":
        satellites = [{"PRN": 5, "ss": 44}, {"gnssid": 2, "svid": 11, "sigid": 4, "ss": 31.0}]
        reports = [
            {"class": "SKY", "time": epoch.time, "satellites": satellites} for epoch in epochs
        ]
        frames = [json.dumps(report).encode() + b"\n" for report in reports]
    else:
        frames = encode_epochs(epochs, name)
    return [b"".join(frames) + b"\1\x20"]


def slice_recordings(name, data):
    """Yield slices of the recordings in `data`, which have more message types than the seeds."""
    for path in sorted((data / "formats" / _DIRECTORY_NAMES.get(name, name)).glob("*")):
        content = path.read_bytes()
        lines = content.splitlines(keepends=True)
        if name == "rinex":
            yield b"".join(line for line in lines[:400] if b"COMMENT" not in line)[:MAX_BYTES]
        elif name == "gnsslogger":
            yield b"".join([line for line in lines[:40] if b"# Raw" in line] + lines[40::17])[:3000]
        else:
            yield from (content[start : start + 2500] for start in range(0, len(content), 20_011))
