"""Fuzz targets. Each accepts any bytes, and raises if an invariant is violated."""

import math
import re
import struct
import zlib
from binascii import crc_hqx
from contextlib import suppress
from functools import partial

from jamedge.core.epoch import MAX_CN0_DBHZ, MAX_SIGNALS
from jamedge.core.errors import InputError
from jamedge.formats.bridge import framing
from jamedge.report import packet, packet_file
from tests.formats import messages


def assert_epoch_invariants(epoch):
    assert epoch.time is None or -6e10 < epoch.time < 2.5e11  # a date that datetime can hold
    assert len({agc.band for agc in epoch.agc}) == len(epoch.agc)
    assert all(math.isfinite(agc.gain_db or 0) for agc in epoch.agc)
    assert all(math.isfinite(value or 0) for value in epoch.position or ())
    if epoch.signals is not None:
        assert len(epoch.signals) <= MAX_SIGNALS
        assert all(0 < row.cn0_dbhz <= MAX_CN0_DBHZ for row in epoch.signals)


def fuzz_decoder(repair, data):
    """The last two bytes select whether checksums are repaired, and the chunk boundaries."""
    data, (repair_selector, step) = data[:-2], data[-2:].rjust(2, b"\1")
    data = repair(data) if repair_selector & 7 else data
    try:
        whole, first = messages.decode_stream(data)
    except InputError:  # Hatanaka, or a newer bridge protocol
        return
    chunked, second = messages.decode_stream(
        data, range(step, len(data), 1 + step + len(data) // 8)
    )
    for epoch in whole:
        assert_epoch_invariants(epoch)
    assert whole == chunked
    assert (first.format, first.skipped_bytes) == (second.format, second.skipped_bytes)
    assert first.skipped_bytes <= len(data) + 1
    assert first.explain_missing_cn0()


def _repair_frames(sync, get_frame_size, repair_frame, data):
    """Repair the checksum of each frame, so that mutations reach the payload parsers."""
    output, offset = bytearray(data), 0
    while 0 <= (offset := output.find(sync, offset)) <= len(output) - 8:
        end = offset + get_frame_size(output[offset : offset + 8])
        if offset + 8 <= end <= len(output):
            output[offset:end] = repair_frame(bytes(output[offset:end]))
            offset = end - 1
        offset += 1
    return bytes(output)


def repair_nmea_checksums(data):
    sentence = rb"\$([^$*\n]*)\*.."
    return re.sub(
        sentence,
        lambda match: b"$%s*%s" % (match[1], messages.compute_nmea_checksum(match[1])),
        data,
    )


def repair_ubx_checksums(data):
    return _repair_frames(
        b"\xb5\x62",
        lambda header: 8 + int.from_bytes(header[4:6], "little"),
        lambda frame: frame[:-2] + messages.compute_ubx_checksum(frame[2:-2]),
        repair_nmea_checksums(data),
    )


repair_rtcm_checksums = partial(
    _repair_frames,
    b"\xd3",
    lambda header: 6 + int.from_bytes(header[1:3]),
    lambda frame: frame[:-3] + messages.compute_rtcm_crc(frame[:-3]),
)
repair_sbf_checksums = partial(
    _repair_frames,
    b"$@",
    lambda header: int.from_bytes(header[6:8], "little"),
    lambda block: b"$@" + struct.pack("<H", crc_hqx(block[4:], 0)) + block[4:],
)


def repair_bridge_checksums(data):
    def repair(escaped):
        body = escaped.replace(framing.ESCAPED_END, framing.END)
        body = body.replace(framing.ESCAPED_ESC, framing.ESC)
        body = body[:-4] + struct.pack("<I", zlib.crc32(body[:-4]))
        return body.replace(framing.ESC, framing.ESCAPED_ESC).replace(
            framing.END, framing.ESCAPED_END
        )

    return framing.END.join(escaped and repair(escaped) for escaped in data.split(framing.END))


def fuzz_packets(data):
    split_packets, skipped_bytes = packet.split_packets(data)
    assert skipped_bytes + sum(map(len, split_packets)) == len(data)
    for item in [data, *split_packets]:
        with suppress(InputError):
            packet.read_sender(item)
            reports = packet.decode(item).reports
            assert len(reports) <= packet.MAX_PACKET_REPORTS
            assert all(math.isfinite(report.rss_db) and report.sigma_db > 0 for report in reports)
    with suppress(InputError):
        packet_file.read_reports(data)


TARGETS = {
    "packet": fuzz_packets,
    "bridge": partial(fuzz_decoder, repair_bridge_checksums),
    "rinex": partial(fuzz_decoder, bytes),
    "nmea": partial(fuzz_decoder, repair_nmea_checksums),
    "ubx": partial(fuzz_decoder, repair_ubx_checksums),
    "gnsslogger": partial(fuzz_decoder, bytes),
    "rtcm3": partial(fuzz_decoder, repair_rtcm_checksums),
    "sbf": partial(fuzz_decoder, repair_sbf_checksums),
    "gpsd": partial(fuzz_decoder, repair_nmea_checksums),
}
