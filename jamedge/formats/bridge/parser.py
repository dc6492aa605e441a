"""Parsing of a client's frames into messages."""

import struct
from collections.abc import Callable
from functools import lru_cache

import numpy as np

from jamedge.core.bands import find_band
from jamedge.core.epoch import (
    MAX_CN0_DBHZ,
    MAX_SIGNALS,
    PHASE_LOCKED,
    PHASE_LOST,
    PHASE_UNKNOWN,
    SYSTEMS,
    Agc,
    Epoch,
    Position,
    Signals,
    pack_signal_key,
)
from jamedge.core.errors import DecodeError, InputError, NewerVersionError
from jamedge.core.geodesy import validate_fix
from jamedge.formats.bridge import protocol
from jamedge.formats.bridge.framing import VERSION, Frame
from jamedge.formats.bridge.protocol import Bye, ClientMessage, Hello, Tick
from jamedge.formats.gnss_time import GPS_EPOCH_S, get_leap_seconds
from jamedge.formats.phase_gate import PhaseGate
from jamedge.formats.signal_ids import NO_KEY

# `id` is the system, PRN, code and frequency. The top byte of `cn0` is the phase.
_SIGNAL_RECORD = np.dtype([("id", "V5"), ("cn0", "<u4")])
_PHASE_TRANSLATION = bytes(
    {1: PHASE_LOST, 2: PHASE_LOCKED}.get(value, PHASE_UNKNOWN) % 256 for value in range(256)
)
_MIN_CARRIER_MHZ = 1100
_MAX_GAIN_MDB = 1_000_000
_MAX_TIME_S = 2**33  # the year 2242


class MessageParser:
    """Converts one client's frames into messages."""

    def __init__(self) -> None:
        self._phase_gate = PhaseGate()

    def parse_frame(self, frame: Frame) -> ClientMessage | None:
        """Return the message in `frame`.

        The result is None for an invalid host position, and for a type that clients do not send,
        such as an echoed reply.

        Raises:
            NewerVersionError: `frame.version` is not `VERSION`.
            InputError: The payload is malformed.
        """
        if frame.version != VERSION:
            raise NewerVersionError(
                f"bridge protocol version {frame.version} is not {VERSION}; update the older side"
            )
        if frame.message_type not in _PAYLOAD_PARSERS:
            return None
        message_name, parse_payload = _PAYLOAD_PARSERS[frame.message_type]
        try:
            message = parse_payload(frame.payload)
        except InputError:
            raise
        except (struct.error, ValueError) as error:
            raise DecodeError(
                f"malformed bridge {message_name} payload of {len(frame.payload)} bytes"
            ) from error
        if isinstance(message, Epoch) and message.signals:
            self._phase_gate.apply(message.signals)
        return message


def _parse_hello(payload: bytes) -> Hello:
    device, receiver, token, _ = payload[1:].decode(errors="replace").split("\0", 3)
    return Hello(
        device=device,
        receiver=receiver,
        token=token,
        share=bool(payload[0] & protocol.SHARE),
        stationary=bool(payload[0] & protocol.STATIONARY),
    )


def _parse_tick(payload: bytes) -> Tick:
    (elapsed_ms,) = protocol.TICK_PAYLOAD.unpack(payload)
    return Tick(elapsed_s=elapsed_ms / 1e3)


def _parse_position(record: bytes) -> Position | None:
    lat_e7, lon_e7, sigma_mm, speed_mmps = protocol.POSITION_RECORD.unpack(record)
    speed_mps = None if speed_mmps == protocol.UNKNOWN_SPEED else speed_mmps / 1e3
    return validate_fix(lat_e7 / 1e7, lon_e7 / 1e7, sigma_mm / 1e3, speed_mps)


def _parse_epoch(payload: bytes) -> Epoch:
    flags, time_us, clock_us, fix, agc_count = protocol.EPOCH_HEADER.unpack_from(payload)
    agc_offset = protocol.EPOCH_HEADER.size
    signals_offset = agc_offset + agc_count * protocol.AGC_RECORD.size
    if len(payload) < signals_offset:
        raise ValueError(f"payload is too short for {agc_count} AGC records")
    time = time_us / 1e6 if flags & protocol.TIME_UTC else None
    if flags & protocol.TIME_GPS:
        time = time_us / 1e6 + GPS_EPOCH_S
        time -= get_leap_seconds(time)
    return Epoch(
        time if time is None or 0 <= time < _MAX_TIME_S else None,
        None if flags & protocol.NO_SIGNAL_DATA else _parse_signals(payload[signals_offset:]),
        agc=_parse_agc(payload[agc_offset:signals_offset]) if agc_count else (),
        position=_parse_position(fix) if flags & protocol.FIX else None,
        clock_s=clock_us / 1e6 if flags & protocol.CLOCK else None,
    )


def _parse_agc(records: bytes) -> list[Agc]:
    """Return each band's median reading: phones send one per signal or per constellation."""
    rows_by_band: dict[str, list[tuple[int, int, int, int]]] = {}
    for mhz, validity, flag_index, gain_mdb, count in protocol.AGC_RECORD.iter_unpack(records):
        if band := _find_band_by_mhz(mhz):
            rows_by_band.setdefault(band, []).append((gain_mdb, count, validity, flag_index))
    readings = []
    for band, rows in rows_by_band.items():
        gain_mdb, count, validity, flag_index = sorted(rows)[len(rows) // 2]
        has_gain = validity & protocol.HAS_GAIN and abs(gain_mdb) < _MAX_GAIN_MDB
        jam_flag = protocol.JAM_FLAGS[flag_index] if flag_index < len(protocol.JAM_FLAGS) else None
        readings.append(
            Agc(
                band,
                gain_db=gain_mdb / 1e3 if has_gain else None,
                count=count if validity & protocol.HAS_COUNT else None,
                jam_flag=jam_flag,
            )
        )
    return readings


def _parse_signals(records: bytes) -> Signals:
    rows = np.frombuffer(records, _SIGNAL_RECORD)
    if len(rows) > MAX_SIGNALS:
        raise DecodeError(f"an epoch has {len(rows)} signals; the limit is {MAX_SIGNALS}")
    keys = np.fromiter(map(_parse_signal_key, rows["id"].tolist()), np.int32, len(rows))
    cn0_dbhz = (rows["cn0"] & 0xFFFFFF) / 1e3
    phase_bytes = records[_SIGNAL_RECORD.itemsize - 1 :: _SIGNAL_RECORD.itemsize]
    phase = None
    if any(phase_bytes):
        phase = np.frombuffer(phase_bytes.translate(_PHASE_TRANSLATION), np.int8)
    tracked_mask = (keys != NO_KEY) & (cn0_dbhz > 0) & (cn0_dbhz <= MAX_CN0_DBHZ)
    if 0 not in tracked_mask.tobytes():
        return Signals(keys, cn0_dbhz, phase)
    return Signals(
        keys[tracked_mask], cn0_dbhz[tracked_mask], None if phase is None else phase[tracked_mask]
    )


@lru_cache(maxsize=4096)
def _parse_signal_key(signal_id: bytes) -> int:
    system, prn, code, mhz = struct.unpack("<BBBH", signal_id)
    # If these two errors were ignored, a firmware bug would look like the loss of all signals.
    if chr(system) not in SYSTEMS:
        raise DecodeError(f"satellite system {chr(system)!r} is not a letter of {SYSTEMS}")
    if mhz < _MIN_CARRIER_MHZ:
        raise DecodeError(f"{mhz} MHz is not a GNSS carrier; L1 is 1575")
    band = _find_band_by_mhz(mhz)
    return pack_signal_key(chr(system), prn, band, chr(code & 127)) if band else NO_KEY


@lru_cache(maxsize=256)
def _find_band_by_mhz(mhz: int) -> str | None:
    return find_band(mhz * 1e6)


_PAYLOAD_PARSERS: dict[int, tuple[str, Callable[[bytes], ClientMessage | None]]] = {
    protocol.HELLO: ("hello", _parse_hello),
    protocol.EPOCH: ("epoch", _parse_epoch),
    protocol.HOST_POSITION: ("host position", _parse_position),
    protocol.TICK: ("tick", _parse_tick),
    protocol.BYE: ("bye", lambda _: Bye()),
}
