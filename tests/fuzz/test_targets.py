"""Smoke tests of the fuzz targets, which do not need atheris."""

import random

import pytest

from tests.fuzz import seeds
from tests.fuzz.targets import TARGETS


@pytest.mark.parametrize("name", TARGETS)
def test_target_invariants_hold_on_mutated_seeds(name):
    rng = random.Random(name)
    for seed in seeds.generate_seeds(name):
        for _ in range(100):
            stream = bytearray(seed)
            for _ in range(rng.randrange(4)):
                stream[rng.randrange(len(stream))] = rng.randrange(256)
            TARGETS[name](bytes(stream))
