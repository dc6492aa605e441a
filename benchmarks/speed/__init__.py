"""The benchmarks behind the tables of docs/speed.md. Run `python -m benchmarks.speed`."""

import os

# The peers import onnxruntime directly, which would otherwise start its telemetry uploader.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
