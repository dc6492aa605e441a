import hashlib
import hmac
import math
from datetime import UTC, datetime

import cbor2
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jamedge.core.bands import BANDS
from jamedge.core.errors import InputError, NewerVersionError
from jamedge.report import packet
from jamedge.report.packet_file import read_reports
from tests.report.samples import KEY, create_report, create_reports

UINT32 = st.integers(0, 2**32 - 1)
ANY_REPORT = st.builds(
    create_report,
    time=st.none() | UINT32.map(lambda seconds: datetime.fromtimestamp(seconds, UTC)),
    band=st.sampled_from(BANDS),
    lat=st.floats(-90, 90),
    lon=st.floats(-180, 180),
    pos_sigma_m=st.floats(0.1, 1e5),
    i0_n0_db=st.floats(-32, 95),
    sigma_db=st.floats(0.1, 25),
    bound=st.sampled_from(["exact", "upper", "lower"]),
    jammed=st.booleans(),
    onset=st.booleans(),
    revision=st.integers(0, packet.MAX_REVISION),
).flatmap(lambda report: UINT32.map(lambda sequence: report._replace(sequence=sequence)))


def sign_items(items):
    message = cbor2.dumps([*items, bytes(8)])[:-8]
    return message + hmac.new(KEY, message, hashlib.sha256).digest()[:8]


def test_encoded_report_has_documented_layout():
    report = create_report(7, band="L5", onset=True, lat=-33.5, lon=151.25, i0_n0_db=12.25)
    fields = [7, 1_777_636_807, -33_500_000, 151_250_000, 64, -79, 25, 0b0011_1100, 0]
    assert packet.encode([report], 17, KEY) == [
        sign_items([1, 17, bytes.fromhex("abcdef0123"), *fields])
    ]


@given(st.lists(ANY_REPORT, min_size=1, max_size=8))
def test_round_trip_error_is_within_quantization_step(reports):
    (encoded,) = packet.encode(reports, 17, KEY)
    for original, decoded in zip(reports, packet.decode(encoded).reports, strict=True):
        assert abs(decoded.lat - original.lat) + abs(decoded.lon - original.lon) <= 1.01e-6
        assert decoded.pos_sigma_m == pytest.approx(original.pos_sigma_m, rel=0.045)
        assert decoded.i0_n0_db == pytest.approx(original.i0_n0_db, abs=0.126)
        assert decoded.sigma_db == pytest.approx(original.sigma_db, abs=0.051)
        quantized_fields = ("lat", "lon", "pos_sigma_m", "i0_n0_db", "rss_db", "sigma_db")
        assert (
            decoded._replace(**{name: getattr(original, name) for name in quantized_fields})
            == original
        )


def test_largest_single_report_and_heartbeat_fit_lorawan_payload():
    max_uint32 = 2**32 - 1
    largest = create_report(
        band="E6", lat=-90.0, lon=-180.0, pos_sigma_m=1e9, i0_n0_db=-math.inf
    )._replace(
        time=datetime.fromtimestamp(max_uint32, UTC),
        sequence=max_uint32,
        revision=23,
        sigma_db=math.inf,
    )
    assert len(packet.encode([largest], max_uint32, KEY)[0]) == 51
    health = packet.Health(
        uptime_s=max_uint32,
        state="no_signal",
        next_s=max_uint32,
        spooled=max_uint32,
        dropped=max_uint32,
        evidence=("cn0", "agc"),
    )
    encoded = packet.encode_health(health, 2**40 - 1, max_uint32, KEY)
    assert len(encoded) <= 51
    assert packet.decode(encoded) == packet.Packet(boot_id=2**40 - 1, reports=[], health=health)


def test_batch_from_car_takes_under_16_bytes_per_report():
    packets = packet.encode(create_reports(600), 17, KEY)
    assert [
        report for encoded in packets for report in packet.decode(encoded).reports
    ] == create_reports(600)
    assert sum(map(len, packets)) / 600 < 16


def test_worst_case_batch_fits_packet_size_limit():
    north_east = create_report(
        band="E6", lat=90.0, lon=180.0, time=datetime(2100, 1, 1, tzinfo=UTC)
    )
    south_west = create_report(band="E6", lat=-90.0, lon=-180.0)._replace(sequence=2**32 - 1)
    (encoded,) = packet.encode([north_east, south_west] * 128, "n" * 300)
    assert packet.split_packets(encoded) == ([encoded], 0)


def test_unknown_time_and_position_between_known_ones_stay_unknown():
    reports = [
        create_report(0),
        create_report(1, time=None, lat=None, lon=None, pos_sigma_m=None),
        create_report(2),
    ]
    assert packet.decode(packet.encode(reports, 1, KEY)[0]).reports == reports


def test_changed_bit_or_key_fails_authentication():
    (encoded,) = packet.encode(create_reports(2), 17, KEY)
    assert packet.is_authentic(encoded, KEY)
    assert not packet.is_authentic(encoded, bytes(16))
    for bit in range(8 * len(encoded)):
        altered = (int.from_bytes(encoded) ^ 1 << bit).to_bytes(len(encoded))
        assert not packet.is_authentic(altered, KEY)


def test_newer_version_is_split_and_then_rejected_with_its_number():
    encoded = sign_items([2, 17, bytes(5), 1, 2, 3])
    assert packet.split_packets(encoded)[0] == [encoded]
    assert packet.read_sender(encoded) == 17
    with pytest.raises(NewerVersionError, match="version 2"):
        read_reports(encoded)


@pytest.mark.parametrize(
    "fields",
    [
        [],
        [0, 0, 0, 0, 0, 0, 1, 0],
        [-1, 0, 0, 0, 0, 0, 1, 0, 0],
        [None, 0, 0, 0, 0, 0, 1, 0, 0],
        [0, -5, 0, 0, 0, 0, 1, 0, 0],
        [0, 0, None, 0, 0, 0, 1, 0, 0],
        [0, 0, 0, 0, -1, 0, 1, 0, 0],
        [0, 0, 0, 0, 0, 0, 0, 0, 0],
        [0, 0, 0, 0, 0, 0, 1, 3, 0],
        [0, 0, 0, 0, 0, 0, 1, 255, 0],
        [0, 0, 0, 0, 0, 0, 1, 0, 24],
        [0, 0, 0, 0, 0, 0, 1, 0, 0] * 257,
        [0, 0, 0.5, 0, 0, 0, 1, 0, 0],
        [[0, -1, 0, 0, 0, 0]],
        [[0, 0]],
        [[0], 0, 0, 0, 0, 0, 1, 0, 0],
        [7],
    ],
)
def test_malformed_fields_raise_input_error(fields):
    with pytest.raises(InputError):
        packet.decode(sign_items([1, 17, bytes(5), *fields]))
