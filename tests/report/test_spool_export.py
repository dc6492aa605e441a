from jamedge.report import packet
from jamedge.report.packet_file import read_reports
from jamedge.report.spool import Spool
from jamedge.report.spool_export import export_spool
from tests.report.samples import KEY, create_reports


def test_export_of_open_spool_signs_every_report_and_removes_none(tmp_path):
    with Spool(tmp_path / "spool") as spool:
        spool.add(create_reports(3000))
        assert export_spool(tmp_path / "spool", tmp_path / "out", 17, KEY) == len(spool) == 3000
    data = (tmp_path / "out").read_bytes()
    assert all(packet.is_authentic(encoded, KEY) for encoded in packet.split_packets(data)[0])
    assert sorted(read_reports(data)[0]) == create_reports(3000, device="17")
