import pytest
from hypothesis import given
from hypothesis import strategies as st

from jamedge.core.errors import InputError
from jamedge.report import packet
from jamedge.report.packet_file import is_packet_file, read_reports
from tests.report.samples import KEY, create_report, create_reports


def assert_only_corrupt_packet_is_lost(offset, deleted_count, inserted):
    first, original, last = (
        packet.encode(create_reports(3, start), "north")[0] for start in (0, 3, 6)
    )
    corrupt = original[:offset] + inserted + original[offset + deleted_count :]
    expected, skipped_bytes = create_reports(9, device="north"), len(corrupt)
    if original in corrupt:  # nothing changed, or bytes were added at an end
        skipped_bytes -= len(original)
        assert read_reports(corrupt) == (expected[3:6], skipped_bytes)
    else:
        with pytest.raises(InputError):
            read_reports(corrupt)
        del expected[3:6]
    assert read_reports(first + corrupt + last) == (expected, skipped_bytes)


@given(st.integers(0, 80), st.integers(0, 4), st.binary(max_size=6))
def test_random_corruption_loses_only_the_corrupt_packet(offset, deleted_count, inserted):
    assert_only_corrupt_packet_is_lost(offset, deleted_count, inserted)


def test_flipped_bit_loses_only_the_corrupt_packet():
    (original,) = packet.encode(create_reports(3, 3), "north")
    for offset, byte in enumerate(original):
        for bit in range(8):
            assert_only_corrupt_packet_is_lost(offset, 1, bytes([byte ^ 1 << bit]))


def test_append_after_truncation_loses_only_the_truncated_packet():
    first, truncated, last = (packet.encode(create_reports(3, start), "")[0] for start in (0, 3, 6))
    for size in range(len(truncated)):
        assert read_reports(first + truncated[:size] + last) == (
            create_reports(3) + create_reports(3, 6),
            size,
        )


def test_repeated_reports_are_read_once_in_highest_revision():
    revised = create_report(1, lat=61.0, revision=1)
    data = b"".join(packet.encode([revised], 9, KEY) + packet.encode(create_reports(3), 9, KEY) * 2)
    assert is_packet_file(data)
    assert not is_packet_file("time,lat,lon\n°é".encode() * 99)
    expected = [
        report._replace(device="9") for report in (revised, create_report(0), create_report(2))
    ]
    assert read_reports(data) == (expected, 0)
