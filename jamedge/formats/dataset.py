"""Conversion of georinex's xarray data sets to epochs."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jamedge.core.epoch import MAX_CN0_DBHZ, PHASE_UNKNOWN, Epoch, Signals
from jamedge.core.errors import DecodeError
from jamedge.formats.phase_gate import PhaseGate
from jamedge.formats.rinex.header import Header
from jamedge.formats.signal_ids import NO_KEY, pack_rinex_key


def from_xarray(dataset: Any) -> list[Epoch]:
    """Convert a georinex observation data set to epochs, for `Monitor.push`.

    Args:
        dataset: The result of `georinex.load`. Load with `useindicators=True` for cycle slips to
            count as loss of phase lock, as they do when jamedge reads the file.

    Returns:
        One epoch for each time in `dataset`, in UTC and without a position.

    Raises:
        DecodeError: `dataset` lacks the coordinates "time" and "sv", or has no S observable.
    """
    if not {"time", "sv"} <= set(getattr(dataset, "coords", ())):
        raise DecodeError("not a georinex observation data set: it needs coordinates time and sv")
    header = Header()
    header.version = float(dataset.attrs.get("version", header.version))
    header.time_system = dataset.attrs.get("time_system", header.time_system)
    observables = [name for name in dataset.data_vars if re.fullmatch(r"S\d[A-Z]?", name)]
    if not observables:
        raise DecodeError("no C/N0: this data set has no S (signal strength) observable")
    satellites = [(sv[0], int(sv[1:])) for sv in dataset["sv"].values.tolist()]
    keys = np.array(
        [
            pack_rinex_key(system, prn, header.get_signal_name(system, observable))
            for observable in observables
            for system, prn in satellites
        ],
        np.int32,
    )
    cn0_dbhz = np.hstack([_get_values(dataset, observable) for observable in observables])
    phase = np.hstack([_compute_phase(dataset, "L" + observable[1:]) for observable in observables])
    tracked = (cn0_dbhz > 0) & (cn0_dbhz <= MAX_CN0_DBHZ) & (keys != NO_KEY)
    times_s = dataset["time"].values.astype("datetime64[us]").astype(np.int64) / 1e6
    phase_gate = PhaseGate()
    return [
        Epoch(
            header.convert_to_utc(time_s),
            phase_gate.apply(Signals(keys[mask], epoch_cn0_dbhz[mask], epoch_phase[mask])),
        )
        for time_s, mask, epoch_cn0_dbhz, epoch_phase in zip(
            times_s.tolist(), tracked, cn0_dbhz, phase, strict=True
        )
    ]


def _get_values(dataset: Any, variable: str) -> NDArray[np.float64]:
    """Return `variable` by time and satellite, with 0 for missing values."""
    values: NDArray[np.float64] = dataset[variable].transpose("time", "sv").values
    return np.nan_to_num(values.astype(np.float64))


def _compute_phase(dataset: Any, observable: str) -> NDArray[np.int8]:
    if observable not in dataset:
        return np.full((dataset.sizes["time"], dataset.sizes["sv"]), PHASE_UNKNOWN, np.int8)
    locked: NDArray[np.bool_] = _get_values(dataset, observable) != 0
    if f"{observable}lli" in dataset:
        locked &= _get_values(dataset, f"{observable}lli") % 2 == 0
    return locked.astype(np.int8)
