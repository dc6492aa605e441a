"""`jamedge hub`: serve, or manage devices and users."""

import argparse
import gc
import logging
import os
import signal
import stat
import sys
import time
from contextlib import closing, suppress
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from jamedge.core.errors import InputError, require_extra
from jamedge.core.filesystem import PRIVATE_FILE_MODE, get_data_directory
from jamedge.core.text import read_text_file
from jamedge.hub.settings import DEFAULT_MAX_REPORTS_PER_S, DEFAULT_PORT, Settings

if TYPE_CHECKING:
    from jamedge.hub.server import HubServer
    from jamedge.hub.storage.database import Database

_ACTIONS = {
    "enrol": "add a device, and print its configuration",
    "revoke": "refuse a device's packets from now on",
    "devices": "list the devices and their health",
    "import": "store the packets in files",
    "add-user": "grant a user read access, and print the password",
    "remove-user": "revoke a user's access",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    _add_database_arguments(parser)
    parser.set_defaults(
        data_directory=None,
        database_url=os.environ.get("JAMEDGE_HUB_DATABASE"),
        public_url=None,
        allow_plaintext=False,
        webhook_secret=os.environ.get("JAMEDGE_HUB_WEBHOOK_SECRET"),
    )
    add = parser.add_argument
    add("--host", default="127.0.0.1", help="address to listen on; 0.0.0.0 for all interfaces")
    add("--port", type=int, default=DEFAULT_PORT, metavar="N", help="default: %(default)s")
    _add_address_arguments(parser)
    add("--tls-cert", type=Path, metavar="FILE", help="default: issued by the hub's own CA")
    add("--tls-key", type=Path, metavar="FILE", help="the private key of --tls-cert")
    for name, purpose in [
        ("mqtt", "also accept uploads from this broker"),
        ("webhook", "post events to this URL"),
    ]:
        variable = f"JAMEDGE_HUB_{name.upper()}"
        add(
            f"--{name}",
            dest=f"{name}_url",
            metavar="URL",
            default=os.environ.get(variable),
            help=f"{purpose} (or ${variable})",
        )
    add("--mqtt-ca", type=Path, metavar="FILE", help="the broker's certificate authority")
    add("--retention-days", type=float, metavar="N", help="default: delete nothing")
    add(
        "--rate",
        dest="max_reports_per_s",
        type=float,
        default=DEFAULT_MAX_REPORTS_PER_S,
        metavar="N",
        help="maximum reports per second from one device (default: %(default)g)",
    )
    add(
        "--tiles",
        dest="tiles_url",
        metavar="URL",
        help="map tiles, as https://HOST/{z}/{x}/{y}.png; default: none",
    )
    add("--tiles-credit", default="", metavar="TEXT", help="the tile provider's attribution")
    _add_actions(parser)


def _add_actions(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", metavar="[ACTION]", title="instead of serving")
    for name, summary in _ACTIONS.items():
        aliases = ["enroll"] if name == "enrol" else []
        action = actions.add_parser(name, aliases=aliases, help=summary, description=summary)
        action.set_defaults(action=name)
        _add_database_arguments(action)
        add = action.add_argument
        if name == "import":
            add("files", nargs="+", type=Path, metavar="FILE")
            add("--unsigned", action="store_true", help="also accept packets without a signature")
        elif name != "devices":
            add("name")
        if name == "enrol":
            _add_address_arguments(action)
            add("--ca", type=Path, metavar="FILE", help="a private certificate authority for --url")


# The next options may precede or follow the action, so only the main parser sets their defaults.
def _add_database_arguments(parser: argparse.ArgumentParser) -> None:
    add = partial(parser.add_argument, default=argparse.SUPPRESS)
    add(
        "--data",
        dest="data_directory",
        type=Path,
        metavar="DIR",
        help="default: ~/.local/share/jamedge/hub",
    )
    add(
        "--database",
        dest="database_url",
        metavar="URL",
        help="postgresql://... instead of SQLite (or $JAMEDGE_HUB_DATABASE)",
    )


def _add_address_arguments(parser: argparse.ArgumentParser) -> None:
    add = partial(parser.add_argument, default=argparse.SUPPRESS)
    add("--url", dest="public_url", metavar="URL", help="the address that devices connect to")
    add("--allow-plaintext", action="store_true", help="no TLS, even off loopback")


def run(args: argparse.Namespace) -> int:
    args.data_directory = args.data_directory or get_data_directory() / "hub"
    with require_extra("hub"):
        from sqlalchemy.exc import DBAPIError

        from jamedge.hub.storage.database import Database, format_database_error

        if args.action is None:
            options = {field.name: getattr(args, field.name) for field in fields(Settings)}
            return _serve_hub(Settings(**options))
    try:
        with closing(Database(args.data_directory, args.database_url)) as database:
            return _run_action(database, args)
    except DBAPIError as error:
        raise InputError(f"database error: {format_database_error(error)}") from error


def _serve_hub(settings: Settings) -> int:
    from jamedge.hub.server import start_hub

    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("jamedge").setLevel(logging.INFO)
    with start_hub(settings) as hub:
        _print_message(f"The hub is at {hub.public_url}, and its data in {hub.database.name}")
        if hub.login_path:
            _print_message(f"The initial user name and password are in {hub.login_path}")
        _print_message("To add a device: jamedge hub enrol NAME")
        _tune_process()
        return _wait_for_stop(hub)


def _tune_process() -> None:
    gc.freeze()  # excludes the libraries' objects from later collections
    gc.set_threshold(50_000)  # a batch of reports is many objects without reference cycles
    sys.setswitchinterval(0.001)  # a database thread waits this long for the GIL after each row
    with suppress(ImportError, ValueError):  # a large fleet holds more than 1,024 connections
        import resource

        hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (hard_limit, hard_limit))


def _wait_for_stop(hub: "HubServer") -> int:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        while hub.thread.is_alive():  # an interrupted join would mark the thread as ended
            time.sleep(1)
        return 1
    return 0


def _run_action(database: "Database", args: argparse.Namespace) -> int:
    from jamedge.hub.storage import registry

    match args.action:
        case "enrol":
            ca_pem = args.ca and read_text_file(args.ca)
            enrolment = registry.enrol_device(
                database, args.name, args.public_url, ca_pem, args.allow_plaintext
            )
            _restrict_stdout_permissions()
            print(enrolment.as_toml(), end="")
            _print_message(f"{args.name} is enrolled in {database.name}")
            if "://127.0.0.1" in enrolment.url:
                _print_message(
                    "For a device on another machine, first start the hub with --host 0.0.0.0"
                )
        case "revoke":
            registry.revoke_device(database, args.name)
            _print_message(f"{args.name} is revoked")
        case "add-user":
            _restrict_stdout_permissions()
            print(registry.add_user(database, args.name))
        case "remove-user":
            registry.remove_user(database, args.name)
        case "devices":
            _print_devices(database)
        case "import":
            return _import_files(database, args.files, args.unsigned)
    return 0


def _restrict_stdout_permissions() -> None:
    """Make redirected output owner-only, because the shell creates a world-readable file."""
    with suppress(OSError, AttributeError):
        if stat.S_ISREG(os.fstat(sys.stdout.fileno()).st_mode):
            os.fchmod(sys.stdout.fileno(), PRIVATE_FILE_MODE)


def _print_devices(database: "Database") -> None:
    from jamedge.hub.storage.queries import list_devices

    with database.connect() as connection:
        for device in list_devices(connection).devices:
            print(f"{device.id:>6}  {device.health:9}  {device.last_seen or '-':20}  {device.name}")


def _import_files(database: "Database", paths: list[Path], allow_unsigned: bool) -> int:
    from jamedge.hub.ingest.file_import import import_file

    exit_code = 0
    for path in paths:
        summary, is_complete = import_file(database, path, allow_unsigned)
        _print_message(summary)
        exit_code = exit_code if is_complete else 2
    return exit_code


def _print_message(message: str) -> None:
    print(message, file=sys.stderr)
