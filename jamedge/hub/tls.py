"""The hub's private certificate authority (CA), so that TLS needs no set-up. Devices pin it."""

import ipaddress
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from jamedge.core.filesystem import write_atomically

# A jammed device without a real-time clock may have any date, and must still be able to upload.
_VALIDITY_PERIOD = datetime(1970, 1, 1, tzinfo=UTC), datetime(2099, 12, 31, tzinfo=UTC)
_CA_NAME = "jamedge hub authority"
_PEM = serialization.Encoding.PEM
_PrivateKey = ec.EllipticCurvePrivateKey


def issue_server_certificate(data_directory: Path, host_names: Iterable[str]) -> tuple[Path, str]:
    """Write a new key and certificate for `host_names`. The CA is created on first use.

    Returns:
        The path of the key and certificate, and the CA certificate as PEM.
    """
    ca_path, server_path = data_directory / "authority.pem", data_directory / "server.pem"
    if not ca_path.exists():
        key = _generate_key()
        usage = x509.KeyUsage(False, False, False, False, False, True, True, False, False)
        _write_certificate(ca_path, _CA_NAME, key, key, x509.BasicConstraints(True, 0), usage)
    ca_pem = ca_path.read_bytes()
    ca_key = serialization.load_pem_private_key(ca_pem, None)
    assert isinstance(ca_key, _PrivateKey)
    names = x509.SubjectAlternativeName(map(_create_general_name, sorted(set(host_names))))
    purpose = x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH])
    _write_certificate(server_path, "jamedge hub", _generate_key(), ca_key, names, purpose)
    return server_path, x509.load_pem_x509_certificate(ca_pem).public_bytes(_PEM).decode()


def _generate_key() -> _PrivateKey:
    return ec.generate_private_key(ec.SECP256R1())


def _write_certificate(
    path: Path,
    common_name: str,
    key: _PrivateKey,
    ca_key: _PrivateKey,
    *extensions: x509.ExtensionType,
) -> None:
    issuer, subject = (
        x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, name)])
        for name in (_CA_NAME, common_name)
    )
    builder = x509.CertificateBuilder(
        issuer, subject, key.public_key(), x509.random_serial_number(), *_VALIDITY_PERIOD
    )
    for extension in (
        *extensions,
        x509.SubjectKeyIdentifier.from_public_key(key.public_key()),
        x509.AuthorityKeyIdentifier.from_issuer_public_key(ca_key.public_key()),
    ):
        is_critical = isinstance(extension, x509.BasicConstraints | x509.KeyUsage)
        builder = builder.add_extension(extension, is_critical)
    key_pem = key.private_bytes(
        _PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    write_atomically(path, key_pem + builder.sign(ca_key, hashes.SHA256()).public_bytes(_PEM))


def _create_general_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host.encode("idna").decode())
