"""The UBX messages with front-end gain and jamming indicators."""

import struct
from collections.abc import Callable, Iterator

from jamedge.core.bands import find_band
from jamedge.core.epoch import Agc, JamFlag
from jamedge.formats.stream.agc_merger import LOWER_BAND

AgcParser = Callable[[bytes], Iterator[Agc]]

JAMMING_STATES: tuple[JamFlag | None, ...] = (None, "ok", "warning", "critical")  # 0 is unknown
MAX_AGC_COUNT = 8191
RF_BLOCK = struct.Struct("<BB12xH5xB2x")  # blockId, flags, agcCnt, rfBlockGnssBand
RF_BANDS = {1: "L1", 2: "L2", 3: "E6", 4: "L5"}  # older firmware sends 0
SPAN_BLOCK = struct.Struct("<264xIB3x")  # center, pga
_MON_HW = struct.Struct("<18xH2xB")  # agcCnt, flags


def _parse_mon_rf(payload: bytes) -> Iterator[Agc]:
    for block_id, flags, count, band_id in RF_BLOCK.iter_unpack(payload[4:]):
        band = RF_BANDS.get(band_id) or {0: "L1", 1: LOWER_BAND}.get(block_id)
        if band and count <= MAX_AGC_COUNT:
            yield Agc(band, count=count, jam_flag=JAMMING_STATES[flags & 3])


def _parse_mon_hw(payload: bytes) -> Iterator[Agc]:
    count, flags = _MON_HW.unpack_from(payload)
    if count <= MAX_AGC_COUNT:
        yield Agc("L1", count=count, jam_flag=JAMMING_STATES[flags >> 2 & 3])


def _parse_mon_span(payload: bytes) -> Iterator[Agc]:
    for centre_hz, gain_db in SPAN_BLOCK.iter_unpack(payload[4:]):
        # A block is tuned between the carriers that it covers: 1583 MHz for B1, L1 and G1.
        if band := find_band(centre_hz):
            nominal_band = {"B1": "L1", "G1": "L1", "G2": "L2", "E5b": "L5"}.get(band, band)
            yield Agc(nominal_band, gain_db=float(gain_db))


def _parse_sec_sig(payload: bytes) -> Iterator[Agc]:
    """Version 1 has one state. Later versions move that field, and add a flag for each carrier."""
    version = payload[0]
    (flags,) = struct.unpack_from("B", payload, 4 if version == 1 else 1)
    state = JAMMING_STATES[flags >> 1 & 3]
    if not flags & 1 or state is None:  # jamDetEnabled
        return
    jammed_by_band: dict[str, bool] = {}
    for (carrier,) in struct.iter_unpack("<I", b"" if version == 1 else payload[4:]):
        if band := find_band((carrier & 0xFFFFFF) * 1e3):
            jammed_by_band[band] = jammed_by_band.get(band, False) or bool(carrier >> 24 & 1)
    if not jammed_by_band:
        yield Agc("L1", jam_flag=state)
    for band, is_jammed in jammed_by_band.items():
        yield Agc(band, jam_flag=("warning" if state == "ok" else state) if is_jammed else "ok")


AGC_PARSERS: dict[bytes, AgcParser] = {
    b"\x0a\x38": _parse_mon_rf,
    b"\x0a\x09": _parse_mon_hw,
    b"\x0a\x31": _parse_mon_span,
    b"\x27\x09": _parse_sec_sig,
}
