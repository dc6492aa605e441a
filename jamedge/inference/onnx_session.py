"""Creation of ONNX Runtime sessions."""

import os
from pathlib import Path
from typing import Any

from jamedge.core.errors import require_extra


def open_session(graph: bytes | Path) -> Any:
    """Return a session for `graph` on one CPU thread, with telemetry disabled."""
    # Without this, importing it stores a device id and starts an uploader, which no call stops.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    with require_extra("onnx"):
        import onnxruntime
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
