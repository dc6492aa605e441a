"""Functions for a Python client of the bridge."""

from datetime import UTC, datetime
from typing import NamedTuple

from jamedge.core.bands import BANDS
from jamedge.core.epoch import Epoch, Position
from jamedge.core.verdict import State
from jamedge.formats.bridge import encoder
from jamedge.formats.bridge.framing import encode_frame
from jamedge.formats.bridge.protocol import (
    BYE,
    EVENT_KINDS,
    STATES,
    VERDICT_HEADER,
    ClientMessage,
    Hello,
    Tick,
)


class DecodedVerdict(NamedTuple):
    """The fields of a `Verdict` that the bridge protocol carries."""

    time: datetime | None
    """UTC in whole seconds, or None while the receiver has no date."""
    elapsed_s: int
    """Seconds since the first epoch."""
    state: State
    """One of "starting", "clear", "degraded", "jammed" and "no_signal"."""
    event: str | None
    """Either "start" or "end" if an alarm starts or ends in this second, and otherwise None."""
    bands: tuple[str, ...]
    """The jammed bands."""
    p_jam: float
    """The network's highest output over the bands, rounded to 0.0001."""
    drop_db: float
    """C/N0 below the baseline in the worst band, rounded to 0.01 dB."""
    reason: str
    """A human-readable explanation, truncated to fit the frame."""


def encode(message: ClientMessage) -> bytes:
    """Encode a client's message as a frame.

    Args:
        message: An `Epoch`; a `Position` that does not come from the receiver; or a `Hello`,
            `Tick` or `Bye` from `jamedge.formats.bridge`.

    Returns:
        The bytes to send to the host.
    """
    match message:
        case Epoch():
            return encoder.encode_epoch(message)
        case Position():
            return encoder.encode_host_position(message)
        case Hello():
            return encoder.encode_hello(message)
        case Tick():
            return encoder.encode_tick(message)
    return encode_frame(BYE)


def decode_verdict(payload: bytes) -> DecodedVerdict:
    """Decode a verdict from the host.

    Args:
        payload: The payload of a frame of type 0x82. `jamedge.formats.bridge.FrameReader`
            extracts the frames from the host's bytes.
    """
    time_s, elapsed_s, state_index, event_index, band_mask, p_jam_e4, drop_cdb = (
        VERDICT_HEADER.unpack_from(payload)
    )
    return DecodedVerdict(
        time=datetime.fromtimestamp(time_s, UTC) if time_s else None,
        elapsed_s=elapsed_s,
        state=STATES[state_index],
        event=EVENT_KINDS[event_index],
        bands=tuple(band for bit, band in enumerate(BANDS) if band_mask >> bit & 1),
        p_jam=p_jam_e4 / 1e4,
        drop_db=drop_cdb / 100,
        reason=payload[VERDICT_HEADER.size :].decode(),
    )
