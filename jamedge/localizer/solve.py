"""`locate`: the position of one stationary jammer."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from jamedge.core.errors import InputError
from jamedge.localizer.array_types import Floats
from jamedge.localizer.estimate import Estimate, Status, create_estimate
from jamedge.localizer.estimators import baselines, geometry, selection
from jamedge.localizer.estimators.posterior import Posterior
from jamedge.localizer.inputs.columns import ReportColumns
from jamedge.localizer.inputs.conversion import ReportInput, convert_to_columns
from jamedge.localizer.inputs.local_frame import LocalFrame, compute_distances
from jamedge.localizer.inputs.observations import MERGE_CELL_M, Observations
from jamedge.localizer.inputs.projected_reports import ProjectedReports
from jamedge.localizer.method_names import MethodName

Estimator = Callable[[Floats, Floats], Posterior]  # from the detections' `xy_m` and `rss_db`
BASELINE_ESTIMATORS: dict[str, Callable[..., Posterior]] = {
    "strongest": baselines.estimate_strongest,
    "centroid": baselines.estimate_centroid,
    "mle": baselines.estimate_mle,
}


def locate(reports: ReportInput, method: MethodName | Estimator = "default") -> Estimate:
    """Locate one stationary jammer, in the band with the most detections.

    The same reports always give the same estimate. For several jammers, or a moving one, use
    `jamedge.localizer.find_jammers`.

    Args:
        reports: `Report` objects, a data frame, or a mapping from column name to values. The
            required columns are `rss_db`, and either `lat` and `lon` or `x_m` and `y_m`; metres
            take precedence. `rss_db` may be on any dB scale, and -inf is a non-detection. The
            optional columns are `bound`, `sigma_db`, `pos_sigma_m`, `device`, `band`, `time`,
            `jammed`, `boot_id`, `sequence` and `revision`, as in `Report`. Rows with no position
            or no level are skipped.
        method: "default" selects an estimator by the number and geometry of the reports, and is
            robust to outliers. "strongest", "centroid" and "mle" are the baselines of Nardin et
            al. (2023), which are not. A function receives the detections' positions in local
            metres, of shape (n, 2), and their levels, and returns a `Posterior`.

    Returns:
        The estimate. If the reports determine no position, its `status` gives the reason.

    Raises:
        InputError: `method` is unknown, a required column is missing, columns differ in length,
            or a value is invalid.
    """
    if isinstance(method, str) and method != "default" and method not in BASELINE_ESTIMATORS:
        raise InputError(
            f"method {method!r} is not one of default, {', '.join(BASELINE_ESTIMATORS)}"
        )
    columns = convert_to_columns(reports)
    if not columns.detected.any():
        status: Status = "no_jammer" if len(columns) else "no_reports"
        return Estimate(status=status, geographic=columns.geographic)
    return locate_stationary_jammer(ProjectedReports(columns=_select_main_band(columns)), method)


def locate_stationary_jammer(
    reports: ProjectedReports, method: MethodName | Estimator = "default"
) -> Estimate:
    """Locate the jammer in `reports`, which must be of one band and include a detection."""
    reports = reports.restrict_to_jamming_interval()
    columns, frame, observations = reports.columns, reports.frame, reports.observations
    if method == "default":
        inliers = geometry.remove_position_outliers(observations)
        estimate = _run_default_method(inliers, frame, columns.has_jammed_column)
    else:
        estimator = BASELINE_ESTIMATORS[method] if isinstance(method, str) else method
        status = _classify_position_count(observations)
        posterior = (
            estimator(reports.xy_m[columns.detected], columns.rss_db[columns.detected])
            if status == "ok"
            else geometry.create_underdetermined_posterior(observations)
        )
        estimate = create_estimate(
            status, posterior, frame, method=method if isinstance(method, str) else ""
        )
    return replace(
        estimate,
        witnesses=int(observations.detected.sum()),
        devices=observations.detecting_device_count,
    )


def _select_main_band(columns: ReportColumns) -> ReportColumns:
    if (columns.band == columns.band[0]).all():
        return columns
    bands, counts = np.unique(columns.band[columns.detected], return_counts=True)
    return columns[columns.band == bands[counts.argmax()]]


def _classify_position_count(observations: Observations) -> Status:
    """Return "ok" for detections at three or more positions. Adjacent devices count as one."""
    xy_m, remaining = observations.xy_m, observations.detected
    min_separation_m = MERGE_CELL_M if observations.pos_sigma_m.any() else 0.1
    for status in ("one_place", "too_few"):
        remaining &= compute_distances(xy_m, xy_m[remaining.argmax()]) > min_separation_m
        if not remaining.any():
            return status
    return "ok"


def _run_default_method(
    observations: Observations, frame: LocalFrame, is_jamming_confirmed: bool
) -> Estimate:
    status = _classify_position_count(observations)
    if status != "ok" and np.count_nonzero(~observations.detected) < 3:
        posterior = geometry.create_underdetermined_posterior(observations)
        return create_estimate(status, posterior, frame, method="nearest")
    result = selection.estimate_position(observations)
    posterior, mirrors_m = result.posterior, None
    if not is_jamming_confirmed and geometry.is_consistent_with_noise(observations, posterior):
        status = "no_jammer"
        radius95_m = max(posterior.radius95_m, geometry.TYPICAL_RANGE_M)
        posterior = Posterior.from_circle(posterior.point_estimate_m, radius95_m)
    elif status == "ok" and (
        ambiguity := geometry.find_side_ambiguity(result.observations, posterior)
    ):
        status, posterior, mirrors_m = "mirror", ambiguity.posterior, ambiguity.mirrors_m
    return create_estimate(status, posterior, frame, method=result.method, mirrors_m=mirrors_m)
