"""Model directories as 9cb1f6f wrote them. Verdict numbers are in `test_exact_values`."""

import pytest

from tests.released import support
from tests.released.support import STATE_FIELDS, select_fields

pytestmark = pytest.mark.parametrize("backend", ["onnx", "numpy"])


def test_stored_model_gives_released_states(backend):
    actual = support.run_model(support.FIXTURES / "model", backend)
    expected = support.load_json("verdicts/model.json")
    assert select_fields(actual, STATE_FIELDS) == select_fields(expected, STATE_FIELDS)


def test_released_default_model_gives_released_states(backend, released_directory):
    actual = support.run_model(released_directory / "model", backend)
    expected = support.load_json("verdicts/default-model.json")
    assert select_fields(actual, STATE_FIELDS) == select_fields(expected, STATE_FIELDS)
