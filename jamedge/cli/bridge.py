"""`jamedge bridge`: serve verdicts to apps and firmware."""

import argparse
import logging
import os
import signal
import ssl
import sys
import threading
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from jamedge.bridge.host import Host
from jamedge.bridge.tcp_server import DEFAULT_ADDRESS, DEFAULT_PORT, TcpServer
from jamedge.cli.options import add_monitor_options, get_monitor_options
from jamedge.core.errors import InputError
from jamedge.core.text import read_text_file
from jamedge.core.urls import is_loopback
from jamedge.monitor.monitor import Monitor
from jamedge.report.enrolment import Enrolment

TOKEN_VARIABLE = "JAMEDGE_BRIDGE_TOKEN"
# Not `get_data_directory`: existing spools and baselines are here whatever XDG_DATA_HOME is.
DEFAULT_DATA_DIRECTORY = Path("~/.local/share/jamedge/bridge")

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--host",
        help=f"address to listen on (default: {DEFAULT_ADDRESS}); requires a token unless loopback",
    )
    parser.add_argument(
        "--port", type=int, help=f"TCP port (default: {DEFAULT_PORT}); 0 selects a free port"
    )
    parser.add_argument(
        "--token-file",
        type=Path,
        metavar="FILE",
        help=f"file with the token that TCP clients must send (default: ${TOKEN_VARIABLE})",
    )
    parser.add_argument(
        "--tls", type=Path, metavar="PEM", help="file with the certificate chain and its key"
    )
    parser.add_argument(
        "--serial",
        action="append",
        default=[],
        metavar="DEVICE",
        help="serial port to serve; repeatable",
    )
    parser.add_argument(
        "--baud",
        type=int,
        default=115200,
        help="baud rate of the serial ports (default: %(default)s)",
    )
    parser.add_argument(
        "--enrolment",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help="output of 'jamedge hub enrol': sign and upload the reports of the client that it "
        "names; repeatable",
    )
    parser.add_argument(
        "--data",
        type=Path,
        default=DEFAULT_DATA_DIRECTORY,
        metavar="DIR",
        help="directory for spools and baselines (default: %(default)s)",
    )
    add_monitor_options(parser)


def run(args: argparse.Namespace) -> int:
    logging.basicConfig(format="%(message)s", level=logging.INFO)
    options = get_monitor_options(args)
    Monitor(**options)  # validates --model, and loads it before the first client connects
    enrolments = _read_enrolments(args.enrolment)
    host = Host(args.data.expanduser(), enrolments.get, **options)
    server_loops = [_open_serial_server(host, device, args.baud) for device in args.serial]
    if not args.serial or args.host is not None or args.port is not None:
        server_loops.append(_open_tcp_server(host, args))
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    *background_loops, main_loop = server_loops
    with closing(host):
        for server_loop in background_loops:
            threading.Thread(target=server_loop, daemon=True).start()
        main_loop()
    return 0


def _open_serial_server(host: Host, device: str, baud: int) -> Callable[[], None]:
    from jamedge.bridge.serial_server import SerialServer

    server = SerialServer(host, device, baud)
    log.info("serving %s at %d baud", device, baud)
    return server.serve_forever


def _open_tcp_server(host: Host, args: argparse.Namespace) -> Callable[[], None]:
    address = DEFAULT_ADDRESS if args.host is None else args.host
    port = DEFAULT_PORT if args.port is None else args.port
    token = _read_token(args.token_file)
    # Without a token, any local program or web page could send reports as an enrolled device.
    if args.enrolment and not token:
        raise InputError("--enrolment on TCP needs a token; see --token-file")
    tls_context = _create_tls_context(args.tls) if args.tls else None
    server = TcpServer(host, address, port, token, tls_context)
    if not (tls_context or is_loopback(address)):
        log.warning("without --tls, the token and positions cross the network unencrypted")
    log.info("listening on %s:%d", address, server.port)
    return server.serve_forever


def _read_token(path: Path | None) -> str:
    if path is None:
        return os.environ.get(TOKEN_VARIABLE, "").strip()
    if not (token := read_text_file(path).strip()):
        raise InputError(f"{path} contains no token")
    return token


def _create_tls_context(pem_path: Path) -> ssl.SSLContext:
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(pem_path)
    except OSError as error:
        raise InputError(f"{pem_path} is not a PEM certificate and key: {error}") from error
    return context


def _read_enrolments(paths: list[Path]) -> dict[str, Enrolment]:
    """Return the enrolments in `paths`, by device name."""
    enrolments: dict[str, Enrolment] = {}
    for path in paths:
        text = read_text_file(path)
        try:
            enrolment = Enrolment.from_toml(text)
            if enrolment.url:
                enrolment.validate_url()
            if not enrolment.name or enrolment.name in enrolments:
                raise InputError("hub.name must be set, and unique among the --enrolment files")
        except InputError as error:
            raise InputError(f"{path}: {error}") from error
        enrolments[enrolment.name] = enrolment
    return enrolments
