"""Encoder of RINEX 3.04, with the carrier phase and C/N0 of one signal per band."""

from datetime import UTC, datetime

from jamedge.core.epoch import Epoch
from jamedge.formats.gnss_time import convert_utc_to_gps
from jamedge.simulate.encode.signal_lookup import get_signal_band

_SIGNAL_NAMES = {  # the most common first, which keeps lines short
    "G": ("1C", "2L", "5Q"),
    "R": ("1C", "2C", "3Q"),
    "E": ("1C", "5Q", "7Q", "6C"),
    "C": ("2I", "7I", "1P", "5P", "6I"),
    "J": ("1C", "2L", "5Q", "6L"),
    "S": ("1C", "5I"),
    "I": ("5A", "1P"),
}
_BANDS = {
    system: [get_signal_band(system, name) for name in names]
    for system, names in _SIGNAL_NAMES.items()
}


def encode_header(unix_s: float) -> bytes:
    records = [(f"{'3.04':>9}{'':11}{'OBSERVATION DATA':20}M", "RINEX VERSION / TYPE")]
    records.append(("jamedge simulate", "PGM / RUN BY / DATE"))
    for system, names in _SIGNAL_NAMES.items():
        types = [kind + name for name in names for kind in "LS"]
        records.append((f"{system}{len(types):5} {' '.join(types)}", "SYS / # / OBS TYPES"))
    start = datetime.fromtimestamp(convert_utc_to_gps(unix_s), UTC)
    calendar = "".join(f"{number:6}" for number in start.timetuple()[:5])
    second = start.second + start.microsecond / 1e6
    records.append((f"{calendar}{second:13.7f}     GPS", "TIME OF FIRST OBS"))
    records.append(("", "END OF HEADER"))
    return "".join(f"{text:60}{label}\n" for text, label in records).encode()


def encode_epoch(epoch: Epoch, unix_s: float) -> bytes:
    if epoch.signals is None:
        return b""
    records: dict[str, dict[str, str]] = {}
    for signal in epoch.signals:
        phase = "1.000" if signal.phase_locked else ""
        records.setdefault(signal.sv, {})[signal.band] = f"{phase:>14}  {signal.cn0_dbhz:14.3f}  "
    gps_time = datetime.fromtimestamp(convert_utc_to_gps(unix_s), UTC)
    lines = [f"> {gps_time:%Y %m %d %H %M %S.%f}0  0{len(records):3}"]
    for sv, fields in records.items():
        lines.append(sv + "".join(fields.get(band, " " * 32) for band in _BANDS[sv[0]]).rstrip())
    return "".join(line + "\n" for line in lines).encode()
