import numpy as np
import pytest

from jamedge.localizer.pathloss import cramer_rao_m2, predict_rss_db


def test_path_loss_is_clamped_in_near_field():
    points = np.array([[0, 0], [0.5, 0], [10, 0], [0, 1000]])
    assert predict_rss_db(points, np.zeros(2), 10, 3) == pytest.approx([10, 10, -20, -80])


def test_bound_in_2d_matches_equations_16_and_17():
    points = np.random.default_rng(0).uniform(-90, 90, (9, 2))
    dx, dy = points.T
    a, b, c = ((numerator / (dx**2 + dy**2) ** 2).sum() for numerator in (dx**2, dy**2, dx * dy))
    expected = 1.5**2 * np.log(10) ** 2 / (100 * 2.5**2) * np.array([b, a]) / (a * b - c**2)
    assert np.diag(cramer_rao_m2(points, np.zeros(2), 1.5, 2.5)) == pytest.approx(expected)


def test_bound_in_3d_matches_numeric_gradients_and_is_infinite_if_coplanar():
    points, jammer = np.random.default_rng(0).uniform(-90, 90, (9, 3)), np.zeros(3)
    level = predict_rss_db(points, jammer)
    gradients = np.array(
        [(predict_rss_db(points, step) - level) / 1e-6 for step in np.eye(3) * 1e-6]
    )
    expected = 4 * np.linalg.inv(gradients @ gradients.T)
    assert cramer_rao_m2(points, jammer, 2) == pytest.approx(expected, rel=1e-4)
    assert np.isinf(cramer_rao_m2(points * [1, 1, 0], jammer, 2)).all()
