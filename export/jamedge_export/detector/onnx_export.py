"""Export of a fitted network to a model directory, with a parity check of the three backends.

The graph is written node by node. It is time-major, with the scaling folded into the weights,
because per-node overhead is much of the inference time of one window.
"""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from jamedge.detector.alarm import Thresholds
from jamedge.detector.features import FEATURES, WINDOW_S
from jamedge.detector.model import ONNX_FILE, WEIGHTS_FILE, Model
from jamedge.detector.network import Array, load_network
from jamedge.inference.backend import Backend
from jamedge_export.detector.fit import FittedNetwork

MAX_BACKEND_DIFFERENCE = 1e-5
_OPSET, _IR_VERSION = 17, 8  # supported since ONNX Runtime 1.13
_RUNTIME_BACKENDS: tuple[Backend, ...] = ("onnx", "numpy")


def export_model(
    fitted: FittedNetwork,
    model_directory: Path,
    thresholds: Thresholds,
    provenance: dict[str, Any],
    test_windows: Array,
) -> float:
    """Write `weights.npz`, `model.onnx` and `model.json`.

    Returns:
        The largest difference between the backends' outputs on `test_windows`.

    Raises:
        RuntimeError: It exceeds `MAX_BACKEND_DIFFERENCE`. `model.json` is then not written.
    """
    model_directory.mkdir(parents=True, exist_ok=True)
    state = fitted.network.state_dict()
    weights: dict[str, Any] = {name: tensor.numpy() for name, tensor in state.items()}
    np.savez(model_directory / WEIGHTS_FILE, **weights)
    onnx.save(_build_graph(weights, fitted.mean, fitted.scale), model_directory / ONNX_FILE)
    model = Model(
        directory=model_directory,
        features=tuple(FEATURES[index] for index in fitted.feature_indices),
        mean=fitted.mean.tolist(),
        scale=fitted.scale.tolist(),
        thresholds=thresholds,
        provenance=provenance,
    )
    inputs = test_windows.take(fitted.feature_indices, axis=2)
    outputs = [load_network(model, backend)(inputs) for backend in _RUNTIME_BACKENDS]
    difference = float(np.ptp([fitted(test_windows), *outputs], axis=0).max())
    if not difference <= MAX_BACKEND_DIFFERENCE:
        raise RuntimeError(
            f"PyTorch, ONNX Runtime and numpy differ by {difference:.1e}; "
            f"the limit is {MAX_BACKEND_DIFFERENCE:.0e}"
        )
    model.save()
    return difference


def _convert_lstm_weights(weights: dict[str, Array], layer: str) -> dict[str, Array]:
    def stack_directions(parameter: str) -> Array:
        names = f"{layer}.{parameter}_l0", f"{layer}.{parameter}_l0_reverse"
        stacked = np.stack([weights[name] for name in names])
        # PyTorch's gate order is i, f, c, o, and ONNX's is i, o, f, c.
        input_gate, forget_gate, cell_gate, output_gate = np.split(stacked, 4, axis=1)
        return np.concatenate([input_gate, output_gate, forget_gate, cell_gate], axis=1)

    biases = [stack_directions("bias_ih"), stack_directions("bias_hh")]
    return {
        f"{layer}.W": stack_directions("weight_ih"),
        f"{layer}.R": stack_directions("weight_hh"),
        f"{layer}.B": np.concatenate(biases, axis=1),
    }


def _build_graph(weights: dict[str, Array], mean: Array, scale: Array) -> onnx.ModelProto:
    """The tensor names are stored in `model.onnx`, so renaming one changes the file."""
    hidden_size = weights["encoder.weight_hh_l0"].shape[1]
    constants: dict[str, Any] = _convert_lstm_weights(weights, "encoder")
    constants |= _convert_lstm_weights(weights, "decoder")
    # Fold the scaling and the attention's factor `WINDOW_S` into the next layer's weights.
    constants["encoder.W"] = constants["encoder.W"] / scale
    constants["encoder.B"][:, : 4 * hidden_size] -= constants["encoder.W"] @ mean
    constants["decoder.W"] = constants["decoder.W"] * WINDOW_S
    constants |= {name: weights[f"{name}.weight"].T for name in ("query", "key", "v")}
    constants |= {"query.bias": weights["query.bias"], "out.bias": weights["out.bias"]}
    constants |= {"out": weights["out.weight"][0], "newest": np.array(WINDOW_S - 1, np.int64)}
    constants |= {"joined": np.array([0, 0, -1], np.int64), "flat": np.array([0, -1], np.int64)}
    lstm: dict[str, Any] = {"direction": "bidirectional", "hidden_size": hidden_size}
    node = helper.make_node
    nodes = [
        node("Transpose", ["features"], ["seconds"], perm=[1, 0, 2]),
        node("Asinh", ["seconds"], ["squashed"]),
        node("LSTM", ["squashed", "encoder.W", "encoder.R", "encoder.B"], ["encoded"], **lstm),
        node("Transpose", ["encoded"], ["paired"], perm=[0, 2, 1, 3]),
        node("Reshape", ["paired", "joined"], ["hidden"]),
        node("Gather", ["hidden", "newest"], ["state"]),
        node("Gemm", ["state", "query", "query.bias"], ["asked"]),
        node("MatMul", ["hidden", "key"], ["keys"]),
        node("Add", ["keys", "asked"], ["matched"]),
        node("Tanh", ["matched"], ["bounded"]),
        node("MatMul", ["bounded", "v"], ["energy"]),
        node("Softmax", ["energy"], ["attention"], axis=0),
        node("Mul", ["hidden", "attention"], ["attended"]),
        node("LSTM", ["attended", "decoder.W", "decoder.R", "decoder.B"], ["", "final"], **lstm),
        node("Transpose", ["final"], ["final_paired"], perm=[1, 0, 2]),
        node("Reshape", ["final_paired", "flat"], ["summary"]),
        node("MatMul", ["summary", "out"], ["weighed"]),
        node("Add", ["weighed", "out.bias"], ["logit"]),
        node("Sigmoid", ["logit"], ["p_jam"]),
    ]
    input_shape: list[str | int] = ["windows", WINDOW_S, len(mean)]
    graph = helper.make_graph(
        nodes,
        "a_dbilstm",
        [helper.make_tensor_value_info("features", TensorProto.FLOAT, input_shape)],
        [helper.make_tensor_value_info("p_jam", TensorProto.FLOAT, ["windows"])],
        [numpy_helper.from_array(value, name) for name, value in constants.items()],
    )
    opsets = [helper.make_opsetid("", _OPSET)]
    model = helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION)
    onnx.checker.check_model(model, full_check=True)
    return model
