"""What models see: tags, words and formulas, standardised, and then lagged and delayed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from softgauge.arrays import Array
from softgauge.build.formulas import Formula
from softgauge.build.recipe import Recipe
from softgauge.build.record import Record
from softgauge.build.screening import Screened
from softgauge.data import health
from softgauge.data.table import SECOND
from softgauge.errors import InputError
from softgauge.graph import NEVER, Builder, Signal, join, short
from softgauge.graph.machine import Machine
from softgauge.sensor import Draft, checks

AT_A_TIME = 2_000_000  # numbers of clean history that are laid out for the graph
MOST_STEPS = 40  # that a delay remembers


@dataclass(frozen=True, eq=False)
class Variable:
    name: str
    tags: tuple[str, ...]
    centre: float
    spread: float
    word: int | None = None  # it is 1 where the tag has this word
    formula: Formula | None = None
    bounds: tuple[float, float] = (-NEVER, NEVER)

    def calculated(self, values: Signal) -> Signal:
        assert self.formula
        places = dict(zip(self.formula.names, range(len(values)), strict=True))
        return self.formula.signal(values.builder, lambda name: values[places[name]]).clipped(*self.bounds)

    def history(self, screened: Screened) -> Array:
        columns = [screened.columns[name].clean() for name in self.tags]
        values = columns[0] if self.word is None else columns[0] == self.word
        if self.formula:
            builder = Builder()
            graph = builder.graph({"y": self.calculated(builder.input("x", len(columns)))})
            values = Machine(graph).table(np.column_stack(columns), ["y"])[0][:, 0]
        return (values - self.centre) * _reciprocal(self.spread)


def _reciprocal(spread: Array | float) -> Array:
    return short(1 / np.asarray(spread), 4)


@dataclass(frozen=True)
class Feature:
    variable: Variable
    lag: float = 0.0
    delay: float = 0.0
    scale: int = 0  # its place in the bank of time scales, or -1 if a search found it

    def line(self, period: float) -> tuple[float, int]:
        """The step and the length of its delay line. Behind a long lag, a few steps lose nothing."""
        rows = round(self.delay / period)
        stride = max(1, -(-rows // MOST_STEPS), min(int(self.lag / period / 4), rows // 4))
        return (stride * period, round(rows / stride)) if rows else (0.0, 0)


def variables_of(screened: Screened, record: Record, recipe: Recipe) -> list[Variable]:
    variables = []
    for name, column in screened.columns.items():
        if name in screened.hidden:
            continue
        if words := column.tag.words:
            shares = [np.mean(column.raw[record.running] == word) for word in range(len(words))]
            variables += [
                Variable(name, (name,), round(share, 3), 0.5, word) for word, share in enumerate(shares)
            ]
        else:
            centre = column.tag.usual + np.mean(
                health.thinned(column.raw[record.running]).clip(column.tag.low, column.tag.high)
                - column.tag.usual
            )
            # In single precision too, taking this centre away is exact.
            variables.append(Variable(name, (name,), float(np.float32(centre)), column.tag.spread))
    for name, text in recipe.calculated.items():
        formula = Formula(text)
        raw = Variable(name, tuple(map(record.history.name, formula.names)), 0.0, 1.0, formula=formula)
        values = raw.history(screened)[record.running] if raw.tags else np.zeros(1)
        low, high = np.quantile(values, [0.002, 0.998])
        if name in record.history.names or not low < high:
            raise InputError(f'The calculated input "{name}" must have a name of its own, and must change.')
        margin, values = checks.CLIP_SPANS * (high - low), values.clip(low, high)
        variables.append(
            replace(raw, centre=values.mean(), spread=values.std(), bounds=(low - margin, high + margin))
        )
    return variables


def feature_signals(features: Sequence[Feature], draft: Draft) -> Callable[[Sequence[Feature]], Signal]:
    """Add the features to a sensor. Returns a function that picks any out, centred but not yet scaled."""
    places = {tag.name: place for place, tag in enumerate(draft.tags)}
    kinds = [
        list(dict.fromkeys(f.variable for f in features if _kind(f.variable) == kind)) for kind in range(3)
    ]
    plain, words, calculated = kinds
    parts = [draft.values[[places[v.name] for v in plain]]] if plain else []
    if words:
        parts.append(draft.values[[places[v.name] for v in words]].map("equal", [v.word or 0 for v in words]))
    parts += [v.calculated(draft.values[[places[name] for name in v.tags]]).named(v.name) for v in calculated]
    variables = [*plain, *words, *calculated]
    centred = (join(parts) - [variable.centre for variable in variables]).named("centred")
    parts, order = _dynamic(features, variables, centred, draft.elapsed, draft.period)
    return lambda some: join(parts)[[order[feature] for feature in some]].named("features")


def scales(features: Sequence[Feature]) -> Array:
    return _reciprocal(np.array([feature.variable.spread for feature in features]))


def _kind(variable: Variable) -> int:
    return 2 if variable.formula else int(variable.word is not None)


def _dynamic(
    features: Sequence[Feature], variables: list[Variable], standard: Signal, elapsed: Signal, period: float
) -> tuple[list[Signal], dict[Feature, int]]:
    """Signals, and each feature's place among all their elements."""
    places = {(variable, 0.0): place for place, variable in enumerate(variables)}
    lagged = list(dict.fromkeys((f.variable, f.lag) for f in features if f.lag))
    parts = [standard]
    if lagged:
        filtered = standard[[places[variable, 0.0] for variable, _ in lagged]].filtered(
            [lag for _, lag in lagged], elapsed
        )
        parts.append(filtered.named("lagged"))
        places |= {key: len(variables) + place for place, key in enumerate(lagged)}
    order, signal = {f: places[f.variable, f.lag] for f in features}, join(parts)
    delayed = sorted((f for f in order if f.delay and f.line(period)[1]), key=lambda f: f.line(period))
    for step, alike in groupby(delayed, key=lambda f: f.line(period)[0]):
        group, start = list(alike), sum(map(len, parts))
        parts.append(
            signal[[order[f] for f in group]]
            .delayed([f.line(period)[1] for f in group], step, elapsed)
            .named("delayed")
        )
        order |= {f: start + place for place, f in enumerate(group)}
    return parts, order


def features_at(
    features: Sequence[Feature], screened: Screened, record: Record, rows: Array, roughly: bool = False
) -> Array:
    """The features in these rows of the clean history, computed by the operations that will run live.

    To do it `roughly` is to look back for each delay, which is much quicker than running its line.
    """
    result = np.empty((len(features), len(rows)), np.float32 if roughly else float)
    if not record.period:
        for place, feature in enumerate(features):
            result[place] = feature.variable.history(screened)[rows]
        return result.T
    times = record.history.time
    waits, waited = np.unique([feature.delay * roughly for feature in features], return_inverse=True)
    then = times[rows] - (waits[:, None] - record.period / 4) * SECOND
    then = np.where(waits[:, None], (np.searchsorted(times, then) - 1).clip(0), rows)
    wanted = np.zeros(len(times), bool)
    wanted[then] = True
    scanned = np.flatnonzero((record.running | wanted)[: rows.max() + 1])
    back, elapsed = np.cumsum(wanted)[then] - 1, np.append(NEVER, np.diff(times[scanned]) / SECOND)
    run = [Feature(feature.variable, feature.lag) for feature in features] if roughly else features
    variables = {variable: number for number, variable in enumerate(dict.fromkeys(f.variable for f in run))}
    owners = np.array([variables[feature.variable] for feature in run])
    count = max(8, AT_A_TIME // max(len(scanned), 5 * then.size))
    for start in range(0, len(variables), count):
        some, builder = list(variables)[start : start + count], Builder()
        places = np.flatnonzero(owners // count == start // count)
        own = [run[place] for place in places.tolist()]
        seconds, standard = builder.input("elapsed", 1), builder.input("standard", len(some))
        parts, order = _dynamic(own, some, standard, seconds, record.period)
        outputs = {str(number): part for number, part in enumerate(parts)}
        machine = Machine(builder.graph(outputs))
        table = np.stack([elapsed, *(variable.history(screened)[scanned] for variable in some)], axis=1)
        found = machine.rows(table, machine.addresses(list(outputs)), wanted[scanned])
        sources = np.array([order[feature] for feature in own])
        for wait in np.unique(waited[places]):
            alike = waited[places] == wait
            result[places[alike]] = found[back[wait]][:, sources[alike]].T
    return result.T
