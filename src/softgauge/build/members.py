"""The models that a sensor is made of, each fitted and ready to be added to its graph."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from softgauge import models
from softgauge.arrays import Array
from softgauge.build.features import Feature, scales
from softgauge.build.study import Study
from softgauge.errors import InputError
from softgauge.graph import Signal, join, short
from softgauge.models.elman import Elman
from softgauge.models.linear import Linear
from softgauge.models.process.evidence import Beliefs, Examples, Settings, likeliest
from softgauge.models.process.posterior import Posterior, Room, posterior
from softgauge.sensor import Draft, Opinion

NAMES = {
    "ridge": "Ridge",
    "pls": "PLS",
    "stepwise": "Stepwise",
    "bp": "BP",
    "rbf": "RBF",
    "elman": "Elman",
    "fuzzy": "Fuzzy",
}
NEGLIGIBLE_TAG = 0.05  # of the strongest tag's effect
NEGLIGIBLE_FEATURES = 0.002  # of the relevance
MOST_ELMAN_ROWS = 30_000


@dataclass(frozen=True)
class Member:
    """`view` turns the centred features into an opinion. For a class, its mean holds the chances."""

    features: list[Feature]
    view: Callable[[Signal, Draft], Opinion]
    fitted: Callable[[], Array]  # its estimates of the results that it learned from, before any correction
    posterior: Posterior | None = None  # the process, or a classic family's head
    detail: Any = None  # the estimator, for a classic family


type Candidate = Callable[[int], Member]  # given how many numbers it may store


def process(
    study: Study, features: Sequence[Feature], examples: Examples, beliefs: Beliefs, caution: float = 1.0
) -> Candidate:
    settings = likeliest(examples, beliefs)
    settings = replace(settings, noise=caution * settings.noise)
    forced, tags = np.array([study.forced(feature.variable) for feature in features]), examples.groups[0]
    relevance = settings.relevance(examples.X) * (
        (_shares(examples, settings)[tags] > NEGLIGIBLE_TAG) | forced
    )
    for tag in np.unique(tags[forced]):  # a forced tag keeps at least its best feature
        forced[tags == tag] = relevance[tags == tag] == relevance[tags == tag].max()
    order = np.lexsort((-relevance, ~forced))
    useful = max(
        int(np.searchsorted(np.cumsum(relevance[order]), (1 - NEGLIGIBLE_FEATURES) * relevance.sum())) + 1,
        forced.sum(),
    )

    def member(numbers: int) -> Member:
        count, room = _room(numbers, useful, beliefs.curved, examples.times is not None)
        kept = np.sort(order[: max(count, forced.sum())])
        used, some = [features[place] for place in kept], examples.with_features(kept)
        signs = np.array([study.sign(feature.variable) for feature in used])
        fitted = posterior(some, settings.with_features(kept), room, beliefs.robust, signs)
        return Member(
            used, lambda x, _: fitted.opinion(x * scales(used)), lambda: fitted.mean(some.X), fitted
        )

    return member


def _shares(examples: Examples, settings: Settings) -> Array:
    """For each tag, how far a quick fit's estimates move without it, as a share of the largest such move."""
    few, tags = examples.thinned(500), examples.groups[0]
    relevance = np.bincount(tags, settings.relevance(few.X))
    promised = np.sqrt(relevance / relevance.max())
    if examples.times is None:  # in a spectrum, no column matters by itself
        return 2 * promised
    quick = posterior(few, settings, Room(100, 16, 1, 4))
    whole, usual = quick.mean(few.X), few.X.mean(axis=0)
    moves = np.array(
        [np.std(quick.mean(np.where(tags == tag, usual, few.X)) - whole) for tag in range(tags.max() + 1)]
    )
    return np.minimum(promised, (moves + 1e-300) / (moves.max() + 1e-300))


def _room(numbers: int, features: int, curved: bool, timed: bool) -> tuple[int, Room]:
    """Share out the numbers: each feature and each unit costs one for every row that reads it."""
    directions = int(np.clip(np.sqrt(numbers) / 6, 2, 16)) * timed
    coordinates = min(int(np.clip(np.sqrt(numbers) / 6, 4, 24)), features) * curved
    columns = (numbers - (2 * directions + 3) ** 2) // (2 * directions + coordinates + 2)
    features = min(features, max(columns // 2 if curved else columns, 4))
    return features, Room(int(np.clip(columns - features, 8, 400)), coordinates, directions, directions)


def on_components(features: Sequence[Feature], examples: Examples) -> Candidate:
    """For spectra and the like, whose small components say as much as the large: whiten them first."""
    pca = models.PCA(min(20, len(examples.y) // 6, len(features))).fit(examples.X)
    count = int((pca.explained_variance_ > 1e-10 * pca.explained_variance_[0]).sum())
    rotation = short(pca.components_[:count] / np.sqrt(pca.explained_variance_[:count, None]), 7)
    places = np.arange(count)
    scores = Examples(
        (examples.X - pca.mean_) @ rotation.T, examples.y, None, [places, places // 4], places < 0
    )
    fitted = posterior(scores, likeliest(scores, Beliefs(freedom=1.5), 80), Room(coordinates=count))

    def view(x: Signal, draft: Draft) -> Opinion:
        return fitted.opinion(
            (x * scales(features)).affine(rotation, -rotation @ pca.mean_).named("components")
        )

    return lambda _: Member(list(features), view, lambda: fitted.mean(scores.X), fitted)


def classic(
    study: Study, features: Sequence[Feature], X: Array, family: str, settings: dict[str, Any]
) -> Candidate:
    """An estimator of `softgauge.models`. In time, labs correct its level and its slope."""
    lesson, target = study.lesson, study.lesson.target
    kind = getattr(models, NAMES[family] + ("Classifier" if target.classes else "Regressor"), None)
    if kind is None:
        raise InputError(f"The {family} model cannot tell classes apart. Choose another.")
    estimator = kind().set_params(**settings)
    y = (
        lesson.y.astype(int) if target.classes else lesson.y * target.size
    )  # so that a goal has the target's units
    try:
        estimates = _fitted(estimator, study, features, X, y)
    except TypeError as error:
        raise InputError(f"A setting of the {family} model has the wrong type: {error}.") from error

    def outputs(x: Signal, draft: Draft) -> Signal:
        if isinstance(estimator, Elman):
            return estimator.compile_on_clock(x * scales(features), draft.elapsed.ticks(draft.period))
        if isinstance(estimator, Linear) and not target.classes:  # exported, it reads in the plant's units
            gains = estimator.coef_ * scales(features)
            return (
                x.affine(short(gains, 9), estimator.intercept_ + target.level).named("equation")
                - target.level
            )
        return estimator.compile(x * scales(features))

    if target.classes:
        places = [
            1 + list(estimator.classes_).index(k) if k in estimator.classes_ else 0
            for k in range(len(target.classes))
        ]

        def chances(x: Signal, draft: Draft) -> Opinion:
            zero = x.builder.constant(0)
            return Opinion(join([zero, outputs(x, draft)])[places], zero)

        return lambda _: Member(list(features), chances, lambda: estimates, detail=estimator)
    span = np.ptp(lesson.y) * (
        1 if family in ("bp", "elman", "fuzzy") else 100
    )  # networks go wild outside their data
    low, high = lesson.y.min() - span, lesson.y.max() + span
    estimates = (estimates / target.size).clip(low, high)
    left = replace(study.examples(features[:1], estimates[:, None]), y=lesson.y - estimates)
    head = (
        posterior(left, likeliest(left.thinned(500), Beliefs(curved=False), 20), Room())
        if study.record.period
        else None
    )

    def view(x: Signal, draft: Draft) -> Opinion:
        mean = (outputs(x, draft) * (1 / target.size)).clipped(low, high).named("model")
        if head is None:
            return Opinion(mean, x.builder.constant(np.mean(left.y**2) + 1e-12))
        correction = head.opinion(mean)
        return replace(correction, mean=mean + correction.mean)

    fitted = estimates + head.mean(left.X) if head else estimates
    used = np.flatnonzero(np.abs(getattr(estimator, "coef_", np.ones((1, len(features))))).sum(axis=0))
    if family == "stepwise" and 0 < len(used) < len(features):  # the tags that did not enter need no wiring
        used = np.union1d(
            used, [place for place, f in enumerate(features) if study.forced(f.variable)]
        ).astype(int)
        return classic(
            study, [features[place] for place in used.tolist()], X[:, used], "ridge", {"alpha": 0.0}
        )
    return lambda _: Member(list(features), view, lambda: fitted, head, estimator)


def _fitted(estimator: Any, study: Study, features: Sequence[Feature], X: Array, y: Array) -> Array:
    if not isinstance(estimator, Elman):
        return estimator.fit(X, y).predict(X)
    if not study.record.period:
        raise InputError(
            "An Elman network needs a history with times. For a record without them, use `identify`."
        )
    rows = study.lesson.rows
    run = study.matrix(features, np.arange(rows[-1] + 1))
    first = int(np.searchsorted(rows, rows[-1] - max(MOST_ELMAN_ROWS, np.ptp(rows[-100:]))))
    start = max(rows[first] - 500, 0)
    estimator.fit_at(run[start:], y[first:], rows[first:] - start)
    return estimator.predict(run)[rows]  # type: ignore[attr-defined]
