"""The main loop of `jamedge run`, from receiver bytes to reports, alarms and the baseline."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing

from jamedge.core.errors import InputError
from jamedge.core.filesystem import create_private_directory
from jamedge.core.verdict import Event, Verdict
from jamedge.device.baseline import BaselineFile
from jamedge.device.config import DeviceConfig
from jamedge.device.host_clock import get_synchronised_time
from jamedge.device.status import DeviceStatus
from jamedge.device.systemd import SystemdNotifier
from jamedge.monitor.monitor import Monitor
from jamedge.report.outbox import Outbox
from jamedge.scan import follow, get_source_name, open_sources, scan_source
from jamedge.sources.live import create_connector, open_live

MIN_SAVE_INTERVAL_S = 60  # of the baseline; also the delay before its first save
MAX_SAVE_INTERVAL_S = 900
_CAPABILITY_LOG_DELAY_S = 15  # a receiver sends each of its message types within this time
_STARTUP_TIMEOUT_S = 60

log = logging.getLogger(__name__)


class Service:
    """Monitors the source in `config`. What it opens is closed by `resources`.

    A signal handler may set `is_stop_requested` or `is_reset_requested`. The loop applies either
    within about 2 s.
    """

    def __init__(self, config: DeviceConfig, resources: ExitStack) -> None:
        self.is_stop_requested = self.is_reset_requested = False
        self._config = config
        sources = open_sources([config.source])
        if len(sources) != 1:
            raise InputError(f"source {config.source} contains {len(sources)} stations; give one")
        self._source = sources[0]
        self._is_live = isinstance(self._source, str)
        if self._is_live:
            create_connector(
                config.source
            )  # raises for a malformed address, which no retry would fix
        create_private_directory(config.state_directory)
        self._baseline_file = BaselineFile(config.state_directory / "baseline")
        self._monitor = self._open_monitor()
        self._outbox = Outbox(
            config.spool_directory, config.hub, config.max_spool_bytes, config.upload_schedule
        )
        resources.enter_context(self._outbox)
        self.status = DeviceStatus(
            source_name=get_source_name(self._source),
            outbox=self._outbox,
            has_hub_url=bool(config.hub and config.hub.url),
        )
        self._systemd = SystemdNotifier()
        self._last_save_s, self._next_save_s = -MIN_SAVE_INTERVAL_S, MIN_SAVE_INTERVAL_S
        self._capability_message = ""
        self._started_s = time.monotonic()
        self._start_optional_outputs(resources)

    def run(self, on_verdict: Callable[[Verdict], None], on_iteration: Callable[[], None]) -> None:
        """Run until a stop is requested, or to the end of a recording."""
        self._systemd.send_message("READY=1")
        log.info("monitoring %s; %s", self.status.source_name, self.status.describe_uploads())
        self._apply_reset_request()
        try:
            for verdicts in self._iterate_verdict_batches():
                for verdict in verdicts:
                    self._handle_verdict(verdict)
                    on_verdict(verdict)
                self._run_periodic_tasks(has_verdicts=bool(verdicts))
                on_iteration()
                if self.is_stop_requested:
                    break
        finally:
            self._systemd.send_message("STOPPING=1")
            self._save_baseline()
            if self._alarm_hooks and (alarm := self._monitor.alarm):  # or a siren would stay on
                self._alarm_hooks.submit_event(alarm._replace(kind="end"), "stopped")

    def _open_monitor(self) -> Monitor:
        options = self._config.get_monitor_options()
        if not self._is_live:  # a recording must not use the live receiver's baseline
            return Monitor(**options)
        options["host_clock"] = get_synchronised_time
        return self._baseline_file.open_monitor(**options)

    def _start_optional_outputs(self, resources: ExitStack) -> None:
        """Import and start the alarm hooks, LoRaWAN and metrics, each only if it is configured."""
        config = self._config
        self._alarm_hooks = self._modem = None
        if config.on_start or config.on_end:
            from jamedge.device.alarm_hooks import AlarmHooks

            hooks = AlarmHooks(config.on_start, config.on_end, config.device_name)
            self._alarm_hooks = resources.enter_context(closing(hooks))
        if config.lorawan_command and config.hub:
            from jamedge.device.lorawan_modem import LorawanModem
            from jamedge.report.lorawan import Uplinks

            uplinks = Uplinks(config.hub, config.lorawan_bytes_per_hour, self._outbox.get_health)
            modem = LorawanModem(config.lorawan_command, uplinks)
            self._modem = resources.enter_context(closing(modem))
        if config.metrics_port:
            from jamedge.device.metrics import serve_metrics

            resources.callback(serve_metrics(self.status, config.metrics_host, config.metrics_port))

    def _iterate_verdict_batches(self) -> Iterator[list[Verdict]]:
        if not isinstance(self._source, str):
            return ([verdict] for verdict in scan_source(self._source, self._monitor))
        chunks = open_live(
            self._source, configure=self._config.configure, retry_initial_connection=True
        )
        return follow(map(self._count_received_bytes, chunks), self._monitor)

    def _count_received_bytes(self, chunk: bytes) -> bytes:
        self.status.received_bytes += len(chunk)
        return chunk

    def _handle_verdict(self, verdict: Verdict) -> None:
        self.status.record_verdict(verdict)
        self._outbox.add(verdict.reports)
        if self._modem:
            self._modem.uplinks.add(verdict.reports)
        if verdict.event:
            log.warning("%s", _describe_event(verdict.event))
            if self._alarm_hooks:
                self._alarm_hooks.submit_event(verdict.event, verdict.state)
            # Save the baseline on each alarm event, so that a restart restores the alarm state,
            # but at most once per `MIN_SAVE_INTERVAL_S`, to limit SD card writes.
            earliest_save_s = max(verdict.elapsed_s, self._last_save_s + MIN_SAVE_INTERVAL_S)
            self._next_save_s = min(self._next_save_s, earliest_save_s)

    def _run_periodic_tasks(self, has_verdicts: bool) -> None:
        status, verdict = self.status, self.status.verdict
        self._apply_reset_request()
        if has_verdicts:
            status.evidence = self._monitor.evidence()
            self._outbox.set_state(verdict.state, status.evidence)
            if verdict.elapsed_s >= self._next_save_s:
                self._save_baseline()
        elif not status.seconds_by_state and self._has_startup_timed_out():
            # The monitor gives no verdict before its first epoch, so "starting" would persist.
            status.verdict = verdict._replace(state="no_signal")
            self._outbox.set_state("no_signal")
        status.skipped_bytes = self._monitor.skipped_bytes
        self._log_capabilities()
        if self._modem:
            self._modem.send_due_packet()
        if not self._outbox.is_alive:
            raise OSError("the upload thread has exited unexpectedly; the spool is intact")
        self._systemd.ping_watchdog(verdict.state)

    def _has_startup_timed_out(self) -> bool:
        return time.monotonic() - self._started_s > _STARTUP_TIMEOUT_S

    def _save_baseline(self) -> None:
        if self._is_live:  # a recording must not replace the live receiver's baseline
            self._baseline_file.save(self._monitor)
        self._last_save_s = self.status.verdict.elapsed_s
        self._next_save_s = self._last_save_s + MAX_SAVE_INTERVAL_S

    def _apply_reset_request(self) -> None:
        if self.is_reset_requested:
            self.is_reset_requested = False
            self._baseline_file.reset(self._monitor)
            self._next_save_s = self.status.verdict.elapsed_s + MIN_SAVE_INTERVAL_S

    def _log_capabilities(self) -> None:
        status, message = self.status, self._capability_message
        if "cn0" in status.evidence and status.verdict.elapsed_s >= _CAPABILITY_LOG_DELAY_S:
            message = f"the receiver provides {status.describe_evidence()}"
            if "agc" not in status.evidence:
                message += "; without AGC, total jamming is indistinguishable from a tunnel"
        elif not message and self._has_startup_timed_out():
            has_bytes = status.received_bytes > 0
            cause = self._monitor.explain_missing_cn0() if has_bytes else "no bytes received"
            message = f"no usable data from {status.source_name} yet: {cause}"
        if message != self._capability_message:
            log.info("%s", message)
            self._capability_message = message


def _describe_event(event: Event) -> str:
    if event.kind == "start":
        return f"jamming on {'+'.join(event.bands)}: {event.reason}"
    return f"jamming has ended after {event.duration_s} s; at its peak: {event.reason}"
