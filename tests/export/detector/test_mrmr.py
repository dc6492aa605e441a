import numpy as np
import pytest
from jamedge_export.detector.mrmr import compute_mutual_information, select_columns_by_mrmr
from sklearn.metrics import mutual_info_score


def test_mutual_information_matches_scikit_learn():
    first, noise = np.random.default_rng(0).integers(0, 5, (2, 999))
    second = first + noise // 3
    expected = mutual_info_score(first, second) / np.log(2)
    assert compute_mutual_information(first, second) == pytest.approx(expected)


def test_mrmr_selects_an_independent_predictor_before_a_redundant_one():
    first, second, noise = np.random.default_rng(0).normal(size=(3, 5000))
    values = np.c_[noise, first, first + 0.01 * noise, np.zeros(5000), second]
    selected = select_columns_by_mrmr(values, first + 0.7 * second > 0, 2)
    assert (selected[0] in (1, 2), selected[1]) == (True, 4)
