"""Prometheus metrics. They are read from the status when scraped, and contain no position."""

from collections.abc import Callable, Iterator
from typing import get_args

from prometheus_client import CollectorRegistry, ProcessCollector, start_http_server
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from jamedge.core.bands import BANDS
from jamedge.core.errors import InputError
from jamedge.core.verdict import EVIDENCE_NAMES, State
from jamedge.device.status import DeviceStatus


def serve_metrics(status: DeviceStatus, host: str, port: int) -> Callable[[], None]:
    """Serve /metrics on a background thread, and return a function that stops the server."""
    registry = CollectorRegistry()
    registry.register(_StatusCollector(status))
    ProcessCollector(registry=registry)
    try:
        server, _ = start_http_server(port, host, registry)
    except OSError as error:
        raise InputError(f"metrics.port {port} on {host}: {error.strerror}") from error

    def stop_server() -> None:
        server.shutdown()
        server.server_close()

    return stop_server


class _StatusCollector(Collector):
    def __init__(self, status: DeviceStatus) -> None:
        self._status = status

    def collect(self) -> Iterator[Metric]:
        status, verdict, outbox = self._status, self._status.verdict, self._status.outbox
        for name, help_text, value in (
            ("p_jam", "The network's output for the worst band", verdict.p_jam),
            ("cn0_drop_db", "C/N0 below the baseline in the worst band", verdict.drop_db),
            ("spool_reports", "Reports pending upload", len(outbox.spool)),
            (
                "refused_reports",
                "Reports that the hub could not decode",
                outbox.spool.refused_count,
            ),
        ):
            yield GaugeMetricFamily(f"jamedge_{name}", help_text, value)
        for name, help_text, value in (
            ("alarms", "Alarms raised", status.alarm_count),
            ("reports", "Reports created", status.report_count),
            ("stored_reports", "Reports that the hub has confirmed", outbox.stored),
            ("dropped_reports", "Reports evicted from a full spool", outbox.spool.dropped),
            ("upload_failures", "Failed uploads", outbox.failures),
            ("received_bytes", "Bytes from the receiver", status.received_bytes),
            ("skipped_bytes", "Bytes that could not be decoded", status.skipped_bytes),
        ):
            yield CounterMetricFamily(f"jamedge_{name}", help_text, value)
        for name, help_text, label, label_values, active in (
            ("state", "1 for the current state", "state", get_args(State), [verdict.state]),
            ("band_jammed", "1 for a jammed band", "band", BANDS, verdict.bands),
            ("evidence", "1 if the receiver has it", "kind", EVIDENCE_NAMES, status.evidence),
        ):
            gauge = GaugeMetricFamily(f"jamedge_{name}", help_text, labels=[label])
            for label_value in label_values:
                gauge.add_metric([label_value], label_value in active)
            yield gauge
        counter = CounterMetricFamily("jamedge_state_seconds", "Time in a state", labels=["state"])
        for state in get_args(State):
            counter.add_metric([state], status.seconds_by_state[state])
        yield counter
