"""Backend selection and ONNX Runtime sessions for the exported networks."""
