import numpy as np
import pytest
import torch
from jamedge_export.localizer import train

from jamedge.core.errors import NewerVersionError
from jamedge.localizer import locate
from jamedge.localizer.estimators import neural
from tests.localizer.synthetic_reports import simulate_reports


def test_training_is_seeded_and_lowers_loss():
    tokens, truth = train.simulate_dataset(100, seed=1)
    assert torch.equal(tokens[:20], train.simulate_dataset(20, seed=1)[0])
    before, after = (
        train.train_locator(tokens, truth, steps, seed=0)
        .compute_loss(tokens.float(), truth)
        .mean()
        .item()
        for steps in (0, 25)
    )
    assert after < before - 0.02


def test_trained_model_loads_and_newer_version_raises_error(tmp_path, monkeypatch):
    reports = simulate_reports(200, (0, 0), np.random.default_rng(0), sigma_db=9)
    shipped, path = locate(reports), tmp_path / "new.onnx"
    command = ["--scenes", "20", "--steps", "1", "--out", str(path)]
    monkeypatch.setattr(neural, "MODEL_PATH", path)
    monkeypatch.setattr(neural, "_load_cached_network", neural._load_cached_network.__wrapped__)
    train.main(command)
    assert locate(reports).point != shipped.point
    monkeypatch.setattr(neural, "MODEL_VERSION", 0)
    with pytest.raises(NewerVersionError, match="has version 3"):
        locate(reports)


def test_dense_training_starts_from_general_weights_and_affects_only_dense_input(
    tmp_path, monkeypatch
):
    rng, path = np.random.default_rng(0), tmp_path / "dense.onnx"
    train.main(["--dense", "--scenes", "5", "--steps", "1", "--out", str(path)])
    with (
        np.load(path.with_suffix(".npz")) as new,
        np.load(neural.MODEL_PATH.with_suffix(".npz")) as old,
    ):
        assert max(np.abs(new[name] - old[name]).max() for name in old) < 0.01
    dense, sparse = (
        simulate_reports(300, (0, 0), rng, half_width_m, sigma_db=9) for half_width_m in (80, 800)
    )
    before = locate(dense), locate(sparse)
    monkeypatch.setattr(neural, "DENSE_MODEL_PATH", path)
    assert locate(dense) != before[0]
    assert locate(sparse) == before[1]
