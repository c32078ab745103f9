"""One target's learning problem: its results, and the features that could explain them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from softgauge.arrays import Array
from softgauge.build.features import Feature, Variable, features_at
from softgauge.build.recipe import Recipe
from softgauge.build.record import Lesson, Record
from softgauge.build.screening import Screened
from softgauge.data.table import SECOND, plain
from softgauge.models.process.evidence import Examples


@dataclass(frozen=True)
class Study:
    record: Record
    recipe: Recipe
    screened: Screened
    variables: list[Variable]
    lesson: Lesson

    def of(self, results: Array | slice) -> Study:
        return replace(self, lesson=self.lesson[results])

    def thinned(self, most: int) -> Study:
        if len(self.lesson) <= most:
            return self
        return self.of(np.sort(np.random.default_rng(0).choice(len(self.lesson), most, replace=False)))

    def matrix(self, features: Sequence[Feature], rows: Array | None = None, roughly: bool = False) -> Array:
        rows = self.lesson.rows if rows is None else rows
        return features_at(features, self.screened, self.record, rows, roughly)

    def examples(self, features: Sequence[Feature], X: Array | None = None) -> Examples:
        """Features are grouped by tag and by time scale. One that a search found is a group too."""
        sampled, scales = self.lesson.labs.sampled, np.array([feature.scale for feature in features])
        tags = np.unique([feature.variable.name for feature in features], return_inverse=True)[1]
        return Examples(
            np.ascontiguousarray(self.matrix(features) if X is None else X, float),
            self.lesson.y,
            (sampled - sampled[0]) / SECOND if self.record.period else None,
            [tags, scales, np.where(scales < 0, tags, -1)],
            np.array([bool(self.sign(feature.variable)) for feature in features]),
        )

    def sign(self, variable: Variable) -> int:
        return {"+": 1, "-": -1, None: 0}[self.setting(self.recipe.signs, variable)]

    def forced(self, variable: Variable) -> bool:
        return variable.name in self.screened.forced or variable.formula is not None

    @staticmethod
    def setting(by_tag: Mapping[str, str], variable: Variable) -> str | None:
        return next((value for name, value in by_tag.items() if plain(name) == plain(variable.name)), None)
