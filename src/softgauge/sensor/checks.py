"""Input checks, written into the graph so that exported code makes them too."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from msgspec import Struct

from softgauge.arrays import Array
from softgauge.data.cells import IS_STATUS
from softgauge.data.table import MARKED_BAD, Table, plain
from softgauge.graph import NEVER, Signal, short, where

STATUSES = ("good", "uncertain", "bad", "unknown")
GOOD, UNCERTAIN, BAD, UNKNOWN = range(4)
REASONS = (  # from the mildest to the worst
    "",
    "the estimate is outside the results that were learned",
    "this combination of inputs is unlike those that were learned",
    "{tag} is outside what was learned",
    "{tag} is frozen",
    "{tag} is far outside what was learned",
    "{tag} is missing",
)
BEYOND, UNUSUAL, OUTSIDE, FROZEN, FAR, MISSING = range(1, 7)

# In spans of the learned range: where a value becomes uncertain, is clipped, and is not believed.
OUTSIDE_SPANS, CLIP_SPANS, FAR_SPANS = 0.1, 0.3, 3.0
GRACE_PERIODS = 2.5  # how long the last value stands in for a failed tag


class Tag(Struct, omit_defaults=True):
    """An input. A tag of words is fed as the word's place in `words`."""

    name: str
    low: float
    high: float
    usual: float  # stands in until there is a value
    spread: float = 0.0
    unit: str = ""
    words: tuple[str, ...] = ()
    fresh: float = 0.0  # seconds for which a value stays good, for a tag that is stored on change
    frozen_after: float = NEVER  # seconds
    rests_at: tuple[float, float] = (0.0, 0.0)  # where it may stand still and be well
    optional: bool = False  # `usual` stands in, with no harm to the status
    share: float = 0.0  # of the estimate's movement

    def widened(self, spans: float) -> tuple[float, float]:
        if self.words:  # a new word is fed as one past the last, and is merely outside
            return -0.5, self.high + 0.5 + (spans > OUTSIDE_SPANS)
        return self.low - spans * (self.high - self.low), self.high + spans * (self.high - self.low)

    def code(self, word: object) -> float:
        if word is None or word != word or word == "":
            return np.nan
        known = list(map(plain, self.words))
        text = plain(f"{word:.15g}" if isinstance(word, float) else str(word))
        if text in known:
            return known.index(text)
        return MARKED_BAD if IS_STATUS.fullmatch(text) else len(known)

    def column(self, table: Table) -> Array:
        name = table.name(self.name)
        if self.words:
            words, places = np.unique(table.text(name), return_inverse=True)
            return np.array([self.code(word) for word in words], float)[places]
        return table.numbers[name] if name in table.numbers else np.full(table.rows, MARKED_BAD)


@dataclass(frozen=True)
class Checked:
    values: Signal  # always numbers, near the learned range
    faults: Signal  # for each tag, its place in REASONS
    lost: Signal  # the share of the estimate that rests on tags that are gone


def checked_once(raw: Signal, tags: Sequence[Tag]) -> Checked:
    """For rows that have nothing to do with each other."""
    number, far, values = _believed(raw, tags)
    faults = (1 - number) * [MISSING * (not tag.optional) for tag in tags] + far * FAR
    return _finished(values, faults, (faults > 0).affine([tag.share for tag in tags]), tags)


def checked_in_time(
    raw: Signal, tags: Sequence[Tag], elapsed: Signal, period: float, peers: Array | None
) -> Checked:
    """`peers` predicts each standardised tag from the others; its row is zero where it cannot."""
    previous = raw.builder.previous
    number, far, values = _believed(raw, tags)
    usable = number - far
    last = previous([tag.usual for tag in tags]).named("last good value")
    held = last.becomes(where(usable, values, last))
    silent = previous(np.full(len(tags), NEVER)).named("seconds without a value")
    silence = silent.becomes(where(usable, 0.0, (silent + elapsed).at_most(NEVER)))
    # NaN is no news, and leaves a tag as it was. Infinity marks it as bad.
    trouble = previous(np.zeros(len(tags))).named("standing fault")
    faults = trouble.becomes(where(number, far * FAR, where(raw.map("abs") > NEVER, MISSING, trouble)))
    grace = (
        where(faults, elapsed.at_most(period), period) * GRACE_PERIODS
    )  # a known fault gets scans, not periods
    faults = where(faults, faults, (silence > [tag.fresh for tag in tags]) * MISSING)
    gone = (faults > 0) * (silence > grace)
    if any(tag.frozen_after < NEVER for tag in tags):
        still = previous(np.zeros(len(tags))).named("seconds without a move")
        stillness = still.becomes(held.map("equal", last) * (still + elapsed.at_most(5 * period)))
        shut, wide_open = (held.map("equal", ends) for ends in zip(*(t.rests_at for t in tags), strict=True))
        frozen = (stillness > [tag.frozen_after for tag in tags]) > shut + wide_open
        faults, gone = faults.at_least(frozen * FROZEN), gone.at_least(frozen)
    shares = np.array([tag.share for tag in tags])
    lost = gone.affine(shares)
    if peers is not None:
        usual, spread = np.array([[tag.usual, tag.spread] for tag in tags]).T
        predicted = ((held - usual) * (1 / spread)).affine(short(peers, 4)) * spread + usual
        replaced = (gone * peers.any(axis=1) * (gone.reduce("sum") < 1.5)).named("replaced by its peers")
        held, lost = where(replaced, predicted, held), lost - replaced.affine(shares)
    return _finished(held, faults, lost, tags)


def _believed(raw: Signal, tags: Sequence[Tag]) -> tuple[Signal, Signal, Signal]:
    usual = raw.builder.constant([tag.usual for tag in tags]).named("usual value")
    number = (raw.map("abs") < NEVER).named("is a number")
    values = where(number, raw, usual)
    far = _beyond(values, tags, FAR_SPANS).named("far outside")
    return number, far, where(far, usual, values)


def _beyond(values: Signal, tags: Sequence[Tag], spans: float) -> Signal:
    low, high = np.transpose([tag.widened(spans) for tag in tags])
    return (values < low) + (values > high)


def _finished(values: Signal, faults: Signal, lost: Signal, tags: Sequence[Tag]) -> Checked:
    faults = faults.at_least(_beyond(values, tags, OUTSIDE_SPANS) * OUTSIDE).named("faults")
    values = values.clipped(*np.transpose([tag.widened(CLIP_SPANS) for tag in tags]))
    return Checked(values.named("checked inputs"), faults, lost.named("share lost"))
