"""u-blox UBX: framing, time and position. Field names are those of the interface descriptions."""

import struct
from collections.abc import Callable
from functools import partial

import numpy as np

from jamedge.core.geodesy import convert_ecef_to_fix, validate_fix
from jamedge.formats.gnss_time import GPS_EPOCH_S, WEEK_S, compute_midnight_s
from jamedge.formats.stream.demultiplexer import INCOMPLETE, INVALID
from jamedge.formats.stream.epoch_assembler import EpochAssembler
from jamedge.formats.stream.source_selector import Cn0Source
from jamedge.formats.stream.time_resolver import MEASUREMENT_CLOCK, SOLUTION_CLOCK
from jamedge.formats.text_field import decode_null_terminated
from jamedge.formats.ubx import rf
from jamedge.formats.ubx.signals import LAYOUTS

NO_CN0_MESSAGE = (
    "this UBX has none of RXM-RAWX, NAV-SIG, NAV-SAT or NMEA GSV; enable one in the receiver"
)
MAX_PAYLOAD_BYTES = 8192  # RAWX with 255 measurements is 8176

_HEADER = struct.Struct("<2x2sH")
_RAWX = struct.Struct("<dHbxB")  # rcvTow, week, leapS, recStat
_RAW = struct.Struct("<ih")  # iTOW, week
_ITOW = struct.Struct("<I")
# iTOW, year to sec, valid, fixType, flags, lon, lat, hAcc, gSpeed
NAV_PVT = struct.Struct("<IH5BB8xBB2xii8xI16xi")
_SOL = struct.Struct("<I4xhBBiiiI")  # iTOW, week, gpsFix, flags, ecefX to ecefZ, pAcc
_TIMEGPS = struct.Struct("<I4xhbB")  # iTOW, week, leapS, valid
_TIMEUTC = struct.Struct("<I8xH5BB")  # iTOW, year to sec, valid
_SATELLITE_FIX_TYPES = (2, 3, 4, 5)  # 2-D, 3-D, with dead reckoning, and on a surveyed point
_MIN_VALID_WEEK = 1024  # lower weeks are a count from power-on

# Both Fletcher sums are dot products, and uint8 arithmetic wraps modulo 256 as they do.
_CHECKSUM_WEIGHTS = np.ones((2, MAX_PAYLOAD_BYTES + 4), np.uint8)
_CHECKSUM_WEIGHTS[1] = np.arange(MAX_PAYLOAD_BYTES + 4, 0, -1) % 256


def _compute_checksum(body: bytes) -> bytes:
    """Return CK_A and CK_B of a frame's class, ID, length and payload."""
    return (_CHECKSUM_WEIGHTS[:, -len(body) :] @ np.frombuffer(body, np.uint8)).tobytes()


def build_frame(message_id: bytes, payload: bytes) -> bytes:
    """Return the frame of `payload`. `message_id` is the two bytes of class and ID."""
    body = message_id + len(payload).to_bytes(2, "little") + payload
    return b"\xb5\x62" + body + _compute_checksum(body)


class UbxParser:
    """Parses UBX frames into an `EpochAssembler`."""

    def __init__(self, assembler: EpochAssembler) -> None:
        self._assembler = assembler
        self._sources = {
            name: Cn0Source(
                name,
                format="ubx",
                clock=SOLUTION_CLOCK if "NAV" in name else MEASUREMENT_CLOCK,
                decode_signals=layout.decode_signals,
            )
            for name, layout in LAYOUTS.items()
        }
        self._handlers: dict[bytes, Callable[[bytes], None]] = {
            b"\x02\x15": self._handle_rxm_rawx,
            b"\x02\x10": self._handle_rxm_raw,
            b"\x01\x43": partial(self._handle_nav_signals, "NAV-SIG"),
            b"\x01\x35": partial(self._handle_nav_signals, "NAV-SAT"),
            b"\x01\x30": partial(self._handle_nav_signals, "NAV-SVINFO"),
            b"\x01\x07": self._handle_nav_pvt,
            b"\x01\x06": self._handle_nav_sol,
            b"\x01\x20": self._handle_nav_timegps,
            b"\x01\x21": self._handle_nav_timeutc,
            b"\x0a\x04": self._handle_mon_ver,
        }
        for message_id, parse_agc in rf.AGC_PARSERS.items():
            self._handlers[message_id] = partial(self._handle_agc_message, parse_agc)

    def parse_message(self, buffer: bytes, start: int) -> int:
        """Return the end offset of the message at `start`, or `INVALID` or `INCOMPLETE`."""
        if len(buffer) < start + 8:
            return INCOMPLETE
        message_id, length = _HEADER.unpack_from(buffer, start)
        end: int = start + 6 + length
        if length > MAX_PAYLOAD_BYTES:
            return INVALID
        if len(buffer) < end + 2:
            return INCOMPLETE
        if _compute_checksum(buffer[start + 2 : end]) != buffer[end : end + 2]:
            return INVALID
        handler = self._handlers.get(message_id)
        if handler and length:  # a frame without a payload is a poll
            try:
                handler(buffer[start + 6 : end])
            except (struct.error, ValueError):
                return INVALID
        return end + 2

    def _add_signal_message(self, name: str, payload: bytes, time_s: float, week: int = 0) -> None:
        if not LAYOUTS[name].is_valid_payload(payload) or not -1 <= time_s <= WEEK_S + 1:
            raise ValueError(f"{name} has an invalid length or time of week")
        assembler, source = self._assembler, self._sources[name]
        assembler.add_timestamp(source.clock, time_s)
        if week >= _MIN_VALID_WEEK:
            assembler.time_resolver.date_s = GPS_EPOCH_S + week * WEEK_S + time_s
        elif name == "RAWX":
            assembler.time_resolver.date_s = None
        assembler.add_signal_message(source, payload)

    def _handle_rxm_rawx(self, payload: bytes) -> None:
        time_s, week, leap_s, status = _RAWX.unpack_from(payload)
        self._add_signal_message("RAWX", payload, time_s, week)
        if status & 1:
            self._assembler.time_resolver.reported_leap_s = leap_s
        self._assembler.end_message("RAWX")

    def _handle_rxm_raw(self, payload: bytes) -> None:
        time_ms, week = _RAW.unpack_from(payload)
        self._add_signal_message("RXM-RAW", payload, time_ms / 1000, week)
        self._assembler.end_message("RXM-RAW")

    def _handle_nav_signals(self, name: str, payload: bytes) -> None:
        self._add_signal_message(name, payload, _ITOW.unpack_from(payload)[0] / 1000)
        self._assembler.end_message(name)

    def _set_calendar_time(self, time_ms: int, calendar: list[int], is_valid: bool) -> None:
        year, month, day, hour, minute, second = calendar
        date_s = (
            compute_midnight_s(year, month, day) + hour * 3600 + minute * 60 + second
            if is_valid
            else None
        )
        self._assembler.add_timestamp(SOLUTION_CLOCK, time_ms / 1000)
        self._assembler.time_resolver.date_s = date_s

    def _set_gps_time(self, time_ms: int, week: int, is_valid: bool) -> None:
        self._assembler.add_timestamp(SOLUTION_CLOCK, time_ms / 1000)
        self._assembler.time_resolver.date_s = (
            GPS_EPOCH_S + week * WEEK_S + time_ms / 1000 if is_valid else None
        )

    def _handle_nav_pvt(self, payload: bytes) -> None:
        fields = NAV_PVT.unpack_from(payload)
        time_ms, *calendar, validity, fix_type, flags, lon, lat, error_mm, speed_mmps = fields
        self._set_calendar_time(time_ms, calendar, validity & 3 == 3)  # validDate and validTime
        if flags & 1 and fix_type in _SATELLITE_FIX_TYPES:  # gnssFixOK
            fix = validate_fix(lat / 1e7, lon / 1e7, error_mm / 1000, speed_mmps / 1000)
            self._assembler.add_fix(fix)
        self._assembler.end_message("NAV-PVT")

    def _handle_nav_sol(self, payload: bytes) -> None:
        time_ms, week, fix_type, flags, x_cm, y_cm, z_cm, error_cm = _SOL.unpack_from(payload)
        self._set_gps_time(time_ms, week, flags & 12 == 12)  # WKNSET and TOWSET
        if flags & 1 and fix_type in _SATELLITE_FIX_TYPES:
            self._assembler.add_fix(
                convert_ecef_to_fix(x_cm / 100, y_cm / 100, z_cm / 100, error_cm / 100)
            )
        self._assembler.end_message("NAV-SOL")

    def _handle_nav_timegps(self, payload: bytes) -> None:
        time_ms, week, leap_s, validity = _TIMEGPS.unpack_from(payload)
        self._set_gps_time(time_ms, week, validity & 3 == 3)  # towValid and weekValid
        if validity & 4:
            self._assembler.time_resolver.reported_leap_s = leap_s
        self._assembler.end_message("NAV-TIMEGPS")

    def _handle_nav_timeutc(self, payload: bytes) -> None:
        time_ms, *calendar, validity = _TIMEUTC.unpack_from(payload)
        self._set_calendar_time(time_ms, calendar, validity & 3 == 3)  # validTOW and validWKN
        self._assembler.end_message("NAV-TIMEUTC")

    def _handle_mon_ver(self, payload: bytes) -> None:
        """Set the receiver name to the module name, or else to the hardware version."""
        texts = [
            payload[30:40],
            *(payload[offset : offset + 30] for offset in range(40, len(payload), 30)),
        ]
        name = next((text[4:] for text in texts if text.startswith(b"MOD=")), texts[0])
        self._assembler.receiver = "u-blox " + decode_null_terminated(name)

    def _handle_agc_message(self, parse_agc: rf.AgcParser, payload: bytes) -> None:
        for reading in parse_agc(payload):
            self._assembler.agc_merger.add_reading(reading)
