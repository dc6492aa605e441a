import pytest

from jamedge.core.errors import InputError
from jamedge.hub.settings import Settings


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        ({"public_url": "http://hub.example"}, "unencrypted"),
        ({"mqtt_url": "mqtt://user:sesame@broker.example"}, "unencrypted"),
        ({"webhook_url": "http://hook.example/sesame"}, "unencrypted"),
        ({"webhook_url": "hook.example/sesame"}, "must be an address"),
        ({"mqtt_url": "mqtts://broker.example:port"}, "must be an address"),
        ({"retention_days": 0}, "--retention-days"),
        ({"max_reports_per_s": float("nan")}, "--rate"),
        ({"port": 70000}, "--port"),
    ],
)
def test_invalid_setting_raises_error_without_secret(tmp_path, options, expected_message):
    with pytest.raises(InputError, match=expected_message) as raised:
        Settings(tmp_path, **options)
    assert "sesame" not in str(raised.value)
