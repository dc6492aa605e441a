"""Scheduling of reports, and the choice and revision of their positions."""

import math
from collections import deque
from collections.abc import Callable
from datetime import datetime
from typing import NamedTuple

from jamedge.core.epoch import Position, validate_position
from jamedge.core.power import convert_i0_n0_to_rss_dbw
from jamedge.core.report import PowerEstimate, Report
from jamedge.monitor.position_privacy import CELL_SIGMA_M, coarsen_position
from jamedge.monitor.position_tracker import (
    FIX_SIGMA_M,
    HOST_SIGMA_M,
    PositionEstimate,
    PositionTracker,
    compute_local_distance_m,
)
from jamedge.report.record import generate_boot_id

REVISION_WINDOW_S = 600  # a report is final after this long, with or without a new fix
_QUIET_PARKED_INTERVAL_S = 60
_QUIET_MOVING_INTERVAL_S = 10
_POST_ALARM_S = 30  # quiet reports stay frequent and precise this long after an alarm
# After `_STEADY_AFTER_S` of an alarm, a parked device reports every `_STEADY_INTERVAL_S`, or when
# the power changes by `_STEADY_CHANGE_DB`.
_STEADY_AFTER_S = 300
_STEADY_INTERVAL_S = 10
_STEADY_CHANGE_DB = 3.0

_SURVEYED_SIGMA_M = 3.0  # for a position read from a map
_MOTION_CHECK_INTERVAL_S = 5

_DuePowers = list[tuple[PowerEstimate, bool]]  # each with whether it is an onset


class _ProvisionalReports(NamedTuple):
    """The reports of a second that had no fix."""

    reports: list[Report]
    created_s: int
    is_precise: bool
    is_from_host: bool


class ReportBuilder:
    """Builds the reports of one receiver. The arguments are those of `Monitor`.

    A surveyed `position` is always used, and never coarsened. Otherwise `private` gives only the
    centre of a 1 km cell, except around jamming.
    """

    def __init__(
        self,
        device: str = "",
        position: Position | None = None,
        private: bool = False,
        host_clock: Callable[[], datetime | None] | None = None,
    ) -> None:
        self._device = device
        self._is_private = private and position is None
        self._host_clock = host_clock
        self._surveyed: PositionEstimate | None = None
        if position:
            validate_position(position)
            sigma_m = position.sigma_m or _SURVEYED_SIGMA_M
            self._surveyed = PositionEstimate(lat=position.lat, lon=position.lon, sigma_m=sigma_m)
        self._boot_id = generate_boot_id()
        self._sequence = 0
        self._receiver = PositionTracker(FIX_SIGMA_M)
        self._host = PositionTracker(HOST_SIGMA_M)
        self._provisional: deque[_ProvisionalReports] = deque()
        self._now_s = 0
        self._next_check_s = 0  # unjammed seconds before this one return early
        self._last_quiet_report_s = -math.inf
        self._last_jammed_s = -math.inf
        self._alarm_start_s: int | None = None
        self._last_reported: dict[str, tuple[int, PowerEstimate]] = {}  # by band, in this alarm

    def are_reports_final(self, elapsed_s: int) -> bool:
        """Return whether it is certain that no second after `elapsed_s` revises a report."""
        return elapsed_s >= self._now_s and not self._provisional

    def set_host_position(self, position: Position) -> None:
        """Set the host's current fix, which is used while its error is below the receiver's."""
        validate_position(position)
        self._host.fix, self._host.fix_s = position, self._now_s
        self._host.update_motion()

    def build_reports(
        self,
        time: datetime | None,
        elapsed_s: int,
        fix: Position | None,
        jammed: bool,
        estimate_powers: Callable[[], list[PowerEstimate]],
    ) -> tuple[Report, ...]:
        """Return the reports of one second. `estimate_powers` is called only if one may be due."""
        self._now_s = elapsed_s
        revisions: tuple[Report, ...] = ()
        if fix is not None:
            if self._provisional:
                revisions = self._revise_positions(fix)
            self._receiver.fix, self._receiver.fix_s = fix, elapsed_s
        if elapsed_s < self._next_check_s and not jammed:
            return revisions
        self._receiver.update_motion()
        self._expire_provisional_reports()
        due = self._select_due_powers(jammed, estimate_powers)
        return revisions + self._create_reports(time, due) if due else revisions

    def _select_due_powers(
        self, jammed: bool, estimate_powers: Callable[[], list[PowerEstimate]]
    ) -> _DuePowers:
        now_s = self._now_s
        if jammed:
            self._last_jammed_s = now_s
            self._alarm_start_s = now_s if self._alarm_start_s is None else self._alarm_start_s
        elif self._alarm_start_s is not None:  # the end of an alarm is reported immediately
            self._alarm_start_s, self._last_quiet_report_s = None, -math.inf
            self._last_reported.clear()
        until_quiet_s = self._last_quiet_report_s + self._get_quiet_interval_s() - now_s
        idle_s = 0 if jammed else int(max(0, min(until_quiet_s, _MOTION_CHECK_INTERVAL_S)))
        self._next_check_s = now_s + idle_s
        if until_quiet_s > 0 and not jammed:
            return []
        due, is_steady = [], self._is_steady()
        for power in estimate_powers():
            if not power.jammed:
                if until_quiet_s <= 0:
                    due.append((power, False))
                    self._last_quiet_report_s = now_s
            elif not is_steady or self._has_changed(power):
                due.append((power, power.band not in self._last_reported))
                self._last_reported[power.band] = now_s, power
        return due

    def _is_moving(self) -> bool:
        return self._surveyed is None and (self._receiver.is_moving or self._host.is_moving)

    def _is_around_jamming(self) -> bool:
        return self._now_s - self._last_jammed_s <= _POST_ALARM_S

    def _get_quiet_interval_s(self) -> int:
        # Frequent reports from a private device would reveal when it crosses a cell boundary.
        is_frequent = self._is_moving() and (not self._is_private or self._is_around_jamming())
        return _QUIET_MOVING_INTERVAL_S if is_frequent else _QUIET_PARKED_INTERVAL_S

    def _is_steady(self) -> bool:
        start_s = self._alarm_start_s
        is_long = start_s is not None and self._now_s - start_s >= _STEADY_AFTER_S
        return is_long and not self._is_moving()

    def _has_changed(self, power: PowerEstimate) -> bool:
        if power.band not in self._last_reported:
            return True
        last_s, last_power = self._last_reported[power.band]
        change_db = abs(power.i0_n0_db - last_power.i0_n0_db)
        return self._now_s - last_s >= _STEADY_INTERVAL_S or change_db >= _STEADY_CHANGE_DB

    def _create_reports(self, time: datetime | None, due: _DuePowers) -> tuple[Report, ...]:
        if time is None and self._host_clock:
            time = self._host_clock()
        position = self._surveyed or self._receiver.estimate_position(self._now_s)
        is_final = bool(self._surveyed or (position and self._receiver.fix_s == self._now_s))
        host_position = None if self._surveyed else self._host.estimate_position(self._now_s)
        if host_position and (position is None or host_position.sigma_m < position.sigma_m):
            position = host_position
        is_precise = self._is_around_jamming()
        lat = lon = pos_sigma_m = None
        if position:
            disclosed = self._apply_privacy(position, is_precise)
            lat, lon, pos_sigma_m = disclosed.lat, disclosed.lon, disclosed.sigma_m
        reports = [
            Report(
                time=time,
                device=self._device,
                band=power.band,
                lat=lat,
                lon=lon,
                pos_sigma_m=pos_sigma_m,
                rss_db=convert_i0_n0_to_rss_dbw(power.i0_n0_db),
                sigma_db=power.sigma_db,
                bound=power.bound,
                i0_n0_db=power.i0_n0_db,
                jammed=power.jammed,
                onset=is_onset,
                boot_id=self._boot_id,
                sequence=sequence,
            )
            for sequence, (power, is_onset) in enumerate(due, self._sequence)
        ]
        self._sequence += len(reports)
        if not is_final:
            is_from_host = host_position is not None and position is host_position
            self._provisional.append(
                _ProvisionalReports(reports, self._now_s, is_precise, is_from_host)
            )
        return tuple(reports)

    def _expire_provisional_reports(self) -> None:
        provisional = self._provisional
        while provisional and self._now_s - provisional[0].created_s > REVISION_WINDOW_S:
            provisional.popleft()

    def _revise_positions(self, fix: Position) -> tuple[Report, ...]:
        """Move the reports created since the last fix onto the path from that fix to `fix`."""
        self._expire_provisional_reports()
        revisions = []
        for reports, created_s, is_precise, is_from_host in self._provisional:
            interpolated = self._receiver.interpolate_position(created_s, fix, self._now_s)
            position = self._apply_privacy(interpolated, is_precise)
            if _is_improvement(position, reports[0], is_from_host):  # all have the same position
                revisions += [
                    report._replace(
                        lat=position.lat, lon=position.lon, pos_sigma_m=position.sigma_m, revision=1
                    )
                    for report in reports
                ]
        self._provisional.clear()
        return tuple(revisions)

    def _apply_privacy(self, position: PositionEstimate, is_precise: bool) -> PositionEstimate:
        """Return the position that a report may disclose. Every position passes through here."""
        # A stale fix is of little use to the hub, and may be from far outside the jammed area.
        if not self._is_private or (is_precise and position.sigma_m < CELL_SIGMA_M):
            return position
        return coarsen_position(position)


def _is_improvement(position: PositionEstimate, report: Report, is_from_host: bool) -> bool:
    """Return whether `position` is enough better than that of `report` to justify a revision."""
    if report.lat is None or report.lon is None or report.pos_sigma_m is None:
        return True
    if is_from_host:
        return position.sigma_m < report.pos_sigma_m
    shift_m = compute_local_distance_m(position, Position(report.lat, report.lon))
    return shift_m > position.sigma_m / 2 or position.sigma_m < report.pos_sigma_m / 1.5
