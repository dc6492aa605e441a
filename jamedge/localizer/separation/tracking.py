"""Tracking of moving jammers: locate in short windows, link the fixes, and smooth each track."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from jamedge.localizer.array_types import Floats, Ints
from jamedge.localizer.estimate import Estimate, create_estimate
from jamedge.localizer.estimators.posterior import Posterior
from jamedge.localizer.inputs.columns import ReportColumns
from jamedge.localizer.inputs.local_frame import LocalFrame, compute_distances
from jamedge.localizer.inputs.projected_reports import ProjectedReports
from jamedge.localizer.separation.splitter import split_by_peak
from jamedge.localizer.solve import locate_stationary_jammer

_MAX_FIXES = 60  # in one episode
_MAX_PROBE_WINDOWS = 8  # these are solved first, because most jammers are stationary
_MIN_WINDOW_S = 3.0
_MAX_SPEED_MPS = 45.0
_ACCELERATION_NOISE = 1.0  # m/s per √s, as for a car in traffic
_SIGMAS_PER_RADIUS95 = 2.45


class Fix(NamedTuple):
    time_s: float
    xy_m: Floats
    radius_m: float
    estimate: Estimate


class MovingJammer(NamedTuple):
    columns: ReportColumns  # the reports assigned to it
    fixes: list[Fix]


def track_moving_jammers(episode: ProjectedReports) -> tuple[list[MovingJammer], ProjectedReports]:
    """Return the jammers that move during `episode`, and the reports not assigned to them."""
    columns, frame, windows = episode.columns, episode.frame, _split_into_windows(episode.columns)
    probe_windows = windows[:: len(windows) // _MAX_PROBE_WINDOWS + 1]
    if len(windows) < 3:
        return [], episode
    # Parked devices have the same errors in every window, so a smaller shift indicates motion.
    observations = episode.observations
    are_devices_parked = (
        columns.device.min() >= 0
        and observations.detected.sum() < 1.5 * observations.detecting_device_count
    )
    is_moving = partial(_is_moving, min_spread_radii=0.35 if are_devices_parked else 0.7)
    if not any(map(is_moving, _link_fixes(_compute_fixes(probe_windows, frame)))):
        return [], episode
    tracks = [track for track in _link_fixes(_compute_fixes(windows, frame)) if len(track) >= 3]
    if not any(map(is_moving, tracks)):
        return [], episode
    assignment = _assign_reports(episode, tracks)
    moving_indices = [
        i
        for i, track in enumerate(tracks)
        if is_moving(track) and columns.detected[assignment == i].any()
    ]
    jammers = [
        MovingJammer(columns[assignment == i], _smooth_track(tracks[i], frame))
        for i in moving_indices
    ]
    return jammers, episode[~np.isin(assignment, moving_indices)]


def _stack_fixes(track: list[Fix]) -> tuple[Floats, Floats]:
    return np.array([fix.time_s for fix in track]), np.array([fix.xy_m for fix in track])


def _assign_reports(reports: ProjectedReports, tracks: list[list[Fix]]) -> Ints:
    """Return the index of the track that was nearest to each report at its time."""
    xy_m, time_s = reports.xy_m, np.nan_to_num(reports.columns.time_s)
    gaps_m = []
    for track in tracks:
        fix_s, fix_m = _stack_fixes(track)
        interpolated_m = np.column_stack([np.interp(time_s, fix_s, axis) for axis in fix_m.T])
        extrapolation_s = np.abs(time_s - np.clip(time_s, fix_s[0], fix_s[-1]))
        gaps_m.append(compute_distances(xy_m, interpolated_m) + _MAX_SPEED_MPS * extrapolation_s)
    assignment: Ints = np.argmin(gaps_m, axis=0)
    return assignment


def _count_detecting_devices(columns: ReportColumns) -> int:
    """Return a lower bound: unnamed reports may be from one device, unless they share a second."""
    named, detected = columns.device >= 0, columns.detected
    counts_per_second = np.unique(columns.time_s[detected & ~named] // 1, return_counts=True)[1]
    devices = np.sort(columns.device[detected & named])  # `np.unique` is many times slower
    return int(np.count_nonzero(np.diff(devices, prepend=-1)) + counts_per_second.max(initial=0))


def _split_into_windows(columns: ReportColumns) -> list[ReportColumns]:
    """Return the equal time windows that have the three detecting devices needed for a fix."""
    columns = columns[~np.isnan(columns.time_s)]
    if _count_detecting_devices(columns) < 3:
        return []
    detection_s = columns.time_s[columns.detected]
    window_s = max(_MIN_WINDOW_S, float(np.ptp(detection_s)) / (_MAX_FIXES - 0.01))
    window_index = (columns.time_s - detection_s.min()) // window_s
    windows = columns.split_by_group(window_index.clip(-1, _MAX_FIXES).astype(np.int8) + 1)
    return [window for window in windows if _count_detecting_devices(window) >= 3]


def _compute_fixes(windows: list[ReportColumns], frame: LocalFrame) -> Iterator[list[Fix]]:
    for window in windows:
        fixes = []
        for part in split_by_peak(ProjectedReports(columns=window)):
            reports = _select_latest_reports(part)
            estimate = locate_stationary_jammer(reports)
            if estimate.status in ("ok", "mirror") and estimate.radius95_m is not None:
                time_s = float(reports.columns.time_s[reports.columns.detected].mean())
                xy_m = frame.to_metres(np.array(estimate.point))
                fixes.append(Fix(time_s, xy_m, estimate.radius95_m + 1, estimate))
        yield fixes


def _select_latest_reports(window: ProjectedReports) -> ProjectedReports:
    """Limit the effect of motion: keep the last `_MIN_WINDOW_S`, if it has 60% of the devices."""
    detected, time_s = window.columns.detected, window.columns.time_s
    latest = window[~detected | (time_s[detected].max() - time_s < _MIN_WINDOW_S)]
    min_device_count = 0.6 * _count_detecting_devices(window.columns)
    return latest if _count_detecting_devices(latest.columns) >= min_device_count else window


def _link_fixes(fixes_by_window: Iterator[list[Fix]]) -> list[list[Fix]]:
    """Append fixes to tracks greedily, nearest first, within the limit of `_MAX_SPEED_MPS`."""
    tracks: list[list[Fix]] = []
    for fixes in fixes_by_window:
        pairs = [
            (gap_m, i, j)
            for i, fix in enumerate(fixes)
            for j, (*_, last) in enumerate(tracks)
            if (gap_m := float(compute_distances(fix.xy_m, last.xy_m)))
            < fix.radius_m + last.radius_m + _MAX_SPEED_MPS * (fix.time_s - last.time_s)
        ]
        track_by_fix: dict[int, int] = {}
        for _, i, j in sorted(pairs):
            if i not in track_by_fix and j not in track_by_fix.values():
                track_by_fix[i] = j
                tracks[j].append(fixes[i])
        tracks += [[fix] for i, fix in enumerate(fixes) if i not in track_by_fix]
    return tracks


def _is_moving(track: list[Fix], min_spread_radii: float) -> bool:
    """Return whether no point is within most fixes' radii, or they travel far in small steps."""
    xy_m, radius_m = _stack_fixes(track)[1], np.array([fix.radius_m for fix in track])
    median_m = np.median(xy_m, axis=0)
    candidates_m = np.vstack([xy_m, median_m])
    outlier_count = (
        (compute_distances(candidates_m[:, None], xy_m) > 1.3 * radius_m).sum(axis=1).min()
    )
    if len(track) < 5:
        return bool(outlier_count >= 2)
    spread_m = np.median(compute_distances(xy_m, median_m))
    step_m = np.median(compute_distances(xy_m[1:], xy_m[:-1]))
    return bool(
        outlier_count >= max(2, len(track) / 5)
        or spread_m > max(min_spread_radii * np.median(radius_m), 1.3 * step_m)
    )


def _smooth_track(track: list[Fix], frame: LocalFrame) -> list[Fix]:
    """Smooth by least squares, with a penalty on acceleration.

    Each fix keeps its radius, because its error is mostly shadowing, which adjacent fixes share.
    """
    time_s, xy_m = _stack_fixes(track)
    weights = np.diag([(_SIGMAS_PER_RADIUS95 / fix.radius_m) ** 2 for fix in track])
    step_s = np.maximum(np.diff(time_s), 0.1)[:, None]
    penalty = np.diff(np.diff(np.eye(len(track)), axis=0) / step_s, axis=0)
    penalty /= _ACCELERATION_NOISE * np.sqrt((step_s[1:] + step_s[:-1]) / 2)
    smoothed_m = np.linalg.solve(weights + penalty.T @ penalty, weights @ xy_m)
    fixes = []
    for fix, point_m in zip(track, smoothed_m, strict=True):
        moved = create_estimate("ok", Posterior.from_circle(point_m, fix.radius_m), frame)
        estimate = replace(
            fix.estimate, point=moved.point, region=moved.region, radius95_m=moved.radius95_m
        )
        fixes.append(fix._replace(xy_m=point_m, estimate=estimate))
    return fixes
