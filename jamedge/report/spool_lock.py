"""The lock that gives one `Spool` exclusive use of its directory."""

from io import FileIO
from pathlib import Path

from jamedge.core.errors import SpoolLockedError
from jamedge.core.filesystem import open_private


def lock_spool_directory(directory: Path) -> FileIO:
    """Lock `directory` until the returned file is closed, by any thread, or the process ends.

    This is the operating system's lock on an empty file, so it writes no data to a full disk.

    Raises:
        SpoolLockedError: The directory is already locked, by this process or another.
    """
    # Unlike `FileLock`, this has no fallback to a marker file, and no per-thread state.
    from filelock import lock_descriptor

    file = FileIO(directory / "lock", "a", opener=open_private)
    try:
        if not lock_descriptor(file.fileno(), blocking=False):
            raise SpoolLockedError(f"spool {directory} is in use; give each receiver its own")
    except BaseException:
        file.close()
        raise
    return file
