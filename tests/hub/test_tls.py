import ssl
import stat
from contextlib import closing

import httpx
import pytest

from jamedge.core.errors import InputError
from jamedge.hub.storage import registry
from jamedge.report.spool import Spool
from jamedge.report.upload import Uploader
from tests.hub.fleet import create_report, serve_fleet


def test_private_ca_stays_trusted_across_restarts(tmp_path, off_loopback):
    ca_pems = []
    for name in ("north", "south"):
        with serve_fleet(tmp_path / "hub") as fleet, Spool(tmp_path / name) as spool:
            enrolment = fleet.get_enrolment(name)
            assert enrolment.url.startswith("https://")
            spool.add([create_report(fleet.now_s)])
            with closing(Uploader(spool, enrolment)) as uploader:
                uploader.send()
            assert fleet.get_reports()[-1]["device"] == name
            ca_pems.append(enrolment.ca)
            strict_context = ssl.create_default_context(cadata=ca_pems[0])
            strict_context.verify_flags |= ssl.VERIFY_X509_STRICT  # the default from Python 3.13
            assert httpx.get(
                enrolment.url + "/healthz", verify=strict_context, trust_env=False
            ).is_success
            with pytest.raises(InputError, match="not valid for elsewhere"):
                registry.enrol_device(fleet.database, "west", "https://elsewhere.example")
    assert "PRIVATE" not in ca_pems[0]
    assert {stat.S_IMODE(path.stat().st_mode) for path in tmp_path.glob("hub/*.pem")} == {0o600}
