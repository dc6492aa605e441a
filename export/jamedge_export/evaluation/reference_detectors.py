"""Detectors to compare the model with. Each rule gives a score in dB for each second."""

from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.ensemble import HistGradientBoostingClassifier

from jamedge.core.bands import L1
from jamedge.core.errors import InputError
from jamedge.detector.network import Array
from jamedge.detector.timeline import MAX_GAP_S
from jamedge.simulate.encode import encode_epochs
from jamedge.simulate.recording_matrix import Floats, RecordingMatrix
from jamedge_export.datasets.recordings import Recording
from jamedge_export.datasets.trace import Scorer
from jamedge_export.detector.examples import Examples

RULE_THRESHOLDS_DB = np.arange(1.0, 65.0, 0.5).tolist()
TREE_THRESHOLDS = (1 / (1 + np.exp(-np.arange(1.0, 9.0, 0.2)))).tolist()
_LOST_SIGNAL_DBHZ = 10.0
_CEILING_DBHZ = 60.0


def fit_boosted_trees(examples: Examples, feature_indices: list[int], seed: int) -> Scorer:
    """Fit gradient-boosted trees to the same windows and features as the network."""

    def flatten_windows(windows: Array) -> Array:
        return windows.take(feature_indices, axis=2).reshape(len(windows), -1)

    trees = HistGradientBoostingClassifier(
        max_iter=150, min_samples_leaf=100, l2_regularization=10, max_bins=63, random_state=seed
    ).fit(flatten_windows(examples.windows), examples.jammed, sample_weight=examples.weights)
    return lambda windows: trees.predict_proba(flatten_windows(windows))[:, 1].astype(np.float32)


def compute_rule_scores(recording: Recording) -> dict[str, Floats]:
    """Return each rule's score for each second of the recording's trace.

    A second with no epoch, or with no L1 signal, repeats the last score. Otherwise every restart
    would be an alarm.

    Raises:
        InputError: The recording has no L1 signal.
    """
    matrix = RecordingMatrix.from_epochs(recording.epochs, MAX_GAP_S + 1)
    l1_dbhz = matrix.cn0_dbhz[:, matrix.signal_bands == L1]
    has_l1 = matrix.has_epoch & (l1_dbhz > 0).any(axis=1)
    if not has_l1.any():
        raise InputError(f"{recording.name} has no L1 signals, which the classical rules need")
    l1_dbhz = np.nan_to_num(l1_dbhz[has_l1], nan=_LOST_SIGNAL_DBHZ)
    padded_dbhz = np.pad(l1_dbhz, ((0, 0), (4, 0)), constant_values=_LOST_SIGNAL_DBHZ)
    top_four_dbhz = np.sort(padded_dbhz)[:, -4:]
    mean_dbhz = top_four_dbhz.mean(axis=1)
    rules: dict[str, Callable[[], Floats]] = {
        "top four against a frozen baseline": lambda: _compute_frozen_baseline_drop(mean_dbhz),
        "GnssLogger's rule": lambda: _compute_moving_average_drop(mean_dbhz),
        "CISA Epsilon's rule": lambda: _CEILING_DBHZ - top_four_dbhz[:, -1],
    }
    if find_spec("geoveil_cn0"):  # its licence is noncommercial, so it is never a dependency
        rules["geoveil-cn0"] = lambda: _run_geoveil(replace(matrix, has_epoch=has_l1))[has_l1]
    is_measured = recording.trace.measured_mask
    first_second = int(is_measured.argmax()) if is_measured.any() else 0
    row_indices = (np.arange(len(is_measured)) - first_second).clip(0, len(matrix) - 1)
    score_indices = (np.cumsum(has_l1) - 1).clip(0)[row_indices]
    return {name: rule()[score_indices] for name, rule in rules.items()}


def _compute_frozen_baseline_drop(cn0_dbhz: Floats) -> Floats:
    """The baseline's time constant is 60 epochs, or 3600 while the drop is 3 dB or more."""
    baseline_dbhz, drops_db = cn0_dbhz[0], []
    for value_dbhz in cn0_dbhz.tolist():
        drops_db.append(baseline_dbhz - value_dbhz)
        baseline_dbhz -= drops_db[-1] / (3600 if drops_db[-1] >= 3 else 60)
    return np.array(drops_db)


def _compute_moving_average_drop(cn0_dbhz: Floats) -> Floats:
    """Return the mean of the 50 epochs before the last 10, minus the mean of the last 10."""
    windows = sliding_window_view(np.r_[np.full(59, cn0_dbhz[0]), cn0_dbhz], 60)
    drops_db: Floats = windows[:, :50].mean(axis=1) - windows[:, 50:].mean(axis=1)
    return drops_db


def _run_geoveil(matrix: RecordingMatrix) -> Floats:
    """Return the drop of geoveil-cn0's anomalies in each second. It reads only RINEX files."""
    import geoveil_cn0

    with TemporaryDirectory() as directory:
        path = Path(directory, "recording.rnx")
        path.write_bytes(b"".join(encode_epochs(matrix.to_epochs(1.7e9), "rinex")))
        config = geoveil_cn0.AnalysisConfig(anomaly_sensitivity=1.0)  # the maximum
        result = geoveil_cn0.CN0Analyzer(config).analyze_file(str(path))
    drops_db = np.zeros(len(matrix))
    for anomaly in result.get_anomalies():
        origin = datetime.fromisoformat(result.start_time)
        start, end = (
            datetime.fromisoformat(anomaly[key]) - origin for key in ("start_time", "end_time")
        )
        span = slice(round(start.total_seconds()), round(end.total_seconds()) + 1)
        drops_db[span] = drops_db[span].clip(float(anomaly["cn0_drop"]))
    return drops_db
