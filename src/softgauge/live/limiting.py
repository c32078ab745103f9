"""What stands between an estimate and the plant: a range, a rate, and a smooth change of model."""

import math
from collections.abc import Sequence

from msgspec import Struct, field

from softgauge.data.table import SECOND, column_name
from softgauge.errors import InputError
from softgauge.live.plant import JobSettings


class Limiter:
    """The rate is counted by scans, not by the clock, so that an outage does not buy a jump."""

    def __init__(self, limits: tuple[float, float], most_step: float) -> None:
        self.limits, self.most_step = limits, most_step
        self.last: float | None = None

    def __call__(self, wanted: float) -> tuple[float, str]:
        """The value that may go out, and why it differs, if it does."""
        value = wanted
        if self.last is not None:
            value = min(max(value, self.last - self.most_step), self.last + self.most_step)
        self.last = min(max(value, self.limits[0]), self.limits[1])
        return (
            self.last,
            "" if self.last == wanted else "its rate limit" if self.last == value else "its limit",
        )


def limiters(settings: JobSettings, names: Sequence[str], period: float) -> dict[str, Limiter]:
    if len(names) > 1 and not (isinstance(settings.limits, dict) and isinstance(settings.max_rate, dict)):
        raise InputError(f"give limits and max_rate by name, such as limits = {{ {names[0]} = [0, 100] }}.")
    ranges = settings.limits if isinstance(settings.limits, dict) else {names[0]: settings.limits}
    rates = settings.max_rate if isinstance(settings.max_rate, dict) else {names[0]: settings.max_rate}
    ranges = {column_name(name, list(names), "The model"): each for name, each in ranges.items()}
    rates = {column_name(name, list(names), "The model"): each for name, each in rates.items()}
    if not all(low < high for low, high in ranges.values()):
        raise InputError("limits must be [low, high], with low below high.")
    return {
        name: Limiter(ranges.get(name, (-math.inf, math.inf)), rates.get(name, math.inf) * period / 60)
        for name in ranges | rates
    }


class Given(Struct):
    """What last went out, and the step that is being smoothed away since a change of model."""

    model: str | None = None
    time: int = 0
    values: dict[str, float] = field(default_factory=dict)
    steps: dict[str, float] = field(default_factory=dict)
    changed: int = 0

    def hand_over(self, model: str, estimates: dict[str, float], now: int, within: float) -> None:
        """After a long silence there is nothing to be smooth with."""
        known = estimates.keys() & self.values.keys() if abs(now - self.time) <= within * SECOND else ()
        self.steps = {name: self.values[name] - estimates[name] for name in known}
        self.model, self.changed = model, now

    def step_left(self, name: str, now: int, length: float) -> float:
        gone = (now - self.changed) / SECOND
        return self.steps.get(name, 0.0) * (1 - gone / length) if 0 <= gone < length else 0.0
