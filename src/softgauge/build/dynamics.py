"""Find the tags that matter, and their lags and delays, from sparse and irregular results.

Every tag gets a bank of filters, from fast to slow, and a linear Gaussian process weighs them.
Then a greedy search adds, for the strongest tags, the one lag and delay that fits best.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from softgauge.arrays import Array
from softgauge.build.features import Feature, Variable
from softgauge.build.study import Study
from softgauge.data.table import SECOND
from softgauge.durations import seconds
from softgauge.graph import short
from softgauge.models.process.algebra import whitener
from softgauge.models.process.evidence import (
    Beliefs,
    Block,
    Examples,
    Settings,
    likeliest,
)

DAY = 86_400
SCALE_RATIO, LAG_RATIO = 2.5, 1.5  # between the bank's filters, and between those that are searched
MOST_TAGS, MOST_SEARCHED, MOST_FOUND = 30, 40, 10
DELAYS, MOST_RESULTS = 40, 800
MOST_CURVING, SURE = 8, 3.5  # standard errors
DAMPING = np.exp(-6)  # of the bank, while the search looks for something simpler in its place


@dataclass(frozen=True)
class Dynamics:
    features: list[Feature]
    relevance: Array

    def ranks(self, study: Study) -> Array:
        """The place of each feature's tag, from 0 for the strongest. What was forced or found comes first."""
        strengths = Counter[Variable]()
        for feature, amount in zip(self.features, self.relevance, strict=True):
            strengths[feature.variable] += amount
        places = {variable: place for place, (variable, _) in enumerate(strengths.most_common())}
        return np.array(
            [0 if f.scale < 0 or study.forced(f.variable) else places[f.variable] for f in self.features]
        )

    def one_for_each_variable(self) -> list[Feature]:
        """What the search found, or else the strongest of the bank."""
        order = np.lexsort(np.array([self.relevance, [feature.scale < 0 for feature in self.features]]))
        best = {self.features[place].variable: self.features[place] for place in order}
        return [best[variable] for variable in dict.fromkeys(feature.variable for feature in self.features)]


def dynamics(study: Study) -> Dynamics:
    study, reach = study.thinned(MOST_RESULTS), _reach(study)
    bank = [feature for variable in study.variables for feature in _bank(study, variable, reach)]
    examples = study.examples(bank, study.matrix(bank, roughly=True))
    settings = likeliest(examples, Beliefs(curved=False), evaluations=20)
    relevance, by_tag = settings.relevance(examples.X), Counter[str]()
    for feature, amount in zip(bank, relevance, strict=True):
        by_tag[feature.variable.name] += amount
    curving = [bank[place].variable.name for place in _curving(examples, settings)]
    ranks = {
        name: rank for rank, name in enumerate(dict.fromkeys(curving + [n for n, _ in by_tag.most_common()]))
    }
    searched = [
        v for v in study.variables if v.word is None and (ranks[v.name] < MOST_SEARCHED or study.forced(v))
    ]
    found = _search(study, searched, reach, examples, settings) if reach and searched else []
    kept = [
        place
        for place, feature in enumerate(bank)
        if ranks[feature.variable.name] < MOST_TAGS or study.forced(feature.variable)
    ]
    strengths = [by_tag[feature.variable.name] for feature in found]
    return Dynamics([bank[place] for place in kept] + found, np.append(relevance[kept], strengths))


def _curving(examples: Examples, settings: Settings) -> list[int]:
    """Unlike features that bend or multiply, as the linear model's misses show. It would not keep them."""
    blocks = [Block(examples, rows) for rows in examples.blocks()]
    for block in blocks:
        block.cost(settings)
    rows = np.concatenate([block.rows for block in blocks])
    misses, X = _standard(np.concatenate([block.surprises for block in blocks])), _standard(examples.X[rows])
    squares, products = _standard(X * X), _standard(X * examples.y[rows, None])
    signs = np.abs([misses @ squares, _standard(misses**2) @ squares, misses @ products]).max(axis=0)
    found = list[int]()
    while len(found) < MOST_CURVING and signs.max() > SURE * np.sqrt(len(rows)):
        found.append(int(signs.argmax()))
        signs[np.abs(X[:, found[-1]] @ X) >= 0.7 * X[:, found[-1]] @ X[:, found[-1]]] = 0
    return found


def _standard(values: Array) -> Array:
    return ((values - values.mean(axis=0)) / (values.std(axis=0) + 1e-12)).clip(-4, 4)


def _reach(study: Study) -> float:
    """The slowest response that is looked for."""
    if study.recipe.longest_delay is not None:
        return seconds(study.recipe.longest_delay)
    period, span = study.record.period, np.ptp(study.lesson.labs.sampled) / SECOND
    reach = min(float(np.clip(DAY, 24 * period, 2000 * period)), span / 30)
    return reach if reach >= period else 0.0


def _features(study: Study, variable: Variable, pairs: Iterable[tuple[float, float]]) -> list[Feature]:
    """With these lags and delays, as far as the recipe leaves them open."""
    known = study.setting(study.recipe.delays, variable)
    least = seconds(study.recipe.filter or "0") * (variable.word is None)
    lags, delays = np.transpose(list(pairs))
    delays = delays if known is None else np.full(len(lags), seconds(known))
    rounded = zip(short(lags.clip(least), 3).tolist(), delays.tolist(), strict=True)
    return [Feature(variable, lag, delay, -1) for lag, delay in rounded]


def _bank(study: Study, variable: Variable, reach: float) -> list[Feature]:
    period = study.record.period
    count = (
        int(np.log(reach / period) / np.log(SCALE_RATIO) + 1e-9) + 1
        if reach >= period and variable.word is None
        else 0
    )
    scales = np.append(0, SCALE_RATIO ** np.arange(count))
    pairs = ((0.6 * size * period, np.ceil(size / 2) * period) for size in scales)
    return [replace(feature, scale=place) for place, feature in enumerate(_features(study, variable, pairs))]


def _search(
    study: Study, variables: list[Variable], reach: float, examples: Examples, settings: Settings
) -> list[Feature]:
    period = study.record.period
    delays = np.append(0, np.unique(np.geomspace(1, max(reach / period, 1), DELAYS).round())) * period
    lags = np.append(
        0, period * LAG_RATIO ** np.arange(int(np.log(max(reach / period, 1)) / np.log(LAG_RATIO)))
    )
    pairs = [(lag, delay) for lag in lags for delay in _spaced(delays, lag / 5)]
    blocks = [Block(examples, rows) for rows in examples.blocks()]
    whiteners = [
        whitener(block.covariance(replace(settings, linear=settings.linear * DAMPING))[0]) for block in blocks
    ]

    def whitened(columns: Array) -> Array:
        parts = [
            white.astype(columns.dtype) @ columns[block.rows]
            for white, block in zip(whiteners, blocks, strict=True)
        ]
        return np.concatenate(parts)

    candidates = list(dict.fromkeys(each for v in variables for each in _features(study, v, pairs)))
    columns = whitened(study.matrix(candidates, roughly=True))
    numbers = {variable: number for number, variable in enumerate(variables)}
    owners = np.array([numbers[feature.variable] for feature in candidates])
    return [candidates[place] for place in greedy(columns, whitened(examples.y), owners)]


def _spaced(delays: Array, least: float) -> list[float]:
    kept = [delays[0]]
    for delay in delays:
        if delay - kept[-1] > least:
            kept.append(delay)
    return kept


def greedy(columns: Array, y: Array, owners: Array) -> list[int]:
    """At most one column of each owner, for as long as one gains more than luck would."""
    sizes, chosen = np.einsum("ij,ij->j", columns, columns), list[int]()
    needed = 2 * np.log(columns.shape[1])

    def best(others: list[int], among: slice) -> tuple[int, float]:
        basis = np.linalg.qr(columns[:, others].astype(float))[0]
        left = y - basis @ (basis.T @ y)
        along = np.vstack([left, basis.T]).astype(columns.dtype) @ columns[:, among]
        gains = along[0] ** 2 / (
            np.maximum(sizes[among] - (along[1:] ** 2).sum(axis=0), 0) + 1e-5 * sizes[among] + 1e-20
        )
        gains[np.isin(owners[among], owners[others])] = 0
        share = min(gains.max() / (left @ left + 1e-300), 1 - 1e-12)
        return (among.start or 0) + int(gains.argmax()), -len(y) * np.log(1 - share)

    def own(column: int) -> slice:
        return slice(*np.searchsorted(owners, [owners[column], owners[column] + 1]))

    for _ in range(MOST_FOUND):
        column, gain = best(chosen, slice(None))
        if gain < needed:
            break
        chosen.append(column)
        for _ in range(2 * len(chosen)):  # each earlier choice was made without the later ones
            column, gain = best(chosen[1:], own(chosen[0]))
            chosen = chosen[1:] + [column] * bool(gain >= needed / 2 or len(chosen) == 1)
    return chosen
