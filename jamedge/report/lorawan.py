"""Scheduling of single packets for a LoRaWAN modem, within an hourly byte budget.

The link has no acknowledgements, so it removes no reports from the spool.
"""

import math
from collections import deque
from collections.abc import Callable, Iterable

from jamedge.core.errors import InputError
from jamedge.core.report import Report
from jamedge.report import packet
from jamedge.report.enrolment import Enrolment
from jamedge.report.record import generate_boot_id

HOUR_S = 3600
MIN_BYTES_PER_HOUR = 2 * packet.MAX_LORAWAN_PACKET_BYTES
_MIN_UPLINK_INTERVAL_S = 10.0  # between uplinks, to outlast the modem's receive windows
_RETRY_DELAY_S = 60.0
_FIRST_HEARTBEAT_DELAY_S = 30.0  # lets the state leave "starting" before the first heartbeat
_MAX_ONSETS = 16
_ROUTINE_KINDS = ("strongest", "repeat", "quiet")  # in order of priority


class Uplinks:
    """Selects the next packet to send. Onsets have priority, and half of the budget.

    The other half is spread evenly over routine packets, in this order: a heartbeat if one is
    due, the strongest unsent jammed report, a second copy of the last onset, and the latest quiet
    report.

    Args:
        enrolment: Gives the device id and key.
        bytes_per_hour: The payload limit for any interval of one hour.
        health: Returns the content of a heartbeat.

    Raises:
        InputError: `bytes_per_hour` is below 102, the size of two packets.
    """

    def __init__(
        self, enrolment: Enrolment, bytes_per_hour: int, health: Callable[[], packet.Health]
    ) -> None:
        if bytes_per_hour < MIN_BYTES_PER_HOUR:
            raise InputError(
                f"bytes_per_hour must be at least {MIN_BYTES_PER_HOUR}, not {bytes_per_hour}"
            )
        self._device_id, self._key = enrolment.device_id, enrolment.key
        self._bytes_per_hour = bytes_per_hour
        self._get_health = health
        self._boot_id = generate_boot_id()
        self._routine_interval_s = HOUR_S * packet.MAX_LORAWAN_PACKET_BYTES / (bytes_per_hour / 2)
        self._heartbeat_interval_s = max(HOUR_S, 4 * self._routine_interval_s)
        self._onsets: deque[Report] = deque(maxlen=_MAX_ONSETS)
        self._candidates: dict[str, Report] = {}
        self._recent_uplinks: deque[tuple[float, int]] = deque()  # (time_s, size_bytes)
        self._next_uplink_s = self._next_heartbeat_s = -math.inf
        self._next_routine_s: float | None = None

    def add(self, reports: Iterable[Report]) -> None:
        """Add `reports` to the candidates for an uplink."""
        for report in reports:
            strongest, quiet = self._candidates.get("strongest"), self._candidates.get("quiet")
            if report.onset and not report.revision:
                self._onsets.append(report)
            elif report.onset:
                self._candidates["repeat"] = report
            elif report.jammed:
                if not strongest or report.i0_n0_db >= strongest.i0_n0_db:
                    self._candidates["strongest"] = report
            elif not quiet or report.band == quiet.band or report.time != quiet.time:
                self._candidates["quiet"] = report  # a second's first report is of the primary band

    def next_packet(self, now_s: float) -> bytes | None:
        """Return the packet that is due at monotonic time `now_s`, if any, and count its bytes."""
        if self._next_routine_s is None:
            self._next_routine_s = now_s + _FIRST_HEARTBEAT_DELAY_S
        while self._recent_uplinks and now_s - self._recent_uplinks[0][0] > HOUR_S:
            self._recent_uplinks.popleft()
        used_bytes = sum(size_bytes for _, size_bytes in self._recent_uplinks)
        free_packet_count = (self._bytes_per_hour - used_bytes) // packet.MAX_LORAWAN_PACKET_BYTES
        payload = None
        if now_s >= self._next_uplink_s and self._onsets and free_packet_count >= 1:
            self._candidates["repeat"] = self._onsets.popleft()
            payload = self._encode_report(self._candidates["repeat"])
        elif now_s >= max(self._next_uplink_s, self._next_routine_s) and free_packet_count >= 2:
            payload = self._create_routine_packet(now_s)
        if payload:
            self._recent_uplinks.append((now_s, len(payload)))
            self._next_uplink_s = now_s + _MIN_UPLINK_INTERVAL_S
        return payload

    def record_send_failure(self, payload: bytes, now_s: float) -> None:
        """Return the bytes of the last packet, `payload`, to the budget, and retry in 60 s."""
        if self._recent_uplinks:
            self._recent_uplinks.pop()
        self._next_uplink_s = now_s + _RETRY_DELAY_S
        reports = packet.decode(payload).reports
        if not reports:
            self._next_heartbeat_s = -math.inf
        if reports and reports[0].onset:
            self._onsets.appendleft(reports[0])
        else:
            self._next_routine_s = now_s
            self.add(report for report in reports if report.jammed)

    def _create_routine_packet(self, now_s: float) -> bytes | None:
        if now_s >= self._next_heartbeat_s:
            self._next_heartbeat_s = now_s + self._heartbeat_interval_s
            next_s = math.ceil(self._heartbeat_interval_s + self._routine_interval_s)
            health = self._get_health()._replace(next_s=next_s)
            payload = packet.encode_health(health, self._boot_id, self._device_id, self._key)
        elif kinds := [kind for kind in _ROUTINE_KINDS if kind in self._candidates]:
            payload = self._encode_report(self._candidates.pop(kinds[0]))
        else:
            return None
        self._next_routine_s = now_s + self._routine_interval_s
        return payload

    def _encode_report(self, report: Report) -> bytes:
        return packet.encode([report], self._device_id, self._key)[0]
