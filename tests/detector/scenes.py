"""Simulated receivers, and their states as one letter a second."""

import numpy as np

from jamedge import Monitor
from jamedge.simulate import jammer
from jamedge.simulate.environment import add_agc, simulate_open_sky
from jamedge.simulate.inject import ReceiverModel, compute_coupling_db, inject_jammer
from jamedge.simulate.scene import simulate_receiver

START = 1_767_225_600
LETTERS = {"starting": "s", "clear": ".", "degraded": "d", "jammed": "J", "no_signal": "0"}


def generate_burst_level(drop_db=15.0, before=60, seconds=20, after=20):
    return np.r_[
        jammer.generate_off_period(before),
        jammer.generate_step(seconds, drop_db),
        jammer.generate_off_period(after),
    ]


def simulate_burst(drop_db=15.0, before=60, seconds=20, after=20, **options):
    return simulate_receiver(
        generate_burst_level(drop_db, before, seconds, after), start=START, **options
    )


def simulate_station(seconds, seed=0, agc=False, bands=("L1", "G1")):
    rng = np.random.default_rng(seed)
    track = simulate_open_sky(rng, seconds, bands)
    return add_agc(rng, track) if agc else track


def add_jammer(track, level, bands=("L1", "G1"), receiver=None):
    levels = level[:, None] + compute_coupling_db(bands)
    return inject_jammer(
        np.random.default_rng(1), track, levels, receiver=receiver or ReceiverModel()
    )


def run_monitor(epochs, monitor=None):
    monitor = monitor or Monitor()
    return monitor.push_block(epochs) + monitor.close()


def format_states(verdicts):
    return "".join(LETTERS[verdict.state] for verdict in verdicts)


def clear_boot_ids(verdicts):
    """Without the boot id, which is random."""
    return [v._replace(reports=[r._replace(boot_id=0) for r in v.reports]) for v in verdicts]
