import numpy as np
import pytest

from jamedge.simulate.noise import apply_low_pass, sample_gauss_markov


def test_low_pass_equals_the_sequential_recursion():
    values = np.random.default_rng(0).normal(size=(300, 2))
    expected, decay = values.copy(), np.exp(-1 / 7)
    for second in range(1, 300):
        expected[second] = decay * expected[second - 1] + (1 - decay) * values[second]
    np.testing.assert_allclose(apply_low_pass(values, 7), expected, atol=1e-7)


def test_gauss_markov_process_has_unit_variance():
    process = sample_gauss_markov(np.random.default_rng(0), 500, 200, 10)
    assert process.std() == pytest.approx(1, abs=0.05)
