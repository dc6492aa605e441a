import numpy as np
from jamedge_export.localizer import ray_tracing
from jamedge_export.localizer.ray_tracing import FIELD_CELLS, FIELD_HALF_CELLS
from jamedge_export.localizer.town import Town

# The distance of each cell from the jammer's row.
ACROSS_M = (np.indices((FIELD_CELLS, FIELD_CELLS))[0] - FIELD_HALF_CELLS) * 4.0


def trace_flat_town(indoor_depth_m, roof_height_m, mast_m):
    """Trace flat ground with walls along the rows. Seed 0 gives smooth concrete."""
    wall_normal = np.sign(np.gradient(indoor_depth_m)[0]) + 0j
    town = Town(
        cell_m=4.0,
        indoor_depth_m=indoor_depth_m,
        wall_normal=wall_normal,
        ground_m=0 * ACROSS_M,
        surface_m=(indoor_depth_m > 0) * roof_height_m,
    )
    return ray_tracing.trace_field(town, mast_m, np.random.default_rng(0), include_roofs=True)


def test_street_reflections_match_image_method():
    field = trace_flat_town(np.abs(ACROSS_M) - 10, 30.0, 1.5)
    images_m = 20.0 * np.arange(1, 30)  # of a street 20 m wide, seen from 100 m along it
    path_m, bounces = np.hypot(images_m, 100), np.arange(1, 30)
    low, high = (
        2
        * np.sum(
            (ray_tracing.compute_reflectance(images_m / path_m, permittivity) ** bounces)
            * (100 / path_m) ** 2
        )
        for permittivity in (4, 12)
    )
    assert 0.8 * low < field.reflected[FIELD_HALF_CELLS, FIELD_HALF_CELLS + 25] < 1.2 * high


def test_low_building_shadows_and_reflects_only_rays_below_its_top():
    field = trace_flat_town(10 - np.abs(ACROSS_M - 52), 11.5, 21.5)  # from 42 to 62 m, half way up
    direct = field.direct[:, FIELD_HALF_CELLS]
    reflected = field.reflected[:, FIELD_HALF_CELLS - 2 : FIELD_HALF_CELLS + 3].mean(axis=1)
    across_m = ACROSS_M[:, 0]
    shadow = (across_m > 66) & (across_m < 112)  # it ends at twice the far wall's range
    assert (direct[shadow] == 0).all()
    assert (field.detour_m[shadow, FIELD_HALF_CELLS] > 0).all()
    assert (direct[across_m > 128] > 0.99).all()
    assert (reflected[(across_m > 8) & (across_m < 36)] > 0).all()
    assert not reflected[across_m < -8].any()  # that reflection would meet the wall above its top
