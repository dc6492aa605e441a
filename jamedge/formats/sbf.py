"""Septentrio SBF. Block and field names are those of the mosaic-X5 reference guide."""

import math
import struct
from binascii import crc_hqx
from collections.abc import Callable
from functools import lru_cache

from jamedge.core.bands import find_band
from jamedge.core.epoch import MAX_CN0_DBHZ, Agc, Signals
from jamedge.core.geodesy import convert_ecef_to_fix, validate_fix
from jamedge.formats.gnss_time import GPS_EPOCH_S, WEEK_S
from jamedge.formats.signal_ids import (
    NO_KEY,
    build_signals,
    find_satellite,
    pack_rinex_key,
    parse_signal_table,
)
from jamedge.formats.stream.demultiplexer import INCOMPLETE, INVALID
from jamedge.formats.stream.epoch_assembler import EpochAssembler
from jamedge.formats.stream.source_selector import Cn0Source
from jamedge.formats.stream.time_resolver import MEASUREMENT_CLOCK
from jamedge.formats.text_field import decode_null_terminated

NO_CN0_MESSAGE = "this SBF has no MeasEpoch block; log MeasEpoch, because Meas3 is not supported"
MAX_BLOCK_BYTES = 16_384  # MeasEpoch with 1024 signals is under this

_HEADER = struct.Struct("<2xHHH")  # CRC, ID, Length
_TIME = struct.Struct("<8xIH")  # TOW, WNc
_TYPE_1 = struct.Struct("<xBB9xHbB2xBB")  # Type, SVID, CarrierLSB and MSB, CN0, ObsInfo, N2
_TYPE_2 = struct.Struct("<BxBxbB2xH")  # Type, CN0, CarrierMSB, ObsInfo, CarrierLSB
_PVT = struct.Struct("<14xBBddd4xfff")  # Mode, Error, three coordinates, three velocities
_H_ACCURACY = struct.Struct("<90xH")  # 2DRMS in centimetres, from revision 2
_NO_WEEK = _NO_ACCURACY = 0xFFFF
_NO_GAIN = _NO_CARRIER = -128

_SIGNAL_IDS = parse_signal_table(
    "0:1C 1:1W 2:2W 3:2L 4:5Q 5:1L 6:1C 7:2L 8:1C 9:1P 10:2P 11:2C 12:3Q 13:1P 14:5P 15:5A 17:1C "
    "19:6C 20:5Q 21:7Q 22:8Q 24:1C 25:5I 26:5Q 27:6L 28:2I 29:7I 30:6I 32:1L 33:1Z 34:7D 38:1E "
    "39:5P"
)
_SVID_RANGES = (
    *((1, 37, "G", 0), (38, 61, "R", -37), (63, 68, "R", -38), (71, 106, "E", -70)),
    *((120, 140, "S", 0), (141, 180, "C", -140), (181, 190, "J", -180), (191, 197, "I", -190)),
    *((198, 215, "S", -57), (216, 222, "I", -208), (223, 245, "C", -182)),
)
# By front-end code. 7 to 9 cover two bands each; 10 and 13 are L-band and S-band.
_FRONT_END_BANDS = {
    0: "L1",
    1: "G1",
    2: "E6",
    3: "L2",
    4: "G2",
    5: "L5",
    6: "E5b",
    7: "L5",
    8: "L1",
    9: "L2",
    11: "B1",
    12: "E6",
    14: "E6",
}
# RFBand modes: detected and cancelled, or only detected. Mode 1 is a manual notch filter.
_INTERFERENCE_MODES = (2, 8)


@lru_cache(maxsize=1024)
def _identify_signal(svid: int, signal_type: int, extension: int) -> tuple[int, float]:
    """Return a signal's key and the offset to add to its C/N0, in dB."""
    number = signal_type if signal_type != 31 else 32 + extension
    key = pack_rinex_key(*find_satellite(svid, _SVID_RANGES), _SIGNAL_IDS.get(number, ""))
    is_main_antenna = signal_type < 32
    return key if is_main_antenna else NO_KEY, 0.0 if number in (1, 2) else 10.0


def _parse_meas_epoch(block: bytes) -> Signals:
    satellite_count, type_1_bytes, type_2_bytes = block[14:17]
    if type_1_bytes < _TYPE_1.size or type_2_bytes < _TYPE_2.size:
        raise ValueError(f"sub-block lengths {type_1_bytes} and {type_2_bytes} are too short")
    rows, offset = [], 20
    for _ in range(satellite_count):
        signal_type, svid, carrier_lsb, carrier_msb, cn0_field, info, type_2_count = (
            _TYPE_1.unpack_from(block, offset)
        )
        has_carrier = carrier_lsb != 0 or carrier_msb != _NO_CARRIER
        rows.append((_identify_signal(svid, signal_type, info >> 3), cn0_field, has_carrier))
        offset += type_1_bytes
        for _ in range(type_2_count):
            sub_block = _TYPE_2.unpack_from(block, offset)
            signal_type, cn0_field, carrier_msb, info, carrier_lsb = sub_block
            has_carrier = carrier_lsb != 0 or carrier_msb != _NO_CARRIER
            rows.append((_identify_signal(svid, signal_type, info >> 3), cn0_field, has_carrier))
            offset += type_2_bytes
    cn0_dbhz, locked = {}, {}
    for (key, offset_db), cn0_field, has_carrier in rows:
        if (
            key != NO_KEY
            and cn0_field != 255
            and 0 < (cn0 := cn0_field / 4 + offset_db) <= MAX_CN0_DBHZ
        ):
            cn0_dbhz[key], locked[key] = cn0, has_carrier
    return build_signals(cn0_dbhz, locked)


class SbfParser:
    """Parses SBF blocks into an `EpochAssembler`."""

    def __init__(self, assembler: EpochAssembler) -> None:
        self._assembler = assembler
        self._source = Cn0Source(
            "MeasEpoch",
            format="sbf",
            clock=MEASUREMENT_CLOCK,
            decode_signals=lambda messages, is_corrupt: messages[-1],
        )
        self._bands = ["L1"]  # those with a front end in the last ReceiverStatus
        self._handlers: dict[int, Callable[[bytes], None]] = {
            4027: lambda block: assembler.add_signal_message(
                self._source, _parse_meas_epoch(block)
            ),
            4014: self._handle_receiver_status,
            4092: self._handle_rf_status,
            4006: self._handle_pvt,
            4007: self._handle_pvt,
        }

    def parse_message(self, buffer: bytes, start: int) -> int:
        """Return the end offset of the message at `start`, or `INVALID` or `INCOMPLETE`."""
        if len(buffer) < start + _HEADER.size:
            return INCOMPLETE
        crc, block_id, length = _HEADER.unpack_from(buffer, start)
        if length % 4 or not _TIME.size <= length <= MAX_BLOCK_BYTES:
            return INVALID
        block, number = buffer[start : start + length], block_id & 0x1FFF
        if len(block) < length:
            return INCOMPLETE
        if crc_hqx(block[4:], 0) != crc:
            return INVALID
        try:
            if number in self._handlers:
                self._add_timestamp(block, number)
                self._handlers[number](block)
                self._assembler.end_message(number)
            elif number == 5902:  # ReceiverSetup: RxName, then RxSerialNumber
                texts = (
                    decode_null_terminated(block[offset : offset + 20]) for offset in (176, 156)
                )
                self._assembler.receiver = " ".join(texts).strip() or None
        except (struct.error, ValueError):
            return INVALID
        return start + len(block)

    def _add_timestamp(self, block: bytes, number: int) -> None:
        time_ms, week = _TIME.unpack_from(block)
        if time_ms > 1000 * WEEK_S:
            self._assembler.mark_missing_timestamp(number)
            return
        self._assembler.add_timestamp(MEASUREMENT_CLOCK, time_ms / 1000)
        date_s = GPS_EPOCH_S + week * WEEK_S + time_ms / 1000
        self._assembler.time_resolver.date_s = None if week == _NO_WEEK else date_s

    def _handle_receiver_status(self, block: bytes) -> None:
        gains: dict[str, float] = {}
        for code, gain_db in _unpack_sub_blocks(block, 28, 32, "<Bb"):
            # The top bits of `code` are the antenna ID, so only the main antenna (0) matches.
            if code in _FRONT_END_BANDS and gain_db != _NO_GAIN:
                gains.setdefault(_FRONT_END_BANDS[code], float(gain_db))
        self._bands = list(gains) or self._bands
        for band, band_gain_db in gains.items():
            self._assembler.agc_merger.add_reading(Agc(band, gain_db=band_gain_db))

    def _handle_rf_status(self, block: bytes) -> None:
        jammed_bands = {
            find_band(frequency_hz)
            for frequency_hz, info in _unpack_sub_blocks(block, 14, 20, "<I2xB")
            if info & 15 in _INTERFERENCE_MODES and not info >> 6
        }
        for band in dict.fromkeys([*self._bands, *sorted(filter(None, jammed_bands))]):
            self._assembler.agc_merger.add_reading(
                Agc(band, jam_flag="warning" if band in jammed_bands else "ok")
            )

    def _handle_pvt(self, block: bytes) -> None:
        mode, error, x_or_lat, y_or_lon, z_or_height, *velocity_mps = _PVT.unpack_from(block)
        if error or not mode & 15:
            return
        (accuracy_cm,) = _H_ACCURACY.unpack_from(block) if len(block) >= 92 else (_NO_ACCURACY,)
        sigma_m = None if accuracy_cm == _NO_ACCURACY else accuracy_cm / 200
        if block[4] == 4006 & 255:  # PVTCartesian
            self._assembler.add_fix(convert_ecef_to_fix(x_or_lat, y_or_lon, z_or_height, sigma_m))
        else:
            lat, lon = math.degrees(x_or_lat), math.degrees(y_or_lon)
            speed_mps = math.hypot(*velocity_mps[:2])
            self._assembler.add_fix(validate_fix(lat, lon, sigma_m, speed_mps))


def _unpack_sub_blocks(
    block: bytes, count_offset: int, start: int, layout: str
) -> list[tuple[int, ...]]:
    count, size = block[count_offset : count_offset + 2]
    return [struct.unpack_from(layout, block, start + index * size) for index in range(count)]
