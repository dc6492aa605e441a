"""Authentication of read requests. Uploads need no login, because each packet is signed."""

from base64 import b64decode
from urllib.parse import urlsplit

from fastapi import HTTPException, Request

from jamedge.core.urls import is_loopback
from jamedge.hub.settings import Settings
from jamedge.hub.storage import registry
from jamedge.hub.storage.database import Database

_PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip")
_CHALLENGE_HEADERS = {"WWW-Authenticate": 'Basic realm="jamedge hub", charset="UTF-8"'}


def authenticate_reader(request: Request) -> None:
    """Require a user's password, or a local request to a private hub that has no users."""
    database: Database = request.app.state.database
    settings: Settings = request.app.state.settings
    if is_cross_origin(request) and request.url.path != "/":
        raise HTTPException(403, "cross-origin requests may not read the hub")
    with database.connect() as connection:
        if registry.has_users(connection):
            name, password = _parse_authorization(request.headers.get("authorization", ""))
            user = registry.find_user_by_password(connection, password)
            if user is None or name not in (None, user):
                raise HTTPException(401, "a login is required", _CHALLENGE_HEADERS)
        elif not (settings.is_private and _is_local(request)):
            raise HTTPException(403, "a login is required: run 'jamedge hub add-user NAME'")


def is_cross_origin(request: Request) -> bool:
    """Return whether a browser made the request for a page of another origin."""
    fetch_site = request.headers.get("sec-fetch-site")
    if fetch_site is not None:
        return fetch_site not in ("same-origin", "none")
    origin = request.headers.get("origin")
    return origin is not None and origin.partition("://")[2] != request.headers.get("host")


def _is_local(request: Request) -> bool:
    """Check the Host header, which still has the foreign name after DNS rebinding."""
    try:
        host = urlsplit("//" + request.headers.get("host", "")).hostname or ""
    except ValueError:
        return False
    return is_loopback(host) and not any(name in request.headers for name in _PROXY_HEADERS)


def _parse_authorization(header: str) -> tuple[str | None, str]:
    """Return the user name and password. A Bearer token is a password without a name."""
    scheme, _, value = header.partition(" ")
    if scheme.lower() == "bearer":
        return None, value
    try:
        name, _, password = b64decode(value).decode().partition(":")
    except ValueError:
        return "", ""
    return name, password
