import ssl

import pytest
import trustme

from jamedge.core.errors import InputError
from jamedge.report.enrolment import Enrolment
from tests.report.samples import KEY, create_enrolment


@pytest.mark.parametrize("url", ["http://hub.invalid", "mqtt://user:secret@127.0.0.1.invalid"])
def test_plaintext_url_off_loopback_requires_allow_plaintext(url):
    with pytest.raises(InputError, match="allow_plaintext") as error:
        create_enrolment(url).validate_url()
    assert "secret" not in str(error.value)
    create_enrolment(url, allow_plaintext=True).validate_url()


def test_toml_round_trip_is_exact_and_repr_has_no_secret():
    enrolment = create_enrolment(
        "mqtts://u:secret@h", name='=x"\n\t\x7f[é]😀', ca="PEM\nPEM\n", allow_plaintext=True
    )
    assert Enrolment.from_toml(enrolment.as_toml()) == enrolment
    assert Enrolment.from_toml('source = "gpsd://"\n' + enrolment.as_toml()) == enrolment
    assert not any(secret in repr(enrolment) for secret in ("secret", KEY.hex(), repr(KEY)))


def test_ca_file_with_non_ascii_comment_is_usable_by_ssl(tmp_path):
    pem = trustme.CA().cert_pem.bytes().decode()
    (tmp_path / "ca.pem").write_text(f"\ufeff# Főtanúsítvány\n{pem}", "utf-8", newline="\r\n")
    values = {"device_id": 17, "key": KEY.hex(), "ca_file": "ca.pem"}
    context = ssl.create_default_context(cadata=Enrolment.from_table(values, tmp_path).ca)
    assert len(context.get_ca_certs()) == 1
