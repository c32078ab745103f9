"""An ultrasonic oxygen meter: the speed-of-sound law, with an RBF network on top."""

from softgauge.apps.oxygen.fitting import Calibrated, fit, simulate
from softgauge.apps.oxygen.meter import Oxygen, finished_meter
from softgauge.apps.oxygen.points import Columns

__all__ = ["Calibrated", "Columns", "Oxygen", "finished_meter", "fit", "simulate"]
