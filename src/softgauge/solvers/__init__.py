"""Minimise a loss. Nothing here knows what a model is."""

from softgauge.solvers.descent import adam, batch_descent, conjugate_gradient, sample_descent
from softgauge.solvers.evolution import evolution
from softgauge.solvers.levenberg_marquardt import levenberg_marquardt
from softgauge.solvers.quasi_newton import bfgs, quasi_newton
from softgauge.solvers.training import Curve, Epochs, Loss, Stop, train

__all__ = [
    "Curve",
    "Epochs",
    "Loss",
    "Stop",
    "adam",
    "batch_descent",
    "bfgs",
    "conjugate_gradient",
    "evolution",
    "levenberg_marquardt",
    "quasi_newton",
    "sample_descent",
    "train",
]
