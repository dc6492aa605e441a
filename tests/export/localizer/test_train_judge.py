import numpy as np
import pytest
import torch
from jamedge_export.localizer import train_judge

from jamedge.localizer.separation import peak_classifier


def test_trained_classifier_separates_labels_and_numpy_matches_pytorch(tmp_path):
    path = tmp_path / "judge.npz"
    train_judge.main(["--pairs", "300", "--steps", "100", "--out", str(path)])
    tokens, labels = train_judge.simulate_dataset(300, seed=0)
    with np.load(path) as saved:
        weights = {name: saved[name].astype(np.float32) for name in saved}
    log_odds = peak_classifier.compute_log_odds(weights, tokens.float().numpy())
    tensors = {name: torch.tensor(weight) for name, weight in weights.items()}
    assert log_odds == pytest.approx(
        peak_classifier.compute_log_odds(tensors, tokens.float()).numpy(), abs=1e-3
    )
    assert log_odds[labels == 1].mean() > log_odds[labels == 0].mean() + 1
