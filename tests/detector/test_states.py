import re
from dataclasses import replace

import numpy as np
import pytest

from jamedge import Agc, Epoch, Monitor, Position
from jamedge.simulate import jammer
from jamedge.simulate.environment import simulate_blockage_loss
from jamedge.simulate.inject import WAVEFORMS, ReceiverModel, attenuate_signals
from tests.detector.scenes import (
    START,
    add_jammer,
    format_states,
    generate_burst_level,
    run_monitor,
    simulate_burst,
    simulate_station,
)


@pytest.mark.parametrize("waveform", WAVEFORMS)
def test_a_burst_is_jammed_from_its_first_second_to_its_last(waveform):
    verdicts = run_monitor(simulate_burst(waveform=waveform))
    assert re.fullmatch(r"s{1,10}\.+", format_states(verdicts[:60]))
    assert format_states(verdicts[60:]) == "J" * 20 + "." * 20
    assert {verdict.bands for verdict in verdicts[60:80]} == {("L1",)}


def test_events_mark_the_start_and_the_end():
    verdicts = run_monitor(simulate_burst())
    (first, start), (second, end) = [(v.elapsed_s, v.event) for v in verdicts if v.event]
    assert (first, start.kind, second, end.kind) == (60, "start", 80, "end")
    assert (end.start.timestamp(), end.duration_s, end.bands) == (START + 60, 20, ("L1",))
    assert end.peak_drop_db == pytest.approx(15, abs=1.5)


def test_every_jammed_second_has_a_reason():
    pattern = r"L1 down 1\d dB on (\d+) of \1 satellites, gain down \d+ dB"
    assert all(
        re.fullmatch(pattern, v.reason) for v in run_monitor(simulate_burst(agc=True))[60:80]
    )


def test_a_band_other_than_l1_can_be_jammed_alone():
    verdicts = run_monitor(simulate_burst(bands=("L1", "L5"), jammed_bands=("L5",)))
    assert {verdict.bands for verdict in verdicts[62:80]} == {("L5",)}


def test_hours_of_open_sky_raise_no_alarm():
    assert set(format_states(run_monitor(simulate_station(3 * 3600).to_epochs()))[10:]) == {"."}


def test_blockage_is_degraded():
    rng, track = np.random.default_rng(3), simulate_station(200)
    blocked = attenuate_signals(
        rng, track, simulate_blockage_loss(rng, track, 100, 60, 20, 0.2, 4), ReceiverModel()
    )
    states = format_states(run_monitor(blocked.to_epochs()))
    assert "J" not in states
    assert "d" in states[100:160]


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("stagger_s", [0.0, 2.0])
def test_with_agc_a_tunnel_is_never_jammed(seed, stagger_s):
    rng, track = np.random.default_rng(seed), simulate_station(260, seed, agc=True)
    loss = simulate_blockage_loss(rng, track, 100, 100, 60, 0.8, stagger_s)
    states = format_states(
        run_monitor(
            attenuate_signals(
                rng, track, loss, ReceiverModel(false_track_probability=0.1)
            ).to_epochs()
        )
    )
    assert "J" not in states
    assert "." not in states[110:190]


@pytest.mark.parametrize("loss_db", [20, 30, 90])
@pytest.mark.parametrize("gain_rise_db", [0, 15])
def test_disconnected_antenna_with_agc_is_never_jammed(loss_db, gain_rise_db):
    track, out = simulate_station(400, agc=True), (abs(np.arange(400) - 200) < 100)[:, None]
    loss = out * np.full(track.cn0_dbhz.shape, float(loss_db))
    pulled = attenuate_signals(np.random.default_rng(0), track, loss, ReceiverModel(reacquire_s=10))
    pulled = replace(pulled, gain_db=track.gain_db + out * gain_rise_db)
    assert "J" not in format_states(run_monitor(pulled.to_epochs()))


def test_with_agc_total_denial_is_jammed_for_as_long_as_it_lasts():
    denied = add_jammer(simulate_station(2100, agc=True), generate_burst_level(60, 60, 2000, 40))
    assert format_states(run_monitor(denied.to_epochs()))[60:2060] == "J" * 2000


def test_denial_with_only_agc_messages_is_jammed():
    epochs = add_jammer(
        simulate_station(200, agc=True), generate_burst_level(60, 60, 140, 0)
    ).to_epochs(START)
    epochs[60:] = [Epoch(epoch.time, None, epoch.agc) for epoch in epochs[60:]]
    assert format_states(run_monitor(epochs))[63:] == "J" * 137


def test_without_agc_losing_everything_at_once_is_no_signal():
    states = format_states(
        run_monitor(
            add_jammer(simulate_station(120), generate_burst_level(70, 60, 60, 0)).to_epochs()
        )
    )
    assert states[60:] == "0" * 60


def test_without_agc_an_alarm_lasts_ten_minutes_into_denial():
    level = np.r_[generate_burst_level(20, 60, 10, 0), jammer.generate_step(700, 70)]
    states = format_states(run_monitor(add_jammer(simulate_station(len(level)), level).to_epochs()))
    assert re.fullmatch("J{600,615}0+", states[60:])


def test_a_constellation_that_is_switched_off_is_no_alarm():
    track = simulate_station(200)
    track.cn0_dbhz[100:, track.signal_bands == 1] = np.nan
    assert "J" not in format_states(run_monitor(track.to_epochs()))


def run_with_flags(track, flags):
    epochs = track.to_epochs(START)
    for epoch, flag in zip(epochs, flags, strict=True):
        epoch.agc = (Agc("L1", None, 5000, flag),)
    return run_monitor(epochs)


def test_raised_jam_flag_starts_alarm():
    denied = add_jammer(simulate_station(100), generate_burst_level(70, 60, 40, 0))
    verdicts = run_with_flags(denied, ["ok"] * 60 + ["critical"] * 40)
    assert format_states(verdicts[60:]) == "J" * 40
    assert "the receiver flags jamming" in verdicts[70].reason


def test_constant_jam_flag_does_not_start_alarm():
    covered = add_jammer(simulate_station(100), generate_burst_level(70, 60, 40, 0))
    assert "J" not in format_states(run_with_flags(covered, ["warning"] * 60 + ["critical"] * 40))


def test_constant_zero_gain_counts_as_no_agc():
    epochs = add_jammer(simulate_station(100), generate_burst_level()).to_epochs()
    for epoch in epochs:
        epoch.agc = (Agc("L1", 0.0),)
    monitor = Monitor()
    assert format_states(run_monitor(epochs, monitor))[61:80] == "J" * 19
    assert monitor.evidence() == {"cn0", "phase"}


def run_while_driving(track, speed_mps):
    epochs = track.to_epochs(START)
    for epoch in epochs:
        epoch.position = Position(60.0, 25.0, speed_mps=speed_mps)
    return format_states(run_monitor(epochs))


def test_sudden_drop_on_all_bands_while_driving_starts_no_alarm():
    faded = add_jammer(simulate_station(100), generate_burst_level(28))
    assert "J" * 19 in run_while_driving(faded, 0.0)
    assert "J" not in run_while_driving(faded, 20.0)


def test_driving_ignores_2_s_drop_and_detects_jammer():
    assert "J" not in run_while_driving(
        add_jammer(simulate_station(100), generate_burst_level(12, 60, 2, 38)), 20.0
    )
    assert (
        run_while_driving(add_jammer(simulate_station(100), generate_burst_level(12)), 20.0)[63:80]
        == "J" * 17
    )
    passing = np.r_[jammer.generate_off_period(60), jammer.generate_drive_by(100, 45, 2, 4)]
    assert run_while_driving(add_jammer(simulate_station(160), passing), 20.0)[90:115] == "J" * 25


def test_hour_of_varying_jamming_stays_jammed():
    level = np.r_[
        jammer.generate_off_period(120),
        jammer.generate_wander(np.random.default_rng(2), 3600, 5, 40),
    ]
    assert (
        format_states(
            run_monitor(add_jammer(simulate_station(len(level)), level).to_epochs())
        ).count("J")
        >= 0.95 * 3600
    )


def test_antenna_reconnected_after_days_is_clear():
    epochs = simulate_station(120, bands=["L1"]).to_epochs(START)
    days = [Epoch(START + 120 + 30 * step, ()) for step in range(10_000)]
    back = [Epoch(days[-1].time + 1 + second, e.signals) for second, e in enumerate(epochs)]
    assert format_states(run_monitor(epochs + days + back))[-130:] == "0" * 10 + "." * 120


@pytest.mark.parametrize("seed", range(3))
def test_varying_jamming_in_a_street_stays_jammed(seed):
    rng, track = np.random.default_rng(seed), simulate_station(2000, seed)
    walking = attenuate_signals(
        rng, track, simulate_blockage_loss(rng, track, -99, 9999, 8, -0.5, 1), ReceiverModel()
    )
    level = np.r_[
        jammer.generate_off_period(200),
        jammer.generate_wander(rng, 1500, 5, 30),
        jammer.generate_off_period(300),
    ]
    states = format_states(run_monitor(add_jammer(walking, level).to_epochs()))
    assert states[200:1700].count("J") >= 0.95 * 1500
    assert "J" not in states[:200] + states[1730:]


@pytest.mark.parametrize("seed", range(3))
def test_a_receiver_that_is_taken_indoors_is_not_jammed(seed):
    rng, track = np.random.default_rng(seed), simulate_station(1400, seed)
    indoors = attenuate_signals(
        rng, track, simulate_blockage_loss(rng, track, 200, 9999, 15, 0.4, 4), ReceiverModel()
    )
    states = format_states(run_monitor(indoors.to_epochs()))
    assert "J" not in states
    assert "d" in states[200:]


def test_deep_roof_attenuation_alarms_at_most_once_in_8_runs():
    alarms = 0
    for seed in range(8):
        rng, track = np.random.default_rng(seed), simulate_station(500, seed)
        indoors = attenuate_signals(
            rng, track, simulate_blockage_loss(rng, track, 200, 9999, 20, 0.6, 4), ReceiverModel()
        )
        alarms += "J" in format_states(run_monitor(indoors.to_epochs()))
    assert alarms <= 1


def test_a_band_that_is_not_scored_changes_no_state():
    bands = ("L1", "G1", "L5")
    epochs = add_jammer(
        simulate_station(200, bands=bands), generate_burst_level(12, 60, 100, 40), bands
    ).to_epochs()
    monitor, scoring_all = Monitor(), Monitor()
    scoring_all._pipeline.alarm.select_undecided = lambda candidates: candidates
    predicted = [
        [(v.state, v.bands) for v in run_monitor(epochs, variant)]
        for variant in (monitor, scoring_all)
    ]
    assert predicted[0] == predicted[1]
    assert predicted[0][100] == ("jammed", bands)
