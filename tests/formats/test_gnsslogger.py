import pytest

from jamedge import Agc, Position
from tests.formats.messages import NOON_UNIX_S, decode_stream, get_cn0_by_signal

# Fewer columns than any real version, in another order, and one with a space before its name.
HEADER = (
    "# Version: v3 Platform: 14 Manufacturer: Google Model: Pixel 7\n"
    "# Raw,ElapsedRealtimeMillis,FullBiasNanos,TimeNanos, Svid,Cn0DbHz,ConstellationType,"
    "CarrierFrequencyHz,AccumulatedDeltaRangeState,HardwareClockDiscontinuityCount,AgcDb\n"
)
BIAS_NS = -(NOON_UNIX_S - 315_964_800 + 18 - 100) * 10**9


def build_raw_row(
    second,
    svid=5,
    cn0=40,
    system=1,
    frequency_hz="1575420030",
    adr=1,
    discontinuities=0,
    agc="",
    bias=BIAS_NS,
):
    time_ns = (second + 100) * 10**9
    signal = f"{svid},{cn0},{system},{frequency_hz}"
    return f"Raw,777,{bias},{time_ns},{signal},{adr},{discontinuities},{agc}\n"


def build_agc_row(second, gain_db, frequency_hz=1575420000):
    return f"Agc,0,{(second + 100) * 10**9},,,{BIAS_NS},0,0,,,0,{gain_db},{frequency_hz},1\n"


def build_fix_row(second, provider="GPS", sigma_m=4.0):
    return f"Fix,{provider},48.1,11.5,500,1.5,{sigma_m},,{(NOON_UNIX_S + second) * 1000}\n"


def decode_rows(*rows):
    return decode_stream((HEADER + "".join(rows)).encode())[0]


def test_header_defines_column_order_and_receiver_name():
    (epoch,), decoder = decode_stream((HEADER + build_raw_row(0)).encode())
    assert (epoch.time, epoch.clock_s, get_cn0_by_signal(epoch)) == (
        NOON_UNIX_S,
        100,
        {("G05", "L1"): 40},
    )
    assert decoder.receiver == "Google Pixel 7"


def test_log_without_header_uses_default_columns():
    row = f"Raw,777,{10**11},,,{BIAS_NS},0.0,5.7,,,0,5,0.0,47,1,11,40.5" + "," * 12 + "1\n"
    assert get_cn0_by_signal(decode_stream(row.encode())[0][0]) == {("G05", "L1"): 40.5}


def test_nanoseconds_beyond_float_precision_give_exact_time():
    row = f"Raw,0,{BIAS_NS - 10**30},{100_250_000_000 - 10**30},5,40,1,,0,0,\n"
    assert decode_rows(row)[0].time == NOON_UNIX_S + 0.25


def test_missing_clock_bias_gives_no_date():
    (epoch,) = decode_rows(build_raw_row(0, bias=""))
    assert (epoch.time, epoch.clock_s) == (None, 100)


def test_inexact_or_missing_frequency_resolves_to_band():
    rows = [
        build_raw_row(0, frequency_hz="1.17645005E9"),
        build_raw_row(0, system=3, frequency_hz=""),
        build_raw_row(0, system=5, frequency_hz=""),
    ]
    rows += [
        build_raw_row(0, svid=194, system=4),
        build_raw_row(0, svid=101, system=3, frequency_hz=""),
    ]
    expected = {("G05", "L5"), ("R05", "G1"), ("C05", "B1"), ("J02", "L1"), ("R101", "G1")}
    assert set(get_cn0_by_signal(decode_rows(*rows)[0])) == expected


def test_zero_or_blank_cn0_is_not_tracked():
    assert (
        list(decode_rows(build_raw_row(0, cn0=0), build_raw_row(0, svid=6, cn0=""))[0].signals)
        == []
    )


def test_raw_row_agc_is_reported_by_band_including_untracked_signals():
    rows = [build_raw_row(0, svid=number, agc=gain) for number, gain in enumerate((-7, 3, 8), 1)]
    epochs = decode_rows(
        *rows, build_raw_row(1, cn0=0, agc=-20), build_raw_row(2, cn0=0, agc=0.0), build_raw_row(3)
    )
    assert [epoch.agc for epoch in epochs] == [
        (Agc("L1", gain_db=3),),
        (Agc("L1", gain_db=-20),),
        (),
        (),
    ]


def test_agc_rows_without_raw_rows_give_empty_signals():
    first, second = decode_rows(
        build_raw_row(0),
        build_agc_row(0, 44),
        build_agc_row(0, 44),
        build_agc_row(0, 56, 1602e6),
        build_agc_row(1, 18),
    )
    assert first.agc == (Agc("L1", gain_db=44), Agc("G1", gain_db=56))
    assert (second.time, list(second.signals), second.agc) == (
        NOON_UNIX_S + 1,
        [],
        (Agc("L1", gain_db=18),),
    )


def test_phase_follows_adr_state_and_is_unknown_during_duty_cycling():
    states = [(1, 0), (1 | 4, 0), (0, 0), (1, 1), (0, 2)]
    epochs = decode_rows(
        *(
            build_raw_row(second, cn0=25, adr=adr, discontinuities=count)
            for second, (adr, count) in enumerate(states)
        )
    )
    assert [next(iter(epoch.signals)).phase_locked for epoch in epochs] == [
        True,
        False,
        False,
        None,
        None,
    ]


def test_most_accurate_recent_fix_becomes_position():
    epochs = decode_rows(
        build_fix_row(-300),
        build_raw_row(0),
        build_fix_row(1, "NLP", 60),
        build_fix_row(1),
        build_raw_row(1),
        build_raw_row(2),
    )
    assert [epoch.position for epoch in epochs] == [
        None,
        Position(48.1, 11.5, sigma_m=4.0, speed_mps=1.5),
        None,
    ]


def test_network_fixes_become_epochs_when_measurements_stop():
    last = decode_rows(
        build_raw_row(0), *(build_fix_row(second, "NLP", 60) for second in range(1, 30))
    )[-1]
    assert (last.time, last.signals, last.position.sigma_m) == (NOON_UNIX_S + 29, None, 60)


def test_status_rows_are_used_only_without_raw_rows():
    status = [
        f"Status,{(NOON_UNIX_S + second) * 1000},1,0,1,5,1575420000,33\n" for second in range(20)
    ]
    assert get_cn0_by_signal(decode_rows(*status)[-1]) == {("G05", "L1"): 33}
    assert len(decode_rows(build_raw_row(0), *status)) == 1


@pytest.mark.parametrize(
    "corrupt_row", ["Raw,1,2\n", build_raw_row(1).replace("40", "4?"), "\xfe\xff\n"]
)
def test_corrupt_row_is_counted_and_other_rows_are_decoded(corrupt_row):
    epochs, decoder = decode_stream(
        (HEADER + build_raw_row(0) + corrupt_row + "UncalMag,1,2\n" + build_raw_row(2)).encode()
    )
    assert (len(epochs), decoder.skipped_bytes) == (2, len(corrupt_row.encode()))


def test_truncated_last_event_is_dropped():
    assert (
        len(
            decode_rows(
                build_raw_row(0),
                build_raw_row(0, svid=6),
                build_raw_row(1),
                build_raw_row(1, svid=6)[:30],
            )
        )
        == 1
    )
