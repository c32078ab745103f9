"""Faults of electrical equipment, from symptoms and past cases."""

from softgauge.apps.diagnose.fitting import STARTER, Diagnosed, case_of, confirm, fit
from softgauge.apps.diagnose.gauge import Diagnose

__all__ = ["STARTER", "Diagnose", "Diagnosed", "case_of", "confirm", "fit"]
