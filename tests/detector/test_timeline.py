import re

import pytest

from jamedge import Epoch, InputError, Monitor
from tests.detector.scenes import START, format_states, run_monitor, simulate_burst


def get_seconds(verdicts):
    return [round(verdict.time.timestamp()) - START for verdict in verdicts]


@pytest.mark.parametrize("offset_s", [-1e9, -3600, -20, 100, 86400 * 7168, 1e15])
def test_single_time_outlier_changes_no_verdict(offset_s):
    epochs = simulate_burst()
    epochs[30].time += offset_s
    verdicts = run_monitor(epochs)
    assert get_seconds(verdicts) == list(range(100))
    assert format_states(verdicts) == format_states(run_monitor(simulate_burst()))


@pytest.mark.parametrize("index", [0, 99])
@pytest.mark.parametrize("offset_s", [-5e8, 5e8])
def test_time_outlier_at_either_end_keeps_alarm_times(index, offset_s):
    epochs = simulate_burst()
    epochs[index].time += offset_s
    verdicts = run_monitor(epochs)
    assert len(verdicts) == 100
    assert [s for s, v in zip(get_seconds(verdicts), verdicts, strict=True) if v.bands] == [
        *range(60, 80)
    ]


def test_persistent_backward_step_changes_only_dates():
    epochs = simulate_burst()
    for epoch in epochs[30:]:
        epoch.time -= 18
    verdicts = run_monitor(epochs)
    assert [verdict.elapsed_s for verdict in verdicts] == list(range(100))
    assert get_seconds(verdicts)[28:32] == [28, 29, 12, 13]


def test_time_is_none_until_receiver_has_date():
    epochs = simulate_burst()
    for second, epoch in enumerate(epochs):
        epoch.clock_s = (86390 + second) % 86400
        epoch.time = epoch.time if second >= 40 else None
    verdicts = run_monitor(epochs)
    assert {verdict.time for verdict in verdicts[:40]} == {None}
    assert get_seconds(verdicts[40:]) == list(range(40, 100))


def test_gap_gives_no_signal_verdicts_for_ten_minutes():
    epochs = simulate_burst(before=60, seconds=1, after=1)[:60]
    for epoch in epochs[30:]:
        epoch.time += 5000
    verdicts = run_monitor(epochs)
    assert get_seconds(verdicts) == [*range(630), *range(5030, 5060)]
    assert re.fullmatch(r"\.{0,2}0+\.{30}", format_states(verdicts[30:]))


def test_an_alarm_lasts_through_epochs_that_the_jammer_removes():
    epochs = simulate_burst(25, seconds=70)
    assert format_states(run_monitor(epochs[:63] + epochs[130:]))[60:] == "J" * 70 + "." * 20


def test_ticks_close_seconds_and_late_data_revises_none():
    epochs, monitor = simulate_burst(), Monitor()
    verdicts = monitor.push_block(epochs[:30])
    assert monitor.tick(1.0) == []
    for _ in range(10):
        verdicts += monitor.tick(1.0)
    assert verdicts[-1].state == "no_signal"
    verdicts += monitor.push_block(epochs[30:])
    assert get_seconds(verdicts) == list(range(100))


def test_long_silence_ends_alarm_and_then_verdicts():
    monitor = Monitor()
    monitor.push_block(simulate_burst(25)[:70])
    assert format_states(monitor.tick(1e9))[-2:] == "J0"
    assert monitor.tick(1e9) == []


@pytest.mark.parametrize("elapsed_s", [-1, float("nan"), float("inf")])
def test_negative_or_non_finite_tick_is_rejected(elapsed_s):
    with pytest.raises(InputError, match="tick needs"):
        Monitor().tick(elapsed_s)


@pytest.mark.parametrize("hertz", [2, 5, 20])
def test_fast_rates_give_one_verdict_a_second(hertz):
    fast = [Epoch(e.time + i / hertz, e.signals) for e in simulate_burst() for i in range(hertz)]
    verdicts = run_monitor(fast)
    assert get_seconds(verdicts) == list(range(100))
    assert format_states(verdicts) == format_states(run_monitor(simulate_burst()))


def test_epochs_that_jitter_around_the_half_second_give_one_verdict_each():
    epochs = simulate_burst()
    for second, epoch in enumerate(epochs):
        epoch.time += 0.5 + 0.02 * (-1) ** second
    assert format_states(run_monitor(epochs)) == format_states(run_monitor(simulate_burst()))


@pytest.mark.parametrize("interval_s", [2, 5, 30])
def test_the_gaps_of_a_slow_receiver_are_not_loss_of_signal(interval_s):
    monitor = Monitor()
    states = format_states(run_monitor(simulate_burst(15, 600, 120, 91)[::interval_s], monitor))
    assert re.fullmatch(r"s+\.+", states[:600])
    assert states[600 + interval_s : 720] == "J" * (120 - interval_s)
    assert set(states[720:]) == {"."}
    assert monitor.interval_s == interval_s


def test_the_gaps_of_a_sleeping_receiver_are_learned():
    epochs = [epoch for i, epoch in enumerate(simulate_burst(15, 600, 120, 70)) if i % 60 < 10]
    states = format_states(run_monitor(epochs))
    assert set(states[130:600]) == {"."}
    assert set(states[603:720]) == {"J"}


def test_epochs_without_signal_data_are_not_loss_of_signal():
    epochs = [
        e if i % 5 == 0 else Epoch(e.time) for i, e in enumerate(simulate_burst(15, 200, 50, 50))
    ]
    states = format_states(run_monitor(epochs))
    assert re.fullmatch(r"s+\.+J{45,50}\.{50}", states)
