"""The shipped model on real jamming, none of which it was trained on."""

import numpy as np
import pytest
from jamedge_export.datasets.labels import compute_label_mask, read_labels
from jamedge_export.metrics import DetectionCounts

import jamedge
from benchmarks.jammertest import JAMMER_OFF_LABEL, read_agc_driveby, read_fade_labels
from jamedge.core.csv_reader import read_csv
from tests.detector.scenes import run_monitor


def to_times_and_alarms(verdicts):
    rows = [(v.time.timestamp(), v.state == "jammed") for v in verdicts if v.time]
    return map(np.array, zip(*rows, strict=True))


@pytest.fixture(scope="module")
def ultrahack(data):
    names = "ultrahack/static.obs", "ultrahack/kinematic.rnx"
    return {
        name: tuple(to_times_and_alarms(jamedge.detect(data / "jammed" / name))) for name in names
    }


def test_ultrahack_accuracy_is_at_least_published_figure(data, ultrahack):
    labels = read_labels(data / "jammed/labels.csv")
    scores = DetectionCounts.sum_counts(
        DetectionCounts.from_predictions(
            predicted,
            compute_label_mask(labels[name], times, "jammed"),
            ~compute_label_mask(labels[name], times, "unknown"),
        )
        for name, (times, predicted) in ultrahack.items()
    ).compute_scores()
    assert scores["accuracy"] >= 0.977
    assert scores["median_delay_s"] <= 1


def test_every_ultrahack_burst_of_5_db_is_found(data, ultrahack):
    labels = read_labels(data / "jammed/labels.csv")
    table = read_csv((data / "jammed/labels.csv").open("rb"), ("file", "note"), {})
    rows = list(zip(table.get_texts("file"), table.get_texts("note"), strict=True))
    found = []
    for name, (times, predicted) in ultrahack.items():
        notes = [note for file, note in rows if file == name]
        for label, note in zip(labels[name], notes, strict=True):
            if label.kind == "jammed" and int(note.split()[3]) >= 5:
                found.append(predicted[compute_label_mask([label], times, "jammed")].any())
    assert found == [True] * 45


@pytest.mark.parametrize("with_agc", [True, False])
def test_each_jammertest_drive_by_raises_an_alarm(data, with_agc):
    times, predicted = to_times_and_alarms(run_monitor(read_agc_driveby(data / "jammed", with_agc)))
    assert [
        predicted[compute_label_mask([f], times, "jammed")].any()
        for f in read_fade_labels(data / "jammed")
    ] == [True] * 4
    assert not predicted[compute_label_mask([JAMMER_OFF_LABEL], times, "clean")].any()


@pytest.mark.parametrize("suffix", ["24o", "nmea"])
def test_each_samsung_drive_by_raises_an_alarm(data, suffix):
    times, predicted = to_times_and_alarms(
        jamedge.detect(data / f"jammed/jammertest/samsung-driveby.{suffix}")
    )
    assert [
        predicted[compute_label_mask([f], times, "jammed")].any()
        for f in read_fade_labels(data / "jammed")
    ] == [True] * 4
    off = compute_label_mask([JAMMER_OFF_LABEL], times, "clean")
    assert (off.sum(), predicted[off].sum()) == (111, 0)
