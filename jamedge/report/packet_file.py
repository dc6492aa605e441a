"""Reading of packet files, which are concatenated packets."""

from jamedge.core.errors import InputError, NewerVersionError
from jamedge.core.report import Report
from jamedge.report import packet
from jamedge.report.record import latest


def is_packet_file(head: bytes) -> bool:
    """Return whether `head`, a file's first `MAX_PACKET_BYTES` or more, contains a packet.

    No text file does.
    """
    return bool(packet.split_packets(head[: 2 * packet.MAX_PACKET_BYTES])[0])


def read_reports(data: bytes) -> tuple[list[Report], int]:
    """Return the highest revision of each report in `data`, and the number of corrupt bytes.

    The name of an enrolled device is its id. Its packets are not verified, because only its hub
    has the key.

    Raises:
        NewerVersionError: A packet has a later version.
        InputError: `data` contains no valid packet.
    """
    packets, skipped_bytes = packet.split_packets(data)
    reports: list[Report] = []
    last_error = InputError("no jamedge packet found")
    for encoded in packets:
        try:
            device = packet.read_sender(encoded)
            if isinstance(device, str) and not packet.is_authentic(encoded, b""):
                raise InputError("a packet fails its checksum")
            reports += packet.decode(encoded, str(device)).reports
        except NewerVersionError:
            raise
        except InputError as error:
            skipped_bytes += len(encoded)
            last_error = error
    if skipped_bytes == len(data):
        raise last_error
    return latest(reports), skipped_bytes
