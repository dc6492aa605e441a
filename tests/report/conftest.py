import pytest

from jamedge.report.spool import Spool
from tests.report.samples import create_reports
from tests.report.scripted_hub import start_scripted_server


@pytest.fixture
def server():
    with start_scripted_server() as scripted_server:
        yield scripted_server


@pytest.fixture
def spool(tmp_path):
    with Spool(tmp_path / "spool") as opened_spool:
        opened_spool.add(create_reports(10))
        yield opened_spool
