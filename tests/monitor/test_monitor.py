import random
from functools import cache

import pytest
from hypothesis import given
from hypothesis import strategies as st

import jamedge
from jamedge import Agc, DecodeError, Epoch, InputError, Monitor, Position, Signal
from jamedge.simulate.encode import encode_epochs
from tests.detector.scenes import clear_boot_ids, format_states, run_monitor, simulate_burst

FORMATS = ["ubx", "nmea", "rinex", "gnsslogger"]


@cache
def encode_stream(format):
    epochs = simulate_burst(15, 25, 8, 5, agc=True, positions=Position(60.2, 24.9))
    return b"".join(encode_epochs(epochs, format))


def feed_chunks(chunks):
    monitor = Monitor()
    return clear_boot_ids([v for chunk in chunks for v in monitor.feed(chunk)] + monitor.close())


@pytest.mark.parametrize("format", FORMATS)
def test_verdicts_do_not_depend_on_chunk_boundaries(format):
    data = encode_stream(format)
    whole = feed_chunks([data])
    assert format_states(whole)[25:] == "J" * 8 + "." * 5
    assert feed_chunks(data[index : index + 1] for index in range(len(data))) == whole
    for seed in range(5):
        cuts = [0, *sorted(random.Random(seed).sample(range(len(data)), 60)), len(data)]
        assert feed_chunks(data[a:b] for a, b in zip(cuts, cuts[1:], strict=False)) == whole  # noqa: RUF007


@pytest.mark.parametrize("format", FORMATS)
def test_a_verdict_never_depends_on_later_input(format):
    data = encode_stream(format)
    whole = feed_chunks([data])
    for tenths in range(3, 10):
        early = clear_boot_ids(Monitor().feed(data[: len(data) * tenths // 10]))
        assert early == whole[: len(early)]
        assert len(early) >= len(whole) * tenths // 10 - 3


def test_detect_reads_a_path(tmp_path):
    (tmp_path / "drive.ubx").write_bytes(encode_stream("ubx"))
    assert clear_boot_ids(jamedge.detect(tmp_path / "drive.ubx")) == feed_chunks(
        [encode_stream("ubx")]
    )


def test_unknown_format_raises_decode_error_on_close():
    monitor = Monitor()
    assert monitor.feed(b"shopping list\n" * 50) == []
    with pytest.raises(DecodeError, match="not a receiver recording"):
        monitor.close()


@pytest.mark.parametrize(
    ("signal", "cause"),
    [
        (Signal("X01", "L1", 40), "satellite 'X01'"),
        (Signal("G01", "L9", 40), "band 'L9'"),
        (Signal("G01", "L1", 400), "C/N0 of G01"),
    ],
)
def test_invalid_signal_error_names_value(signal, cause):
    with pytest.raises(InputError, match=cause):
        Epoch(0, [signal])


bands = st.sampled_from(["L1", "G1", "L5"])
signals = st.builds(
    Signal, st.sampled_from(["G01", "G02", "G03", "E04"]), bands, st.floats(0, 70), code=st.just("")
)
gains = st.builds(Agc, bands, st.none() | st.floats(-99, 99), st.none() | st.integers(0, 8191))
steps = st.sampled_from([1, 1, 1, 1, 5, 30, 0.1, 0, -3, 700, -1e7])
epoch_values = st.tuples(
    steps, st.none() | st.lists(signals, max_size=9), st.lists(gains, max_size=2)
)


@given(st.lists(epoch_values, min_size=15, max_size=50))
def test_any_epochs_give_each_second_once_and_in_order(epoch_values):
    time, epochs = 1.7e9, []
    for step, tracked, agc in epoch_values:
        time += step
        epochs.append(Epoch(time, tracked, agc))
    monitor = Monitor()
    verdicts = run_monitor(epochs, monitor)
    elapsed = [verdict.elapsed_s for verdict in verdicts]
    assert elapsed == sorted(set(elapsed))
    assert all(0 <= v.p_jam <= 1 and bool(v.bands) == (v.state == "jammed") for v in verdicts)
    assert Monitor(baseline=monitor.save_baseline()).save_baseline() == monitor.save_baseline()
