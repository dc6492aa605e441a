from itertools import pairwise

import pytest

from jamedge.report import packet
from jamedge.report.lorawan import Uplinks
from tests.report.samples import KEY, create_enrolment, create_report

HEALTH = packet.Health(uptime_s=5, state="clear", next_s=60)


def create_uplinks(bytes_per_hour=500):
    return Uplinks(create_enrolment(), bytes_per_hour, lambda: HEALTH)


def simulate_uplinks(uplinks, duration_s, alarm_starts_s):
    """Return the packets by second, for a quiet report each minute and alarms of 30 s."""
    sent = {}
    for second in range(duration_s):
        alarm_age_s = min(
            (second - start for start in alarm_starts_s if start <= second), default=99
        )
        if alarm_age_s < 30:
            uplinks.add(
                [
                    create_report(
                        second, onset=alarm_age_s == 0, i0_n0_db=30.0 - abs(alarm_age_s - 15)
                    )
                ]
            )
        elif second % 60 == 0:
            uplinks.add([create_report(second, jammed=False)])
        if payload := uplinks.next_packet(second):
            sent[second] = payload
    return sent


@pytest.mark.parametrize("bytes_per_hour", [102, 500, 5000])
def test_constant_alarms_do_not_exceed_hourly_budget(bytes_per_hour):
    sent = simulate_uplinks(create_uplinks(bytes_per_hour), 3 * 3600, range(0, 3 * 3600, 100))
    assert all(
        len(payload) <= 51 and packet.is_authentic(payload, KEY) for payload in sent.values()
    )
    hourly_bytes = [
        sum(len(sent[second]) for second in sent if start <= second <= start + 3600)
        for start in sent
    ]
    assert 0.6 * bytes_per_hour < max(hourly_bytes) <= bytes_per_hour


def test_alarm_sends_onset_immediately_then_peak_then_onset_again():
    sent = simulate_uplinks(create_uplinks(), 4 * 3600, [7000])
    packets = {second: packet.decode(payload) for second, payload in sent.items()}
    jammed = [
        (second, report.sequence)
        for second, decoded in packets.items()
        for report in decoded.reports
        if report.jammed
    ]
    assert jammed[0] == (7000, 7000)
    assert [sequence for _, sequence in jammed] == [7000, 7015, 7000]
    heartbeat_seconds = [second for second, decoded in packets.items() if decoded.health]
    assert len(heartbeat_seconds) >= 3
    for previous_s, current_s in pairwise(heartbeat_seconds):
        assert current_s - previous_s <= packets[previous_s].health.next_s


def test_failed_send_uses_no_budget_and_is_retried():
    uplinks = create_uplinks(102)
    uplinks.add([create_report(onset=True)])
    payloads = set()
    for second in range(0, 600, 60):
        payloads.add(payload := uplinks.next_packet(second))
        uplinks.record_send_failure(payload, second)
        assert uplinks.next_packet(second + 30) is None
    assert payloads == set(packet.encode([create_report(onset=True)], 17, KEY))
