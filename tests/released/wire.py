"""Version 1 of the packet format and the bridge protocol, implemented from their specifications."""

import hmac
import io
import struct
import zlib

import cbor2

BANDS = ("L1", "G1", "B1", "L5", "E5b", "L2", "G2", "E6")
STATES = ("starting", "clear", "degraded", "jammed", "no_signal")
HELLO, EPOCH, HOST_POSITION, TICK, BYE = range(1, 6)
WELCOME, VERDICT, PACKET, ERROR, CLOSED = range(0x81, 0x86)


def compute_tag(data, key):
    return hmac.digest(key, data, "sha256")[:8]


def split_packets(data):
    """Split a CBOR sequence into the bytes of each item."""
    packets = []
    while data:
        packets.append(cbor2.dumps(cbor2.load(io.BytesIO(data))))
        assert data.startswith(packets[-1]), "packet is not in the shortest CBOR encoding"
        data = data.removeprefix(packets[-1])
    return packets


def decode_sigma_m(code):
    """Return the position error in metres, rounded to 3 significant digits as 9cb1f6f does."""
    return float(f"{10 ** (code / 32 - 1):.3g}")


def decode_reports(data, key=b""):
    """Verify the tag of each packet in `data`, and return a dictionary for each report."""
    reports = []
    for packet in split_packets(data):
        version, device, boot_id, *numbers, tag = cbor2.loads(packet)
        assert (version, tag) == (1, compute_tag(packet[:-8], key))
        totals = dict.fromkeys(("sequence", "time", "lat", "lon"), 0)
        for offset in range(0, len(numbers), 9):
            *deltas, pos_sigma, i0_n0, sigma, flags, revision = numbers[offset : offset + 9]
            report = {"device": device, "boot_id": int.from_bytes(boot_id), "revision": revision}
            for name, delta in zip(totals, deltas, strict=True):
                totals[name] += delta or 0
                value = totals[name] / 1e6 if name in ("lat", "lon") else totals[name]
                report[name] = None if delta is None else value
            report |= {
                "pos_sigma_m": None if pos_sigma is None else decode_sigma_m(pos_sigma),
                "i0_n0_db": 32 + i0_n0 / 4,
                "sigma_db": sigma / 10,
                "bound": ("exact", "upper", "lower")[flags & 3],
                "jammed": bool(flags & 4),
                "onset": bool(flags & 8),
                "band": BANDS[flags >> 4],
            }
            reports.append(report)
    return reports


def encode_frame(frame_type, payload=b"", version=1):
    body = b"JB" + bytes([version, frame_type]) + payload
    body += struct.pack("<I", zlib.crc32(body))
    return b"\xc0" + body.replace(b"\xdb", b"\xdb\xdd").replace(b"\xc0", b"\xdb\xdc") + b"\xc0"


def decode_frames(data):
    """Verify the envelope of each frame in `data`, and return (type, payload) pairs."""
    frames = []
    for escaped in filter(None, data.split(b"\xc0")):
        body = escaped.replace(b"\xdb\xdc", b"\xc0").replace(b"\xdb\xdd", b"\xdb")
        assert (body[:3], body[-4:]) == (b"JB\x01", struct.pack("<I", zlib.crc32(body[:-4])))
        frames.append((body[3], body[4:-4]))
    return frames


def select_payloads(data, selected_type):
    return [payload for frame_type, payload in decode_frames(data) if frame_type == selected_type]


def decode_verdicts(data):
    """Return a dictionary for each verdict frame in `data`."""
    verdicts = []
    for payload in select_payloads(data, VERDICT):
        time_s, elapsed_s, state, event, bands, p_jam, drop = struct.unpack(
            "<qIBBHHh", payload[:20]
        )
        verdicts.append(
            {
                "time": time_s or None,
                "elapsed_s": elapsed_s,
                "state": STATES[state],
                "event": (None, "start", "end")[event],
                "bands": [band for bit, band in enumerate(BANDS) if bands >> bit & 1],
                "p_jam": p_jam / 1e4,
                "drop_db": drop / 100,
                "reason": payload[20:].decode(),
            }
        )
    return verdicts
