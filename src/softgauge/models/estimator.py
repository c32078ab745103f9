"""scikit-learn's estimator protocol, without the two seconds that importing it takes."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any, ClassVar, Self

import numpy as np

from softgauge.arrays import Array
from softgauge.cores import one_blas_thread, over_blocks
from softgauge.errors import InputError, suggestion
from softgauge.graph import Builder, Graph, Signal
from softgauge.models import checking

BLOCK = 12_000  # rows: few enough for the cache, and enough that threads seldom wait for each other


@dataclass(eq=False, repr=False)
class Estimator:
    """The settings are the dataclass's fields. What `fit` learns ends in an underscore."""

    remembers: ClassVar[bool] = False  # whether an estimate depends on the rows before it

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def set_params(self, **settings: Any) -> Self:
        known = self.get_params()
        for name, value in settings.items():
            if name not in known:
                raise InputError(f"{type(self).__name__} has no setting {name!r}. {suggestion(name, known)}")
            setattr(self, name, value)
        return self

    def __repr__(self) -> str:
        shown = {field.name: repr(getattr(self, field.name)) for field in fields(self)}
        changed = [f"{f.name}={shown[f.name]}" for f in fields(self) if shown[f.name] != repr(f.default)]
        return f"{type(self).__name__}({', '.join(changed)})"

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import Tags, TargetTags

        # It has no tag for "row order matters", but this one skips the same checks.
        return Tags(None, TargetTags(required=False), non_deterministic=self.remembers)

    def _to_learn(self, X: Any) -> Array:
        array = checking.matrix(X)
        self.n_features_in_ = array.shape[1]
        self.__dict__.pop("feature_names_in_", None)
        if (names := list(getattr(X, "columns", ()))) and all(isinstance(name, str) for name in names):
            self.feature_names_in_ = np.array(names, object)
        return array

    def _to_use(self, X: Any) -> Array:
        name = type(self).__name__
        if not hasattr(self, "n_features_in_"):
            raise checking.sklearn_class("NotFittedError", InputError)(
                f"This {name} is not fitted. Call fit first."
            )
        array = checking.matrix(X)
        if array.shape[1] != self.n_features_in_:
            raise InputError(
                f"X has {array.shape[1]} features, but {name} is expecting {self.n_features_in_} features "
                "as input."
            )
        if hasattr(X, "columns") and list(X.columns) != list(getattr(self, "feature_names_in_", X.columns)):
            raise InputError(
                f"The columns of X must be those of the fit, in order: {list(self.feature_names_in_)}."
            )
        return array


class Family(Estimator):
    """A map from inputs to outputs. `Regressor` and `Classifier` say what the outputs mean."""

    classifies: ClassVar[bool] = False
    learns_odds: ClassVar[bool] = False  # whether it trains on the cross-entropy when it classifies

    def _learn(self, X: Array, Y: Array) -> None:
        raise NotImplementedError

    def _outputs(self, X: Array) -> Array:
        raise NotImplementedError

    def _signal(self, x: Signal) -> Signal:
        raise NotImplementedError

    def _of_blocks(self, rows: int) -> Callable[[Array], Array]:
        """`_outputs`, or a quicker way to them that pays only for so many rows."""
        return self._outputs

    def _all_outputs(self, X: Any) -> Array:
        array = self._to_use(X)
        outputs = self._of_blocks(len(array))

        def block(rows: slice) -> Array:
            checking.check_finite(array[rows], "X")
            return outputs(array[rows])

        return np.concatenate(
            over_blocks(block, len(array), len(array) if self.remembers else BLOCK), dtype=float
        )

    def compile(self, x: Signal) -> Signal:
        """Add the model to a graph: its estimates, or each class's probability."""
        return self._signal(x)

    def to_graph(self) -> Graph:
        builder = Builder()
        return builder.graph({"y": self.compile(builder.input("x", self.n_features_in_))})


class Regressor(Family):
    def fit(self, X: Any, y: Any) -> Self:
        array = self._to_learn(X)
        checking.check_target(y, len(array))
        targets = checking.numbers(y, "y")
        checking.check_finite(targets, "y")
        self._one_target = targets.ndim == 1
        with one_blas_thread():
            self._learn(array, targets.reshape(len(array), -1))
        return self

    def predict(self, X: Any) -> Array:
        outputs = self._all_outputs(X)
        return outputs[:, 0] if self._one_target else outputs

    def score(self, X: Any, y: Any) -> float:
        """R², averaged over the targets."""
        estimates, truth = self._all_outputs(X), np.asarray(y, float).reshape(len(X), -1)
        return float(np.mean(1 - ((estimates - truth) ** 2).mean(0) / np.maximum(truth.var(0), 1e-300)))

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import RegressorTags

        tags = super().__sklearn_tags__()
        tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
        tags.target_tags.required = tags.target_tags.multi_output = True
        return tags


class Classifier(Family):
    classifies = True

    def fit(self, X: Any, y: Any) -> Self:
        array = self._to_learn(X)
        checking.check_target(y, len(array))
        self.classes_, codes = np.unique(checking.labels(y), return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError(f"y holds one class only ({self.classes_[0]}). A classifier needs two.")
        members = np.eye(len(self.classes_))[codes]
        with one_blas_thread():
            self._learn(array, members)
        self.sharpness_ = 1.0 if self.learns_odds else _sharpness(self._all_outputs(array), members)
        return self

    def predict_proba(self, X: Any) -> Array:
        return softmax(self._all_outputs(X).astype(float) * self.sharpness_, axis=1)

    def predict(self, X: Any) -> Array:
        likeliest = self._all_outputs(X).argmax(axis=1)
        return self.classes_[likeliest]

    def score(self, X: Any, y: Any) -> float:
        return float(np.mean(self.predict(X) == np.ravel(y)))

    def compile(self, x: Signal) -> Signal:
        return (self._signal(x) * self.sharpness_).softmax()

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags

        tags = super().__sklearn_tags__()
        tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        tags.target_tags.required = True
        return tags


def softmax(scores: Array, axis: int) -> Array:
    raised = np.exp(scores - scores.max(axis=axis, keepdims=True))
    return raised / raised.sum(axis=axis, keepdims=True)


def _sharpness(scores: Array, members: Array) -> float:
    """The factor that best turns least-squares scores into probabilities, allowing for one slip."""
    scores, members = scores[:: -(-len(scores) // 5000)], members[:: -(-len(scores) // 5000)]
    softened = members + 1 / len(members)
    factors = np.geomspace(0.5, 50, 25)
    fits = [np.vdot(softened, np.log(softmax(scores * factor, axis=1) + 1e-300)) for factor in factors]
    return float(factors[np.argmax(fits)])
