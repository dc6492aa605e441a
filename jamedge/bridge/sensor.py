"""The state of one client's receiver: its monitor, saved baseline and outbox."""

import hashlib
import logging
import threading
from pathlib import Path

from jamedge.core.epoch import Epoch, Position
from jamedge.core.report import Report
from jamedge.core.verdict import Verdict
from jamedge.device.baseline import BaselineFile
from jamedge.formats.bridge.encoder import encode_error, encode_verdict
from jamedge.formats.bridge.framing import encode_frame
from jamedge.formats.bridge.protocol import PACKET, WELCOME, Hello, Tick
from jamedge.monitor.monitor import Monitor, MonitorOptions
from jamedge.report import packet
from jamedge.report.enrolment import Enrolment
from jamedge.report.outbox import Outbox

_BASELINE_SAVE_INTERVAL_S = 600

log = logging.getLogger(__name__)


class Sensor:
    """Converts one client's messages into reply frames. Callers must hold `lock`."""

    def __init__(
        self,
        hello: Hello,
        data_directory: Path,
        enrolment: Enrolment | None,
        monitor_options: MonitorOptions,
    ) -> None:
        self.hello = hello
        self.lock = threading.Lock()
        self.owner: object = None  # the connected session, or None
        self._enrolment = enrolment
        self._data_directory = data_directory
        self._baseline_file: BaselineFile | None = None
        options: MonitorOptions = {
            "device": hello.device,
            "receiver": hello.receiver or None,
            "private": not hello.stationary,
            **monitor_options,
        }
        # A mobile receiver may restart in other surroundings, where its baseline is invalid.
        if hello.stationary and hello.device:
            file_name = f"baseline-{_hash_for_path(hello.device.encode())}"
            self._baseline_file = BaselineFile(data_directory / file_name)
            self._monitor = self._baseline_file.open_monitor(**options)
        else:
            self._monitor = Monitor(**options)
        self._has_epochs = self._is_sharing = False
        self._outbox: Outbox | None = None
        self._first_shared_sequence = 0  # earlier reports and their revisions are never sent
        self._last_upload_error = ""

    def has_same_receiver(self, hello: Hello) -> bool:
        """Return whether `hello` differs from this sensor's at most in `share` and `token`."""
        return hello._replace(share=self.hello.share, token=self.hello.token) == self.hello

    def set_sharing(self, has_consent: bool) -> None:
        """Start or stop sending and uploading reports."""
        if has_consent and self._enrolment and not self._outbox:
            # Each enrolment has its own spool, because consent applies to one hub only.
            spool_directory = self._data_directory / f"spool-{_hash_for_path(self._enrolment.key)}"
            self._outbox = Outbox(spool_directory, self._enrolment)
        elif self._outbox and not has_consent:
            self._outbox.close(0)
            self._outbox, self._last_upload_error = None, ""
        elif has_consent and not (self._is_sharing or self._enrolment):
            log.info("%r is not enrolled, so its reports are not uploaded", self.hello.device)
        self._is_sharing = has_consent

    def process_message(self, message: Epoch | Position | Tick) -> bytes:
        """Pass `message` to the monitor, and return the reply frames."""
        if isinstance(message, Epoch):
            self._has_epochs = True
            return self._process_verdicts(self._monitor.push(message))
        if isinstance(message, Tick):
            return self._process_verdicts(self._monitor.tick(message.elapsed_s))
        self._monitor.set_host_position(message)
        return b""

    def mark_idle(self) -> None:
        """Send `no_signal` in heartbeats, because the last state is stale once input stops."""
        if self._outbox:
            self._outbox.set_state("no_signal")

    def close(self) -> bytes:
        """End the input, save the baseline and close the outbox. Return the final reply frames."""
        replies = self._process_verdicts(self._monitor.close()) if self._has_epochs else b""
        if self._baseline_file and self._has_epochs:
            self._baseline_file.save(self._monitor)
        if self._outbox:
            self._outbox.close()
        self.owner, self._outbox, self._has_epochs = None, None, False
        return replies

    def _process_verdicts(self, verdicts: list[Verdict]) -> bytes:
        frames = []
        for verdict in verdicts:
            frames.append(encode_verdict(verdict))
            if verdict.reports:
                frames += self._forward_reports(verdict.reports)
            if verdict.event:
                device = self.hello.device or "client"
                log.info("%r: alarm %ss: %s", device, verdict.event.kind, verdict.event.reason)
            if self._baseline_file and (
                verdict.event or (verdict.elapsed_s + 1) % _BASELINE_SAVE_INTERVAL_S == 0
            ):
                self._baseline_file.save(self._monitor)
        if self._outbox and verdicts:
            self._outbox.set_state(verdicts[-1].state, self._monitor.evidence())
        if self._outbox:
            frames.append(self._encode_upload_status_change(self._outbox.problem))
        return b"".join(frames)

    def _forward_reports(self, reports: tuple[Report, ...]) -> list[bytes]:
        """Spool the reports that consent covers, and return a packet frame for each."""
        if not self._is_sharing:
            next_sequence = max(report.sequence for report in reports) + 1
            self._first_shared_sequence = max(self._first_shared_sequence, next_sequence)
        shared_reports = [
            report for report in reports if report.sequence >= self._first_shared_sequence
        ]
        if self._outbox:
            self._outbox.add(shared_reports)
        enrolment = self._enrolment
        sender, key = (
            (enrolment.device_id, enrolment.key) if enrolment else (self.hello.device, b"")
        )
        return [
            encode_frame(PACKET, packet.encode([report], sender, key)[0])
            for report in shared_reports
        ]

    def _encode_upload_status_change(self, upload_error: str) -> bytes:
        """Return an error frame for a new `upload_error`, and a welcome frame once it clears."""
        if upload_error == self._last_upload_error:
            return b""
        self._last_upload_error = upload_error
        if upload_error:
            return encode_error(f"reports are spooled but not uploaded: {upload_error}")
        return encode_frame(WELCOME)


def _hash_for_path(value: bytes) -> str:
    """Return a safe file name component for a secret key or a client-supplied name."""
    return hashlib.sha256(value).hexdigest()[:16]
