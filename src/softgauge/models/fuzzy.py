"""A Takagi-Sugeno fuzzy network: rules in words, each with a trained linear consequent."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from softgauge.arrays import Array
from softgauge.cores import over_blocks
from softgauge.errors import InputError
from softgauge.graph import Signal, join
from softgauge.models.estimator import Classifier, Family, Regressor, softmax
from softgauge.models.scaling import Scale
from softgauge.models.shrinkage import shrunk_fit

WORDS = {
    2: ["low", "high"],
    3: ["low", "medium", "high"],
    4: ["very low", "low", "high", "very high"],
    5: ["very low", "low", "medium", "high", "very high"],
}
SAMPLE = 2000  # rows on which premises are compared
MOST_CANDIDATES = 12
MOST_WEIGHTS = 600
type Rule = dict[int, int]  # the term of each input in its premise


@dataclass(eq=False, repr=False)
class Fuzzy(Family):
    """Each input has `n_terms` Gaussian membership functions, spread over its range.

    It starts from one rule, and keeps splitting the rule, by the input, that gains most. A rule's
    strength is the product of its memberships, and the estimate is the mean of the consequents
    weighted by strength.
    """

    n_terms: int = 3
    max_rules: int = 15

    def _learn(self, X: Array, Y: Array) -> None:
        if self.n_terms not in WORDS or self.max_rules < 1:
            raise InputError("n_terms must be from 2 to 5, and max_rules at least 1.")
        self.scale_, target_scale = Scale.of(X), Scale.of(Y)
        points, targets = self.scale_(X), target_scale(Y)
        low, high = np.quantile(points, [0.05, 0.95], axis=0)
        high = np.maximum(high, low + 1)
        self.term_centres_ = np.linspace(low, high, self.n_terms).T
        self.term_widths_ = 0.5 * (high - low) / (self.n_terms - 1)
        every = -(-len(X) // SAMPLE)
        self.premises_ = self._grown(points[::every], targets[::every])
        weights = self._consequents(self.premises_, points, targets)[0].reshape(
            -1, X.shape[1] + 1, Y.shape[1]
        )
        self.consequents_ = (weights[0] + weights[1:]) * target_scale.size  # rule, [inputs, 1], output
        self.consequents_[:, -1] += target_scale.centre

    def _grown(self, points: Array, targets: Array) -> list[Rule]:
        rules: list[Rule] = [{}]
        most = min(self.max_rules, MOST_WEIGHTS // (points.shape[1] + 1))
        while len(rules) + self.n_terms - 1 <= most:
            weights, error = self._consequents(rules, points, targets)
            left = targets - self._features(rules, points) @ weights
            options = [self._split(rules, *choice) for choice in self._promising(rules, points, left)]
            errors = [self._consequents(option, points, targets)[1] for option in options]
            if not errors or min(errors) > 0.99 * error:
                break
            rules = options[int(np.argmin(errors))]
        return rules

    def _promising(self, rules: list[Rule], points: Array, left: Array) -> list[tuple[int, int]]:
        """Pairs of a rule and an input, ranked by how the errors under the rule bend with that input."""
        promise = np.zeros((len(rules), points.shape[1]))
        for number, strength in enumerate(self._strengths(rules, points).T):
            local = points - strength @ points / (strength.sum() + 1e-12)
            for column in (left * strength[:, None]).T:
                promise[number] += (((local * column[:, None]).T @ local) ** 2).sum(axis=1) / (
                    strength.sum() + 1
                )
            promise[number, list(rules[number])] = 0
        best = np.argsort(-promise, axis=None)[:MOST_CANDIDATES]
        return [divmod(int(index), points.shape[1]) for index in best if promise.flat[index] > 0]

    def _split(self, rules: list[Rule], number: int, column: int) -> list[Rule]:
        return [
            *rules[:number],
            *(rules[number] | {column: term} for term in range(self.n_terms)),
            *rules[number + 1 :],
        ]

    def _log_strengths(self, rules: list[Rule]) -> tuple[Array, Array]:
        """As a matrix and an offset that act on `[x^2, x]`, since the log of a Gaussian is a parabola."""
        inputs = len(self.term_widths_)
        weights, offsets = np.zeros((len(rules), 2 * inputs)), np.zeros(len(rules))
        for number, rule in enumerate(rules):
            for column, term in rule.items():
                centre, precision = self.term_centres_[column, term], 0.5 / self.term_widths_[column] ** 2
                weights[number, [column, inputs + column]] = -precision, 2 * precision * centre
                offsets[number] -= precision * centre**2
        return weights, offsets

    def _strengths(self, rules: list[Rule], points: Array) -> Array:
        weights, offsets = self._log_strengths(rules)
        return softmax(np.hstack([points**2, points]) @ weights.T + offsets, axis=1)

    def _features(self, rules: list[Rule], points: Array) -> Array:
        """One linear model for all, then each rule's departure from it."""
        shares = np.column_stack([np.ones(len(points)), self._strengths(rules, points)])
        return (shares[:, :, None] * np.column_stack([points, shares[:, 0]])[:, None]).reshape(
            len(points), -1
        )

    def _consequents(self, rules: list[Rule], points: Array, targets: Array) -> tuple[Array, float]:
        def sums(rows: slice) -> Array:
            table = np.hstack([self._features(rules, points[rows]), targets[rows]])
            return table.T @ table

        total = np.sum(over_blocks(sums, len(points), 2048), axis=0)
        return shrunk_fit(total, points.shape[1] + 1, targets.shape[1], len(points))

    def strengths(self, X: Array) -> Array:
        """How strongly each rule fires for each row. A row sums to 1."""
        return self._strengths(self.premises_, self.scale_(self._to_use(X)))

    def rules(self, names: Sequence[str] | None = None) -> list[str]:
        """The rules in words, in the units of the data."""
        names = list(getattr(self, "feature_names_in_", []) if names is None else names)
        names = names or [f"x{column}" for column in range(self.n_features_in_)]
        outputs = [f"score({name})" for name in getattr(self, "classes_", [])]
        count = self.consequents_.shape[2]
        outputs = outputs or (["y"] if count == 1 else [f"y{number}" for number in range(count)])
        peaks = self.term_centres_ * self.scale_.size[:, None] + self.scale_.centre[:, None]
        lines = []
        for rule, consequent in zip(self.premises_, self.consequents_, strict=True):
            gains = consequent[:-1] / self.scale_.spread[:, None]
            levels = consequent[-1] - self.scale_.centre @ gains
            premise = [
                f"{names[c]} is {WORDS[self.n_terms][term]} (about {peaks[c, term]:.4g})"
                for c, term in rule.items()
            ]
            equations = [
                f"{output} = {level:.5g}"
                + "".join(f" {gain:+.5g}*{name}" for gain, name in zip(column, names, strict=True))
                for output, level, column in zip(outputs, levels, gains.T, strict=True)
            ]
            lines.append(
                f"{'IF ' + ' AND '.join(premise) + ' THEN' if premise else 'ALWAYS'} {'; '.join(equations)}"
            )
        return lines

    def _outputs(self, X: Array) -> Array:
        points = self.scale_(X)
        each = points @ self.consequents_[:, :-1] + self.consequents_[:, -1:]
        return np.einsum("nr,rno->no", self._strengths(self.premises_, points), each)

    def _signal(self, x: Signal) -> Signal:
        scaled = self.scale_.signal(x)
        strengths = join([scaled * scaled, scaled]).affine(*self._log_strengths(self.premises_)).softmax()
        rows = self.consequents_.transpose(2, 0, 1).reshape(-1, len(x) + 1)
        return (
            scaled.affine(rows[:, :-1], rows[:, -1])
            .named("consequents")
            .dot(strengths.named("rule strengths"))
        )


class FuzzyRegressor(Regressor, Fuzzy):
    __doc__ = Fuzzy.__doc__


class FuzzyClassifier(Classifier, Fuzzy):
    """A fuzzy network fitted to each class's membership."""
