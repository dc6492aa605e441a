"""Owner-only files, atomic writes and the default data directories."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from platformdirs.unix import Unix

PRIVATE_FILE_MODE = 0o600


def open_private(path: str | Path, flags: int) -> int:
    """Create files that only their owner can read. This is an `opener` for `open`."""
    return os.open(path, flags, PRIVATE_FILE_MODE)


def create_private_directory(directory: Path) -> None:
    """Create `directory`, accessible to its owner only, unless it exists."""
    directory.mkdir(mode=0o700, parents=True, exist_ok=True)


def sync_directory(directory: Path) -> None:
    """Make a created or renamed file durable. On Windows this is neither possible nor needed."""
    with suppress(OSError):
        descriptor = os.open(directory, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def write_atomically(path: Path, content: bytes) -> None:
    """Replace `path` with an owner-only file, durably. On `OSError` the old content remains."""
    create_private_directory(path.parent)
    temporary_path = Path(f"{path}.{os.getpid()}.tmp")  # hub workers may write concurrently
    try:
        with open(temporary_path, "wb", opener=open_private) as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)
    sync_directory(path.parent)


def delete_stale_temporary_files(path: Path) -> None:
    """Delete what killed calls of `write_atomically` have left. `path` must have one writer."""
    temporary_name = re.compile(re.escape(path.name) + r"\.\d+\.tmp")
    with suppress(OSError):
        for candidate in path.parent.glob("*.tmp"):
            if temporary_name.fullmatch(candidate.name):
                candidate.unlink()


def get_data_directory() -> Path:
    """Return `$XDG_DATA_HOME/jamedge`, by default `~/.local/share/jamedge`."""
    return _get_user_directories().user_data_path


def get_state_directory() -> Path:
    """Return `$XDG_STATE_HOME/jamedge`, by default `~/.local/state/jamedge`."""
    return _get_user_directories().user_state_path


def _get_user_directories() -> "Unix":
    # Existing databases and spools are at the XDG paths on macOS and Windows too.
    from platformdirs.unix import Unix

    return Unix("jamedge")
