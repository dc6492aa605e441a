"""A complete simulated receiver in one call."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from jamedge.core.epoch import Epoch, Position
from jamedge.simulate.environment import add_agc, simulate_open_sky
from jamedge.simulate.inject import Waveform, compute_coupling_db, inject_jammer

_MIN_FIX_SIGNALS = 5
_MIN_FIX_CN0_DBHZ = 24.0


def simulate_receiver(
    i0_n0_db: ArrayLike,
    *,
    seed: int = 0,
    start: float = 1_767_225_600.0,
    positions: Position | Sequence[Position] | None = None,
    bands: Sequence[str] = ("L1", "G1"),
    jammed_bands: Sequence[str] = ("L1",),
    agc: bool = False,
    waveform: Waveform = "wideband",
) -> list[Epoch]:
    """Return one epoch per second from an unobstructed receiver.

    Args:
        i0_n0_db: The I0/N0 of each second, or -inf for no jamming.
        seed: The seed of every random draw.
        start: The Unix time of the first epoch.
        positions: One fix, or one for each second. An epoch with too few usable signals has none.
        bands: The bands that the receiver tracks.
        jammed_bands: The bands in which the jammer transmits.
        agc: Whether the receiver provides its gain.
        waveform: The jammer's waveform.
    """
    rng = np.random.default_rng(seed)
    profile_db = np.asarray(i0_n0_db, np.float64)
    matrix = simulate_open_sky(rng, len(profile_db), bands)
    if agc:
        matrix = add_agc(rng, matrix)
    levels_db = profile_db[:, None] + compute_coupling_db(jammed_bands)
    matrix = inject_jammer(rng, matrix, levels_db, waveform)
    epochs = matrix.to_epochs(start)
    if positions is not None:
        usable_counts = (matrix.cn0_dbhz > _MIN_FIX_CN0_DBHZ).sum(axis=1)
        for second in np.flatnonzero(usable_counts >= _MIN_FIX_SIGNALS).tolist():
            fix = positions if isinstance(positions, Position) else positions[second]
            epochs[second].position = fix
    return epochs
