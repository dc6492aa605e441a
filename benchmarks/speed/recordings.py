"""Benchmark input: real files, and a simulated receiver in every format."""

import json
from collections.abc import Callable
from importlib import import_module
from pathlib import Path

import numpy as np

from jamedge.bridge.messages import encode as encode_bridge
from jamedge.core.epoch import Epoch
from jamedge.simulate import jammer
from jamedge.simulate.encode import encode_epochs
from jamedge.simulate.scene import simulate_receiver
from jamedge.sources.files import list_input_files

SHORT_DURATION_S, LONG_DURATION_S = 1800, 18_000
FORMATS = "ubx", "nmea", "rinex", "gnsslogger", "rtcm3", "sbf", "gpsd", "bridge"

# Imported dynamically, because the tests have no type annotations for mypy.
_messages = import_module("tests.formats.messages")


def read_decompressed(path: Path) -> bytes:
    return b"".join(chunk for file in list_input_files(path) for chunk in file.read_chunks())


def simulate_bursts(duration_s: int) -> list[Epoch]:
    """Simulate a receiver with a 30 s burst of jamming every ten minutes."""
    return simulate_receiver(
        np.roll(jammer.generate_bursts(duration_s, 15, 30, 570), 300), agc=True
    )


def encode_in_format(epochs: list[Epoch], format: str) -> list[bytes]:
    """Return one chunk per epoch. RTCM 3, SBF and gpsd JSON contain only the GPS signals."""
    if format == "bridge":
        return list(map(encode_bridge, epochs))
    if format not in _GPS_ENCODERS:
        return list(encode_epochs(epochs, format))
    encode_gps = _GPS_ENCODERS[format]
    return [encode_gps(second, _get_gps_cn0_by_prn(epoch)) for second, epoch in enumerate(epochs)]


def _get_gps_cn0_by_prn(epoch: Epoch) -> dict[int, float]:
    signals = epoch.signals or ()
    return {int(signal.sv[1:]): signal.cn0_dbhz for signal in signals if signal.sv[0] == "G"}


def _encode_gpsd_json(second: int, cn0_by_prn: dict[int, float]) -> bytes:
    satellites = [{"PRN": prn, "ss": round(cn0)} for prn, cn0 in cn0_by_prn.items()]
    report = {"class": "SKY", "time": _messages.NOON_UNIX_S + second, "satellites": satellites}
    return json.dumps(report).encode() + b"\n"


_GPS_ENCODERS: dict[str, Callable[[int, dict[int, float]], bytes]] = {
    "rtcm3": lambda second, cn0_by_prn: _messages.build_msm(
        1077, 1000 * second, {prn: round(16 * cn0) for prn, cn0 in cn0_by_prn.items()}
    ),
    "sbf": lambda second, cn0_by_prn: _messages.build_meas_epoch(
        second, [(0, prn, max(round(4 * (cn0 - 10)), 0)) for prn, cn0 in cn0_by_prn.items()]
    ),
    "gpsd": _encode_gpsd_json,
}
