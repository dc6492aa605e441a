import gzip
import pickle
import random
import zipfile
from string import ascii_lowercase

import pytest

from jamedge import DecodeError, Epoch, InputError, Position
from jamedge.simulate.encode import encode_epochs
from jamedge.simulate.scene import simulate_receiver
from jamedge.sources.stations import group_stations
from tests.formats.messages import build_msm, decode_stream

FORMATS = ["rinex", "nmea", "ubx", "gnsslogger"]
EPOCHS = simulate_receiver([0] * 300, positions=Position(48.1, 11.5, sigma_m=3.0))
OTHER_EPOCHS = simulate_receiver([0] * 300, seed=1)
START_S = EPOCHS[0].time


def write_recording(path, epochs, format="nmea"):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(b"".join(encode_epochs(epochs, format)))
    return path


def read_epochs(station):
    return [epoch for block in station.read_blocks() for epoch in block]


def read_elapsed_seconds(station):
    return [round(epoch.time - START_S) for epoch in read_epochs(station)]


def write_three_parts(directory, format, stems=("log_3", "log_20", "log_1")):
    return [
        write_recording(directory / f"{stem}.txt", EPOCHS[index : index + 100], format)
        for stem, index in zip(stems, (0, 100, 200), strict=True)
    ]


@pytest.mark.parametrize("format", FORMATS)
def test_parts_in_any_order_give_epochs_of_one_file(tmp_path, format):
    paths = write_three_parts(tmp_path, format)
    expected_epochs, _ = decode_stream(b"".join(encode_epochs(EPOCHS, format)))
    for inputs in ([tmp_path], paths[::-1], [tmp_path, *paths]):
        (station,) = pickle.loads(pickle.dumps(group_stations(inputs)))
        assert read_epochs(station) == expected_epochs
        assert (station.name, station.paths, station.format) == ("log", paths, format)
        assert (station.warnings, station.skipped_bytes) == ([], 0)


@pytest.mark.parametrize("format", ["nmea", "ubx", "gnsslogger"])
def test_log_split_inside_messages_loses_no_epoch(tmp_path, format):
    content = b"".join(encode_epochs(EPOCHS, format))
    for index, start in enumerate(range(0, len(content), 50_021)):
        path = tmp_path / f"xa{ascii_lowercase[index]}"
        path.write_bytes(content[start:][:50_021])
    (station,) = group_stations([tmp_path])
    assert read_epochs(station) == decode_stream(content)[0]


@pytest.mark.parametrize("format", FORMATS)
def test_overlapping_and_duplicate_files_give_each_epoch_once(tmp_path, format):
    first = write_recording(tmp_path / "a", EPOCHS[:160], format)
    write_recording(tmp_path / "b", EPOCHS[140:], format)
    (tmp_path / "a.gz").write_bytes(gzip.compress(first.read_bytes()))
    (station,) = group_stations([tmp_path])
    assert read_elapsed_seconds(station) == list(range(300))


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize(
    "content", [b"", random.Random(0).randbytes(5000), b"\x1f\x8b\x08" + bytes(99)], ids=len
)
def test_corrupt_part_is_skipped_with_warning(tmp_path, format, content):
    paths = write_three_parts(tmp_path, format, ("part1", "part2", "part3"))
    paths[1].write_bytes(content)
    (station,) = group_stations(paths)
    assert read_elapsed_seconds(station) == [*range(100), *range(200, 300)]
    (warning,) = station.warnings
    assert warning.startswith(f"{paths[1]}: skipped its {len(content)} bytes")


def test_truncated_part_gives_its_first_epochs(tmp_path):
    paths = write_three_parts(tmp_path, "rinex")
    compressed = gzip.compress(paths[1].read_bytes())
    paths[1].write_bytes(compressed[: len(compressed) // 2])
    (station,) = group_stations(paths)
    assert set(read_elapsed_seconds(station)) >= {*range(130), *range(200, 300)}
    assert "truncated" in station.warnings[0]


@pytest.mark.parametrize("index", [0, 50, 99])
def test_time_outlier_does_not_reorder_files_or_drop_epochs(tmp_path, index):
    epochs = [*EPOCHS[:100]]
    epochs[index] = Epoch(START_S + 86_400, EPOCHS[index].signals)
    write_three_parts(tmp_path, "rinex")
    write_recording(tmp_path / "log_3.txt", epochs, "rinex")
    (station,) = group_stations([tmp_path])
    expected_seconds = [86_400 if second == index else second for second in range(300)]
    assert read_elapsed_seconds(station) == expected_seconds


@pytest.mark.parametrize("delay_s", [0, 20, 150])
@pytest.mark.parametrize("names", [("rx_1.ubx", "rx_2.ubx"), ("a/log.ubx", "b/log.ubx")])
def test_concurrent_receivers_are_separate_stations(tmp_path, names, delay_s):
    write_recording(tmp_path / names[0], EPOCHS, "ubx")
    write_recording(tmp_path / names[1], OTHER_EPOCHS[delay_s:], "ubx")
    first, second = group_stations([tmp_path])
    assert (len(read_epochs(first)), len(read_epochs(second))) == (300, 300 - delay_s)
    assert first.name != second.name


def test_parts_of_two_receivers_are_grouped_by_name(tmp_path):
    for name, epochs in (("rx1", EPOCHS), ("rx2", OTHER_EPOCHS)):
        write_recording(tmp_path / f"{name}_2026-01-01_00.nmea", epochs[:150])
        write_recording(tmp_path / f"{name}_2026-01-01_01.nmea", epochs[150:])
    stations = group_stations([tmp_path])
    prefixes = {station.name: [path.name[:3] for path in station.paths] for station in stations}
    assert prefixes == {"rx1": ["rx1"] * 2, "rx2": ["rx2"] * 2}


def test_rinex_with_unrelated_file_names_is_grouped_by_marker(tmp_path):
    for name, marker, epochs in (
        ("x", "DELF", EPOCHS[:9]),
        ("y", "DELF", EPOCHS[-9:]),
        ("z", "WSRA", EPOCHS[9:]),
    ):
        record = f"{marker:60}MARKER NAME\n".encode()
        path = write_recording(tmp_path / name, epochs, "rinex")
        path.write_bytes(path.read_bytes().replace(b"\n", b"\n" + record, 1))
    stations = group_stations([tmp_path])
    assert [(station.name, len(station.paths)) for station in stations] == [("DELF", 2), ("z", 1)]


def test_parts_without_date_are_sorted_by_name(tmp_path):
    for part in (9, 10, 11):
        frames = (
            build_msm(1074, 1000 * second, {5: 40}) for second in range(20 * part, 20 * part + 20)
        )
        (tmp_path / f"base{part}.rtcm").write_bytes(b"".join(frames))
    (station,) = group_stations([tmp_path])
    assert [epoch.clock_s + 18 for epoch in read_epochs(station)] == list(range(180, 240))


def test_zip_of_parts_is_one_station(tmp_path):
    with zipfile.ZipFile(tmp_path / "day.zip", "w") as archive:
        for path in write_three_parts(tmp_path, "rinex"):
            archive.write(path, path.name)
        archive.writestr("README", "about")
    (station,) = group_stations([tmp_path / "day.zip"])
    assert read_elapsed_seconds(station) == list(range(300))
    assert "README" in station.warnings[0]


def test_file_without_cn0_is_read_as_part_but_rejected_alone(tmp_path):
    paths = write_three_parts(tmp_path, "ubx")
    write_recording(paths[0], [Epoch(epoch.time, []) for epoch in EPOCHS[:100]], "ubx")
    assert read_elapsed_seconds(group_stations(paths)[0]) == list(range(300))
    with pytest.raises(DecodeError, match=r"log_3\.txt: no C/N0"):
        next(group_stations(paths[:1])[0].read_blocks())


def test_missing_path_or_empty_directory_raises_input_error(tmp_path):
    with pytest.raises(InputError, match="nope: no such file"):
        group_stations([tmp_path / "nope"])
    with pytest.raises(InputError, match="has no files"):
        group_stations([tmp_path])
