"""The Jammertest phone whose GSV sentences and AGC rows were published as separate files."""

from bisect import bisect_left
from pathlib import Path

from jamedge_export.datasets.labels import Label, read_labels
from jamedge_export.datasets.recordings import read_epochs

from jamedge.core.epoch import Epoch
from jamedge.formats import Decoder

# 12:28:35 to 12:30:25 UTC
JAMMER_OFF_LABEL = Label(start_s=1_725_971_315, end_s=1_725_971_425, kind="clean")
_GSV_FILE, _AGC_FILE = "jammertest/agc-driveby.gsv.nmea", "jammertest/agc-driveby.agc.txt"


def read_agc_driveby_labels(jammed_directory: Path) -> list[Label]:
    return read_labels(jammed_directory / "labels.csv")[_GSV_FILE]


def read_fade_labels(jammed_directory: Path) -> list[Label]:
    """Return the four passes of the jammer that the publisher of the AGC files labelled."""
    labels = read_agc_driveby_labels(jammed_directory)
    return [label for label in labels if label.kind == "jammed"][:4]


def read_agc_driveby(jammed_directory: Path, with_agc: bool) -> list[Epoch]:
    """Return the GSV epochs. With `with_agc`, each has the last AGC reading before its time."""
    epochs = read_epochs(jammed_directory / _GSV_FILE)
    if with_agc:
        agc_epochs = Decoder().feed((jammed_directory / _AGC_FILE).read_bytes())
        agc_times_s = [agc_epoch.time or 0.0 for agc_epoch in agc_epochs]
        for epoch in epochs:
            epoch.agc = agc_epochs[max(bisect_left(agc_times_s, epoch.time or 0.0) - 1, 0)].agc
    return epochs
