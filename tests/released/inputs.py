"""Generated input. The fixtures were made from it, so the output of these functions is frozen."""

import math
import random
from datetime import UTC, datetime
from functools import reduce
from operator import xor

import jamedge

START_S = 1_767_225_600  # 2026-01-01T00:00:00Z
JAMMER_LAT, JAMMER_LON = 60.17, 24.94
JAMMING_S = range(40, 60)
DURATION_S = 90
SATELLITE_COUNT = 10
BOOT_ID = 0x0102030405


def to_datetime(time_s):
    return datetime.fromtimestamp(time_s, UTC)


def generate_cn0_dbhz(second, drop_db):
    """Return {prn: C/N0}, with uniform noise of ±0.5 dB that depends only on `second`."""
    generator = random.Random(second)
    return {
        prn: round(38 + prn - drop_db + generator.random() - 0.5, 2)
        for prn in range(1, SATELLITE_COUNT + 1)
    }


def generate_epochs(seconds=range(DURATION_S), jamming_s=JAMMING_S, drop_db=15.0, has_agc=True):
    """Return a static receiver's L1 and L2 epochs. L1 drops by `drop_db` during `jamming_s`."""
    epochs = []
    for second in seconds:
        l1_drop_db = drop_db if second in jamming_s else 0.0
        signals = [
            jamedge.Signal(f"G{prn:02d}", band, cn0_dbhz, phase_locked=True, code=code)
            for band, code, loss_db in [("L1", "C", l1_drop_db), ("L2", "L", 3.0)]
            for prn, cn0_dbhz in generate_cn0_dbhz(second, loss_db).items()
        ]
        agc = [
            jamedge.Agc("L1", gain_db=42.0 - l1_drop_db / 2 + second % 2 / 4, jam_flag="ok"),
            jamedge.Agc("L2", count=5000 + second % 3),
        ]
        position = jamedge.Position(60.1699, 24.9384, sigma_m=2.5, speed_mps=0.0)
        epochs.append(
            jamedge.Epoch(START_S + second, signals, agc=agc if has_agc else (), position=position)
        )
    return epochs


def generate_nmea_chunks():
    """Return one chunk of NMEA for each second, with a 20 dB drop during `JAMMING_S`."""
    chunks = []
    for second in range(DURATION_S):
        time = to_datetime(START_S + second)
        cn0_dbhz = generate_cn0_dbhz(second, 20 if second in JAMMING_S else 0)
        satellites = [f"{prn:02d},45,{prn * 30:03d},{cn0:.0f}" for prn, cn0 in cn0_dbhz.items()]
        bodies = [f"GPRMC,{time:%H%M%S}.00,A,6010.194,N,02456.304,E,0.0,0.0,{time:%d%m%y},,,A"]
        bodies += [
            f"GPGSV,3,{index + 1},10,{','.join(satellites[4 * index : 4 * index + 4])}"
            for index in range(3)
        ]
        sentences = [f"${body}*{reduce(xor, body.encode()):02X}\r\n" for body in bodies]
        chunks.append("".join(sentences).encode())
    return chunks


def generate_rinex():
    """Return RINEX 3 text with 3 epochs from `START_S`, in which satellite n has 40 + n dB-Hz."""
    header = {
        "RINEX VERSION / TYPE": "     3.04           OBSERVATION DATA    G",
        "SYS / # / OBS TYPES": "G    3 C1C L1C S1C",
        "TIME OF FIRST OBS": "  2026     1     1     0     0   18.0000000     GPS",
        "END OF HEADER": "",
    }
    lines = [f"{value:60}{label}" for label, value in header.items()]
    for gps_second in range(18, 21):  # GPS time is 18 s ahead of UTC
        lines.append(f"> 2026 01 01 00 00 {gps_second:10.7f}  0  4")
        lines += [f"G{prn:02d}{2e7:14.3f}  {1e8:14.3f}  {40 + prn:14.3f}  " for prn in range(1, 5)]
    return "\n".join(lines) + "\n"


def create_report(time_s=START_S, **overrides):
    """Return a jammed L1 report, with `rss_db` derived from `i0_n0_db`."""
    fields = {
        "time": None if time_s is None else to_datetime(time_s),
        "device": "",
        "band": "L1",
        "lat": 60.1699,
        "lon": 24.9384,
        "pos_sigma_m": 10.0,
        "sigma_db": 1.5,
        "bound": "exact",
        "i0_n0_db": 20.0,
        "jammed": True,
        "boot_id": BOOT_ID,
    } | overrides
    rss_db = -201.5 + fields["i0_n0_db"] + 10 * math.log10(2.22 * 1.023e6)
    return jamedge.Report(rss_db=round(rss_db, 2), **fields)


def generate_varied_reports(boot_id=BOOT_ID):
    """Return reports that use every band, bound, flag and null, in values that pack exactly."""
    reports = [
        create_report(
            START_S + 7 * index,
            band=band,
            lat=(-33_856_800 + 13 * index) / 1e6,
            lon=(151_215_300 - 17 * index) / 1e6,
            pos_sigma_m=10.0 ** (index % 3),
            sigma_db=(5 + index) / 10,
            bound=("exact", "lower", "upper")[index % 3],
            i0_n0_db=-6.25 + 7.5 * index,
            jammed=index % 3 != 2,
            onset=index < 2,
            sequence=index,
            revision=index % 4,
            boot_id=boot_id,
        )
        for index, band in enumerate(["L1", "G1", "B1", "L5", "E5b", "L2", "G2", "E6"])
    ]
    nulls = dict.fromkeys(("lat", "lon", "pos_sigma_m"))
    return [*reports, create_report(None, sequence=300, boot_id=boot_id, **nulls)]


def generate_fleet_reports(device_count=16):
    """Return 3 reports from each of the devices on a spiral around the jammer, in free space."""
    reports = []
    for index in range(device_count):
        distance_m, azimuth = 60 + 25 * index, 2.4 * index
        reports += [
            create_report(
                START_S + second,
                device=f"receiver-{index}",
                lat=round(JAMMER_LAT + distance_m * math.cos(azimuth) / 111_400, 6),
                lon=round(JAMMER_LON + distance_m * math.sin(azimuth) / 55_500, 6),
                pos_sigma_m=1.0,
                i0_n0_db=round(4 * (70 - 20 * math.log10(distance_m))) / 4,
                onset=second == 0,
                sequence=second,
            )
            for second in range(3)
        ]
    return reports
