"""Encoders from epochs to receiver output, so that simulations exercise the real decoders."""

from collections.abc import Iterable, Iterator

from jamedge.core.epoch import Epoch
from jamedge.core.errors import InputError
from jamedge.simulate.encode import gnsslogger, nmea, rinex, ubx

_EPOCH_ENCODERS = {
    "ubx": ubx.encode_epoch,
    "nmea": nmea.encode_epoch,
    "rinex": rinex.encode_epoch,
    "gnsslogger": gnsslogger.encode_epoch,
}
_HEADER_ENCODERS = {"rinex": rinex.encode_header, "gnsslogger": gnsslogger.encode_header}


def encode_epochs(epochs: Iterable[Epoch], format: str) -> Iterator[bytes]:
    """Yield the bytes of each epoch, in the `format` "ubx", "nmea", "rinex" or "gnsslogger".

    Values that a format cannot represent are omitted or rounded: UBX and NMEA have integer C/N0,
    RINEX has no position, and only UBX and GnssLogger have AGC.

    Raises:
        InputError: `format` is unknown, or an epoch has no time.
    """
    if format not in _EPOCH_ENCODERS:
        supported = ", ".join(_EPOCH_ENCODERS)
        raise InputError(f"cannot encode format {format!r}; expected one of {supported}")
    encode_header, encode_epoch = _HEADER_ENCODERS.get(format), _EPOCH_ENCODERS[format]
    for epoch in epochs:
        if epoch.time is None:
            raise InputError("cannot encode an epoch that has no time")
        header = encode_header(epoch.time) if encode_header else b""
        yield header + encode_epoch(epoch, epoch.time)
        encode_header = None
