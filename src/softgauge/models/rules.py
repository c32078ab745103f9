"""Short fuzzy rules for classes, found by covering: each is a product of soft thresholds."""

from dataclasses import dataclass

import numpy as np

from softgauge.arrays import Array
from softgauge.graph import Signal, short

MOST_TERMS, MOST_PER_CLASS, BORDERS = 3, 4, 12
STEEPNESS = 6.0  # of a membership, per standard unit
CAUTION = 4.0  # cases of the usual mix, added to every rule's own


@dataclass(frozen=True)
class Rules:
    """A term is an input, a direction and a border. A term whose input is not known is false."""

    inputs: Array
    signs: Array
    borders: Array
    members: Array  # for each rule, which terms it has
    classes: Array

    @classmethod
    def found(cls, X: Array, known: Array, codes: Array) -> Rules:
        """`X` is standardised."""
        terms = [
            (at, sign, border)
            for at in range(X.shape[1])
            for border in _borders(X[known[:, at] > 0, at])
            for sign in (1, -1)
        ] or [(0, 1, 0.0)]
        inputs, signs, borders = map(np.array, zip(*terms, strict=True))
        truths = _memberships(X, known, inputs, signs, borders).astype(np.float32)
        rules = [
            (code, rule) for code in np.unique(codes) for rule in _covering(truths, inputs, codes == code)
        ]
        rules = rules or [(codes[0], [0])]
        used = np.unique([term for _, rule in rules for term in rule])
        members = np.array([np.isin(used, rule) for _, rule in rules]) * 1.0
        return cls(
            inputs[used], signs[used], short(borders[used]), members, np.array([code for code, _ in rules])
        )

    def strengths(self, x: Signal, known: Signal) -> Signal:
        truths = ((x[self.inputs] - self.borders) * (self.signs * STEEPNESS / 2)).map("tanh") * 0.5 + 0.5
        logs = (truths * known[self.inputs]).at_least(1e-6).named("memberships").map("log")
        return logs.affine(self.members).map("exp").named("rule strengths")


def _borders(values: Array) -> Array:
    distinct = np.unique(values.round(6))
    if len(distinct) <= BORDERS:
        return (distinct[1:] + distinct[:-1]) / 2
    low, high = np.quantile(values, [0.02, 0.98])
    even = np.linspace(low, high, BORDERS // 2 + 2)[1:-1]
    return np.unique([*np.quantile(values, (np.arange(BORDERS) + 0.5) / BORDERS), *even])


def _memberships(X: Array, known: Array, inputs: Array, signs: Array, borders: Array) -> Array:
    return (np.tanh((X[:, inputs] - borders) * (signs * STEEPNESS / 2)) * 0.5 + 0.5) * known[:, inputs]


def _covering(truths: Array, inputs: Array, own: Array) -> list[list[int]]:
    """Each rule is grown by FOIL's gain, and then the cases that it covers count for less."""
    rules, left, usual = list[list[int]](), own.astype(np.float32), own.mean()
    while len(rules) < MOST_PER_CLASS and left.sum() > 0.15 * own.sum():
        rule, strength, purity = list[int](), np.ones(len(own), np.float32), left.sum() / (left + ~own).sum()
        while len(rule) < MOST_TERMS:
            right, wrong = np.array([strength * left, strength * ~own]) @ truths
            purities = (right + CAUTION * usual) / (right + wrong + CAUTION)
            gains = right * np.log(purities / purity) * ~np.isin(inputs, inputs[rule])
            if gains[best := int(gains.argmax())] < max(0.3, 0.02 * left.sum()):
                break
            rule, strength, purity = [*rule, best], strength * truths[:, best], purities[best]
        if not rule or rule in rules:
            break
        rules.append(rule)
        left = left * (1 - strength)
    return rules
