"""NMEA 0183: time and position from RMC, GGA, GNS, GLL and ZDA, and C/N0 from GSV."""

import re
from collections.abc import Callable

from jamedge.core.geodesy import validate_fix
from jamedge.formats.gnss_time import compute_midnight_s, expand_year
from jamedge.formats.nmea.gsv import GsvParser
from jamedge.formats.stream.demultiplexer import INCOMPLETE, INVALID
from jamedge.formats.stream.epoch_assembler import EpochAssembler
from jamedge.formats.stream.time_resolver import HOST_CLOCK, UTC_CLOCK

NO_CN0_MESSAGE = "this NMEA has no GSV sentences; enable them in the receiver"
MAX_SENTENCE_BYTES = 1000  # the standard allows 82, but proprietary sentences are much longer

_BODY = rb"[$!]([ -#%%-)+-~]{4,%d}+)" % MAX_SENTENCE_BYTES
# GnssLogger appends the phone's time in milliseconds, and other loggers append other text.
_SENTENCE = re.compile(_BODY + rb'(?:\*([0-9A-Fa-f]{2})(?:,(\d{13}))?[\t "#%-z]{0,64}+)?[\r\n]+')
_UNTERMINATED_SENTENCE = re.compile(_BODY + rb"\*([0-9A-Fa-f]{2})()")
_PARTIAL_SENTENCE = re.compile(rb"[\t -~]{0,%d}+\Z" % (MAX_SENTENCE_BYTES + 100))
_TIME = re.compile(rb"([01]\d|2[0-3])([0-5]\d)((?:[0-5]\d|60)(?:\.\d*)?)")

KNOT_MPS = 1852 / 3600
RANGE_ERROR_M = 3.0  # HDOP times this is the horizontal error of a stand-alone receiver
_FIX_MODES = frozenset(b"ADFPR")  # not dead reckoning, manual input or a simulator
# Some receivers repeat the time of their last fix. After more repeats than this, it is ignored.
_MAX_RATE_HZ = 20


def compute_checksum(body: bytes) -> int:
    """Return the XOR of all bytes. Folding one integer is faster than a loop over the bytes."""
    value = int.from_bytes(body, "little")
    while value >> 1024:
        value = value >> 1024 ^ value & (1 << 1024) - 1
    value ^= value >> 512
    value ^= value >> 256
    value ^= value >> 128
    value ^= value >> 64
    value ^= value >> 32
    value ^= value >> 16
    return (value ^ value >> 8) & 255


class NmeaParser:
    """Parses NMEA sentences into an `EpochAssembler`."""

    def __init__(self, assembler: EpochAssembler) -> None:
        self._assembler = assembler
        self._types_with_checksum: set[bytes] = set()  # old receivers omit it on some types
        self._time_text, self._repeats_without_fix = b"", 0
        self._handlers: dict[bytes, Callable[[list[bytes]], None]] = {
            b"GSV": GsvParser(assembler).handle_sentence,
            b"RMC": self._handle_rmc,
            b"GGA": self._handle_gga,
            b"GNS": self._handle_gns,
            b"GLL": self._handle_gll,
            b"ZDA": self._handle_zda,
        }

    def parse_message(self, buffer: bytes, start: int) -> int:
        """Return the end offset of the message at `start`, or `INVALID` or `INCOMPLETE`."""
        match = _SENTENCE.match(buffer, start)
        if match is None:
            if _PARTIAL_SENTENCE.match(buffer, start):
                return INCOMPLETE
            if (match := _UNTERMINATED_SENTENCE.match(buffer, start)) is None:
                return INVALID
        if self._assembler.has_gpsd_signals:  # gpsd's NMEA adds nothing to its JSON
            return match.end()
        body, checksum_text, host_ms = match.groups()
        sentence_type = body[2:5]
        handler = self._handlers.get(sentence_type) if body[5:6] == b"," else None
        if handler is None and body[0] == 80 and self._types_with_checksum:
            return match.end()  # proprietary ($P) sentences often have wrong checksums
        if checksum_text is None:
            if handler is None or sentence_type in self._types_with_checksum:
                return INVALID
        elif int(checksum_text, 16) != compute_checksum(body):
            return INVALID
        elif handler is None:
            return match.end()
        else:
            self._types_with_checksum.add(sentence_type)
        if host_ms:
            self._assembler.add_timestamp(HOST_CLOCK, int(host_ms) / 1000)
        try:
            handler(body.split(b","))
        except (ValueError, IndexError):
            return INVALID
        return match.end()

    def _add_timestamp(self, fields: list[bytes], index: int) -> float | None:
        if fields[index] != self._time_text:
            self._time_text, self._repeats_without_fix = fields[index], 0
        match = _TIME.fullmatch(fields[index])
        if match and self._repeats_without_fix <= _MAX_RATE_HZ:
            time_s = int(match[1]) * 3600 + int(match[2]) * 60 + float(match[3])
            self._assembler.add_timestamp(UTC_CLOCK, time_s)
            return time_s
        self._assembler.mark_missing_timestamp(fields[0][2:])
        return None

    def _set_date(self, year: int, month: int, day: int, time_s: float, has_fix: bool) -> None:
        try:
            unix_s = compute_midnight_s(expand_year(year), month, day) + time_s
        except ValueError:  # 000000 before the first fix
            self._assembler.time_resolver.invalidate_date(time_s)
        else:
            self._assembler.time_resolver.set_date(unix_s, has_fix)

    def _add_fix(self, fields: list[bytes], hdop: bytes = b"", knots: bytes = b"") -> None:
        lat, north_south, lon, east_west = fields
        if lat and lon:
            position = validate_fix(
                _parse_degrees(lat, north_south == b"S"),
                _parse_degrees(lon, east_west == b"W"),
                round(float(hdop) * RANGE_ERROR_M, 2) if hdop else None,
                float(knots) * KNOT_MPS if knots else None,
            )
            self._assembler.add_fix(position)

    def _handle_rmc(self, fields: list[bytes]) -> None:
        date, has_fix = fields[9], fields[2] == b"A"
        self._repeats_without_fix += not has_fix
        time_s = self._add_timestamp(fields, 1)
        if time_s is not None and len(date) == 6:
            self._set_date(int(date[4:]), int(date[2:4]), int(date[:2]), time_s, has_fix)
        elif time_s is not None:
            self._assembler.time_resolver.invalidate_date(time_s)
        if has_fix and _is_fix_mode(fields[12:13]):
            self._add_fix(fields[3:7], knots=fields[7])
        self._assembler.end_message(b"RMC")

    def _handle_gga(self, fields: list[bytes]) -> None:
        self._add_timestamp(fields, 1)
        if fields[6] in (b"1", b"2", b"3", b"4", b"5", b"9"):  # NovAtel sends 9 with SBAS
            self._add_fix(fields[2:6], hdop=fields[8])
        self._assembler.end_message(b"GGA")

    def _handle_gns(self, fields: list[bytes]) -> None:
        self._add_timestamp(fields, 1)
        if _FIX_MODES.intersection(fields[6]):
            self._add_fix(fields[2:6], hdop=fields[8])
        self._assembler.end_message(b"GNS")

    def _handle_gll(self, fields: list[bytes]) -> None:
        if len(fields) > 6:  # GLL has no time or status before NMEA 2.0
            self._add_timestamp(fields, 5)
            if fields[6] == b"A" and _is_fix_mode(fields[7:8]):
                self._add_fix(fields[1:5])
            self._assembler.end_message(b"GLL")

    def _handle_zda(self, fields: list[bytes]) -> None:
        time_s = self._add_timestamp(fields, 1)
        if time_s is not None and all(0 < len(field) < 5 for field in fields[2:5]):
            has_fix = self._assembler.has_fix
            self._set_date(int(fields[4]), int(fields[3]), int(fields[2]), time_s, has_fix)
        self._assembler.end_message(b"ZDA")


def _is_fix_mode(mode: list[bytes]) -> bool:
    """Return whether `mode` permits a fix. The field is from NMEA 2.3, and may be absent."""
    return _FIX_MODES.issuperset(b"".join(mode))


def _parse_degrees(field: bytes, is_negative: bool) -> float:
    degrees, minutes = divmod(float(field), 100)
    return (degrees + minutes / 60) * (-1 if is_negative else 1)
