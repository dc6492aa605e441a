from datetime import UTC, datetime, timedelta

from jamedge.core.power import convert_i0_n0_to_rss_dbw
from jamedge.core.report import Report
from jamedge.report.enrolment import Enrolment

START = datetime(2026, 5, 1, 12, tzinfo=UTC)
KEY = bytes(range(16))


def create_enrolment(url="", **options):
    return Enrolment(url=url, device_id=17, key=KEY, **options)


def create_report(sequence=0, *, jammed=True, boot_id=0xABCDEF0123, **changes):
    """Return a report from a car at 20 m/s, with values that a packet encodes exactly."""
    i0_n0_db = 10 + sequence % 40 / 4 if jammed else -3.0
    return Report(
        time=START + timedelta(seconds=sequence),
        device="",
        band="L1",
        lat=(60_000_000 + 130 * (sequence % 10_000)) / 1e6,
        lon=(24_000_000 + 260 * (sequence % 10_000)) / 1e6,
        pos_sigma_m=10.0,
        rss_db=convert_i0_n0_to_rss_dbw(i0_n0_db),
        sigma_db=2.5,
        bound="exact" if jammed else "upper",
        i0_n0_db=i0_n0_db,
        jammed=jammed,
        boot_id=boot_id,
        sequence=sequence,
    )._replace(**changes)


def create_reports(count, start=0, **changes):
    return [create_report(sequence, **changes) for sequence in range(start, start + count)]
