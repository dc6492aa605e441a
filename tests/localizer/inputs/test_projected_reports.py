import numpy as np

from jamedge.localizer import locate
from tests.localizer.synthetic_reports import (
    START_S,
    concatenate_tables,
    create_table,
    simulate_reports,
)

JAMMER = np.array([120.0, -80.0])


def test_non_detections_before_jamming_are_ignored(rng):
    reports = simulate_reports(8, JAMMER, rng) | {"time": np.full(8, START_S)}
    earlier = create_table(rng.normal(JAMMER, 50, (9, 2)), [-np.inf] * 9, time=[START_S - 3600] * 9)
    assert locate(concatenate_tables(reports, earlier)) == locate(reports)
