"""Import of packet files from devices without a network link."""

from collections import Counter
from pathlib import Path

from jamedge.core.errors import InputError
from jamedge.hub.ingest.packet_store import store_packets
from jamedge.hub.storage.counters import REFUSAL_REASONS
from jamedge.hub.storage.database import Database
from jamedge.report.packet import split_packets

MAX_FILE_BYTES = 1 << 30  # about 70 million reports
_PACKETS_PER_COMMIT = 64


def import_file(database: Database, path: Path, allow_unsigned: bool) -> tuple[str, bool]:
    """Store the packets in `path`. Return a one-line summary, and whether all were stored."""
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_FILE_BYTES >> 20} MiB")
    packets, skipped_bytes = split_packets(path.read_bytes())
    if not packets:
        return f"{path}: contains no jamedge packet", False
    counts: Counter[str] = Counter()
    for start in range(0, len(packets), _PACKETS_PER_COMMIT):
        batch = packets[start : start + _PACKETS_PER_COMMIT]
        store_packets(database, batch, allow_unsigned=allow_unsigned, counts=counts)
    labels = {"revised": "revised", "repeated": "already known", "flagged": "flagged"}
    labels |= {name: f"packet(s) refused as {text}" for name, text in REFUSAL_REASONS.items()}
    labels["unsigned"] += " (to accept them without authentication, pass --unsigned)"
    parts = [f"{counts['stored']} reports stored"]
    parts += [f"{counts[name]} {label}" for name, label in labels.items() if counts[name]]
    if skipped_bytes:
        parts.append(f"{skipped_bytes} corrupt bytes skipped")
    return f"{path}: {', '.join(parts)}", counts["packets"] == len(packets)
