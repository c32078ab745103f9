"""From the reader's opinion at each step along a line to the likeliest text, over every way to split it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from softgauge.arrays import Array
from softgauge.errors import InputError

LONGEST = 16


@dataclass(frozen=True)
class Pattern:
    """Layouts such as LLDDLLL or LLL-DDDD|DLLLDDD: L is a letter, D a digit and ? any character."""

    layouts: tuple[str, ...] = ()

    @classmethod
    def of(cls, text: str | None) -> Pattern:
        if not text:
            return cls()
        layouts = tuple(re.sub(r"[-\s.]", "", text.upper()).split("|"))
        if len(layouts) > 50 or not all(re.fullmatch(f"[LD?]{{2,{LONGEST}}}", each) for each in layouts):
            raise InputError(
                f'The pattern "{text[:80]}" cannot be used. Write L for a letter, D for a digit and ? '
                "for any "
                f'character, 2 to {LONGEST} of them, and | between up to 50 layouts: "LLL-DDDD|DLLLDDD".'
            )
        return cls(layouts)

    def fitting(self, text: Sequence[str]) -> bool:
        return not self.layouts or any(
            len(layout) == len(text) and all(map(admits, layout, text, strict=True))
            for layout in self.layouts
        )


def admits(place: str, label: str) -> bool:
    return place == "?" or (place == "D") == label.isdigit()


def at_place(chances: Array, labels: Sequence[str], place: str) -> Array:
    """The labels' chances where only letters or only digits may stand. An O there is the digit 0."""
    chances = chances.copy()
    if place != "?" and "0" in labels and "O" in labels:
        twins = [labels.index("0"), labels.index("O")]
        chances[..., twins] = chances[..., twins].sum(axis=-1, keepdims=True)
    return chances * [admits(place, label) for label in labels]


def runs(chances: Array) -> list[Array]:
    """The steps of each character. Column 0 of `chances` is for none."""
    steps = np.flatnonzero(chances[:, 0] < 0.5)
    if not len(steps):
        return []
    letters = chances[steps, 1:] / (1 - chances[steps, :1])
    alike = np.sqrt(letters[1:] * letters[:-1]).sum(axis=1) > 0.3
    return np.split(steps, 1 + np.flatnonzero((np.diff(steps) > 1) | ~alike))


def likelihood(nothing: Array, characters: Array) -> float:
    """The chance of a text, summed over every split. `characters` holds its places' chances at each step."""
    emitted = np.repeat(nothing[:, None], 2 * characters.shape[1] + 1, axis=1).astype(float)
    emitted[:, 1::2] = characters
    reached = np.zeros(emitted.shape[1])
    reached[0] = 1
    differ = (characters[:, 1:] != characters[:, :-1]).any(axis=0)  # only twins need a gap between them
    for step in emitted:
        moved = reached.copy()
        moved[1:] += reached[:-1]
        moved[3::2] += reached[1:-2:2] * differ
        reached = moved * step
    return float(reached[-2:].sum())


def aligned(nothing: Array, places: Array) -> list[Array] | None:
    """The steps of each place on the best split, by Viterbi's rule. `places` is as in `likelihood`."""
    costs = np.repeat(nothing[:, None], 2 * places.shape[1] + 1, axis=1).astype(float)
    costs[:, 1::2] = places
    best = np.full(costs.shape[1], -np.inf)
    best[0], advanced = 0, []
    for step in np.log(costs + 1e-12):
        before = np.append(-np.inf, best[:-1])
        advanced.append(before > best)
        best = np.maximum(before, best) + step
    state, states = len(best) - 1 - int(best[-2] > best[-1]), []
    if not np.isfinite(best[state]):
        return None
    for moved in reversed(advanced):
        states.append(state)
        state -= int(moved[state])
    return [np.flatnonzero(np.equal(states[::-1], 2 * place + 1)) for place in range(places.shape[1])]


@dataclass(frozen=True)
class Spelling:
    text: str
    chance: float
    steps: list[Array]


def spell(chances: Array, alphabet: Sequence[str], pattern: Pattern) -> Spelling:
    """The best text that the pattern admits. Column 0 of `chances` is for no character."""
    nothing, tried = chances[:, 0], []
    for layout in pattern.layouts:
        places = np.stack([at_place(chances[:, 1:], alphabet, place) for place in layout], axis=1)
        if steps := aligned(nothing, places.max(axis=2)):
            codes = [int(places[run, place].sum(axis=0).argmax()) for place, run in enumerate(steps)]
            text = "".join(alphabet[code] for code in codes)
            tried.append(Spelling(text, likelihood(nothing, places[:, np.arange(len(codes)), codes]), steps))
    if pattern.layouts:
        return max(tried, key=lambda each: each.chance, default=Spelling("", 0, []))
    steps = runs(chances)
    either = at_place(chances[:, 1:], alphabet, "L") + at_place(chances[:, 1:], alphabet, "D")
    codes = [int((either + 0.01 * chances[:, 1:])[run].sum(axis=0).argmax()) for run in steps]
    return Spelling("".join(alphabet[code] for code in codes), likelihood(nothing, either[:, codes]), steps)
