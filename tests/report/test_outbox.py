import time

from jamedge.report import packet
from jamedge.report.ack import Outcome
from jamedge.report.outbox import Outbox, Pace
from tests.report.samples import create_enrolment, create_report, create_reports
from tests.report.scripted_hub import create_ack, decode_received_packets
from tests.services import find_free_port, wait_until


def test_backlog_is_uploaded_in_batches_and_heartbeats_continue(tmp_path, server):
    with Outbox(tmp_path) as outbox:
        outbox.add(create_reports(5000))
    with Outbox(
        tmp_path, create_enrolment(server.url), pace=Pace(batch_s=0.01, heartbeat_s=0.05)
    ) as outbox:
        outbox.set_state("no_signal", {"cn0"})
        wait_until(lambda: len(server.requests) > 6)
    packets = decode_received_packets(server)
    assert sorted(report for decoded in packets for report in decoded.reports) == create_reports(
        5000
    )
    assert sum(len(request.body) > 100 for request in server.requests) == 3
    expected = packet.Health(
        uptime_s=0, state="no_signal", next_s=1, spooled=0, dropped=0, evidence=("cn0",)
    )
    assert packets[-1].health._replace(uptime_s=0) == expected


def test_failures_back_off_but_onset_retries_immediately(tmp_path):
    unreachable_hub = create_enrolment(f"http://127.0.0.1:{find_free_port()}")
    with Outbox(tmp_path, unreachable_hub, pace=Pace(batch_s=0.01)) as outbox:
        started_s = time.monotonic()
        wait_until(lambda: outbox.failures >= 5)
        assert time.monotonic() - started_s > (0.1 + 0.2 + 0.4 + 0.8) / 2
        outbox.add([create_report(1)])
        for failure_count in range(6, 16):  # without onsets, these would take many minutes
            outbox.add([create_report(failure_count, onset=True)])
            wait_until(lambda min_count=failure_count: outbox.failures >= min_count)
        assert "refused" in outbox.problem
        assert len(outbox.spool) == 11


def test_retry_after_delays_even_an_onset(tmp_path, server):
    server.respond = lambda body: (429, create_ack(body, Outcome.LATER, None), {"Retry-After": 1})
    with Outbox(tmp_path, create_enrolment(server.url), pace=Pace(batch_s=0.01)) as outbox:
        wait_until(lambda: outbox.failures)
        outbox.add([create_report(onset=True)])
        wait_until(lambda: len(server.requests) > 1)
    assert server.requests[1].time_s - server.requests[0].time_s >= 1
