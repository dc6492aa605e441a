import numpy as np
import pytest

from jamedge.simulate import jammer
from jamedge.simulate.inject import convert_i0_n0_to_drop_db


def test_each_profile_reaches_the_requested_drop():
    wander_db = jammer.generate_wander(np.random.default_rng(0), 3000, 5, 12)
    for profile_db in (
        jammer.generate_drive_by(99, 12, 5),
        jammer.generate_ramp(99, 12, 0.5),
        jammer.generate_bursts(99, 12, 2, 3),
        wander_db,
    ):
        assert convert_i0_n0_to_drop_db(profile_db).max() == pytest.approx(12, abs=0.01)
    assert convert_i0_n0_to_drop_db(wander_db).min() == pytest.approx(5, abs=0.01)
