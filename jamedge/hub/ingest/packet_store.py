"""Authentication of packets, and exactly-once storage of their reports in one transaction."""

import time
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection, select

from jamedge.core.errors import InputError, NewerVersionError
from jamedge.hub.ingest.device_status import (
    DeviceRow,
    apply_heartbeat,
    apply_reports,
    write_devices,
)
from jamedge.hub.ingest.rate_limiter import RateLimiter
from jamedge.hub.ingest.report_rows import ReportRow, build_report_rows
from jamedge.hub.storage import registry
from jamedge.hub.storage.bulk import insert_rows
from jamedge.hub.storage.counters import add_counts
from jamedge.hub.storage.database import Database, build_in_clause
from jamedge.hub.storage.schema import boots, devices, pending_buckets, reports
from jamedge.report import packet as codec
from jamedge.report.ack import Outcome, encode_receipt

_TOKENS_PER_PACKET = 10  # in addition to one per report, so that heartbeats are limited too

_Sender = int | str | None  # a device id, the name in an unsigned packet, or None if malformed


class PacketResult(NamedTuple):
    """The result of storing one packet."""

    outcome: Outcome
    refusal_reason: str | None  # a key of `REFUSAL_REASONS`
    receipt: bytes


def store_packets(
    database: Database,
    packets: Sequence[bytes],
    *,
    rate_limiter: RateLimiter | None = None,
    allow_unsigned: bool = False,
    counts: Counter[str] | None = None,
    now_s: float | None = None,
) -> list[PacketResult]:
    """Store `packets`, and return a result for each after the commit.

    Args:
        database: The destination.
        packets: Encoded packets from any devices.
        rate_limiter: Limits the reports of each device.
        allow_unsigned: Accept packets that carry a device name and no signature.
        counts: Receives the same increments as the stored counters.
        now_s: The time of arrival. The default is the current time.
    """
    with database.begin_write() as connection:
        batch = _Batch(connection, now_s or time.time(), rate_limiter)
        senders = list(map(_read_sender, packets))
        batch.load_devices(senders, allow_unsigned)
        results = list(map(batch.add_packet, packets, senders))
        batch.write_rows()
        add_counts(database, connection, batch.counts)
    if counts is not None:
        counts.update(batch.counts)
    return results


def _read_sender(packet: bytes) -> _Sender:
    try:
        return codec.read_sender(packet)
    except InputError:
        return None


class _Batch:
    """The packets of one transaction."""

    def __init__(
        self, connection: Connection, now_s: float, rate_limiter: RateLimiter | None
    ) -> None:
        self.counts: Counter[str] = Counter()
        self._connection = connection
        self._now_s = now_s
        self._rate_limiter = rate_limiter
        self._devices: dict[_Sender, DeviceRow] = {}
        self._changed_devices: dict[int, DeviceRow] = {}
        self._rows: dict[tuple[int, int, int], ReportRow] = {}  # by primary key
        self._received_count = 0
        self._heartbeats: list[tuple[int, int, codec.Health]] = []  # with device id and boot id

    def load_devices(self, senders: list[_Sender], allow_unsigned: bool) -> None:
        """Read and lock the senders' rows, which serializes the workers.

        Keys are not cached, so a revocation takes effect immediately.
        """
        ids: dict[int | str, int] = {
            sender: sender for sender in senders if isinstance(sender, int)
        }
        for name in {sender for sender in senders if allow_unsigned and isinstance(sender, str)}:
            ids[name] = registry.get_or_create_device_id(self._connection, name or "unnamed")
        query = select(devices).where(build_in_clause(devices.c.id, ids.values()))
        rows = self._connection.execute(query.order_by(devices.c.id).with_for_update()).all()
        column_keys = devices.c.keys()
        loaded = (dict(zip(column_keys, row, strict=True)) for row in rows)
        by_id = {device["id"]: device for device in loaded}
        self._devices = {
            sender: by_id[device_id] for sender, device_id in ids.items() if device_id in by_id
        }

    def add_packet(self, packet: bytes, sender: _Sender) -> PacketResult:
        outcome, refusal_reason = self._process_packet(packet, sender)
        self.counts[refusal_reason or "packets"] += 1
        key = self._devices[sender]["key"] if outcome <= Outcome.REFUSED else None
        return PacketResult(outcome, refusal_reason, encode_receipt(packet, outcome, key))

    def _process_packet(self, packet: bytes, sender: _Sender) -> tuple[Outcome, str | None]:
        device = self._devices.get(sender)
        if device is None:
            reason = "unsigned" if isinstance(sender, str) else "unknown"
            return Outcome.DENIED, "malformed" if sender is None else reason
        if device["revoked"]:
            return Outcome.DENIED, "revoked"
        key = b"" if isinstance(sender, str) else device["key"]
        if key is None or not codec.is_authentic(packet, key):
            return Outcome.DENIED, "forged"
        if self._rate_limiter and self._rate_limiter.is_exhausted(sender):
            return Outcome.LATER, "rate_limited"
        try:
            content = codec.decode(packet)
        except NewerVersionError:
            return Outcome.REFUSED, "too_new"
        except InputError:
            return Outcome.REFUSED, "malformed"
        if self._rate_limiter:
            self._rate_limiter.consume_tokens(sender, _TOKENS_PER_PACKET + len(content.reports))
        self._accept_content(device, content)
        return Outcome.STORED, None

    def _accept_content(self, device: DeviceRow, content: codec.Packet) -> None:
        self._changed_devices[device["id"]] = device
        if content.health:
            self._heartbeats.append((device["id"], content.boot_id, content.health))
            return
        rows = build_report_rows(content.reports, device["id"], int(self._now_s))
        apply_reports(device, rows, self._now_s)
        self._received_count += len(rows)
        for row in rows:
            key = row.device_id, row.boot_id, row.sequence
            if self._rows.setdefault(key, row).revision < row.revision:
                self._rows[key] = row

    def write_rows(self) -> None:
        rows = list(self._rows.values())
        replaced_buckets = self._find_replaced_buckets([row for row in rows if row.revision])
        written_count = self._upsert_reports([row for row in rows if not row.flag])
        written_count += self._upsert_flagged_reports([row for row in rows if row.flag])
        self.counts.update(
            stored=written_count - len(replaced_buckets),
            revised=len(replaced_buckets),
            repeated=self._received_count - written_count,
        )
        buckets = {(row.slot, row.cell, row.jammed) for row in rows if not row.flag}
        if written_count:
            pending = list(buckets.union(replaced_buckets))
            insert_rows(self._connection, pending_buckets, ("slot", "cell", "jammed"), pending)
        self._write_heartbeats()
        write_devices(self._connection, self._changed_devices.values())

    def _write_heartbeats(self) -> None:
        """Apply each heartbeat whose uptime exceeds the last one of its boot id."""
        device_ids = {device_id for device_id, _, _ in self._heartbeats}
        boot_ids = {boot_id for _, boot_id, _ in self._heartbeats}
        query = select(boots.c.device_id, boots.c.boot_id, boots.c.uptime_s).where(
            build_in_clause(boots.c.device_id, device_ids),
            # Without `+ 0`, the index would be searched for each pair of device id and boot id.
            build_in_clause(boots.c.boot_id + 0, boot_ids),
        )
        uptimes_s = {
            (device_id, boot_id): uptime_s
            for device_id, boot_id, uptime_s in self._connection.execute(query)
        }
        for device_id, boot_id, health in self._heartbeats:
            if health.uptime_s > uptimes_s.get((device_id, boot_id), -1):
                uptimes_s[device_id, boot_id] = health.uptime_s
                apply_heartbeat(self._changed_devices[device_id], health, self._now_s)
        rows = [(*key, uptime_s) for key, uptime_s in uptimes_s.items()]
        column_keys = "device_id", "boot_id", "uptime_s"
        insert_rows(self._connection, boots, column_keys, rows, replace_if="true")

    def _upsert_reports(self, rows: list[ReportRow]) -> int:
        is_newer = "excluded.revision > reports.revision"
        return insert_rows(self._connection, reports, ReportRow._fields, rows, replace_if=is_newer)

    def _upsert_flagged_reports(self, rows: list[ReportRow]) -> int:
        rows_by_device: dict[int, list[ReportRow]] = {}
        for row in rows:
            rows_by_device.setdefault(row.device_id, []).append(row)
        for device_id, device_rows in rows_by_device.items():
            written_count = self._upsert_reports(device_rows)
            self._changed_devices[device_id]["flagged_count"] += written_count
            self.counts["flagged"] += written_count
        return self.counts["flagged"]

    def _find_replaced_buckets(self, revised_rows: list[ReportRow]) -> list[tuple[int, int, int]]:
        """Return slot, cell and `jammed` of each replaced report, whose incident also changes."""
        revisions_by_boot: dict[tuple[int, int], dict[int, int]] = {}
        for row in revised_rows:
            revisions = revisions_by_boot.setdefault((row.device_id, row.boot_id), {})
            revisions[row.sequence] = row.revision
        buckets = []
        for (device_id, boot_id), revisions in revisions_by_boot.items():
            query = select(*reports.c["sequence", "revision", "slot", "cell", "jammed"]).where(
                reports.c.device_id == device_id,
                reports.c.boot_id == boot_id,
                build_in_clause(reports.c.sequence, revisions),
            )
            for sequence, revision, slot, cell, jammed in self._connection.execute(query):
                if revision < revisions[sequence]:
                    buckets.append((slot, cell, +jammed))
        return buckets
