import pytest

from tests.formats.messages import NOON_UNIX_S, decode_stream, get_cn0_by_signal

POSITION_RECORD = ("  3924687.7020   301132.7660  5001910.7750", "APPROX POSITION XYZ")


def build_header_records(*pairs):
    return "".join(f"{text:60}{label}\n" for text, label in pairs)


def build_header(*extra_records, version="3.04", system="M", observables=("G    2 L1C S1C",)):
    first = (f"{version:>9}{'':11}{'OBSERVATION DATA':20}{system}", "RINEX VERSION / TYPE")
    label = "SYS / # / OBS TYPES" if version >= "3" else "# / TYPES OF OBSERV"
    return build_header_records(
        first, *((text, label) for text in observables), *extra_records, ("", "END OF HEADER")
    )


def build_observations(*numbers):
    return "".join(" " * 16 if number is None else f"{number:14.3f}  " for number in numbers)


def build_epoch(second, *lines, flag=0, count=None):
    lines = lines or ["G05" + build_observations(1e8, 44)]
    epoch_line = f"> 2025 06 01 12 00{second + 18:11.7f}  {flag}{count or len(lines):3}"
    return "".join(line + "\n" for line in (epoch_line, *lines))


def decode_text(text):
    return decode_stream(text.encode())[0]


def decode_seconds(text):
    return [round(epoch.time - NOON_UNIX_S, 3) for epoch in decode_text(text)]


def test_event_and_cycle_slip_records_give_no_epochs():
    event = ">" + " " * 30 + "4  1\n" + build_header_records(("> 2025 a comment", "COMMENT"))
    text = build_header() + build_epoch(0) + event + build_epoch(1, flag=6) + build_epoch(2, flag=1)
    assert decode_seconds(text) == [0, 2]
    assert decode_stream(text.encode())[1].skipped_bytes == 0


def test_header_records_after_event_apply_to_later_epochs():
    event = ">" + " " * 30 + "4  1\n" + build_header_records(("G    1 S5Q", "SYS / # / OBS TYPES"))
    epochs = decode_text(
        build_header() + build_epoch(0) + event + build_epoch(1, "G05" + build_observations(38))
    )
    assert [get_cn0_by_signal(epoch) for epoch in epochs] == [
        {("G05", "L1"): 44},
        {("G05", "L5"): 38},
    ]


def build_version_2_epoch(second):
    names = [f"G{prn:2}" for prn in range(1, 13)] + ["R 3", " 20"]
    satellite_list = "".join([*names[:12], "\n", " " * 32, *names[12:]])
    epoch_line = f" 25  6  1 12  0{second + 18:11.7f}  0 14{satellite_list}"
    body = "".join(
        f"{build_observations(1e8, 1, 2, 3, 40)}\n{build_observations(30) * (prn < 2)}\n"
        for prn in range(14)
    )
    return f"{epoch_line}\n{body}"


VERSION_2_HEADER = build_header(
    version="2.11", observables=["     6    L1    C1    P1    P2    S1    S2"]
)


def test_version_2_continuation_lines_are_decoded():
    event = " " * 28 + "4  1\n" + build_header_records(("moved", "COMMENT"))
    first, second = decode_text(
        (VERSION_2_HEADER + build_version_2_epoch(0) + event + build_version_2_epoch(1)).rstrip()
    )
    assert first.signals == second.signals
    assert len(first.signals) == 16
    assert get_cn0_by_signal(first).items() >= {
        (("R03", "G1"), 40),
        (("G20", "L1"), 40),
        (("G02", "L2"), 30),
    }


def test_concatenated_files_of_different_versions_are_decoded():
    assert decode_seconds(
        VERSION_2_HEADER
        + build_version_2_epoch(0)
        + build_header()
        + build_epoch(1)
        + VERSION_2_HEADER
        + build_version_2_epoch(2)
    ) == [
        0,
        1,
        2,
    ]


@pytest.mark.parametrize(
    "transform",
    [
        lambda text: text.replace("G05", "G 5"),
        lambda text: text.replace("> 2025", ">2025"),
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\n\n"),
        lambda text: "\ufeffA title\n" + text,
        lambda text: text.replace("S1C ", "S1C\t     "),
        lambda text: text.replace("S1C   ", "S1C\t"),
        lambda text: text.replace(" 44.000", "44.0000"),
        lambda text: text.rstrip(),
    ],
)
def test_nonstandard_formatting_gives_same_epochs(transform):
    text = build_header() + build_epoch(0) + build_epoch(1)
    assert decode_text(transform(text)) == decode_text(text)


@pytest.mark.parametrize("count", [1, 3])
def test_wrong_satellite_count_does_not_lose_records(count):
    lines = [f"G0{prn}" + build_observations(1e8, 44) for prn in (1, 2)]
    epochs = decode_text(
        build_header()
        + "".join(build_epoch(second, *lines, count=count) for second in range(3))
        + build_epoch(3)
    )
    assert [len(epoch.signals) for epoch in epochs] == [2, 2, 2, 1]


def test_zero_blank_or_slipped_phase_is_not_locked():
    slipped = "G04" + f"{1e8:14.3f}1 " + build_observations(30)
    lines = [
        "G01" + build_observations(1e8, 0),
        "G02" + build_observations(0, 31),
        "G03" + build_observations(1e8),
        slipped,
    ]
    (epoch,) = decode_text(
        build_header()
        + build_epoch(
            0, *lines, "G05" + build_observations(1e8, 44), "G06" + build_observations(None, 20)
        )
    )
    locked = {row.sv: row.phase_locked for row in epoch.signals}
    assert locked == {"G02": False, "G04": False, "G05": True, "G06": False}


def test_missing_phase_is_lost_on_weak_signal_and_unknown_on_strong_signal():
    fading = [
        build_epoch(second, "G05" + build_observations(*pair))
        for second, pair in enumerate([(1e8, 44), (0, 25), (0, 44)])
    ]
    epochs = decode_text(build_header() + "".join(fading))
    assert [next(iter(epoch.signals)).phase_locked for epoch in epochs] == [True, False, None]


def test_fractional_seconds_are_preserved():
    assert decode_seconds(build_header() + build_epoch(-3.008)) == [-3.008]


@pytest.mark.parametrize(
    ("system", "time_system", "second"),
    [
        ("M", "GPS", 0),
        ("M", "GLO", 18),
        ("M", "BDT", 14),
        ("R", "", 18),
        ("C", "", 14),
        ("E", "", 0),
    ],
)
def test_time_system_determines_utc_offset(system, time_system, second):
    first = (f"  2025     6     1    12     0   18.0000000     {time_system}", "TIME OF FIRST OBS")
    assert decode_seconds(build_header(first, system=system) + build_epoch(0)) == [second]


@pytest.mark.parametrize(
    ("version", "name", "band"),
    [("3.02", "S1I", "B1"), ("3.04", "S2I", "B1"), ("4.01", "S1X", "L1")],
)
def test_beidou_band_depends_on_version_and_observable(version, name, band):
    text = build_header(version=version, observables=[f"C    1 {name}"]) + build_epoch(
        0, "C07" + build_observations(40)
    )
    assert get_cn0_by_signal(decode_text(text)[0]) == {("C07", band): 40}


def test_scale_factor_divides_cn0():
    text = build_header(("G   10   1 S1C", "SYS / SCALE FACTOR")) + build_epoch(
        0, "G05" + build_observations(1e8, 445)
    )
    assert get_cn0_by_signal(decode_text(text)[0]) == {("G05", "L1"): 44.5}


def test_outlying_or_invalid_date_affects_only_its_epoch():
    middle = build_epoch(1).replace("2025", "2085") + build_epoch(2).replace(" 06 ", " 16 ")
    seconds = decode_seconds(build_header() + build_epoch(0) + middle + build_epoch(3))
    assert (len(seconds), seconds[0], seconds[-1]) == (3, 0, 3)


def test_truncated_or_corrupt_epoch_gives_no_partial_signals():
    lines = [f"G0{prn}" + build_observations(1e8, 44) for prn in range(1, 7)]
    complete, corrupt = build_epoch(0, *lines), build_epoch(1, *lines[:2], *["?&!" + lines[0]] * 4)
    epochs, decoder = decode_stream(
        (build_header() + complete + corrupt + build_epoch(2, *lines)[:-80]).encode()
    )
    assert [epoch.signals and len(epoch.signals) for epoch in epochs] == [6, None]
    assert decoder.skipped_bytes > 300


def test_epoch_with_missing_records_is_dropped():
    lines = [f"G0{prn}" + build_observations(1e8, 44) for prn in range(1, 7)]
    epochs = decode_text(
        build_header()
        + build_epoch(0, *lines)
        + build_epoch(1, *lines[:2], count=6)
        + build_epoch(5, *lines)
    )
    assert [len(epoch.signals) for epoch in epochs] == [6, 6]


@pytest.mark.parametrize(
    ("extra_records", "sigma_m"),
    [
        ([("GEODETIC", "MARKER TYPE")], 30),
        ([], 1000),
        ([("GROUND_CRAFT", "MARKER TYPE")], None),
        ([("GEODETIC", "MARKER TYPE"), ("Geo++ RINEX Logger", "PGM / RUN BY / DATE")], None),
    ],
)
def test_marker_type_determines_position_sigma(extra_records, sigma_m):
    position = decode_text(build_header(POSITION_RECORD, *extra_records) + build_epoch(0))[
        0
    ].position
    assert (position and position.sigma_m) == sigma_m


def test_start_moving_event_clears_header_position():
    epochs = decode_text(
        build_header(POSITION_RECORD) + build_epoch(0) + ">" + " " * 30 + "2  0\n" + build_epoch(1)
    )
    assert [epoch.position is None for epoch in epochs] == [False, True]
