"""`jamedge train` and `jamedge evaluate`, on a user's own recordings and labels."""

import json

import pytest
from jamedge_export.detector import cross_validation
from jamedge_export.evaluation import injected_cases

from jamedge import Monitor
from jamedge.cli import main
from jamedge.simulate.encode import encode_epochs
from tests.detector.scenes import (
    START,
    format_states,
    run_monitor,
    simulate_burst,
    simulate_station,
)

SHORT_TRAINING = "--scenes", 25, "--steps", 120


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    """A directory with one jammed and two clean recordings, and their labels."""
    directory = tmp_path_factory.mktemp("dataset")
    recordings = {
        "jammed": simulate_burst(),
        "roof": simulate_station(200).to_epochs(START),
        "shed": simulate_station(200, 1).to_epochs(START),
    }
    for name, epochs in recordings.items():
        (directory / f"{name}.ubx").write_bytes(b"".join(encode_epochs(epochs, "ubx")))
    (directory / "labels.csv").write_text(
        "file,start_utc,end_utc,label\njammed.ubx,2026-01-01T00:01:00Z,2026-01-01T00:01:19Z,jammed\n"
    )
    return directory


@pytest.fixture
def run_command(capsys):
    def call_main(*argv):
        return main(list(map(str, argv))), *capsys.readouterr()

    return call_main


def test_same_seed_gives_the_same_model_which_detects_a_burst(run_command, dataset, tmp_path):
    for name in "first", "second":
        assert run_command("train", dataset, "--out", tmp_path / name, *SHORT_TRAINING)[0] == 0
    first, second = ((tmp_path / name / "model.onnx").read_bytes() for name in ("first", "second"))
    assert first == second
    states = format_states(
        run_monitor(simulate_burst(20, seed=9), Monitor(model=tmp_path / "first"))
    )
    assert (states[:60].count("J"), states[65:]) == (0, "J" * 15 + "." * 20)
    status, _, stderr = run_command("train", "--out", tmp_path / "first")
    assert (status, "already contains a model" in stderr) == (2, True)


def test_compare_scores_the_model_and_the_reference_detectors(run_command, dataset, tmp_path):
    plot_path = tmp_path / "a.png"
    _, stdout, _ = run_command("evaluate", dataset, "--json", "--compare", "--plot", plot_path)
    results = json.loads(stdout)
    expected = {"true_positive": 20, "true_negative": 480, "f1": 1, "events_found": 1}
    assert results["total"]["all"].items() >= expected.items()
    assert set(results["by_source"]) == {"jammed.ubx", "roof.ubx", "shed.ubx"}
    assert results["roc"]["area"] == 1
    assert results["peers"]["top four against a frozen baseline"]["f1"] == 1
    assert results["peers"]["GnssLogger's rule"]["events_found"] == 1
    assert plot_path.stat().st_size > 10_000


def test_cross_validation_scores_trees_and_injected_jammers(run_command, dataset, monkeypatch):
    argv = "evaluate", dataset, "--cross-validate", 1
    assert "needs 5 unlabelled hours" in run_command(*argv)[2]
    monkeypatch.setattr(cross_validation, "_MIN_CLEAN_HOURS", 0.1)
    monkeypatch.setattr(injected_cases, "DEPTHS_DB", (20,))
    status, stdout, _ = run_command(*argv, "--compare", "--inject", *SHORT_TRAINING)
    rows = {
        cells[1].strip(): cells[2:]
        for cells in (line.split("|") for line in stdout.split("\n") if "|" in line)
    }
    assert (status, "boosted trees" in rows) == (0, True)
    assert [cell.strip() for cell in rows["step, 20 dB"][:2]] == ["2", "2"]


def test_labels_in_another_time_zone_are_rejected(run_command, dataset, tmp_path):
    (tmp_path / "local.csv").write_text((dataset / "labels.csv").read_text().replace("T00", "T02"))
    status, _, stderr = run_command("evaluate", dataset, "--labels", tmp_path / "local.csv")
    assert (status, "are the times in UTC?" in stderr) == (2, True)


def test_paper_experiment_on_rinex_scores_every_trial(run_command, tmp_path):
    (directory := tmp_path / "ultrahack").mkdir()
    label_rows = ["file,start_utc,end_utc,label"]
    for name in "static.obs", "kinematic.rnx":
        (directory / name).write_bytes(
            b"".join(encode_epochs(simulate_burst(15, 30, 20, 5), "rinex"))
        )
        label_rows.append(f"ultrahack/{name},2026-01-01T00:00:30Z,2026-01-01T00:00:49Z,jammed")
    (tmp_path / "labels.csv").write_text("\n".join(label_rows))
    results = json.loads(run_command("evaluate", directory, "--paper", 1, "--json")[1])
    trials = {(row["system"], row["split"], row["model"], row["features"]) for row in results}
    assert len(trials) == 64
    knn_results = [row for row in results if (row["model"], row["split"]) == ("kNN", "random")]
    assert min(row["accuracy"] for row in knn_results) > 0.8
