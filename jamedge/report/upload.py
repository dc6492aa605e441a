"""Upload of spooled reports. Only a signed receipt removes a report from the spool."""

import logging
from contextlib import closing

from jamedge.core.report import Report
from jamedge.report import packet
from jamedge.report.ack import Outcome, read_ack
from jamedge.report.enrolment import Enrolment
from jamedge.report.record import generate_boot_id
from jamedge.report.spool import Spool
from jamedge.report.transports.factory import open_transport

MAX_BATCH_SIZE = 2048  # about 32 kB
_MIN_BATCH_SIZE = 64
_ERROR_MESSAGES = {
    Outcome.DENIED: "the hub denies this device: hub.key or hub.device_id is wrong, or revoked",
    Outcome.LATER: "the hub is busy",
}

log = logging.getLogger(__name__)


class Uploader:
    """Uploads one batch per call, on the caller's thread. `Outbox` runs it in the background.

    Args:
        spool: The source of the reports.
        enrolment: The hub's URL and the device's credentials.
        timeout_s: The timeout for connecting, and for the hub's response.

    Raises:
        InputError: The `url` or `ca` of `enrolment` is invalid.
    """

    def __init__(self, spool: Spool, enrolment: Enrolment, timeout_s: float = 20.0) -> None:
        self.stored_count = 0  # reports that the hub has confirmed
        self._spool = spool
        self._enrolment = enrolment
        self._transport = open_transport(enrolment, timeout_s)
        self._boot_id = generate_boot_id()
        self._batch_size = MAX_BATCH_SIZE

    @property
    def retry_after_s(self) -> float:
        """The `Retry-After` delay of the last response, or 0."""
        return self._transport.retry_after_s

    def send(self, health: packet.Health | None = None) -> bool:
        """Upload one batch of reports.

        Args:
            health: A heartbeat to send with the batch.

        Returns:
            Whether the batch was full, in which case more reports may be pending.

        Raises:
            OSError: A packet got no signed receipt. The message names the cause, and the
                packet's reports stay in the spool.
        """
        device_id, key = self._enrolment.device_id, self._enrolment.key
        reports = self._spool.peek(self._batch_size)
        is_full = len(reports) == self._batch_size
        packets = {
            packet.encode(group, device_id, key)[0]: group
            for group in packet.group_reports(reports)
        }
        if health:
            health = health._replace(spooled=max(health.spooled - len(reports), 0))
            packets[packet.encode_health(health, self._boot_id, device_id, key)] = []
        try:
            self._send_packets(packets)
        except OSError:
            # On a slow link, a smaller batch may finish within the timeout.
            self._batch_size = max(self._batch_size // 2, _MIN_BATCH_SIZE)
            raise
        self._batch_size = min(self._batch_size * 2, MAX_BATCH_SIZE)
        return is_full

    def close(self) -> None:
        """Close the connection. The spool stays open."""
        self._transport.close()

    def _send_packets(self, packets: dict[bytes, list[Report]]) -> None:
        if not packets:
            return
        error_message = None
        with closing(self._transport.send_upload(b"".join(packets))) as responses:
            for response in responses:
                for encoded, outcome in read_ack(response, packets, self._enrolment.key).items():
                    self._apply_outcome(packets.pop(encoded), outcome)
                    error_message = _ERROR_MESSAGES.get(outcome, error_message)
                if error_message:
                    raise ConnectionError(error_message)
                if not packets:
                    return

    def _apply_outcome(self, reports: list[Report], outcome: Outcome) -> None:
        if outcome is Outcome.STORED:
            self._spool.remove(reports)
            self.stored_count += len(reports)
        elif outcome is Outcome.REFUSED and reports:
            self._spool.quarantine(reports)
            log.warning(
                "the hub cannot decode %d reports, which stay in the spool; update the hub",
                len(reports),
            )
