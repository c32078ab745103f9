"""Which models are tried for a target."""

from collections.abc import Callable, Collection
from functools import cache, partial

import numpy as np

from softgauge.arrays import Array
from softgauge.build import members
from softgauge.build.dynamics import MOST_TAGS, Dynamics, dynamics
from softgauge.build.features import Feature
from softgauge.build.members import Candidate
from softgauge.build.record import LEAST_RESULTS
from softgauge.build.study import Study
from softgauge.cores import side_by_side
from softgauge.models import PCA
from softgauge.models.process.evidence import Beliefs, Examples
from softgauge.sensor.draft import MOST_LOST

MOST_RESULTS = 20_000  # that a Gaussian process learns from
# Beliefs, caution, and how many of the strongest tags it sees. Among many tags some fit by luck, and
# models that see different numbers of them are misled differently.
PROCESSES = {
    "Gaussian process": (Beliefs(), 1.0, MOST_TAGS),
    "cautious Gaussian process": (Beliefs(freedom=1.0, robust=False), 1.5, 8),
    "linear Gaussian process": (Beliefs(curved=False), 1.0, 15),
}
RESULTS_FOR_A_TAG = 200  # more results rule luck out, so that a model may see one more
BY_OPTION = {"gp": "Gaussian process", "linear": "linear Gaussian process"}
YARDSTICKS = ("PLS",)  # shown beside the sensor, with no say in it


def candidates(study: Study, only: Collection[str] | None = None) -> tuple[Study, dict[str, Candidate]]:
    """Also gives the study without the results that could not be learned from."""
    if study.record.period:
        study, features, simple, ranks = _in_time(study)
    else:
        features = simple = [Feature(variable) for variable in study.variables]
        ranks = np.zeros(len(features))
    whole = cache(lambda: study.examples(features))
    places = [features.index(feature) for feature in simple] if simple is not features else slice(None)
    model, makers = study.recipe.model, dict[str, Callable[[], Candidate]]()

    def classic(family: str, **settings: object) -> None:
        given = study.recipe.settings or settings
        makers[members.NAMES[family]] = lambda: members.classic(
            study, simple, whole().X[:, places], family, given
        )

    def process(name: str) -> None:
        beliefs, caution, most_tags = PROCESSES[name]
        most_tags = MOST_TAGS if model in BY_OPTION else most_tags + len(study.lesson) // RESULTS_FOR_A_TAG
        seen = np.flatnonzero(ranks < most_tags)
        some = [features[place] for place in seen]
        examples = study.examples(some, whole().X[:, seen]).thinned(MOST_RESULTS)
        makers[name] = lambda: members.process(study, some, examples, beliefs, caution)

    if model in members.NAMES:
        classic(model)
    elif study.lesson.target.classes:
        classic("ridge")
        classic("rbf", n_centres=int(np.clip(len(study.lesson) // 4, 4, 120)))
        classic("bp", hidden_layer_sizes=_units(study, simple), max_iter=40)
    elif model in BY_OPTION or study.recipe.signs:
        for name in [BY_OPTION[model]] if model in BY_OPTION else PROCESSES:
            process(name)
    else:
        for name in PROCESSES if study.record.period else ["Gaussian process"]:
            process(name)
        classic("pls")
        classic("ridge")
        if not study.record.period:
            if len(study.lesson) > 60:
                classic("bp", hidden_layer_sizes=_units(study, simple), max_iter=60)
            if _is_spectral(whole()):
                makers["Gaussian process on components"] = lambda: members.on_components(
                    features, whole().thinned(MOST_RESULTS)
                )
    whole()
    names = [name for name in makers if only is None or name in only] or list(makers)
    return study, dict(zip(names, side_by_side(lambda name: makers[name](), names), strict=True))


def _in_time(study: Study) -> tuple[Study, list[Feature], list[Feature], Array]:
    """All features, one for each variable, and the rank of each feature's tag."""
    study = study.thinned(MOST_RESULTS)
    if study.lesson.target.classes:
        slow = partial(Feature, lag=3 * study.record.period, scale=1)
        features = [*map(Feature, study.variables), *(slow(v) for v in study.variables if v.word is None)]
        return study, features, features, np.zeros(len(features))
    found = dynamics(study)
    simple = found.one_for_each_variable()
    return (
        _where_inputs_worked(study, found),
        simple if study.recipe.model in members.NAMES else found.features,
        simple,
        found.ranks(study),
    )


def _where_inputs_worked(study: Study, found: Dynamics) -> Study:
    shares = dict[str, float]()
    for feature, relevance in zip(found.features, found.relevance, strict=True):
        for tag in feature.variable.tags:
            shares[tag] = shares.get(tag, 0) + relevance / found.relevance.sum()
    lost = sum(share * study.screened.columns[tag].absent(study.lesson.rows) for tag, share in shares.items())
    sound = np.asarray(lost < MOST_LOST)
    return study.of(sound) if sound.sum() >= max(LEAST_RESULTS, len(sound) / 2) else study


def _units(study: Study, features: list[Feature]) -> int:
    """About four results for each weight, in a network that trains in a moment."""
    weights = min(len(study.lesson) / 4 * max(len(study.lesson.target.classes), 1), 400)
    return int(np.clip(weights / (len(features) + 2 + len(study.lesson.target.classes)), 3, 24))


def _is_spectral(examples: Examples) -> bool:
    rows, columns = examples.X.shape
    return (
        columns >= 12
        and rows >= 30
        and PCA(0.99).fit(examples.X[:2000]).n_components_ <= min(columns, rows) / 3
    )
