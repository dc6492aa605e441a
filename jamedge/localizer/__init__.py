"""Estimation of jammer positions from reports of received power."""

from jamedge.localizer.estimate import Estimate
from jamedge.localizer.jammers import Jammer, find_jammers
from jamedge.localizer.solve import locate

__all__ = ["Estimate", "Jammer", "find_jammers", "locate"]
