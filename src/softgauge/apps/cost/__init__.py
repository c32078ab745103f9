"""Early estimates of a project's cost, from past projects."""

from softgauge.apps.cost.fitting import Estimated, fit, simulate
from softgauge.apps.cost.gauge import Cost

__all__ = ["Cost", "Estimated", "fit", "simulate"]
