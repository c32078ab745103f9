"""Indoor position from signal strength."""

from softgauge.apps.locate.fitting import Surveyed, fit, simulate
from softgauge.apps.locate.locator import Locate

__all__ = ["Locate", "Surveyed", "fit", "simulate"]
