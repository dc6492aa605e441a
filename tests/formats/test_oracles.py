"""Comparison of the decoders with independent libraries, on real recordings.

Each file is listed with its comparison, or in `EXCLUDED_FILES`. Whether and how a file is compared
never depends on the output of the decoder under test.
"""

import io
import math
import re
import warnings
from collections import defaultdict
from contextlib import suppress
from datetime import UTC, datetime

import pytest

from jamedge.core.bands import find_band
from jamedge.core.epoch import Agc
from jamedge.core.errors import DecodeError
from jamedge.formats.dataset import from_xarray
from jamedge.sources.files import InputFile
from tests.formats.messages import decode_stream

pytestmark = pytest.mark.filterwarnings("ignore")

RINEX_FILES = [
    "rinex/ABMF00GLP_R_20181330000_01D_30S_MO.zip",
    "rinex/AJAC3550.21O",
    "rinex/DUTH0630.22O",
    "rinex/VLNS0010.22O",
    "rinex/ab430140.18o.zip",
    "rinex/ac660270.18o.Z",
    "rinex/delf0010.21o",
    "rinex/default_time_system2.10o",
    "rinex/default_time_system3.10o",
    "rinex/head_GEOP092I.24o",
    "rinex/pixel6.23o",
    "rinex/rinex_obs_mixed_types.20o",
    "rinex/rinex_obs_single_type_only.22o",
    "rinex/wsra0010.21o",
    "rinex/z_tracking.rnx",
    "hatanaka/sample.rnx",
    "hatanaka/BME100HUN_R_20213550000_01D_30S_MO.crx",
    "hatanaka/P43300USA_R_20190012056_17M_15S_MO.crx",
]
# Each with the best message type that it contains, and its number of NAV-PVT fixes.
UBX_FILES = {
    "ubx/20230919-114418.ubx": ("RXM-RAWX", 0),
    "ubx/head_f9p_all_messages.ubx": ("RXM-RAWX", 19),
    "ubx/head_f9t.ubx": ("RXM-RAWX", 43),
    "ubx/pygpsdata-RXMRAWX.log": ("RXM-RAWX", 0),
    "ubx/gpsd_ublox-aek-4t.log": ("RXM-RAW", 0),
    "ubx/ubx_20080526.ubx": ("RXM-RAW", 0),
    "ubx/gpsd_ublox-neo-f9v.log": ("NAV-SIG", 4),
    "ubx/gpsd_ublox-x20p.log": ("NAV-SIG", 0),
    "ubx/gpsd_ublox-zed-f9r.log": ("NAV-SIG", 30),
    "ubx/gpsd_ublox-zed-f9t-ubx_nmea_l5.log": ("NAV-SIG", 9),
    "ubx/gpsd_navisys-gr8013.log": ("NAV-SAT", 35),
    "ubx/gpsd_ublox-neo-m8p.log": ("NAV-SAT", 59),
    "ubx/gpsd_ublox-zed-f9p-hp.log": ("NAV-SAT", 29),
    "ubx/pygpsdata-MIXED.log": ("NAV-SAT", 39),
    "ubx/pygpsdata-NAV-ZED-X20P.log": ("NAV-SAT", 2),
    "ubx/ucenter-ZEDF9P-configdebug.log": ("NAV-SAT", 2),
    "nmea/pygpsdata-mixed.log": ("NAV-SAT", 2),
    "ubx/gpsd_ublox-8-time.log": ("NAV-SVINFO", 0),
    "ubx/mon_span.ubx": ("NAV-SAT NAV-SIG", 1),  # one of each, at different times
}
NMEA_FILES = [
    "nmea/gpsd_beidou-bd.log",
    "nmea/gpsd_beidou-gb.log",
    "nmea/gpsd_bu353-glonass.log",
    "nmea/gpsd_bu353s4.log",
    "nmea/gpsd_furuno_gl_ga.log",
    "nmea/gpsd_garmin48.log",
    "nmea/gpsd_gp-320fw-2019-04-06-overflow.log",
    "nmea/gpsd_mt3339.log",
    "nmea/gpsd_quectel-eg25-g.log",
    "nmea/gpsd_quectel-l76k-nmea.log",
    "nmea/gpsd_sirfstarv-nmea.log",
    "nmea/gpsd_telit-he910.log",
    "nmea/gpsd_ublox-zed-f9p-nmea.log",
    "nmea/head_pixel6.nmea",
    "nmea/head_sim33_coldstart.txt",
    "nmea/pygpsdata-nmea2.log",
    "nmea/pygpsdata-nmea4.log",
    "ubx/simplertk2b_base.dat",
]
NO_FIX_NMEA_FILE = "ubx/2023-4-17_82912_serial-COM3.ubx"
# The GSV sentences that are expected in the epochs, where they are not simply those of the file.
GSV_ADJUSTMENTS = {
    # The log starts with sentence 2 of 3, and that incomplete cycle has no time: it is dropped.
    "nmea/gpsd_gp-320fw-2019-04-06-overflow.log": lambda gsv: gsv[1:],
    # The log ends after the first of a cycle's 7 sentences: the previous 6 complete that cycle.
    "nmea/gpsd_quectel-l76k-nmea.log": lambda gsv: [*gsv[:-1], *gsv[-7:]],
    # The file was edited to give GLONASS the signal ID B, which does not exist.
    "nmea/pygpsdata-nmea4.log": lambda gsv: [
        sentence for sentence in gsv if (sentence.talker, sentence.signalID) != ("GL", "B")
    ],
    # Single sentences are absent from some groups.
    "ubx/simplertk2b_base.dat": lambda gsv: insert_missing_sentences(gsv),
}
REBOOT_NMEA_FILE = "nmea/gpsd_gp-320fw-2019-04-07-coldboot.log"
MULTIPLEXER_NMEA_FILE = "nmea/gofree-merrimac.log"  # it has fixes but no C/N0
RTCM_FILES = [
    "rtcm3/20221213-010900.rtcm",
    "rtcm3/GMSD7_20121014.rtcm3",
    "rtcm3/gpsd_rtcm3.2.log",
    "rtcm3/head_msm5.rtcm3",
    "rtcm3/pygpsdata-MIXED-RTCM3.log",
    "rtcm3/pygpsdata-NTRIP-USCL00CHL0.log",
    "rtcm3/pygpsdata-RTCM3.log",
    "rtcm3/switch-legacy-msm-legacy-msm.rtcm",
]
# The MSM messages that are expected in the epochs, where they are not simply those of the file.
MSM_ADJUSTMENTS = {
    # The file ends after 2 of an epoch's 7 messages: the previous 5 complete that epoch.
    "rtcm3/head_msm5.rtcm3": lambda msm: [*msm[:-2], *msm[-7:]],
    # Every signal is in an MSM6 and then in an MSM7, which replaces it.
    "rtcm3/pygpsdata-NTRIP-USCL00CHL0.log": lambda msm: msm[1::2],
    # The last message has its multiple message bit set, so the previous 4 complete its epoch,
    # although they are from hours earlier: cached messages expire by epoch count, not by time.
    "rtcm3/pygpsdata-RTCM3.log": lambda msm: [*msm[:-1], *msm[-5:]],
}
SBF_FILES = ["sbf/log_0000.sbf", "sbf/pygpsdata_x5_measurements.log"]
EXCLUDED_FILES = {
    "nmea/pygpsdata-nmeastartup.log": "no GSV sentence has a C/N0, and there is no fix",
    "rinex/07590920.05o": "no S observable",
    "rinex/14601736.18o": "no S observable",
    "rinex/KOSG0010.95O": "no S observable",
    "rinex/aopr0010.17o": "no S observable",
    "rinex/gnss_log_2026_03_02_17_45_40.26o": "georinex does not read RINEX 4",
    "rtcm3/pygpsdata-RTCMMSM3.log": "MSM3 has no C/N0",
    "sbf/all_blocks_0000.sbf": "no MeasEpoch block has a C/N0",
    "sbf/pygpsdata_mixed.log": "no MeasEpoch block",
    "sbf/pygpsdata_x5_status.log": "no MeasEpoch block",
    "sbf/pygpsdata_x5status.log": "no MeasEpoch block",
    "ubx/pygpsdata-MON.log": "only MON messages",
    "ubx/pygpsdata-SEC.log": "only SEC messages",
}

UBX_SYSTEMS = {0: "G", 1: "S", 2: "E", 3: "C", 5: "J", 6: "R", 7: "I"}


@pytest.fixture
def read_sample(data):
    """Return a function that reads and decompresses a file of the `formats` directory."""
    return lambda name: b"".join(InputFile(data / "formats" / name).read_chunks())


def list_cn0(signals):
    return sorted((row.sv, row.cn0_dbhz) for row in signals)


def get_lat_lon(epoch):
    return epoch.position.lat, epoch.position.lon


def iterate_groups(message, *names):
    """Yield the repeated groups of `message`, which the libraries flatten into numbered names."""
    index = 1
    while hasattr(message, f"{names[0]}_{index:02}"):
        yield [getattr(message, f"{name}_{index:02}") for name in names]
        index += 1


def test_every_sample_is_compared_or_explicitly_excluded(data):
    compared = {*RINEX_FILES, *UBX_FILES, *NMEA_FILES, *RTCM_FILES, *SBF_FILES}
    compared |= {NO_FIX_NMEA_FILE, REBOOT_NMEA_FILE, MULTIPLEXER_NMEA_FILE}
    samples = {
        f"{directory}/{path.name}"
        for directory in ("nmea", "rinex", "rtcm3", "sbf", "ubx")
        for path in (data / "formats" / directory).iterdir()
    }
    assert samples - compared == set(EXCLUDED_FILES)


def load_with_georinex(content):
    import georinex

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        text = io.StringIO(content.decode("latin-1"))
        return georinex.load(text, meas=None, useindicators=True, fast=False)


@pytest.mark.parametrize("name", RINEX_FILES)
def test_rinex_agrees_with_georinex(read_sample, name):
    dataset = load_with_georinex(read_sample(name))
    epochs, _ = decode_stream(read_sample(name))
    cn0_tables = [
        dataset[variable].values
        for variable in dataset.data_vars
        if variable[0] == "S" and len(variable) <= 3
    ]
    satellites = dataset["sv"].values.tolist()
    # This file's header names only GLONASS, so georinex discards its GPS records.
    ignored_system = "G" if name == "rinex/default_time_system2.10o" else None
    assert len(epochs) == dataset.sizes["time"] > 0
    for index, (epoch, converted) in enumerate(zip(epochs, from_xarray(dataset), strict=True)):
        expected = sorted(
            (sv, cn0_dbhz)
            for table in cn0_tables
            for sv, cn0_dbhz in zip(satellites, table[index], strict=True)
            if 0 < cn0_dbhz <= 70
        )
        signals = [row for row in epoch.signals if row.sv[0] != ignored_system]
        assert expected
        assert list_cn0(signals) == expected
        file_time_s = dataset["time"].values[index].astype("datetime64[us]").astype(int) / 1e6
        leap_s = 0 if dataset.time_system == "GLO" else 15 if file_time_s < 1.34e9 else 18
        assert round(file_time_s - epoch.time, 4) == leap_s
        assert converted.time == pytest.approx(epoch.time, abs=1e-4, rel=0)
        assert sorted((row.sv, row.band, row.cn0_dbhz) for row in converted.signals) == sorted(
            (row.sv, row.band, row.cn0_dbhz) for row in signals
        )


def test_from_xarray_keeps_phase_and_rejects_data_set_without_cn0(read_sample):
    content = read_sample("rinex/VLNS0010.22O")
    dataset = load_with_georinex(content)
    signals = set(from_xarray(dataset)[1].signals)
    assert any(row.phase_locked for row in signals)
    assert signals == set(decode_stream(content)[0][1].signals)
    with pytest.raises(DecodeError, match="no S "):
        from_xarray(dataset[["C1C"]])
    with pytest.raises(DecodeError, match="not a georinex"):
        from_xarray(dataset["C1C"].values)


def parse_with_pyubx2(content, *identities):
    from pyubx2 import UBX_MSGIDS, UBXParseError, UBXReader

    messages = []
    for frame, _ in UBXReader(io.BytesIO(content), protfilter=2, quitonerror=0, parsing=False):
        if UBX_MSGIDS.get(frame[2:4]) in identities:
            with suppress(UBXParseError):  # an invalid checksum
                messages.append(UBXReader.parse(frame))
    return messages


def convert_legacy_number(number):
    """Return the gnssId and svId of a GPS, GLONASS or SBAS satellite number."""
    return (0, number) if number < 33 else (6, number - 64) if number < 97 else (1, number)


def list_ubx_cn0(message):
    if number_field := {"RXM-RAW": "sv", "NAV-SVINFO": "svid"}.get(message.identity):
        groups = iterate_groups(message, number_field, "cno")
        rows = [(*convert_legacy_number(number), cn0) for number, cn0 in groups]
    else:
        rows = iterate_groups(message, "gnssId", "svId", "cno")
    return sorted(
        (f"{UBX_SYSTEMS[gnss_id]}{sv_id - 100 * (gnss_id == 1):02}", cn0)
        for gnss_id, sv_id, cn0 in rows
        if cn0 and sv_id != 255
    )


@pytest.mark.parametrize("name", UBX_FILES)
def test_ubx_agrees_with_pyubx2(read_sample, name):
    content, (identities, fix_count) = read_sample(name), UBX_FILES[name]
    epochs, _ = decode_stream(content)
    messages = parse_with_pyubx2(content, *identities.split())
    if name == "ubx/pygpsdata-NAV-ZED-X20P.log":  # both NAV-SAT messages have the same iTOW
        messages = messages[1:]
    expected = list(map(list_ubx_cn0, messages))
    assert any(expected)
    assert [list_cn0(epoch.signals) for epoch in epochs if epoch.signals is not None] == expected
    epochs_by_time = {round(epoch.time * 4): epoch for epoch in epochs if epoch.time}
    solutions = parse_with_pyubx2(content, "NAV-PVT")
    fixes = [pvt for pvt in solutions if pvt.gnssFixOk and pvt.fixType > 1]
    assert len(fixes) == fix_count
    for pvt in fixes:
        utc = datetime(pvt.year, pvt.month, pvt.day, pvt.hour, pvt.min, pvt.second, tzinfo=UTC)
        epoch = epochs_by_time[round((utc.timestamp() + pvt.nano / 1e9) * 4)]
        assert get_lat_lon(epoch) == pytest.approx((pvt.lat, pvt.lon), abs=1e-6, rel=0)


def test_ubx_agc_agrees_with_pyubx2(read_sample):
    content = read_sample("ubx/head_f9p_all_messages.ubx")
    readings = [epoch.agc for epoch in decode_stream(content)[0] if epoch.agc]
    rf_messages = parse_with_pyubx2(content, "MON-RF")
    span_messages = parse_with_pyubx2(content, "MON-SPAN")
    expected = [
        (
            Agc("L1", gain_db=span.pga_01, count=rf.agcCnt_01),
            Agc("L2", gain_db=span.pga_02, count=rf.agcCnt_02),
        )
        for rf, span in zip(rf_messages, span_messages, strict=True)
    ]
    assert len(expected) > 1
    # The first epoch is emitted when the second starts, after the second readings have arrived.
    assert readings == expected[1:]


def parse_with_pynmeagps(content, sentence_type):
    """Return every sentence of `sentence_type` that has a valid checksum, outside comments."""
    from pynmeagps import NMEAParseError, NMEAReader

    uncommented, messages = re.sub(rb"\A(#.*\n|\s)*", b"", content), []
    for sentence in re.findall(rb"\$..%s,[^$*\n]*\*\w\w" % sentence_type, uncommented):
        with suppress(NMEAParseError):
            messages.append(NMEAReader.parse(sentence + b"\r\n"))
    return messages


def list_gsv_cn0(sentences):
    """Return the satellite number and C/N0 of each numbered, tracked satellite, in order."""
    groups = (group for gsv in sentences for group in iterate_groups(gsv, "svid", "cno"))
    return [(number, cn0) for number, cn0 in groups if number and cn0]


def insert_missing_sentences(sentences):
    """Start each cycle with the last copy of every earlier sentence that the cycle lacks."""
    cycles, previous, completed, last_talker = [], {}, [], None
    for gsv in sentences:
        if gsv.talker == "GP" and last_talker != "GP":  # GPS is first in each cycle
            cycles.append({})
        cycles[-1][gsv.talker, gsv.signalID, gsv.msgNum] = gsv
        last_talker = gsv.talker
    for cycle in cycles:
        previous = {key: gsv for key, gsv in previous.items() if key not in cycle} | cycle
        completed += previous.values()
    return completed


@pytest.mark.parametrize("name", [*NMEA_FILES, NO_FIX_NMEA_FILE])
def test_nmea_cn0_agrees_with_pynmeagps(read_sample, name):
    sentences = parse_with_pynmeagps(read_sample(name), b"GSV")
    expected = [cn0 for _, cn0 in list_gsv_cn0(GSV_ADJUSTMENTS.get(name, list)(sentences))]
    epochs, _ = decode_stream(read_sample(name))
    assert expected
    assert [row.cn0_dbhz for epoch in epochs for row in epoch.signals or ()] == expected


def test_nmea_cn0_around_corrupt_reboot_agrees_with_pynmeagps(read_sample):
    content = read_sample(REBOOT_NMEA_FILE)
    expected = list_gsv_cn0(parse_with_pynmeagps(content, b"GSV"))
    epochs, _ = decode_stream(content)
    decoded = [(int(row.sv[1:]), row.cn0_dbhz) for epoch in epochs for row in epoch.signals or ()]
    # The first 2 and the last 6 cycles, of 4 signals each, are outside the corrupt section.
    assert len(expected) > 32
    assert decoded[:8] == expected[:8]
    assert decoded[-24:] == expected[-24:]
    # In between, cached sentences replace corrupt ones, so only the distinct values must be equal.
    assert set(decoded) == set(expected)


@pytest.mark.parametrize("name", [*NMEA_FILES, REBOOT_NMEA_FILE, MULTIPLEXER_NMEA_FILE])
def test_nmea_time_and_position_agree_with_pynmeagps(read_sample, name):
    sentences = parse_with_pynmeagps(read_sample(name), b"RMC")
    valid_sentences = [rmc for rmc in sentences if rmc.status == "A" and rmc.date]
    epochs, _ = decode_stream(read_sample(name))
    epochs_by_time = {round(epoch.time, 2): epoch for epoch in epochs if epoch.time}
    # An epoch has its first fix, which may be from a GGA that differs from the RMC: by one digit
    # (1e-5 minutes), or by more in the multiplexer's log.
    tolerance_deg = 1e-5 if name == MULTIPLEXER_NMEA_FILE else 2e-7
    fix_count = 0
    for rmc in valid_sentences:
        epoch = epochs_by_time[round(datetime.combine(rmc.date, rmc.time, UTC).timestamp(), 2)]
        if getattr(rmc, "posMode", "") not in ("E", "N"):  # dead reckoning, or no fix
            assert get_lat_lon(epoch) == pytest.approx((rmc.lat, rmc.lon), abs=tolerance_deg, rel=0)
            fix_count += 1
    assert fix_count > 0


@pytest.mark.parametrize("name", RTCM_FILES)
def test_rtcm_agrees_with_pyrtcm(read_sample, name):
    from pyrtcm import RTCMReader

    content = read_sample(name)
    if len(content) > 100_000:  # pyrtcm is slow
        content = content[-25_000:]
    messages = [
        message
        for _, message in RTCMReader(io.BytesIO(content), quitonerror=0)
        if message and message.ismsm and message.identity[3] in "4567"
    ]
    expected = []
    for message in MSM_ADJUSTMENTS.get(name, list)(messages):
        system = "GRESJCI"[int(message.identity[1:3]) - 7]
        field = "DF403" if message.identity[3] in "45" else "DF408"
        for prn, code, cn0 in iterate_groups(message, "CELLPRN", "CELLSIG", field):
            if cn0 and prn != "N/A" and len(code) == 2:
                number = int(prn) - {"S": 100, "J": 192}.get(system, 0)
                expected.append((f"{system}{number:02}", code[1], cn0))
    signals = [row for epoch in decode_stream(content)[0] for row in epoch.signals or ()]
    assert expected
    assert [(row.sv, row.code.upper(), row.cn0_dbhz) for row in signals] == expected


def parse_with_pysbf2(content):
    """Return the blocks of `content` by name."""
    from pysbf2 import SBFReader

    blocks = defaultdict(list)
    for _, block in SBFReader(io.BytesIO(content), quitonerror=0):
        blocks[block.identity].append(block)
    return blocks


@pytest.mark.parametrize("name", SBF_FILES)
def test_sbf_cn0_agrees_with_pysbf2(read_sample, name):
    from pysbf2.sbftypes_decodes import SIGNAL_TYPE

    blocks = parse_with_pysbf2(read_sample(name))["MeasEpoch"]
    assert blocks
    for epoch, block in zip(decode_stream(read_sample(name))[0], blocks, strict=True):
        fields, expected = vars(block), []
        for suffix in (field[3:] for field in fields if field.startswith("CN0_")):
            number = fields["SigIdxLo" + suffix]
            number = 32 + fields["SigIdxHi" + suffix] if number == 31 else number
            band = find_band(SIGNAL_TYPE[number][2] * 1e6) if number != 22 else "E5b"
            is_slot_known = fields["SVID" + suffix[:3]] != 62
            if is_slot_known and not fields["AntennaID" + suffix]:
                expected.append((band, fields["CN0" + suffix] + 10 * (number not in (1, 2))))
        assert expected
        assert sorted((row.band, row.cn0_dbhz) for row in epoch.signals) == sorted(expected)


def test_sbf_gain_and_position_agree_with_pysbf2(read_sample):
    content = read_sample("sbf/log_0000.sbf")  # the other file has neither block
    epochs, blocks = decode_stream(content)[0], parse_with_pysbf2(content)
    assert epochs
    for epoch, status, pvt in zip(
        epochs, blocks["ReceiverStatus"], blocks["PVTGeodetic"], strict=True
    ):
        gains_db = dict(iterate_groups(status, "FrontEndID", "Gain"))
        assert {agc.band: agc.gain_db for agc in epoch.agc}["L1"] == gains_db[0]
        expected = math.degrees(pvt.Latitude), math.degrees(pvt.Longitude)
        assert get_lat_lon(epoch) == pytest.approx(expected, abs=1e-7, rel=0)


@pytest.mark.parametrize("is_json_only", [False, True])
@pytest.mark.parametrize(
    ("log_name", "output_name"),
    [
        ("nmea/gpsd_furuno_gl_ga.log", "furuno_gl_ga.log.chk"),
        ("nmea/gpsd_mt3339.log", "mt3339.log.chk"),
        ("ubx/gpsd_navisys-gr8013.log", "navisys-gr8013.log.chk"),
        ("ubx/gpsd_ublox-neo-f9v.log", "ublox-neo-f9v.log.chk"),
    ],
)
def test_gpsd_output_gives_same_signals_as_its_input_log(
    read_sample, log_name, output_name, is_json_only
):
    expected = [epoch for epoch in decode_stream(read_sample(log_name))[0] if epoch.signals]
    lines = read_sample(f"gpsd-json/{output_name}").splitlines(keepends=True)
    content = b"".join(line for line in lines if line.startswith(b"{") or not is_json_only)
    all_epochs, decoder = decode_stream(content)
    epochs = [epoch for epoch in all_epochs if epoch.signals]
    if log_name.startswith("ubx/") and not is_json_only:
        # gpsd converts UBX to NMEA too. The GSV group before the first SKY is an extra epoch.
        epochs = epochs[1:]
    assert decoder.format == "gpsd"
    assert expected
    for epoch, expected_epoch in zip(epochs, expected, strict=True):
        assert list_cn0(epoch.signals) == list_cn0(expected_epoch.signals)
        # An untimed SKY belongs to the TPV before it, which gpsd may send at the end of a cycle.
        assert epoch.time == pytest.approx(expected_epoch.time, abs=1, rel=0)
