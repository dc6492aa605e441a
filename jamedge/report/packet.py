"""The packet: reports or a heartbeat of one device, as one CBOR array. See docs/packet.md."""

import hmac
import math
import re
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import Any, NamedTuple, get_args

import cbor2

from jamedge.core.bands import BAND_INDEX, BANDS
from jamedge.core.errors import InputError, NewerVersionError
from jamedge.core.power import RSS_OFFSET_DB
from jamedge.core.report import Bound, Report
from jamedge.core.text import truncate_utf8
from jamedge.core.verdict import EVIDENCE_NAMES, State
from jamedge.report.record import BOOT_ID_BYTES

VERSION = 1
TAG_BYTES = 8
MAX_PACKET_REPORTS = 256
MAX_PACKET_BYTES = 12_288  # exceeds the worst-case size of MAX_PACKET_REPORTS reports
MAX_NAME_BYTES = 255
MAX_REVISION = 23  # the largest integer that CBOR encodes in one byte
MAX_LORAWAN_PACKET_BYTES = 51  # Europe's lowest payload limit; any single enrolled report fits

_BOUNDS: tuple[Bound, ...] = get_args(Bound)
_STATES: tuple[State, ...] = get_args(State)
_EVIDENCE_KINDS = tuple(EVIDENCE_NAMES)  # in bit order
_REPORT_FIELD_COUNT = 9
_MAX_UINT32 = 2**32 - 1
_I0_N0_CENTRE_DB = 32  # so that two bytes cover -32 to 95.75 dB
_POSITION_SIGMAS_M = tuple(float(f"{10 ** (code / 32 - 1):.3g}") for code in range(256))

# The envelope that every version keeps. Matching it first finds the end of a packet in a stream,
# and rejects CBOR tags, nesting and oversized lengths before the general decoder runs.
_HEAD = re.compile(
    rb"(?:[\x84-\x97]|\x98.|\x99..)([\x01-\x17])"
    rb"(?=([\x00-\x17\x60-\x77]|[\x18\x78].|\x19..|\x1a....))",
    re.DOTALL,
)
_BODY = re.compile(
    rb"\x45.{5}[\x80-\x97]?"
    rb"(?:[\x00-\x17\x20-\x37\xf6]|[\x18\x38].|[\x19\x39]..|[\x1a\x3a]....)*+(\x48.{8})?",
    re.DOTALL,
)


class Health(NamedTuple):
    """A heartbeat. It shows that the device is running, and never counts as a non-detection."""

    uptime_s: int
    """Increases within one boot id, which distinguishes a new heartbeat from a repeated one."""
    state: State
    """The state of the latest verdict."""
    next_s: int
    """The maximum time until the next heartbeat."""
    spooled: int = 0
    """The number of reports in the device's spool."""
    dropped: int = 0
    """The total number of reports evicted from the spool, across restarts."""
    evidence: tuple[str, ...] = ()
    """Which of "cn0", "phase", "agc" and "jam_flag" the receiver provides."""


class Packet(NamedTuple):
    """The decoded content of a packet: either reports or a heartbeat."""

    boot_id: int
    reports: list[Report]
    health: Health | None = None


def encode(reports: Iterable[Report], device: int | str, key: bytes = b"") -> list[bytes]:
    """Encode `reports` into as few packets as possible, each with one boot id.

    Args:
        reports: Their `device` field is not encoded.
        device: The enrolled device id or, with no enrolment, a name.
        key: The device's key. With no enrolment it is empty, and the tag is only a checksum.

    Raises:
        InputError: The device id, or a boot id, sequence or revision, is out of range.
    """
    return [
        _sign_packet(device, group[0].boot_id, list(_encode_fields(group)), key)
        for group in group_reports(reports)
    ]


def group_reports(reports: Iterable[Report]) -> Iterator[list[Report]]:
    """Yield groups of at most `MAX_PACKET_REPORTS` reports with the same boot id."""
    reports_by_boot_id: dict[int, list[Report]] = {}
    for report in reports:
        reports_by_boot_id.setdefault(report.boot_id, []).append(report)
    for boot_reports in reports_by_boot_id.values():
        for start in range(0, len(boot_reports), MAX_PACKET_REPORTS):
            yield boot_reports[start : start + MAX_PACKET_REPORTS]


def encode_health(health: Health, boot_id: int, device: int, key: bytes) -> bytes:
    """Encode a heartbeat, in at most 45 bytes."""
    evidence_bits = sum(
        1 << bit for bit, name in enumerate(_EVIDENCE_KINDS) if name in health.evidence
    )
    fields = [health.uptime_s, _STATES.index(health.state), health.next_s]
    fields += [health.spooled, health.dropped, evidence_bits]
    return _sign_packet(device, boot_id, [[min(value, _MAX_UINT32) for value in fields]], key)


def split_packets(data: bytes) -> tuple[list[bytes], int]:
    """Return the packets in an upload or a file, and the number of bytes outside any packet."""
    packets: list[bytes] = []
    offset = end = 0
    while head := _HEAD.search(data, offset):
        body = _BODY.match(data, _find_device_end(head))
        offset = head.start() + 1
        if body and body[1] and body.end() - head.start() <= MAX_PACKET_BYTES:
            if head.start() < end:  # the previous packet was truncated inside its tag
                packets.pop()
            end = body.end()
            packets.append(data[head.start() : end])
            offset = end if _HEAD.match(data, end) else end - TAG_BYTES
        elif body:  # truncated: the next packet may begin inside its last item
            offset = max(offset, body.end() - 2 * TAG_BYTES)
    return packets, len(data) - sum(map(len, packets))


def read_sender(packet: bytes) -> int | str:
    """Return the device id or name in `packet`, without verifying the tag."""
    head = _match_envelope(packet)
    try:
        device: int | str = cbor2.loads(packet[head.end() : _find_device_end(head)])
    except (cbor2.CBORDecodeError, UnicodeDecodeError) as error:
        raise InputError("a packet's device name is not UTF-8") from error
    return device


def is_authentic(packet: bytes, key: bytes) -> bool:
    """Return whether the tag of `packet` is valid under `key`."""
    return hmac.compare_digest(packet[-TAG_BYTES:], compute_tag(packet[:-TAG_BYTES], key))


def compute_tag(message: bytes, key: bytes) -> bytes:
    """Return HMAC-SHA-256, truncated to 8 bytes as in COSE's HMAC 256/64."""
    return hmac.digest(key, message, "sha256")[:TAG_BYTES]


def decode(packet: bytes, device: str = "") -> Packet:
    """Decode `packet` without verifying its tag. `device` is the name to put in its reports.

    Raises:
        NewerVersionError: Its version is later than `VERSION`.
        InputError: It is malformed.
    """
    version = _match_envelope(packet)[1][0]
    if version > VERSION:
        raise NewerVersionError(f"packet version {version} is newer than {VERSION}; update jamedge")
    try:
        _, _, boot_id_bytes, *fields, last_item = cbor2.loads(packet)
        if last_item != packet[-TAG_BYTES:]:
            raise ValueError("wrong array length")
        boot_id = int.from_bytes(boot_id_bytes)
        if len(fields) == 1:
            return Packet(boot_id, [], _decode_health(*fields[0]))
        if not 0 < len(fields) <= MAX_PACKET_REPORTS * _REPORT_FIELD_COUNT:
            raise ValueError(f"expected 1 to {MAX_PACKET_REPORTS} reports")
        return Packet(boot_id, _decode_reports(fields, device, boot_id))
    except (cbor2.CBORDecodeError, ValueError, TypeError, IndexError) as error:
        raise InputError(f"malformed packet: {error}") from error


def _find_device_end(head: re.Match[bytes]) -> int:
    device_header = head[2]
    name_bytes = device_header[1] if device_header[0] == 0x78 else max(device_header[0] - 0x60, 0)
    return head.end(2) + name_bytes


def _match_envelope(packet: bytes) -> re.Match[bytes]:
    if len(packet) > MAX_PACKET_BYTES:
        raise InputError(f"a packet has {len(packet)} bytes; the limit is {MAX_PACKET_BYTES}")
    head = _HEAD.match(packet)
    body = head and _BODY.fullmatch(packet, _find_device_end(head))
    if not (head and body and body[1]):
        raise InputError("not a jamedge packet")
    return head


def _sign_packet(device: int | str, boot_id: int, body: list[Any], key: bytes) -> bytes:
    if isinstance(device, str):
        device = truncate_utf8(device, MAX_NAME_BYTES)
    elif not 0 <= device <= _MAX_UINT32:
        raise InputError(f"device id {device} is outside 0 to {_MAX_UINT32}")
    if boot_id >> 8 * BOOT_ID_BYTES:
        raise InputError(f"boot id {boot_id} does not fit {BOOT_ID_BYTES} bytes")
    items = [VERSION, device, boot_id.to_bytes(BOOT_ID_BYTES), *body, bytes(TAG_BYTES)]
    message = cbor2.dumps(items)[:-TAG_BYTES]
    return message + compute_tag(message, key)


def _encode_fields(reports: list[Report]) -> Iterator[int | None]:
    """Yield nine fields per report. Sequence, time and position are deltas from the last known."""
    previous = [0, 0, 0, 0]
    for report in reports:
        for index, value in enumerate(_get_delta_coded_values(report)):
            yield None if value is None else value - previous[index]
            previous[index] = previous[index] if value is None else value
        sigma_m = report.pos_sigma_m
        yield None if sigma_m is None else _quantize(32 * (math.log10(max(sigma_m, 0.1)) + 1), 0)
        yield _quantize(4 * (report.i0_n0_db - _I0_N0_CENTRE_DB), -256)
        yield _quantize(10 * report.sigma_db, 1)
        flags = _BOUNDS.index(report.bound) | report.jammed << 2 | report.onset << 3
        yield int(flags) | BAND_INDEX[report.band] << 4
        yield report.revision


def _get_delta_coded_values(report: Report) -> tuple[int | None, ...]:
    if not (0 <= report.sequence <= _MAX_UINT32 and 0 <= report.revision <= MAX_REVISION):
        raise InputError(
            f"sequence {report.sequence} or revision {report.revision} is out of range; "
            f"the maxima are {_MAX_UINT32} and {MAX_REVISION}"
        )
    seconds = None if report.time is None else round(report.time.timestamp())
    if seconds is not None and not 0 <= seconds <= _MAX_UINT32:
        seconds = None  # before 1970 or after 2106: the receiver's date is wrong
    lat, lon = report.lat, report.lon
    if lat is None or lon is None or not (abs(lat) <= 360 and abs(lon) <= 360):
        return report.sequence, seconds, None, None
    return report.sequence, seconds, round(lat * 1e6), round(lon * 1e6)


def _quantize(value: float, minimum: int) -> int:
    """Round `value`, and clamp it to the range from `minimum` that CBOR encodes in two bytes."""
    return round(max(minimum, min(255, value)))


def _decode_reports(fields: list[Any], device: str, boot_id: int) -> list[Report]:
    reports = []
    sequence = seconds = lat_microdeg = lon_microdeg = 0
    for (
        sequence_delta,
        time_delta_s,
        lat_delta,
        lon_delta,
        pos_sigma_code,
        i0_n0_code,
        sigma_code,
        flags,
        revision,
    ) in zip(*[iter(fields)] * _REPORT_FIELD_COUNT, strict=True):
        sequence += sequence_delta
        time = lat = lon = None
        if time_delta_s is not None:
            seconds += time_delta_s
            time = datetime.fromtimestamp(seconds & _MAX_UINT32, UTC)
        if lat_delta is not None or lon_delta is not None:
            lat_microdeg += lat_delta
            lon_microdeg += lon_delta
            lat, lon = lat_microdeg / 1e6, lon_microdeg / 1e6
        if (sequence | seconds | flags | (pos_sigma_code or 0)) >> 32 or not (
            -256 <= i0_n0_code <= 255 and 0 < sigma_code <= 255 and 0 <= revision <= MAX_REVISION
        ):
            raise ValueError("a report field is out of range")
        i0_n0_db = i0_n0_code / 4 + _I0_N0_CENTRE_DB
        reports.append(
            Report(
                time=time,
                device=device,
                band=BANDS[flags >> 4],
                lat=lat,
                lon=lon,
                pos_sigma_m=None if pos_sigma_code is None else _POSITION_SIGMAS_M[pos_sigma_code],
                rss_db=i0_n0_db + RSS_OFFSET_DB,
                sigma_db=sigma_code / 10,
                bound=_BOUNDS[flags & 3],
                i0_n0_db=i0_n0_db,
                jammed=flags & 4 != 0,
                onset=flags & 8 != 0,
                boot_id=boot_id,
                sequence=sequence,
                revision=revision,
            )
        )
    return reports


def _decode_health(
    uptime_s: int, state: int, next_s: int, spooled: int, dropped: int, evidence_bits: int
) -> Health:
    if min(uptime_s, state, next_s, spooled, dropped, evidence_bits) < 0:
        raise ValueError("a heartbeat field is negative")
    evidence = tuple(name for bit, name in enumerate(_EVIDENCE_KINDS) if evidence_bits >> bit & 1)
    return Health(uptime_s, _STATES[state], next_s, spooled, dropped, evidence)
