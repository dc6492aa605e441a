"""The location of the public recordings."""

import os
from pathlib import Path


def get_recordings_directory() -> Path:
    """Return `$JAMEDGE_DATA`, by default `../shared/data`. Exit if it is not a directory."""
    directory = Path(os.environ.get("JAMEDGE_DATA", "../shared/data"))
    if not directory.is_dir():
        raise SystemExit(f"no recordings in {directory}; set JAMEDGE_DATA")
    return directory
