"""Encoder of the RMC, GSV and GGA sentences of NMEA 4.11."""

from collections.abc import Iterator
from datetime import UTC, datetime

from jamedge.core.epoch import SYSTEMS, Epoch
from jamedge.formats.nmea.gsv import SIGNAL_IDS
from jamedge.formats.nmea.protocol import KNOT_MPS, RANGE_ERROR_M, compute_checksum
from jamedge.simulate.encode.signal_lookup import SignalIdLookup

_SIGNAL_LOOKUP = SignalIdLookup(SIGNAL_IDS)
_TALKERS = dict(zip(SYSTEMS, ("GP", "GL", "GA", "GB", "GQ", "GP", "GI"), strict=True))
_SVID_OFFSETS = {"S": 13, "R": 64}  # added to the RINEX satellite number


def encode_epoch(epoch: Epoch, unix_s: float) -> bytes:
    utc, fix = datetime.fromtimestamp(round(unix_s, 2), UTC), epoch.position
    time_of_day, coordinates, knots, hdop = utc.strftime("%H%M%S.%f")[:9], ",,,", "", ""
    if fix:
        coordinates = f"{_format_angle(fix.lat, 2, 'NS')},{_format_angle(fix.lon, 3, 'EW')}"
        knots = "" if fix.speed_mps is None else f"{fix.speed_mps / KNOT_MPS:.3f}"
        hdop = "" if fix.sigma_m is None else f"{fix.sigma_m / RANGE_ERROR_M:.2f}"
    status, mode, quality = ("A", "A", 1) if fix else ("V", "N", 0)
    sentences = [
        f"GNRMC,{time_of_day},{status},{coordinates},{knots},,{utc:%d%m%y},,,{mode}",
        *_format_gsv_sentences(epoch),
        f"GNGGA,{time_of_day},{coordinates},{quality},,{hdop},,M,,M,,",
    ]
    bodies = map(str.encode, sentences)
    return b"".join(b"$%s*%02X\r\n" % (body, compute_checksum(body)) for body in bodies)


def _format_angle(degrees: float, degree_digits: int, hemispheres: str) -> str:
    whole_degrees, minutes = divmod(round(abs(degrees) * 60, 6), 60)
    return f"{whole_degrees:0{degree_digits}.0f}{minutes:09.6f},{hemispheres[int(degrees < 0)]}"


def _format_gsv_sentences(epoch: Epoch) -> Iterator[str]:
    groups: dict[tuple[str, int], list[str]] = {}
    for identified in _SIGNAL_LOOKUP.identify_signals(epoch):
        svid = identified.prn + _SVID_OFFSETS.get(identified.system, 0)
        entry = f"{svid:02},,,{identified.signal.cn0_dbhz:02.0f}"
        groups.setdefault((_TALKERS[identified.system], identified.signal_id), []).append(entry)
    if epoch.signals is not None and not groups:
        yield "GPGSV,1,1,00,1"
    for (talker, signal_id), entries in sorted(groups.items()):
        sentence_count = -(-len(entries) // 4)
        for index in range(sentence_count):
            header = f"{talker}GSV,{sentence_count},{index + 1},{len(entries):02}"
            yield ",".join([header, *entries[4 * index : 4 * index + 4], f"{signal_id:X}"])
