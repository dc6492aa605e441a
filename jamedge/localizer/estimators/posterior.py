"""The posterior distribution of a jammer's position, as weighted points in the local plane."""

from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Self

import numpy as np

from jamedge.localizer.array_types import Floats
from jamedge.localizer.inputs.local_frame import compute_distances

_GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))
_ELLIPSE_VERTEX_COUNT = 48
_CHI2_95 = 5.991  # with two degrees of freedom


@cache
def generate_normal_points(count: int) -> Floats:
    """Return a Fibonacci spiral with the density of a standard 2-D normal, in antithetic pairs."""
    index = np.arange(count // 2)
    radius = np.sqrt(-2 * np.log(1 - (index + 0.5) / len(index)))
    angle = index * _GOLDEN_ANGLE
    half = radius[:, None] * np.column_stack([np.cos(angle), np.sin(angle)])
    return np.concatenate([half, -half])


@dataclass(frozen=True)
class Posterior:
    point_estimate_m: Floats
    points_m: Floats
    weights: Floats  # they sum to 1

    @classmethod
    def from_points(cls, points_m: Floats, weights: Floats) -> Self:
        """The point estimate is between the mean and the median, to limit the effect of a tail."""
        weights = weights / weights.sum()
        estimate_m = weights @ points_m
        for _ in range(6):
            robust_weights = weights / np.sqrt(compute_distances(points_m, estimate_m) + 1e-3)
            estimate_m = robust_weights @ points_m / robust_weights.sum()
        return cls(estimate_m, points_m, weights)

    @classmethod
    def from_normal(cls, mean_m: Floats, covariance_m2: Floats) -> Self:
        root = np.linalg.cholesky(covariance_m2 + np.eye(2) * (1e-9 * covariance_m2.trace() + 1e-9))
        return cls(mean_m, mean_m + generate_normal_points(256) @ root.T, np.full(256, 1 / 256))

    @classmethod
    def from_circle(cls, centre_m: Floats, radius95_m: float) -> Self:
        return cls.from_normal(centre_m, np.eye(2) * radius95_m**2 / _CHI2_95)

    def scale_spread(self, factor: float) -> Self:
        centre_m = self.point_estimate_m
        return replace(self, points_m=centre_m + factor * (self.points_m - centre_m))

    def mix_with(self, other: Self) -> Self:
        """Return the mixture of both posteriors, with equal weights."""
        points_m = np.concatenate([self.points_m, other.points_m])
        return self.from_points(points_m, np.concatenate([self.weights, other.weights]))

    @cached_property
    def radius95_m(self) -> float:
        return self._compute_quantile95(compute_distances(self.points_m, self.point_estimate_m))

    def compute_ellipse_m(self) -> Floats:
        """Return a closed anticlockwise ring about the point estimate, with 95% of the weight."""
        centre_m = self.point_estimate_m
        offsets = self.points_m - centre_m
        radius_m = self.radius95_m + 1e-3
        weights = self.weights / (1 + (compute_distances(self.points_m, centre_m) / radius_m) ** 2)
        root = np.linalg.cholesky((offsets.T * weights) @ offsets + np.eye(2) * radius_m**2 / 400)
        scale = self._compute_quantile95(np.hypot(*np.linalg.solve(root, offsets.T)))
        vertices = np.arange(_ELLIPSE_VERTEX_COUNT + 1) % _ELLIPSE_VERTEX_COUNT
        angle = vertices * 2 * np.pi / _ELLIPSE_VERTEX_COUNT
        ring: Floats = centre_m + scale * np.column_stack([np.cos(angle), np.sin(angle)]) @ root.T
        return ring

    def _compute_quantile95(self, values: Floats) -> float:
        order = np.argsort(values)
        return float(values[order[np.searchsorted(np.cumsum(self.weights[order]), 0.95)]])
