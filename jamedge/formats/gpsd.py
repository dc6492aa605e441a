"""gpsd's JSON: C/N0 from SKY reports, and time and position from TPV. It has no AGC."""

import json
import re
from datetime import datetime
from typing import Any

from jamedge.core.epoch import MAX_CN0_DBHZ, Signals
from jamedge.core.geodesy import validate_fix
from jamedge.formats.gnss_time import DAY_S
from jamedge.formats.nmea.gsv import pack_satellite_key
from jamedge.formats.signal_ids import NO_KEY, build_signals
from jamedge.formats.stream.demultiplexer import INCOMPLETE, INVALID
from jamedge.formats.stream.epoch_assembler import EpochAssembler
from jamedge.formats.stream.source_selector import Cn0Source
from jamedge.formats.stream.time_resolver import UTC_CLOCK
from jamedge.formats.ubx import signals

NO_CN0_MESSAGE = "this gpsd JSON has no SKY report that lists satellites"
MAX_REPORT_BYTES = 65_536

_REPORT_PREFIX = b'{"class"'
_CLASS = re.compile(rb'\{"class": ?"(\w+)"')
_NO_FIX_STATUSES = (5, 8)  # dead reckoning and simulation
_MAX_OTHER_DEVICE_REPORTS = 50  # consecutive; after more, another device is selected


class GpsdParser:
    """Parses the reports of one gpsd device into an `EpochAssembler`."""

    def __init__(self, assembler: EpochAssembler) -> None:
        self._assembler = assembler
        self._source = Cn0Source(
            "SKY", format="gpsd", clock=UTC_CLOCK, decode_signals=_decode_signals
        )
        self._device: object = None
        self._other_device_report_count = self._satellite_count = 0

    def parse_message(self, buffer: bytes, start: int) -> int:
        """Return the end offset of the message at `start`, or `INVALID` or `INCOMPLETE`."""
        if not _REPORT_PREFIX.startswith(buffer[start : start + len(_REPORT_PREFIX)]):
            return INVALID
        # A report ends at a line feed, or at the next report if corruption removed the line feed.
        limit = start + MAX_REPORT_BYTES
        next_start = buffer.find(_REPORT_PREFIX, start + 1, limit)
        end = buffer.find(b"\n", start, limit if next_start < 0 else next_start) + 1 or next_start
        if end < 0:
            return INCOMPLETE if len(buffer) < limit else INVALID
        class_match = _CLASS.match(buffer, start, end)
        if class_match is None:
            return INVALID
        if class_match[1] in (b"SKY", b"TPV"):
            try:
                self._handle_report(json.loads(buffer[start:end]))
            except (ValueError, TypeError, AttributeError, OverflowError, RecursionError):
                return INVALID
        return end

    def _handle_report(self, report: dict[str, Any]) -> None:
        has_signal_data, assembler = report["class"] == "SKY", self._assembler
        # A SKY with only DOPs has no signal data. gpsd also omits an empty list, with nSat = 0.
        if has_signal_data and "satellites" not in report and report.get("nSat") != 0:
            return
        if not self._select_device(report.get("device"), has_signal_data):
            return
        cn0_dbhz = _parse_satellites(report.get("satellites", ()))
        has_fix = report.get("mode", 0) >= 2
        if "time" in report:
            unix_s = _parse_time(report["time"])
            assembler.add_timestamp(UTC_CLOCK, unix_s % DAY_S)
            assembler.time_resolver.set_date(unix_s, has_fix)
        if has_signal_data:
            assembler.has_gpsd_signals = True
            previous_count = self._satellite_count
            satellite_count = self._satellite_count = len(report.get("satellites", ()))
            # Within an epoch, each untimed report adds a constellation to the previous one.
            if (
                "time" not in report
                and satellite_count <= previous_count
                and assembler.get_signal_messages(self._source)
            ):
                assembler.end_cycle()
            assembler.add_signal_message(self._source, cn0_dbhz)
        elif has_fix and "lat" in report and report.get("status") not in _NO_FIX_STATUSES:
            sigma_m = report["eph"] / 2 if "eph" in report else None  # eph is about 95%
            assembler.add_fix(
                validate_fix(report["lat"], report.get("lon", 999), sigma_m, report.get("speed"))
            )
        assembler.end_message(report["class"])

    def _select_device(self, device: object, has_signal_data: bool) -> bool:
        """Select the first device that sends signal data. Return whether `device` is accepted."""
        is_other = self._device not in (None, device)
        self._other_device_report_count = self._other_device_report_count + 1 if is_other else 0
        if has_signal_data and (
            self._device is None or self._other_device_report_count > _MAX_OTHER_DEVICE_REPORTS
        ):
            self._device, self._other_device_report_count = device, 0
        return not self._other_device_report_count


def _parse_time(time: str | float) -> float:
    """Return Unix seconds from ISO 8601, or from the number that gpsd sent before version 3."""
    unix_s = datetime.fromisoformat(time).timestamp() if isinstance(time, str) else float(time)
    if not 0 <= unix_s < 2**33:
        raise ValueError(f"time {time} is out of range")
    return unix_s


def _parse_satellites(satellites: list[dict[str, Any]]) -> dict[int, float]:
    cn0_dbhz = {}
    for satellite in satellites:
        if 0 < (cn0 := satellite.get("ss") or 0) <= MAX_CN0_DBHZ:
            if "gnssid" in satellite:  # u-blox numbering
                key = signals.pack_ubx_key(
                    satellite["gnssid"], int(satellite.get("svid", 0)), satellite.get("sigid", 0)
                )
            else:
                key = pack_satellite_key(b"GP", b"", b"%d" % satellite.get("PRN", 0))
            cn0_dbhz[key] = cn0
    cn0_dbhz.pop(NO_KEY, None)
    return cn0_dbhz


def _decode_signals(reports: list[dict[int, float]], is_corrupt: bool) -> Signals:
    """Merge an epoch's SKY reports; gpsd may send one after each constellation or message."""
    return build_signals({key: cn0 for report in reports for key, cn0 in report.items()})
