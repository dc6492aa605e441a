"""Spatially correlated random fields, for shadowing and terrain."""

import numpy as np
from numpy.random import Generator

from jamedge.localizer.array_types import Floats


def sample_random_field(xy_m: Floats, length_m: float, rng: Generator) -> Floats:
    """Sample a field with unit variance and an approximately exponential correlation."""
    frequency = rng.standard_normal((xy_m.shape[1], 24)) / (np.abs(rng.standard_normal(24)) + 0.05)
    phase = (xy_m @ (frequency / length_m) + rng.uniform(0, 2 * np.pi, 24)).astype(np.float32)
    field: Floats = np.cos(phase).sum(axis=1) / np.sqrt(12)
    return field
