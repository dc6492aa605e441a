"""Credentials: devices, which upload, and users, who read."""

import hashlib
import secrets
import time

from sqlalchemy import Connection, Table, delete, insert, select, update

from jamedge.core.errors import InputError
from jamedge.hub.settings import DEFAULT_PORT, parse_url_option
from jamedge.hub.storage.database import Database
from jamedge.hub.storage.schema import devices, settings, users
from jamedge.report.enrolment import Enrolment, generate_key

MAX_NAME_LENGTH = 100


def enrol_device(
    database: Database,
    name: str,
    url: str | None = None,
    ca_pem: str | None = None,
    allow_plaintext: bool = False,
) -> Enrolment:
    """Issue a key to the device `name`. A revoked device keeps its id and its reports.

    `url`, `ca_pem` and `allow_plaintext` default to the values from `save_address`.

    Raises:
        InputError: `name` or `url` is invalid, or the device already has a key.
    """
    _validate_name(name)
    with database.begin_write() as connection:
        address = connection.scalar(select(settings.c.value).where(settings.c.name == "address"))
        address = address or {"url": f"http://127.0.0.1:{DEFAULT_PORT}"}
        url = url or address["url"]
        allow_plaintext |= address.get("allow_plaintext", False)
        host = parse_url_option("--url", url, ("http", "mqtt"), allow_plaintext).host
        if url.startswith("https:") and address.get("ca") and not ca_pem:
            ca_pem = address["ca"]
            if host not in address["names"]:
                raise InputError(
                    f"the hub's certificate is not valid for {host}; restart it with this --url"
                )
        key, device_id = generate_key(), get_or_create_device_id(connection, name)
        set_key = (
            update(devices)
            .where(devices.c.id == device_id, devices.c.key.is_(None))
            .values(key=key, revoked=False, changed_s=time.time())
        )
        if not connection.execute(set_key).rowcount:
            raise InputError(f"{name!r} is already enrolled; for a new key, revoke it first")
    return Enrolment(
        url=url, device_id=device_id, key=key, name=name, ca=ca_pem, allow_plaintext=allow_plaintext
    )


def get_or_create_device_id(connection: Connection, name: str) -> int:
    """Return the id of the device `name`, which is added without a key if it is unknown."""
    _validate_name(name)
    device_id: int | None = connection.scalar(select(devices.c.id).where(devices.c.name == name))
    statement = insert(devices).values(name=name, changed_s=time.time()).returning(devices.c.id)
    return device_id or int(connection.execute(statement).scalar_one())


def revoke_device(database: Database, name: str) -> None:
    """Delete the device's key, so that every worker refuses its packets from now on."""
    _validate_name(name)
    statement = (
        update(devices)
        .where(devices.c.name == name)
        .values(key=None, revoked=True, offline_deadline_s=None, offline_notified=False)
    )
    with database.begin_write() as connection:
        if not connection.execute(statement.values(changed_s=time.time())).rowcount:
            raise InputError(f"no device is named {name!r}; see 'jamedge hub devices'")


def save_address(
    database: Database, url: str, ca_pem: str | None, host_names: list[str], allow_plaintext: bool
) -> None:
    """Store how devices reach this hub, as the defaults of `enrol_device`."""
    address = {"url": url, "ca": ca_pem, "names": host_names, "allow_plaintext": allow_plaintext}
    _upsert_by_name(database, settings, name="address", value=address)


def add_user(database: Database, name: str) -> str:
    """Return a new password, which replaces any earlier one. Only its digest is stored."""
    _validate_name(name)
    if ":" in name:
        raise InputError(f"the user name {name!r} must not contain a colon")
    password = secrets.token_hex(16)
    _upsert_by_name(database, users, name=name, digest=_hash_password(password))
    return password


def remove_user(database: Database, name: str) -> None:
    """Delete the user `name`, or raise `InputError` if there is none."""
    _validate_name(name)
    with database.begin_write() as connection:
        if not connection.execute(delete(users).where(users.c.name == name)).rowcount:
            raise InputError(f"no user is named {name!r}")


def has_users(connection: Connection) -> bool:
    """Return whether any user exists."""
    return connection.scalar(select(users.c.name).limit(1)) is not None


def find_user_by_password(connection: Connection, password: str) -> str | None:
    """Return the name of the user who has `password`, if any."""
    query = select(users).where(users.c.digest == _hash_password(password))
    row = connection.execute(query).first()
    return row.name if row else None


def _upsert_by_name(database: Database, table: Table, **values: object) -> None:
    upsert = database.build_upsert(table).values(values)
    statement = upsert.on_conflict_do_update(index_elements=["name"], set_=upsert.excluded)
    with database.begin_write() as connection:
        connection.execute(statement)


def _hash_password(password: str) -> bytes:
    # Passwords are 128 random bits, so a slow hash would add no security.
    return hashlib.sha256(password.encode()).digest()


def _validate_name(name: str) -> None:
    if not (name.strip() and name.isprintable() and len(name) <= MAX_NAME_LENGTH):
        raise InputError(f"the name {name[:40]!r} is not 1 to {MAX_NAME_LENGTH} visible characters")
