import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from jamedge_export.datasets.trace import Trace
from jamedge_export.detector.adbilstm import ADBiLSTM
from jamedge_export.detector.fit import FittedNetwork

import jamedge
from jamedge import InputError, Monitor
from jamedge.detector.features import FEATURES
from jamedge.detector.model import DEFAULT_MODEL_DIRECTORY, Model
from jamedge.detector.network import load_network
from jamedge.simulate import jammer
from jamedge.simulate.scene import simulate_receiver
from tests.detector.scenes import format_states, run_monitor, simulate_burst


def test_the_shipped_model_is_small_and_has_9_of_the_18_features():
    model = Model.load()
    assert sum(path.stat().st_size for path in DEFAULT_MODEL_DIRECTORY.iterdir()) <= 200_000
    assert (len(set(model.features)), len(FEATURES)) == (9, 18)
    assert model.provenance["sources"]


def test_pytorch_onnx_runtime_and_numpy_agree():
    model, network = Model.load(), ADBiLSTM(9)
    network.load_state_dict(
        {k: torch.tensor(v) for k, v in np.load(DEFAULT_MODEL_DIRECTORY / "weights.npz").items()}
    )
    columns = [FEATURES.index(name) for name in model.features]
    mean, scale = np.float32(model.mean), np.float32(model.scale)
    level = np.r_[
        jammer.generate_off_period(60),
        jammer.generate_drive_by(200, 30, 5),
        jammer.generate_ramp(200, 8, 0.05),
    ]
    windows = Trace.from_epochs(simulate_receiver(level)).windows
    expected = FittedNetwork(network=network, feature_indices=columns, mean=mean, scale=scale)(
        windows
    )
    assert ((expected > 0.1) & (expected < 0.9)).sum() > 10  # not all saturated
    for backend in "onnx", "numpy":
        scores = load_network(model, backend)(windows.take(columns, axis=2))
        np.testing.assert_allclose(scores, expected, rtol=0, atol=1e-5)


def test_backends_give_same_states():
    assert format_states(run_monitor(simulate_burst(), Monitor(backend="numpy"))) == format_states(
        run_monitor(simulate_burst())
    )


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"version": 2}, "version is 2"),
        ({"features": ["colour"]}, "unknown feature 'colour'"),
        ({"features": ["drop"]}, "cannot load"),
        ({"thresholds": {}}, "has no 'on'"),
    ],
)
def test_invalid_model_settings_error_names_cause(tmp_path, change, cause):
    directory = shutil.copytree(DEFAULT_MODEL_DIRECTORY, tmp_path / "model")
    settings = json.loads((directory / "model.json").read_text())
    (directory / "model.json").write_text(json.dumps(settings | change))
    with pytest.raises(InputError, match=cause):
        Monitor(model=directory)


@pytest.mark.parametrize(("name", "backend"), [("model.onnx", "onnx"), ("weights.npz", "numpy")])
def test_truncated_model_file_error_names_file(tmp_path, name, backend):
    directory = shutil.copytree(DEFAULT_MODEL_DIRECTORY, tmp_path / "model")
    (directory / name).write_bytes((directory / name).read_bytes()[:999])
    with pytest.raises(InputError, match=name):
        Monitor(model=directory, backend=backend)


def test_onnx_runtime_stores_nothing_in_the_users_home(tmp_path):
    environment = {"HOME": str(tmp_path), "PYTHONPATH": str(Path(jamedge.__file__).parents[1])}
    program = "import jamedge; jamedge.Monitor(backend='onnx')"
    subprocess.run([sys.executable, "-c", program], env=environment, check=True)
    assert list(tmp_path.iterdir()) == []
