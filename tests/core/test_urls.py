import pytest

from jamedge import InputError
from jamedge.core.urls import parse_server_url, require_encryption


def test_url_gives_default_port_and_decoded_credentials():
    url = parse_server_url("MQTTS://user:p%40ss@Broker.example")
    assert (url.host, url.port, url.credentials) == ("broker.example", 8883, ("user", "p@ss"))
    assert url.uses_tls
    assert "p@ss" not in repr(url)


@pytest.mark.parametrize(
    "address",
    ["ftp://{}host", "https://{}", "https://{}host:0", "https://{}host:x", "https://{}a b"],
)
def test_malformed_url_error_names_setting_and_omits_password(address):
    with pytest.raises(InputError, match=r"hub\.url must be") as error:
        parse_server_url(address.format("user:secret@"), "hub.url")
    assert "secret" not in str(error.value)


def test_plaintext_is_accepted_only_on_loopback():
    for url in "http://127.0.0.1", "mqtt://localhost", "http://[::1]:80", "https://hub.example":
        require_encryption(parse_server_url(url), "--url", "pass --allow-plaintext")
    with pytest.raises(InputError, match=r"hub\.example unencrypted.*--allow-plaintext"):
        require_encryption(
            parse_server_url("http://hub.example"), "--url", "pass --allow-plaintext"
        )
