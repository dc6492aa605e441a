"""Acknowledgements of uploads, and the HTTP path and MQTT topics. See docs/packet.md."""

import hmac
import struct
from collections.abc import Iterable
from enum import IntEnum

from jamedge.report.packet import TAG_BYTES, VERSION, compute_tag

HTTP_PATH = "/v1/reports"
CONTENT_TYPE = "application/cbor-seq"
MAX_UPLOAD_BYTES = 1 << 20
# Both topics are followed by /DEVICE_ID.
REPORTS_TOPIC = "jamedge/v1/reports"
ACKS_TOPIC = "jamedge/v1/acks"

# The CBOR array [version, the packet's tag, outcome, proof], which always has this layout.
_RECEIPT = struct.Struct(f"2sB{TAG_BYTES}sBB{TAG_BYTES}s")
_RECEIPT_HEADER = bytes([0x84, VERSION])
_TAG_HEADER = 0x40 + TAG_BYTES


class Outcome(IntEnum):
    """The hub's result for one packet. Only `STORED` and `REFUSED` are signed and final."""

    STORED = 0
    """Committed, by this upload or an earlier one."""
    REFUSED = 1
    """Authentic, but malformed or of a newer version. A retry gives the same result."""
    DENIED = 2
    """The device is unknown or revoked, or the key is wrong."""
    LATER = 3
    """The rate limit is exceeded, or the database is unavailable. Retry later."""


def encode_receipt(packet: bytes, outcome: Outcome, key: bytes | None = None) -> bytes:
    """Encode the receipt for `packet`. An acknowledgement is a concatenation of receipts.

    Pass the device's `key` only if `packet` is authentic under it.
    """
    proof = bytes(TAG_BYTES) if key is None else _compute_proof(packet, outcome, key)
    return _RECEIPT.pack(
        _RECEIPT_HEADER, _TAG_HEADER, packet[-TAG_BYTES:], outcome, _TAG_HEADER, proof
    )


def read_ack(ack: bytes, packets: Iterable[bytes], key: bytes) -> dict[bytes, Outcome]:
    """Return the outcome of each packet that has a valid receipt in `ack`.

    Args:
        ack: The hub's response to an upload.
        packets: The packets of that upload.
        key: The device's key. A `STORED` or `REFUSED` receipt is ignored unless it is signed
            with this key.
    """
    packets_by_tag = {packet[-TAG_BYTES:]: packet for packet in packets}
    outcomes: dict[bytes, Outcome] = {}
    complete_receipts = ack[: len(ack) - len(ack) % _RECEIPT.size]
    for header, _, packet_tag, outcome_code, _, proof in _RECEIPT.iter_unpack(complete_receipts):
        packet = packets_by_tag.get(packet_tag)
        if packet is None or header != _RECEIPT_HEADER or outcome_code > Outcome.LATER:
            continue
        if outcome_code > Outcome.REFUSED:
            outcomes.setdefault(packet, Outcome(outcome_code))
        elif hmac.compare_digest(proof, _compute_proof(packet, outcome_code, key)):
            outcomes[packet] = Outcome(outcome_code)
    return outcomes


def _compute_proof(packet: bytes, outcome: int, key: bytes) -> bytes:
    # No packet begins with "ack", so a proof is never valid as a packet's tag.
    return compute_tag(b"ack" + bytes([outcome]) + packet, key)
