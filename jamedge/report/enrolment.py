"""The upload settings of one device: the `[hub]` table that `jamedge hub enrol` prints."""

import secrets
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from jamedge.core.text import read_text_file
from jamedge.core.toml_reader import TomlTable, parse_toml
from jamedge.core.urls import ServerUrl, parse_server_url, require_encryption

KEY_BYTES = 16
_KEYS = ("url", "name", "device_id", "key", "ca", "ca_file", "allow_plaintext")


def generate_key() -> bytes:
    """Return a random key for one device."""
    return secrets.token_bytes(KEY_BYTES)


@dataclass(frozen=True)
class Enrolment:
    """One device's credentials for one hub. Its `repr` contains no secret."""

    url: str = field(repr=False)
    """An HTTP(S) or MQTT(S) URL, which may contain a broker's password. Empty for no upload."""
    device_id: int
    """The id that the hub assigned."""
    key: bytes = field(repr=False)
    """The 16-byte key that authenticates packets and receipts."""
    name: str = ""
    """The enrolled device name."""
    ca: str | None = field(default=None, repr=False)
    """PEM certificates to trust instead of the system's."""
    allow_plaintext: bool = False
    """Permit `http://` and `mqtt://` to hosts other than loopback."""

    @classmethod
    def from_toml(cls, text: str) -> "Enrolment":
        """Parse the output of `jamedge hub enrol`.

        Raises:
            InputError: `text` has no valid `[hub]` table. The message names the key.
        """
        settings = parse_toml(text)
        return cls.from_table(TomlTable(settings, settings).get_required("hub", dict))

    @classmethod
    def from_table(cls, values: dict[str, Any], base_directory: Path = Path()) -> "Enrolment":
        """Validate a parsed `[hub]` table. Its `ca_file` is relative to `base_directory`."""
        table = TomlTable(values, _KEYS, "hub")
        key = _parse_key(table)
        table.get_required("device_id", int)
        ca = _read_ca(table, base_directory)
        return cls(
            url=table.get_optional("url", str) or "",
            device_id=table.get_number("device_id", 0, 0, 2**32 - 1),
            key=key,
            name=table.get_optional("name", str) or "",
            ca=ca,
            allow_plaintext=bool(table.get_optional("allow_plaintext", bool)),
        )

    def validate_url(self) -> ServerUrl:
        """Validate `url`, and return its parts.

        Raises:
            InputError: It is malformed, or is neither TLS nor loopback while `allow_plaintext`
                is false.
        """
        url = parse_server_url(self.url, "hub.url")
        if not self.allow_plaintext:
            require_encryption(url, "hub.url", "set hub.allow_plaintext = true")
        return url

    def as_toml(self) -> str:
        """Return the `[hub]` table, which can be appended to the device's settings file."""
        import tomli_w

        values = {
            "url": self.url,
            "name": self.name,
            "device_id": self.device_id,
            "key": self.key.hex(),
            "allow_plaintext": self.allow_plaintext or None,
            "ca": self.ca,
        }
        table = {name: value for name, value in values.items() if value is not None}
        return tomli_w.dumps({"hub": table})


def _parse_key(table: TomlTable) -> bytes:
    text = table.get_required("key", str)
    try:
        key = bytes.fromhex(text)
    except ValueError:
        key = b""
    if len(key) != KEY_BYTES:
        raise table.create_error("key", f"must be {2 * KEY_BYTES} hexadecimal digits")
    return key


def _read_ca(table: TomlTable, base_directory: Path) -> str | None:
    ca, ca_file = table.get_optional("ca", str), table.get_optional("ca_file", str)
    if not ca_file:
        return ca
    try:
        text = read_text_file(base_directory / ca_file)
    except (OSError, ValueError) as error:
        raise table.create_error("ca_file", f"cannot be read: {error}") from error
    return text.encode("ascii", "ignore").decode()  # `ssl` rejects non-ASCII comments in a bundle
