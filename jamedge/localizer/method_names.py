"""The names of the estimation methods, as `locate` takes them and `Estimate` reports them."""

from typing import Literal

BaselineMethodName = Literal["strongest", "centroid", "mle"]
PaperNetworkName = Literal["apbm", "apbm-blind", "pl-only", "nn-only"]  # these need PyTorch
DefaultEstimatorName = Literal["nearest", "sampler", "network", "network+sampler", "least-squares"]

MethodName = Literal["default", BaselineMethodName]
EstimatorName = Literal["", DefaultEstimatorName, BaselineMethodName, PaperNetworkName]
