"""The device's TOML file. docs/device.md lists the keys."""

import logging
import os
import shlex
import stat
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, cast

from jamedge.core.epoch import Position
from jamedge.core.errors import InputError
from jamedge.core.filesystem import PRIVATE_FILE_MODE, get_state_directory
from jamedge.core.geodesy import parse_position
from jamedge.core.text import read_text_file
from jamedge.core.toml_reader import TomlTable, parse_toml
from jamedge.inference.backend import BACKENDS, Backend
from jamedge.monitor.monitor import MonitorOptions
from jamedge.report.enrolment import Enrolment
from jamedge.report.lorawan import MIN_BYTES_PER_HOUR
from jamedge.report.outbox import Pace
from jamedge.report.spool import DEFAULT_SPOOL_BYTES
from jamedge.sources.live import is_live

_TOP_LEVEL_KEYS = (
    "source",
    "configure",
    "position",
    "stationary",
    "state_dir",
    "spool_mb",
    "model",
    "backend",
)
_TABLE_KEYS = {
    "alarm": ("on_start", "on_end"),
    "metrics": ("port", "host"),
    "upload": Pace._fields,
    "lorawan": ("command", "bytes_per_hour"),
}

log = logging.getLogger(__name__)


def get_default_state_directory() -> Path:
    if directory := os.environ.get("STATE_DIRECTORY"):  # set by systemd
        return Path(directory)
    return get_state_directory()


@dataclass(frozen=True)
class DeviceConfig:
    """The settings of one device."""

    source: str = field(default="", repr=False)  # an NTRIP address may contain a password
    configure: bool = False
    position: Position | None = None
    stationary: bool = False
    state_directory: Path = field(default_factory=get_default_state_directory)
    max_spool_bytes: int = DEFAULT_SPOOL_BYTES
    model: str | None = None
    backend: Backend = "auto"
    on_start: tuple[str, ...] = ()
    on_end: tuple[str, ...] = ()
    metrics_port: int = 0
    metrics_host: str = "127.0.0.1"
    hub: Enrolment | None = None
    upload_schedule: Pace = field(default_factory=Pace)
    lorawan_command: tuple[str, ...] = ()
    lorawan_bytes_per_hour: int = 500  # about The Things Network's fair use at its highest rate

    @property
    def spool_directory(self) -> Path:
        return self.state_directory / "spool"

    @property
    def device_name(self) -> str:
        return self.hub.name if self.hub else ""

    def get_monitor_options(self) -> MonitorOptions:
        """Return the arguments for a `Monitor` whose reports may leave the device."""
        return {
            "model": self.model,
            "backend": self.backend,
            "device": self.device_name,
            "position": self.position,
            "private": not self.stationary,
        }


def load_config(path: Path) -> DeviceConfig:
    """Read and validate `path`. If it contains a key or a password, make it owner-only."""
    text = read_text_file(path)
    try:
        values = parse_toml(text)
        if "hub" in values or "@" in str(values.get("source")):
            _restrict_permissions(path)
        return _build_config(values, path.absolute().parent)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _restrict_permissions(path: Path) -> None:
    mode = path.stat().st_mode
    # systemd's copy of a credential shows group access, but that is only the mask of its ACL.
    is_credential = path.parent == Path(os.environ.get("CREDENTIALS_DIRECTORY", os.devnull))
    if mode & 0o077 and stat.S_ISREG(mode) and not is_credential and sys.platform != "win32":
        try:
            path.chmod(PRIVATE_FILE_MODE)
        except OSError:
            raise InputError("contains a key that others can read; run chmod 600 on it") from None
        log.warning("%s contains a key, so it is now readable by its owner only", path)


def _build_config(values: dict[str, Any], base_directory: Path) -> DeviceConfig:
    root = TomlTable(values, (*_TOP_LEVEL_KEYS, *_TABLE_KEYS, "hub"))
    for name in (*_TABLE_KEYS, "hub"):
        for key in (root.get_optional(name, dict) or {}).keys() & _TOP_LEVEL_KEYS:
            raise root.create_error(key, f"must be above the first table, not under [{name}]")
    alarm, metrics, upload, lorawan = (
        TomlTable(values.get(name, {}), keys, name) for name, keys in _TABLE_KEYS.items()
    )
    source, model = root.get_optional("source", str) or "", root.get_optional("model", str)
    state_directory = root.get_optional("state_dir", str)
    is_source_path = source not in ("", "-") and not is_live(source)
    config = DeviceConfig(
        source=_resolve_path(base_directory, source) if is_source_path else source,
        configure=bool(root.get_optional("configure", bool)),
        position=_parse_position_setting(root),
        stationary=bool(root.get_optional("stationary", bool)),
        state_directory=(
            Path(_resolve_path(base_directory, state_directory))
            if state_directory
            else get_default_state_directory()
        ),
        max_spool_bytes=int(
            root.get_number("spool_mb", DEFAULT_SPOOL_BYTES / 1e6, 0.1, 1000) * 1e6
        ),
        model=_resolve_path(base_directory, model) if model else None,
        backend=cast(Backend, root.get_optional("backend", str) or "auto"),
        on_start=_parse_command(alarm, "on_start"),
        on_end=_parse_command(alarm, "on_end"),
        metrics_port=metrics.get_number("port", 9464 if "metrics" in values else 0, 1, 65_535),
        metrics_host=metrics.get_optional("host", str) or DeviceConfig.metrics_host,
        hub=Enrolment.from_table(values["hub"], base_directory) if "hub" in values else None,
        upload_schedule=_parse_upload_schedule(upload),
        lorawan_command=_parse_command(lorawan, "command"),
        lorawan_bytes_per_hour=lorawan.get_number(
            "bytes_per_hour", DeviceConfig.lorawan_bytes_per_hour, MIN_BYTES_PER_HOUR, 20_000
        ),
    )
    _validate_config(config, "lorawan" in values)
    return config


def _validate_config(config: DeviceConfig, has_lorawan: bool) -> None:
    if config.backend not in BACKENDS:
        raise InputError('backend must be "auto", "onnx" or "numpy"')
    if has_lorawan and not config.lorawan_command:
        raise InputError("lorawan.command is missing")
    if has_lorawan and not config.hub:
        raise InputError("lorawan needs the [hub] table that 'jamedge hub enrol' prints")
    if config.hub and config.hub.url:
        config.hub.validate_url()


def _resolve_path(base_directory: Path, text: str) -> str:
    return str(base_directory / os.path.expanduser(text))


def _parse_upload_schedule(table: TomlTable) -> Pace:
    defaults = Pace()._asdict()
    return Pace(**{key: table.get_number(key, defaults[key], 0.01, 3600) for key in defaults})


def _parse_position_setting(root: TomlTable) -> Position | None:
    value = root.values.get("position")
    try:
        text = ", ".join(map(str, value)) if isinstance(value, list) else str(value)
        return None if value is None else parse_position(text)
    except InputError as error:
        raise root.create_error("position", str(error)) from None


def _parse_command(table: TomlTable, key: str) -> tuple[str, ...]:
    value = table.values.get(key, [])
    try:
        argv = shlex.split(value) if isinstance(value, str) else value
    except ValueError as error:
        raise table.create_error(key, f"cannot be split into arguments: {error}") from None
    if not (isinstance(argv, list) and all(isinstance(argument, str) for argument in argv)):
        raise table.create_error(key, 'must be a command, such as ["logger", "jammed"]')
    if isinstance(value, str) and {"|", ">", ">>", "&&", "||", ";"} & set(argv):
        raise table.create_error(key, 'runs without a shell; write ["sh", "-c", "..."] to use one')
    return tuple(argv)
