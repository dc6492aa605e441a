"""RTCM 3: C/N0 from MSM4 to MSM7, and the station's position, receiver and date."""

from functools import lru_cache
from itertools import product

from jamedge.core.epoch import Position, Signals
from jamedge.core.geodesy import convert_ecef_to_fix
from jamedge.formats.gnss_time import DAY_S, GPS_MINUS_BDT_S
from jamedge.formats.signal_ids import NO_KEY, build_signals, pack_rinex_key, parse_signal_table
from jamedge.formats.stream.demultiplexer import INCOMPLETE, INVALID
from jamedge.formats.stream.epoch_assembler import EpochAssembler
from jamedge.formats.stream.message_cache import MessageCache
from jamedge.formats.stream.source_selector import Cn0Source
from jamedge.formats.stream.time_resolver import BEIDOU_CLOCK, GLONASS_CLOCK, MEASUREMENT_CLOCK
from jamedge.formats.text_field import decode_text_field

NO_CN0_MESSAGE = "this RTCM 3 has no MSM4 to MSM7 messages; MSM1 to MSM3 do not contain C/N0"

# RTCM 10403.3, by the first three digits of the message number.
_SYSTEMS = {107: "G", 108: "R", 109: "E", 110: "S", 111: "J", 112: "C", 113: "I"}
_SIGNAL_IDS = {
    "G": parse_signal_table(
        "2:1C 3:1P 4:1W 8:2C 9:2P 10:2W 15:2S 16:2L 17:2X 22:5I 23:5Q 24:5X 30:1S 31:1L 32:1X"
    ),
    "R": parse_signal_table("2:1C 3:1P 8:2C 9:2P"),
    "E": parse_signal_table(
        "2:1C 3:1A 4:1B 5:1X 6:1Z 8:6C 9:6A 10:6B 11:6X 12:6Z 14:7I 15:7Q 16:7X 18:8I 19:8Q 20:8X "
        "22:5I 23:5Q 24:5X"
    ),
    "S": parse_signal_table("2:1C 22:5I 23:5Q 24:5X"),
    "J": parse_signal_table(
        "2:1C 9:6S 10:6L 11:6X 15:2S 16:2L 17:2X 22:5I 23:5Q 24:5X 30:1S 31:1L 32:1X"
    ),
    "C": parse_signal_table(
        "2:2I 3:2Q 4:2X 8:6I 9:6Q 10:6X 14:7I 15:7Q 16:7X 22:5D 23:5P 24:5X 25:7D 30:1D 31:1P 32:1X"
    ),
    "I": parse_signal_table("22:5A"),
}
# By MSM number: the bits of one satellite; the bits of one cell's pseudorange, phase, lock time
# with half-cycle flag, and C/N0; and the C/N0 steps in 1 dB.
_FIELD_WIDTHS = {
    4: (18, 15, 22, 5, 6, 1),
    5: (36, 15, 22, 5, 6, 1),
    6: (18, 20, 24, 11, 10, 16),
    7: (36, 20, 24, 11, 10, 16),
}
_HEADER_BITS, _MAX_CELLS = 169, 64
_MOSCOW_OFFSET_S = 3 * 3600
_UNIX_EPOCH_MJD = 40_587
_STATION_SIGMA_M = 5.0  # the position may be from a survey-in


def _compute_crc_sequence() -> int:
    """Return an integer whose bit i is the top bit of x^i modulo the CRC-24Q polynomial."""
    bits, remainder = [], 1
    for _ in range(8 * 1029 + 24):
        bits.append("1" if remainder >> 23 else "0")
        remainder = remainder << 1 ^ (0x1864CFB if remainder >> 23 else 0)
    return int("".join(reversed(bits)), 2)


# The polynomial divides a frame if and only if the frame has even parity under 24 successive
# shifts of that sequence. With big integers this is several times faster than a table-driven CRC.
_CRC_SEQUENCE = _compute_crc_sequence()
_PARITY_MASKS = [_CRC_SEQUENCE >> shift for shift in range(24)]


class _BitReader:
    def __init__(self, value: int, bit_count: int) -> None:
        self._value, self._bit_count = value, bit_count

    def read_unsigned(self, start: int, width: int) -> int:
        """Return `width` bits from bit `start`. A field past the end raises `ValueError`."""
        return self._value >> self._bit_count - start - width & (1 << width) - 1

    def read_signed(self, start: int, width: int) -> int:
        return self.read_unsigned(start, width) - (self.read_unsigned(start, 1) << width)


_Cells = list[tuple[int, float, bool]]  # key, C/N0, phase lock


@lru_cache(maxsize=64)  # masks seldom change from one epoch to the next
def _pack_cell_keys(
    system: str, satellite_mask: int, signal_mask: int, cell_mask: int
) -> list[int]:
    first_prn = 120 if system == "S" else 1
    prns = [first_prn + bit for bit in range(64) if satellite_mask >> 63 - bit & 1]
    signal_names = [
        _SIGNAL_IDS[system].get(bit + 1, "") for bit in range(32) if signal_mask >> 31 - bit & 1
    ]
    pairs = enumerate(product(prns, signal_names), 1 - len(prns) * len(signal_names))
    return [
        pack_rinex_key(system, prn, name) for index, (prn, name) in pairs if cell_mask >> -index & 1
    ]


def _parse_cells(message_type: int, bits: _BitReader) -> _Cells:
    widths = _FIELD_WIDTHS[message_type % 10]
    satellite_bits, range_bits, phase_bits, lock_bits, cn0_bits, steps_per_db = widths
    satellite_mask, signal_mask = bits.read_unsigned(73, 64), bits.read_unsigned(137, 32)
    cell_mask_bits = satellite_mask.bit_count() * signal_mask.bit_count()
    if cell_mask_bits > _MAX_CELLS:
        raise ValueError(f"the cell mask has {cell_mask_bits} bits; the maximum is {_MAX_CELLS}")
    cell_mask = bits.read_unsigned(_HEADER_BITS, cell_mask_bits)
    keys = _pack_cell_keys(_SYSTEMS[message_type // 10], satellite_mask, signal_mask, cell_mask)
    range_offset = _HEADER_BITS + cell_mask_bits + satellite_mask.bit_count() * satellite_bits
    phase_offset = range_offset + len(keys) * range_bits
    cn0_offset = phase_offset + len(keys) * (phase_bits + lock_bits)
    phase_fields = bits.read_unsigned(phase_offset, len(keys) * phase_bits)
    cn0_fields = bits.read_unsigned(cn0_offset, len(keys) * cn0_bits)
    phase_mask, cn0_mask = (1 << phase_bits) - 1, (1 << cn0_bits) - 1
    invalid_phase = 1 << phase_bits - 1
    return [
        (
            key,
            cn0_field / steps_per_db,
            phase_fields >> index * phase_bits & phase_mask != invalid_phase,
        )
        for key, index in zip(keys, range(len(keys) - 1, -1, -1), strict=True)
        if (cn0_field := cn0_fields >> index * cn0_bits & cn0_mask) and key != NO_KEY
    ]


class Rtcm3Parser:
    """Parses RTCM 3 frames into an `EpochAssembler`."""

    def __init__(self, assembler: EpochAssembler) -> None:
        self._assembler = assembler
        self._source = Cn0Source(
            "MSM", format="rtcm3", clock=MEASUREMENT_CLOCK, decode_signals=self._decode_signals
        )
        self._message_cache: MessageCache[tuple[int, int], _Cells] = MessageCache()
        self._station_position: Position | None = None
        self._receiver: str | None = None

    def parse_message(self, buffer: bytes, start: int) -> int:
        """Return the end offset of the message at `start`, or `INVALID` or `INCOMPLETE`."""
        if len(buffer) < start + 6:
            return INCOMPLETE
        length = buffer[start + 1] << 8 | buffer[start + 2]
        end = start + length + 6
        if len(buffer) < end:
            return INCOMPLETE
        frame = int.from_bytes(buffer[start:end])
        for mask in _PARITY_MASKS:
            if (frame & mask).bit_count() & 1:
                return INVALID
        selected = self._assembler.source
        # With another source selected, the messages may be a remote base station's corrections.
        if length > 1 and selected in (None, self._source):
            try:
                self._handle_message(
                    _BitReader(frame >> 24, 8 * length), buffer[start + 3 : end - 3]
                )
            except (ValueError, IndexError):
                return INVALID
        return end

    def _handle_message(self, bits: _BitReader, payload: bytes) -> None:
        message_type, assembler = bits.read_unsigned(0, 12), self._assembler
        if message_type // 10 in _SYSTEMS and message_type % 10 in _FIELD_WIDTHS:
            self._handle_msm(message_type, bits)
        elif message_type in (1005, 1006):
            x_m, y_m, z_m = (bits.read_signed(offset, 38) / 1e4 for offset in (34, 74, 114))
            self._station_position = convert_ecef_to_fix(x_m, y_m, z_m, _STATION_SIGMA_M)
        elif message_type == 1013 and bits.read_unsigned(24, 16) > _UNIX_EPOCH_MJD:
            day_s = (bits.read_unsigned(24, 16) - _UNIX_EPOCH_MJD) * DAY_S
            assembler.time_resolver.date_s = day_s + bits.read_unsigned(40, 17)
        elif message_type == 1033:
            self._receiver = _parse_receiver_name(payload)

    def _handle_msm(self, message_type: int, bits: _BitReader) -> None:
        cells = _parse_cells(message_type, bits)
        system, assembler = _SYSTEMS[message_type // 10], self._assembler
        if system == "R":
            clock, time_s = GLONASS_CLOCK, bits.read_unsigned(27, 27) / 1000 - _MOSCOW_OFFSET_S
        elif system == "C":
            clock, time_s = BEIDOU_CLOCK, bits.read_unsigned(24, 30) / 1000 + GPS_MINUS_BDT_S
        else:
            clock, time_s = MEASUREMENT_CLOCK, bits.read_unsigned(24, 30) / 1000
        assembler.add_timestamp(clock, time_s)
        has_more = bool(bits.read_unsigned(54, 1))  # the multiple message bit
        assembler.is_group_incomplete = has_more
        assembler.add_signal_message(self._source, cells)
        assembler.end_message(message_type, is_last=not has_more)

    def _decode_signals(self, messages: list[_Cells], is_corrupt: bool) -> Signals:
        """Also apply the station's position and name, which are local only if MSM is selected."""
        self._assembler.add_fix(self._station_position)
        self._assembler.receiver = self._receiver or self._assembler.receiver
        received = {(cells[0][0], len(cells)): cells for cells in messages if cells}
        completed = self._message_cache.fill_missing_messages(
            received, self._assembler.is_group_incomplete, is_corrupt
        )
        return build_signals(
            {key: cn0 for cells in completed for key, cn0, _ in cells},
            {key: locked for cells in completed for key, _, locked in cells},
        )


def _parse_receiver_name(payload: bytes) -> str | None:
    """Parse 1033's length-prefixed strings: antenna, its serial, receiver, firmware, serial."""
    offset, texts = 3 + 1 + payload[3] + 1, []
    for _ in range(4):
        texts.append(decode_text_field(payload[offset + 1 : offset + 1 + payload[offset]]).strip())
        offset += 1 + payload[offset]
    return f"{texts[1]} {texts[3]}".strip() or None
