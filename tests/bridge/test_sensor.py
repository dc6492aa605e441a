import pytest

from jamedge import Epoch, Position
from jamedge.bridge.host import Host
from jamedge.formats.bridge import Bye, Hello, Tick
from tests.bridge.support import (
    PRIVATE_HELLO,
    RECEIVER_POSITION,
    SHARING_HELLO,
    decode_reports,
    decode_states,
    decode_verdicts,
    run_session,
    simulate_epochs,
)

EPOCHS = simulate_epochs()


@pytest.mark.parametrize("is_stationary", [True, False])
def test_only_a_stationary_client_keeps_its_baseline_across_restarts(tmp_path, is_stationary):
    hello = Hello(device="../../roof", stationary=is_stationary)
    run_session(Host(tmp_path / "data"), hello, *EPOCHS[:40], Bye())
    restarted_states = decode_states(run_session(Host(tmp_path / "data"), hello, *EPOCHS[45:60]))
    cold_start_states = decode_states(run_session(Host(tmp_path), *EPOCHS[45:60]))
    assert (restarted_states != cold_start_states) == is_stationary
    assert [path.parent.name for path in tmp_path.rglob("baseline*")] == ["data"] * is_stationary


def test_ticks_produce_verdicts_without_epochs(host):
    assert len(decode_verdicts(run_session(host, *EPOCHS[:20], *[Tick(elapsed_s=1.0)] * 10))) > 25


def test_reports_are_sent_only_between_consent_and_withdrawal(host):
    all_reports = decode_reports(run_session(host, SHARING_HELLO, *EPOCHS, Bye()))
    messages = [PRIVATE_HELLO, *EPOCHS[:45], SHARING_HELLO, *EPOCHS[45:55]]
    messages += [PRIVATE_HELLO, *EPOCHS[55:], Bye()]
    shared_reports = decode_reports(run_session(host, *messages))
    consent_times = {epoch.time for epoch in EPOCHS[45:55]}
    expected_times = [
        report.time
        for report in all_reports
        if report.time.timestamp() in consent_times and not report.revision
    ]
    assert [report.time for report in shared_reports] == expected_times
    assert 0 < len(expected_times) < len(all_reports)
    assert not decode_reports(run_session(host, PRIVATE_HELLO, *EPOCHS))


def test_later_fix_does_not_send_revisions_of_reports_from_before_consent(host):
    epochs = simulate_epochs(positions=None)
    fix_epoch = Epoch(epochs[-1].time + 1, epochs[-1].signals, position=RECEIVER_POSITION)
    all_reports = decode_reports(run_session(host, SHARING_HELLO, *epochs, fix_epoch, Bye()))
    assert any(report.revision for report in all_reports)
    reports = decode_reports(run_session(host, PRIVATE_HELLO, *epochs, SHARING_HELLO, fix_epoch))
    assert [report for report in reports if report.time.timestamp() < fix_epoch.time] == []


def test_host_position_is_reported_coarsely_without_jamming(host):
    host_position = Position(51.50123, -0.14189, sigma_m=25.0)
    epochs = simulate_epochs(positions=None)[:30]
    reports = decode_reports(run_session(host, SHARING_HELLO, host_position, *epochs))
    assert reports
    assert all(1e-4 < abs(report.lat - host_position.lat) < 0.01 for report in reports)
