"""Builders of receiver messages. The checksums are implemented independently of the product."""

import struct
from binascii import crc_hqx
from functools import reduce
from itertools import accumulate
from operator import xor

from jamedge.formats import Decoder


def decode_stream(data, chunk_ends=()):
    """Feed `data` in chunks that end at `chunk_ends`. Return all epochs and the decoder."""
    decoder, epochs, start = Decoder(), [], 0
    for end in (*chunk_ends, len(data)):
        epochs += decoder.feed(data[start:end])
        start = end
    return epochs + decoder.finish(), decoder


def count_signals(stream):
    """Return the signal count of each epoch, or None where it has no signal data."""
    return [
        None if epoch.signals is None else len(epoch.signals) for epoch in decode_stream(stream)[0]
    ]


def get_cn0_by_signal(epoch):
    return {(row.sv, row.band): row.cn0_dbhz for row in epoch.signals}


def compute_nmea_checksum(body):
    return b"%02X" % reduce(xor, body, 0)


def build_nmea(*bodies):
    return b"".join(
        b"$%s*%s\r\n" % (body, compute_nmea_checksum(body)) for body in map(str.encode, bodies)
    )


def build_rmc(second, date="010625", status="A"):
    time_text = f"12{second // 60:02}{second % 60:02}.00"
    return build_nmea(f"GNRMC,{time_text},{status},4807.038,N,01131.000,E,2.0,,{date},,,A")


GPS_GSV = ("GPGSV,2,1,05,01,,,40,02,,,41,03,,,42,04,,,43", "GPGSV,2,2,05,05,,,44")
GLONASS_GSV = "GLGSV,1,1,01,70,,,35"


def build_nmea_cycle(second, *gsv):
    """Build an RMC followed by `gsv`, or by default by five GPS signals and one GLONASS signal."""
    return build_rmc(second) + build_nmea(*(gsv or (*GPS_GSV, GLONASS_GSV)))


def compute_ubx_checksum(body):
    return bytes([sum(body) & 255, sum(accumulate(body)) & 255])


def build_ubx(message_id, payload):
    body = bytes.fromhex(message_id) + struct.pack("<H", len(payload)) + payload
    return b"\xb5\x62" + body + compute_ubx_checksum(body)


# GPS week 2369 began on 2025-06-01, so this time of week is 12:00:00 UTC.
GPS_WEEK, NOON_TIME_OF_WEEK_S, NOON_UNIX_S = 2369, 43_218, 1_748_779_200


L1_ROWS = [(0, 5, 0, 40)]  # G05 L1 at 40 dB-Hz, for `build_rawx`


def build_rawx(second, rows, week=GPS_WEEK):
    """Rows are gnssId, svId, sigId, cno."""
    header = struct.pack("<dHbBBB2x", NOON_TIME_OF_WEEK_S + second, week, 18, len(rows), 1, 1)
    return build_ubx(
        "0215", header + b"".join(struct.pack("<20xBBB3xB3xBx", *row, 3) for row in rows)
    )


def build_nav_sat(second, rows):
    """Rows are gnssId, svId, cno."""
    header = struct.pack("<IBB2x", (NOON_TIME_OF_WEEK_S + second) * 1000, 1, len(rows))
    return build_ubx("0135", header + b"".join(struct.pack("<BBB5xI", *row, 7) for row in rows))


def decode_g05_cn0(stream):
    """Return the C/N0 of G05 L1 in each epoch, or None where the epoch has no signals."""
    return [
        get_cn0_by_signal(epoch)["G05", "L1"] if epoch.signals else None
        for epoch in decode_stream(stream)[0]
    ]


def _compute_crc24_entry(byte):
    crc = byte << 16
    for _ in range(8):
        crc = crc << 1 ^ (0x1864CFB if crc & 0x800000 else 0)
    return crc


_CRC24_TABLE = [_compute_crc24_entry(byte) for byte in range(256)]


def compute_rtcm_crc(frame):
    crc = 0
    for byte in frame:
        crc = crc << 8 & 0xFFFFFF ^ _CRC24_TABLE[crc >> 16 ^ byte]
    return crc.to_bytes(3)


def build_msm(number, time_ms, cn0_fields, more=False, signal=2):
    """Build an MSM4 to MSM7 of one signal. `cn0_fields` is the raw C/N0 field by PRN."""
    is_high_resolution, is_extended = number % 10 > 5, number % 2
    fields = [(number, 12), (0, 12), (time_ms, 30), (more, 1), (0, 18)]
    fields += [(sum(1 << 64 - prn for prn in cn0_fields), 64), (1 << 32 - signal, 32)]
    fields += [(1, 1)] * len(cn0_fields)
    fields += [(0, (36 if is_extended else 18) + (55 if is_high_resolution else 42))] * len(
        cn0_fields
    )
    fields += [(cn0_fields[prn], 10 if is_high_resolution else 6) for prn in sorted(cn0_fields)]
    fields += [(0, 15)] * len(cn0_fields) * is_extended
    bits = "".join(f"{value:0{width}b}" for value, width in fields)
    bits += "0" * (-len(bits) % 8)
    frame = b"\xd3" + (len(bits) // 8).to_bytes(2) + int(bits, 2).to_bytes(len(bits) // 8)
    return frame + compute_rtcm_crc(frame)


def build_sbf(number, second, body):
    body = struct.pack("<IH", (NOON_TIME_OF_WEEK_S + second) * 1000, GPS_WEEK) + body
    body += bytes(-len(body) % 4)
    body = struct.pack("<HH", number, len(body) + 8) + body
    return b"$@" + struct.pack("<H", crc_hqx(body, 0)) + body


def build_meas_epoch(second, rows):
    """Rows are signal type, SVID and the raw CN0 field."""
    blocks = b"".join(struct.pack("<xBB12xB4x", *row) for row in rows)
    return build_sbf(4027, second, bytes([len(rows), 20, 12, 0, 0, 0]) + blocks)
