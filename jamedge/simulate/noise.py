"""Random variables and time-correlated random processes."""

import numpy as np

from jamedge.simulate.recording_matrix import Floats


def apply_low_pass(values: Floats, time_constant_s: float) -> Floats:
    """Apply a first-order filter along axis 0. Its initial state is the first row of `values`."""
    if time_constant_s < 0.1:
        return values
    # A prefix scan by doubling takes a few whole-array steps, where a loop takes one per second.
    decay = float(np.exp(-1 / time_constant_s))
    filtered, shift = (values - values[:1]) * (1 - decay), 1
    while shift < len(filtered) and decay > 1e-9:
        filtered[shift:] += decay * filtered[:-shift]
        shift, decay = 2 * shift, decay * decay
    return filtered + values[:1]


def sample_gauss_markov(
    rng: np.random.Generator, duration_s: int, column_count: int, correlation_time_s: float
) -> Floats:
    """Return independent first-order Gauss-Markov processes of unit variance, one per column."""
    decay = np.exp(-1 / correlation_time_s)
    white_noise = rng.normal(0, np.sqrt((1 + decay) / (1 - decay)), (duration_s, column_count))
    white_noise[0] = rng.normal(0, 1, column_count)
    return apply_low_pass(white_noise, correlation_time_s)


def sample_log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    """Return a value from `low` to `high` whose logarithm is uniformly distributed."""
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))
