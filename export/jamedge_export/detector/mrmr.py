"""Feature selection by mutual information: maximum relevance, minimum redundancy (mRMR)."""

import numpy as np
from numpy.typing import NDArray

from jamedge_export.detector.examples import Examples

SELECTED_FEATURE_COUNT = 9
_BIN_COUNT = 8
_SAMPLE_SIZE = 60_000


def compute_mutual_information(first: NDArray[np.intp], second: NDArray[np.intp]) -> float:
    """Return the mutual information in bits of two columns of small non-negative integers."""
    width = int(second.max()) + 1
    counts = np.bincount(first * width + second, minlength=(int(first.max()) + 1) * width)
    joint = counts.reshape(-1, width) / len(first)
    independent = joint.sum(axis=1, keepdims=True) * joint.sum(axis=0, keepdims=True)
    support = joint > 0
    return float((joint[support] * np.log2(joint[support] / independent[support])).sum())


def select_columns_by_mrmr(
    values: NDArray[np.floating], labels: NDArray[np.bool_], column_count: int
) -> list[int]:
    """Return the indices of `column_count` columns of `values`, in order of selection.

    Each maximises its mutual information with `labels`, minus its mean redundancy with the
    columns already selected. Two columns can share several bits and `labels` has at most one, so
    the plain difference would favour noise. Redundancy is therefore divided by its upper bound,
    the smaller of the two columns' entropies.
    """
    columns = [_assign_quantile_bins(column) for column in values.T]

    def compare_columns(reference: NDArray[np.intp]) -> NDArray[np.float64]:
        return np.array([compute_mutual_information(column, reference) for column in columns])

    entropy = np.array([compute_mutual_information(column, column) for column in columns])
    relevance = compare_columns(labels.astype(np.intp))
    relevance[entropy < 1e-9] = -1.0  # a constant column has no redundancy and no information
    redundancy = np.zeros(len(columns))
    selected: list[int] = []
    for _ in range(column_count):
        objective = relevance - redundancy / max(len(selected), 1)
        objective[selected] = -np.inf
        selected.append(best := int(objective.argmax()))
        redundancy += compare_columns(columns[best]) / np.minimum(entropy, entropy[best]).clip(1e-9)
    return selected


def select_features(examples: Examples) -> list[int]:
    """Apply mRMR to the last second of windows drawn by weight. Every window contains a drop."""
    weights = examples.weights.astype(np.float64)
    indices = np.random.default_rng(0).choice(len(weights), _SAMPLE_SIZE, p=weights / weights.sum())
    values, labels = examples.windows[indices, -1], examples.jammed[indices]
    return select_columns_by_mrmr(values, labels, SELECTED_FEATURE_COUNT)


def _assign_quantile_bins(column: NDArray[np.floating]) -> NDArray[np.intp]:
    """Return each value's bin. The bins have equal counts, as far as ties allow."""
    edges = np.unique(np.quantile(column, np.arange(1, _BIN_COUNT) / _BIN_COUNT))
    return np.searchsorted(edges, column)
