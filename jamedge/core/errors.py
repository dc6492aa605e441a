"""Errors that a user can correct. The command line prints them as one line and exits with 2."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """Invalid input or usage. The message is one line that names the cause."""


class DecodeError(InputError):
    """A recording is empty, corrupt, of an unknown format or without C/N0. Skip that input."""


class BaselineError(InputError):
    """A saved baseline is corrupt or of an unknown version. Start without it."""


class NewerVersionError(InputError):
    """A later jamedge wrote this packet, spool, model or database. Keep the data, and upgrade."""


class SpoolLockedError(InputError):
    """Another `Spool` has the directory open. Retry later, or use another directory."""


class MissingExtraError(InputError):
    """An optional dependency is not installed. The message gives the install command."""

    @classmethod
    def from_dependency(cls, dependency: str | None, extra: str) -> "MissingExtraError":
        """Create the error for `dependency`, which the extra named `extra` installs."""
        command = f"pip install '.[{extra}]'"
        return cls(f"{dependency} is not installed; in the jamedge directory run: {command}")


@contextmanager
def require_extra(extra: str) -> Iterator[None]:
    """Convert a `ModuleNotFoundError` inside the block into a `MissingExtraError`."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtraError.from_dependency(error.name, extra) from error
