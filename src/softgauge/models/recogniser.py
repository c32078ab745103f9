"""A classifier for many features and few examples, which also knows a stranger.

The features are whitened by their scatter within the classes, so that whatever differs between views
of one class counts for little. PCA reduces them for a BP and an RBF network. A stranger is told by
its angle to the class that was named: distance would mostly measure how strong a known pattern is.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from softgauge.arrays import Array
from softgauge.cores import side_by_side
from softgauge.graph import Builder, Graph, Signal, join, short
from softgauge.graph.machine import Machine
from softgauge.models.bp import BPClassifier
from softgauge.models.estimator import Classifier
from softgauge.models.pca import PCA
from softgauge.models.rbf import RBFClassifier

FOLDS = 5
SHRINKAGE = 0.1
SPARE_COMPONENTS = 12  # beyond one for each class
MOST_ROWS = 300  # of each class, for the networks
FALSE_STRANGERS = 0.025  # the share of held-out examples that lie beyond the limit
FUSIONS = {"BP and RBF fused": 0.5, "BP": 1.0, "RBF": 0.0}  # the BP network's say


@dataclass(frozen=True)
class Recogniser:
    """The graph takes `features`. It gives `chances`, `novelty` (above 1 for a stranger) and `direction`."""

    graph: Graph
    fusion: str
    components: int
    held_out: dict[str, Array]  # by fusion: the chances of each example, from a fit that never saw it
    novelty: Array  # likewise


def recogniser(
    views: Array, codes: Array, ordinary: int | None = None, by_distance: bool = False
) -> Recogniser:
    """`views` is examples x views x features, the first view being the example as it came.

    With an `ordinary` class, one stage tells it from all the others, and a second tells those apart.
    Strangers are told `by_distance` where the classes are fixed scenes, not patterns of any strength.
    """
    folds = np.empty(len(codes), int)
    for code in range(codes.max() + 1):  # in runs, because neighbouring pictures are alike
        count = int((codes == code).sum())
        folds[codes == code] = np.arange(count) * FOLDS // count
    used = np.unique(folds)
    *partial, whole = side_by_side(
        lambda fold: _Fit.of(views[folds != fold], codes[folds != fold], ordinary, by_distance), [*used, -1]
    )
    bp, rbf, gaps = np.empty((3, len(codes), codes.max() + 1))
    for fold, fit in zip(used, partial, strict=True):
        bp[folds == fold], rbf[folds == fold], gaps[folds == fold] = fit.opinions(views[folds == fold, 0])
    tried = {name: _sharpened(say * bp + (1 - say) * rbf, codes) for name, say in FUSIONS.items()}
    fusion = min(tried, key=lambda name: tried[name][0] + 0.005 * (FUSIONS[name] != 0.5))
    named = tried[fusion][2].argmax(axis=1)
    limits = _limits(gaps, codes, named)

    builder = Builder()
    direction, *opinions, gap = whole.signals(builder.input("features", views.shape[2]))
    mixed = opinions[0] * FUSIONS[fusion] + opinions[1] * (1 - FUSIONS[fusion])
    outputs = {
        "chances": ((mixed + 1e-9).map("log") * tried[fusion][1]).softmax(),
        "novelty": (gap * (1 / limits) * mixed.map("equal", mixed.reduce("max"))).reduce("max"),
        "direction": direction,
    }
    held_out = {name: chances for name, (_, _, chances) in tried.items()}
    return Recogniser(
        builder.graph(outputs),
        fusion,
        len(whole.axes),
        held_out,
        (gaps / limits)[np.arange(len(codes)), named],
    )


def _sharpened(chances: Array, codes: Array) -> tuple[float, float, Array]:
    """The loss, the power and the result that make chances honest. Each class counts alike."""
    members, tried = np.eye(chances.shape[1])[codes], []
    wanted = (members + 0.5 / members.size) / members.sum(axis=0)[codes, None]  # allow for half a slip
    for power in np.geomspace(0.25, 4, 13):
        raised = (chances + 1e-9) ** power
        raised /= raised.sum(axis=1, keepdims=True)
        tried.append((-float(np.vdot(wanted, np.log(raised))) / chances.shape[1], float(power), raised))
    return min(tried, key=lambda one: one[0])


def _limits(gaps: Array, codes: Array, named: Array) -> Array:
    """For each class. One that was learned from few examples is known less closely."""
    own = np.log(gaps[np.arange(len(codes)), codes] + 1e-6)
    usual = np.exp(np.bincount(codes, own) / np.bincount(codes))
    share = min((1 - FALSE_STRANGERS) * (1 + 1 / len(codes)), 1)
    return usual * max(np.quantile((gaps / usual)[np.arange(len(codes)), named], share), 1)


@dataclass(frozen=True)
class _Fit:
    centre: Array
    whitening: Array
    means: Array  # of the classes, whitened
    axes: Array
    networks: list[Callable[[Signal], Signal]]
    by_distance: bool

    @classmethod
    def of(cls, views: Array, codes: Array, ordinary: int | None, by_distance: bool) -> _Fit:
        rows, codes = views.reshape(-1, views.shape[2]).astype(float), np.repeat(codes, views.shape[1])
        members = [np.flatnonzero(codes == code) for code in range(codes.max() + 1)]
        means = np.array([rows[each].mean(axis=0) for each in members])
        centre, scatter = means.mean(axis=0), rows - means[codes]
        spread = scatter.std(axis=0) + 1e-3
        variances, vectors = np.linalg.eigh(scatter.T @ scatter / len(rows) / np.outer(spread, spread))
        whitening = (vectors / np.sqrt((1 - SHRINKAGE) * variances + SHRINKAGE) / spread[:, None]).T

        random, count = np.random.default_rng(0), min(max(map(len, members)), MOST_ROWS)
        even = np.concatenate([np.resize(random.permutation(each), count) for each in members])
        white = (rows[even] - centre) @ whitening.T
        pca = PCA(len(members) + SPARE_COMPONENTS).fit(white)
        axes = pca.components_ / np.sqrt(pca.explained_variance_[: len(members) - 1].mean() + 1e-9)
        networks = [_staged(make, white @ axes.T, codes[even], ordinary) for make in (_bp, _rbf)]
        return cls(centre, whitening, (means - centre) @ whitening.T, axes, networks, by_distance)

    def signals(self, features: Signal, digits: int | None = 4) -> list[Signal]:
        """The direction, each network's chances, and the gap to each class: 1 - cos, or distance squared."""
        white = (features - self.centre).affine(short(self.whitening, digits) if digits else self.whitening)
        direction = (white / (white.dot(white) + 1e-12).map("sqrt")).named("direction")
        bearings = self.means / (np.linalg.norm(self.means, axis=1, keepdims=True) + 1e-12)
        reduced = white.affine(short(self.axes)).named("principal components")
        gaps = white.distances(self.means) if self.by_distance else direction.affine(-bearings, 1)
        return [direction, *(network(reduced) for network in self.networks), gaps]

    def opinions(self, features: Array) -> list[Array]:
        builder = Builder()
        signals = self.signals(builder.input("features", features.shape[1]), digits=None)
        outputs = dict(zip(("bp", "rbf", "gaps"), signals[1:], strict=True))
        return Machine(builder.graph(outputs)).table(features, list(outputs))


def _bp(classes: int, rows: int) -> Classifier:
    hidden = (max(12, classes),)
    return BPClassifier(hidden, init="scaled", solver="cg", max_iter=80, alpha=rows / 2000, normalise="none")


def _rbf(classes: int, rows: int) -> Classifier:
    return RBFClassifier(min(max(24, 2 * classes), max(rows // 6, 1)), width=1.5, normalise="none")


def _staged(
    make: Callable[[int, int], Classifier], X: Array, codes: Array, ordinary: int | None
) -> Callable[[Signal], Signal]:
    classes = int(codes.max()) + 1
    if ordinary is None or classes == 2:
        return make(classes, len(X)).fit(X, codes).compile
    other = codes != ordinary
    whether = make(classes, len(X)).fit(X, other * 1)
    which = make(classes, len(X)).fit(X[other], codes[other])

    def chances(x: Signal) -> Signal:
        first = whether.compile(x)
        return join([first[0], first[1] * which.compile(x)])[np.argsort([ordinary, *which.classes_])]

    return chances
