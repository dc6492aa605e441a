"""Reader of the MATLAB files of the Toulouse context-detection data set."""

from pathlib import Path

import numpy as np
from scipy.io import loadmat

from jamedge.core.epoch import Epoch, Signals, pack_signal_key
from jamedge.core.errors import DecodeError

# The MATLAB struct, the RINEX system letter, and the suffix of the struct's fields.
_SYSTEMS = (("GPS", "G", "L1"), ("GAL", "E", "E1"))


def read_toulouse(path: Path) -> list[Epoch]:
    """Return the GPS L1 and Galileo E1 epochs. They have a time of week and no date."""
    try:
        raw = loadmat(path, simplify_cells=True)["data"]["gnssRaw"]
    except (KeyError, ValueError, OSError) as error:
        raise DecodeError(f"{path} is not a MATLAB file with data.gnssRaw") from error
    cn0_dbhz = np.hstack([raw[name][f"CN0_{band}"] for name, _, band in _SYSTEMS])
    carrier_phase = np.hstack([raw[name][f"CP_{band}"] for name, _, band in _SYSTEMS])
    phase_states = (np.nan_to_num(carrier_phase) != 0).astype(np.int8)
    keys = np.array(
        [
            pack_signal_key(system, index + 1, "L1", "C")
            for name, system, band in _SYSTEMS
            for index in range(raw[name][f"CN0_{band}"].shape[1])
        ],
        np.int32,
    )
    records = zip(raw["TOW"].tolist(), cn0_dbhz, phase_states, strict=True)
    return [
        Epoch(signals=Signals(keys[cn0 > 0], cn0[cn0 > 0], phase[cn0 > 0]), clock_s=time_of_week_s)
        for time_of_week_s, cn0, phase in records
    ]
