import numpy as np
import pytest

from jamedge.simulate.inject import WAVEFORMS, ReceiverModel, compute_coupling_db, inject_jammer
from tests.detector.scenes import add_jammer, generate_burst_level, simulate_station


@pytest.mark.parametrize("waveform", WAVEFORMS)
def test_l1_jammer_lowers_cn0_and_gain_in_l1_only(waveform):
    clean = simulate_station(100, agc=True)
    i0_n0_db = generate_burst_level(10)[:, None] + compute_coupling_db(["L1"])
    jammed = inject_jammer(np.random.default_rng(0), clean, i0_n0_db, waveform)
    loss_db, gain_loss_db = clean.cn0_dbhz - jammed.cn0_dbhz, clean.gain_db - jammed.gain_db
    assert np.nanmedian(loss_db[60:80, clean.signal_bands == 0]) == pytest.approx(10, abs=2)
    assert np.nanmax(abs(loss_db[:60])) < 0.01 > np.nanmax(abs(loss_db[:, clean.signal_bands == 1]))
    assert gain_loss_db[60:80, 0].min() > 1 > abs(gain_loss_db[:, 1]).max()


def test_total_denial_gives_empty_or_omitted_epochs():
    profile_db = generate_burst_level(60)
    epochs = add_jammer(simulate_station(100), profile_db).to_epochs()
    assert [len(epoch.signals) for epoch in epochs[60:80]] == [0] * 20
    receiver = ReceiverModel(omits_empty_epochs=True, reacquire_s=0.1)
    matrix = add_jammer(simulate_station(100), profile_db, receiver=receiver)
    assert np.flatnonzero(~matrix.has_epoch).tolist() == list(range(60, 80))


def test_signal_under_phase_threshold_is_tracked_without_phase():
    signals = add_jammer(simulate_station(100), generate_burst_level(18)).to_epochs()[70].signals
    states = {(signal.cn0_dbhz > 26.99, signal.phase_locked) for signal in signals}
    assert states == {(True, True), (False, False)}
