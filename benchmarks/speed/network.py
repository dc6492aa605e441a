"""The inference time of one window, for each alternative to the shipped network."""

import timeit
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnxruntime
from onnxruntime.quantization import quantize_dynamic

from benchmarks.speed.row import Row
from jamedge.detector.model import DEFAULT_MODEL_DIRECTORY, ONNX_FILE, Model
from jamedge.detector.network import Network, load_network


def measure_network_variants() -> Iterator[Row]:
    windows = np.random.default_rng(0).exponential(3, (2000, 10, 9)).astype(np.float32)
    default_network = load_network(Model.load(), "onnx")
    onnx_path, levels = DEFAULT_MODEL_DIRECTORY / ONNX_FILE, onnxruntime.GraphOptimizationLevel
    with TemporaryDirectory() as directory:
        quantize_dynamic(onnx_path, int8_path := Path(directory, "int8.onnx"))
        variants = {
            "no graph optimisation": _load_onnx_network(onnx_path, levels.ORT_DISABLE_ALL),
            "int8": _load_onnx_network(int8_path, levels.ORT_ENABLE_ALL),
            "numpy": load_network(Model.load(), "numpy"),
        }

    def measure_time_us(network: Network) -> float:
        return 1e6 * min(timeit.repeat(partial(network, windows[:1]), number=500)) / 500

    for name, network in variants.items():
        max_error = abs(network(windows) - default_network(windows)).max()
        yield Row(
            label=f"{name} (differs by {max_error:.0e})",
            value=measure_time_us(network),
            peer_name="as shipped",
            peer_value=measure_time_us(default_network),
            unit="µs",
        )


def _load_onnx_network(path: Path, optimization_level: object) -> Network:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.graph_optimization_level = 1, optimization_level
    session = onnxruntime.InferenceSession(path, options)
    return lambda windows: session.run(["p_jam"], {"features": windows})[0]
