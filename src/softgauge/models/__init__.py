"""Model families. Each fits arrays, follows scikit-learn's conventions, and compiles to a graph."""

from softgauge.models.bp import BPClassifier, BPRegressor
from softgauge.models.elman import ElmanClassifier, ElmanRegressor
from softgauge.models.fuzzy import FuzzyClassifier, FuzzyRegressor
from softgauge.models.linear import (
    PLSClassifier,
    PLSRegressor,
    RidgeClassifier,
    RidgeRegressor,
    StepwiseRegressor,
)
from softgauge.models.pca import PCA
from softgauge.models.rbf import RBFClassifier, RBFRegressor

__all__ = [
    "PCA",
    "BPClassifier",
    "BPRegressor",
    "ElmanClassifier",
    "ElmanRegressor",
    "FuzzyClassifier",
    "FuzzyRegressor",
    "PLSClassifier",
    "PLSRegressor",
    "RBFClassifier",
    "RBFRegressor",
    "RidgeClassifier",
    "RidgeRegressor",
    "StepwiseRegressor",
]
