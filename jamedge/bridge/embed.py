"""The bridge inside an app's own process, as called by the Android library's `PythonLink`."""

from pathlib import Path
from typing import SupportsBytes

from jamedge.bridge.host import Host
from jamedge.bridge.session import Session
from jamedge.report.enrolment import Enrolment


class Embedded:
    """A bridge host for one client, on the numpy backend and without a socket.

    Args:
        folder: The directory for the spool and the saved baseline.
        enrolment: The output of `jamedge hub enrol`, or "" for no hub. Nothing is spooled or
            uploaded until a hello sets the share flag.

    Raises:
        InputError: `enrolment` is invalid, or its URL would send data unencrypted.
    """

    def __init__(self, folder: str, enrolment: str = "") -> None:
        parsed_enrolment = Enrolment.from_toml(enrolment) if enrolment.strip() else None
        if parsed_enrolment and parsed_enrolment.url:
            parsed_enrolment.validate_url()
        self._host = Host(Path(folder), lambda _: parsed_enrolment, backend="numpy")
        self._session = Session(self._host)

    def feed(self, frames: SupportsBytes) -> bytes:
        """Process the client's bytes, and return the reply frames.

        Args:
            frames: Bytes or a Java byte array, split anywhere.
        """
        return self._session.feed(bytes(frames))

    def close(self) -> None:
        """Save a stationary client's baseline, and make a final upload attempt."""
        self._session.disconnect()
        self._host.close()
