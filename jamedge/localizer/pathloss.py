"""The path-loss model of Nardin et al. (2023), and its Cramér-Rao bound."""

import numpy as np

from jamedge.localizer.array_types import Floats

FAR_FIELD_M = 1.0
FREE_SPACE_EXPONENT = 2.0
DB_PER_NATURAL_LOG = 10 / np.log(10)  # of a power


def predict_rss_db(
    points_m: Floats, jammer_m: Floats, p0_db: float = 0.0, exponent: float = FREE_SPACE_EXPONENT
) -> Floats:
    """Return the level at each 2-D or 3-D point: equation 24, clamped inside `FAR_FIELD_M`."""
    squares = [(points_m[..., i] - jammer_m[..., i]) ** 2 for i in range(points_m.shape[-1])]
    range_m2 = np.maximum(sum(squares), FAR_FIELD_M**2)
    level_db: Floats = p0_db - 5 * exponent * np.log10(range_m2)
    return level_db


def sum_powers_db(levels_db: Floats) -> Floats:
    """Return the combined level of several sources. `levels_db` has a row for each."""
    return np.asarray(np.logaddexp.reduce(levels_db / DB_PER_NATURAL_LOG) * DB_PER_NATURAL_LOG)


def cramer_rao_m2(
    points_m: Floats, jammer_m: Floats, sigma_db: float, exponent: float = FREE_SPACE_EXPONENT
) -> Floats:
    """Return the Cramér-Rao bound on the covariance of an unbiased position estimate.

    This is the inverse of the Fisher information in equation 15 of Nardin et al. (2023).

    Args:
        points_m: The receiver positions, of shape (n, 2) or (n, 3).
        jammer_m: The jammer position, of shape (2,) or (3,).
        sigma_db: The standard deviation of each receiver's independent noise.
        exponent: The path-loss exponent.

    Returns:
        A 2 by 2 or 3 by 3 matrix in square metres. All its elements are infinite if the geometry
        leaves a direction unobserved.
    """
    gradients = compute_gradients(np.asarray(points_m - jammer_m, float).T, exponent)[0]
    information = gradients @ gradients.T
    if np.linalg.matrix_rank(information) < len(information):
        return np.full(information.shape, np.inf)
    bound_m2: Floats = sigma_db**2 * np.linalg.inv(information)
    return bound_m2


def compute_gradients(offsets_m: Floats, exponent: float) -> tuple[Floats, Floats]:
    """Return equation 13 for `offsets_m` (axis, point), and the loss in dB for an exponent of 1."""
    range_m2 = (offsets_m * offsets_m).sum(axis=0)
    clamped_m2 = np.maximum(range_m2, FAR_FIELD_M**2)
    factor = (range_m2 >= clamped_m2) * (exponent * DB_PER_NATURAL_LOG) / clamped_m2
    return offsets_m * factor, np.log(clamped_m2) * (DB_PER_NATURAL_LOG / 2)
