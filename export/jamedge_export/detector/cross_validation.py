"""Cross-validation in which all recordings of a source are in the same fold."""

from collections.abc import Callable, Sequence

import numpy as np

from jamedge_export.datasets.recordings import Recording
from jamedge_export.datasets.trace import Scorer
from jamedge_export.detector.examples import Examples

_MIN_CLEAN_HOURS = 5.0


def split_sources(recordings: Sequence[Recording], fold_count: int) -> list[list[str]]:
    """Assign the sources to folds round-robin, in order of decreasing clean time.

    Returns:
        The sources of each fold. The list is empty if the false alarm rate cannot be measured:
        with fewer than 2 folds or sources, or less than `_MIN_CLEAN_HOURS` of clean time.
    """
    clean_s = dict.fromkeys((recording.source for recording in recordings), 0)
    for recording in recordings:
        truth = recording.ground_truth
        clean_s[recording.source] += int((truth.scored & ~truth.jammed).sum())
    fold_count = min(fold_count, len(clean_s))
    if fold_count < 2 or sum(clean_s.values()) < _MIN_CLEAN_HOURS * 3600:
        return []
    sources = sorted(clean_s, key=lambda source: -clean_s[source])
    return [sources[fold_index::fold_count] for fold_index in range(fold_count)]


def fit_held_out_scorers(
    examples: Examples, folds: list[list[str]], fit_scorer: Callable[[Examples], Scorer]
) -> dict[str, Scorer]:
    """Return for each source a scorer that was fitted without that source's fold."""
    scorers: dict[str, Scorer] = {}
    for fold in folds:
        training_set = examples.select_subset(~np.isin(examples.sources, fold))
        scorers |= dict.fromkeys(fold, fit_scorer(training_set))
    return scorers
