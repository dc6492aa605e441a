from datetime import timedelta

import pytest

from jamedge.core.epoch import Position
from jamedge.core.errors import InputError
from jamedge.core.geodesy import METRES_PER_DEGREE
from jamedge.core.report import PowerEstimate
from jamedge.core.verdict import Verdict
from jamedge.monitor.final_reports import iterate_final_reports
from jamedge.monitor.position_tracker import compute_local_distance_m
from jamedge.monitor.report_builder import REVISION_WINDOW_S, ReportBuilder
from jamedge.report.record import latest
from tests.report.samples import START

HOME = Position(60.123456, 24.654321, 3.0)


def get_driving_fix(second):
    return Position(HOME.lat + 20 * second / METRES_PER_DEGREE, HOME.lon, 3.0)


def generate_verdicts(
    builder, count, jammed=(), get_fix=lambda _: HOME, without_fix=None, get_level_db=lambda _: 12.0
):
    """Verdicts of a two-band receiver that has no fix in `without_fix`, by default while jammed."""
    for second in range(count):
        is_jammed = second in jammed
        quiet = PowerEstimate("L5", -5.0, 1.0, "upper", False)
        main = (
            PowerEstimate("L1", get_level_db(second), 1.0, "exact", True)
            if is_jammed
            else quiet._replace(band="L1")
        )
        fix = (
            None if second in (jammed if without_fix is None else without_fix) else get_fix(second)
        )
        time = START + timedelta(seconds=second)
        reports = builder.build_reports(time, second, fix, is_jammed, [main, quiet].copy)
        yield Verdict(time, second, "jammed" if is_jammed else "clear", 0.0, reports=reports)


def collect_reports(builder, *args, **options):
    return [
        report
        for verdict in generate_verdicts(builder, *args, **options)
        for report in verdict.reports
    ]


def get_second(report):
    return int((report.time - START).total_seconds())


def test_a_parked_device_reports_each_minute_and_each_second_under_jamming():
    reports = collect_reports(ReportBuilder("north"), 200, range(70, 75), without_fix=())
    assert [get_second(report) for report in reports if report.jammed] == [70, 71, 72, 73, 74]
    assert [get_second(report) for report in reports if report.onset] == [70]
    assert [get_second(report) for report in reports if report.band == "L5"] == [
        0,
        60,
        75,
        135,
        195,
    ]
    assert [report.sequence for report in reports] == list(range(len(reports)))
    assert {(report.device, report.lat, report.pos_sigma_m) for report in reports} == {
        ("north", HOME.lat, 3.0)
    }


def test_power_is_estimated_only_when_due_and_no_signal_gives_no_report():
    builder, measured_seconds = ReportBuilder(), []
    assert not any(builder.build_reports(None, second, HOME, False, list) for second in range(100))
    for second in range(100, 200):
        quiet = [PowerEstimate("L1", -5.0, 1.0, "upper", False)]
        builder.build_reports(
            None, second, HOME, False, lambda s=second, q=quiet: measured_seconds.append(s) or q
        )
    assert measured_seconds == [100, 160]


def test_steady_jamming_is_decimated_until_power_changes():
    reports = collect_reports(
        ReportBuilder(),
        400,
        range(400),
        without_fix=(),
        get_level_db=lambda s: 20 if s >= 333 else 12,
    )
    assert [get_second(report) for report in reports if report.jammed][298:305] == [
        298,
        299,
        309,
        319,
        329,
        333,
        343,
    ]


def test_a_jammed_car_reports_at_once_and_is_then_revised_onto_its_track():
    reports = collect_reports(ReportBuilder(), 100, range(30, 60), get_driving_fix)
    first = [report for report in reports if report.jammed and not report.revision]
    assert {report.lat for report in first} == {get_driving_fix(29).lat}
    for report in first:
        assert report.pos_sigma_m == pytest.approx(
            compute_local_distance_m(report, get_driving_fix(get_second(report))), rel=0.05
        )
    final = [report for report in latest(reports) if report.jammed]
    assert [(get_second(report), report.revision) for report in final] == [
        (s, 1) for s in range(30, 60)
    ]
    assert (
        max(
            compute_local_distance_m(report, get_driving_fix(get_second(report)))
            for report in final
        )
        < 0.01
    )
    assert final[0].pos_sigma_m < final[15].pos_sigma_m > final[-1].pos_sigma_m


def test_u_turn_under_jamming_is_interpolated_beyond_last_fix():
    def get_u_turn_fix(second):
        return get_driving_fix(min(second, 120 - second))

    reports = collect_reports(ReportBuilder(), 100, range(40, 81), get_u_turn_fix)
    (turning,) = [
        report for report in latest(reports) if report.jammed and get_second(report) == 60
    ]
    assert compute_local_distance_m(turning, get_driving_fix(60)) < 0.7 * compute_local_distance_m(
        get_driving_fix(39), get_driving_fix(60)
    )


def test_parked_position_error_is_under_40_m_after_an_hour():
    reports = collect_reports(ReportBuilder(), 3700, range(100, 3700))
    assert 20 < reports[-1].pos_sigma_m < 40


def test_interpolation_across_date_line_is_exact():
    def get_fix(second):
        return Position(0.0, (179.999 + 1e-4 * second + 180) % 360 - 180)

    reports = latest(collect_reports(ReportBuilder(), 30, range(5, 20), get_fix))
    assert (
        max(compute_local_distance_m(report, get_fix(get_second(report))) for report in reports)
        < 0.01
    )


def test_reports_before_first_fix_are_revised_to_that_fix():
    reports = collect_reports(ReportBuilder(), 20, range(10))
    assert reports[0].lat is None
    assert {report.lat for report in latest(reports)} == {HOME.lat}


def test_surveyed_position_is_never_coarsened_or_revised():
    reports = collect_reports(
        ReportBuilder("", Position(1.5, 2.5), private=True), 100, range(30, 60), get_driving_fix
    )
    assert {(report.lat, report.lon, report.revision) for report in reports} == {(1.5, 2.5, 0)}
    with pytest.raises(InputError, match="not on Earth"):
        ReportBuilder(position=Position(91, 0))


def test_host_position_is_used_once_its_error_is_smaller():
    builder, reports = ReportBuilder(), []
    for verdict in generate_verdicts(builder, 60, range(30, 60), get_driving_fix):
        reports += [report for report in verdict.reports if report.jammed]
        builder.set_host_position(
            get_driving_fix(verdict.elapsed_s)._replace(lon=24.655, sigma_m=60.0)
        )
    assert (reports[0].lon, reports[-1].lon) == (HOME.lon, 24.655)
    assert max(report.pos_sigma_m for report in reports) < 70


def test_a_private_device_is_precise_only_around_jamming():
    reports = collect_reports(
        ReportBuilder(private=True), 600, range(200, 215), get_driving_fix, [*range(200, 215), 60]
    )
    precise = [report for report in reports if report.lon == pytest.approx(HOME.lon, abs=1e-6)]
    assert {get_second(report) for report in precise} == {*range(200, 216), 225, 235}
    coarse = [report for report in reports if report not in precise]
    assert len(coarse) > 15
    for report in coarse:
        assert round(report.lat * 1000) % 10 == 5
        assert report.pos_sigma_m == 500
        assert compute_local_distance_m(report, get_driving_fix(get_second(report))) < 800


def test_a_private_car_parked_at_home_gives_only_its_cell():
    cells = {
        (report.lat, report.lon, report.pos_sigma_m)
        for home in (HOME, Position(60.1289, 24.6701, 9.0))
        for report in collect_reports(
            ReportBuilder(private=True), 2000, get_fix=lambda _, home=home: home
        )
    }
    assert len(cells) == 1


def test_private_device_does_not_disclose_stale_fix():
    reports = collect_reports(
        ReportBuilder(private=True), 500, range(400, 500), get_driving_fix, range(20, 500)
    )
    assert HOME.lon not in {report.lon for report in reports}


def test_host_clock_is_used_only_without_receiver_date():
    host_time = START + timedelta(days=1)
    builder = ReportBuilder(host_clock=lambda: host_time)
    estimate_powers = [PowerEstimate("L1", 12.0, 1.0, "exact", True)].copy
    assert builder.build_reports(None, 0, None, True, estimate_powers)[0].time == host_time
    assert builder.build_reports(START, 1, None, True, estimate_powers)[0].time == START


def test_each_start_has_its_own_boot_id():
    assert len({collect_reports(ReportBuilder(), 1)[0].boot_id for _ in range(50)}) == 50


@pytest.mark.parametrize("consume", [list, iter])
def test_final_reports_are_the_last_revisions_in_order(consume):
    builder, jammed = ReportBuilder(), [*range(30, 60), *range(100, 900), *range(980, 1000)]
    final = list(
        iterate_final_reports(
            consume(generate_verdicts(builder, 1000, jammed, get_driving_fix)), builder
        )
    )
    expected = latest(collect_reports(ReportBuilder(), 1000, jammed, get_driving_fix))
    assert [report._replace(boot_id=0) for report in final] == [
        report._replace(boot_id=0) for report in expected
    ]
    assert (
        min(get_second(report) for report in final if report.revision and get_second(report) > 60)
        == 900 - REVISION_WINDOW_S
    )
