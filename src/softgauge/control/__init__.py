"""A graph that acts: the model of a plant, the adaptive PID, and the search for setpoints."""

from softgauge.control.adviser import Advice, Adviser
from softgauge.control.advising import optimize
from softgauge.control.aim import Aim
from softgauge.control.controller import Controller, Loop
from softgauge.control.identified import Estimate, Identified, PlantTracker

__all__ = [
    "Advice",
    "Adviser",
    "Aim",
    "Controller",
    "Estimate",
    "Identified",
    "Loop",
    "PlantTracker",
    "optimize",
]
