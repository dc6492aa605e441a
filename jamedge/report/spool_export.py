"""Export of a spool as a signed packet file, for a device with no network link."""

from pathlib import Path

from jamedge.core.errors import InputError
from jamedge.core.filesystem import open_private
from jamedge.report import packet
from jamedge.report.spool_segment import list_segments


def export_spool(spool_directory: Path, output_path: Path, device_id: int, key: bytes) -> int:
    """Write all spooled reports to `output_path`, and return their number.

    The spool is not modified, and may be in use.
    """
    if not spool_directory.is_dir():
        raise InputError(f"there is no spool in {spool_directory}; give the service's --state-dir")
    report_count = 0
    with open(output_path, "wb", opener=open_private) as file:
        for segment in list_segments(spool_directory):
            file.writelines(packet.encode(segment.load_pending().values(), device_id, key))
            report_count += len(segment)
            segment.unload()
    return report_count
