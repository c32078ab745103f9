"""A fitted sensor: what a model file holds, and what can be asked of it."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import field
from msgspec.structs import replace

from softgauge.data.labs import Labs, labs_of, values_of
from softgauge.data.options import ReadOptions
from softgauge.data.reading import read_labs, read_like
from softgauge.data.sources import relative_to
from softgauge.data.table import SECOND, Table, column_name, find_name, instant
from softgauge.data.writing import Results, like
from softgauge.durations import Duration, seconds
from softgauge.errors import InputError
from softgauge.files import PathLike
from softgauge.graph import Graph
from softgauge.graph.file import Stored
from softgauge.sensor import checks, scores
from softgauge.sensor.checks import Tag
from softgauge.sensor.effects import Effect, moved_by
from softgauge.sensor.replay import replay
from softgauge.sensor.scores import Score
from softgauge.sensor.target import Target
from softgauge.sensor.tracker import OUTPUTS, Tracker


class Sensor(Stored, kw_only=True):
    """`validation`, `effects` and `candidates` are by target. Methods take the reader's options too."""

    targets: list[Target]
    tags: list[Tag]
    period: float  # of the history that it learned from; 0 if its rows were unrelated
    memory: float = 0.0  # seconds in which a step in a tag has had its whole effect
    learned_until: int | None = None  # the newest sample that it learned from, in microseconds since 1970
    lab_delay: float | None = None  # stands in for a missing report time
    reading: ReadOptions = field(default_factory=ReadOptions)
    recipe: dict[str, Any] = {}  # noqa: RUF012 - msgspec copies an empty default
    validation: dict[str, Score] = {}  # noqa: RUF012
    effects: dict[str, list[Effect]] = {}  # noqa: RUF012
    candidates: dict[str, dict[str, float]] = {}  # noqa: RUF012
    warnings: list[str] = []  # noqa: RUF012
    sample: list[list[float]] = []  # noqa: RUF012 - rows of the history, which show where it has support
    graph: Graph

    def __post_init__(self) -> None:
        """The executor trusts these sizes."""
        widths = {name: self.graph.operations[at].width for name, at in self.graph.inputs.items()}
        shown = {name: self.graph.operations[at].width for name, at in self.graph.outputs.items()}
        count, state = len(self.targets), 0
        fits = list(widths.items())[:3] == [("elapsed", 1), ("tags", len(self.tags)), ("ages", count)]
        fits &= [shown.get(name) for name in OUTPUTS] == [1, 1, 1, count, count, count, count]
        for number, target in enumerate(self.targets):
            if target.correction:
                graph, size = target.correction.graph, len(target.correction.state)
                taken, given = (
                    sum(graph.operations[at].width for at in part.values())
                    for part in (graph.inputs, graph.outputs)
                )
                fits &= (taken, given) == (2 + shown.get(f"seen {number}", -1) + size, 1 + size)
                state += size
        if not (fits and self.period >= 0 and sum(widths.values()) == 1 + len(self.tags) + count + state):
            raise ValueError("the graph does not fit the tags and targets")

    def __repr__(self) -> str:
        return f"<Sensor for {', '.join(target.name for target in self.targets)}, from {len(self.tags)} tags>"

    def save(self, path: PathLike) -> None:
        """The recipe's files are stored relative to the model, so that a folder can be moved whole."""
        files = {
            key: relative_to(Path(path).parent, self.recipe[key])
            for key in ("data", "labs")
            if key in self.recipe
        }
        Stored.save(replace(self, recipe=self.recipe | files), path)

    def start(self) -> Tracker:
        return Tracker(self)

    def predict(self, data: Any, labs: Any = None, **options: Any) -> Any:
        """A frame of estimates: pandas if that was given, else Polars. `labs` correct them, as if live."""
        return like(data, self.results(data, labs, **options).frame)

    def results(
        self, data: Any, labs: Any = None, lab_delay: Duration | None = None, **options: Any
    ) -> Results:
        table = read_like(data, self.reading, options)
        known = {} if labs is None else self._labs(table, labs, lab_delay, options)
        notes = [note for each in known.values() for note in each.notes]
        return Results.of(replay(self, table, known).columns(), table.clock, notes)

    def evaluate(
        self, data: Any, labs: Any = None, lab_delay: Duration | None = None, **options: Any
    ) -> dict[str, Score]:
        """Score each target on new data. Results that the model has learned from are left out."""
        table = read_like(data, self.reading, options)
        if self.period:
            _, comparisons = scores.compared_in_time(
                self, table, self._labs(table, labs, lab_delay, options), self.learned_until
            )
        else:
            run = replay(self, table, {} if labs is None else self._labs(table, labs, lab_delay, options))
            truths = [values_of(table, target.name, target.classes) for target in self.targets]
            comparisons = {
                number: scores.compared_by_row(run, number, truth) for number, truth in enumerate(truths)
            }
        found = {
            self.targets[number].name: score
            for number, each in comparisons.items()
            if (score := each.score())
        }
        if not found:
            raise InputError(
                f"No result can be scored on {table.source}: each was learned from, or lies outside the "
                "history, or at a time when the inputs were bad, or before any other was reported. "
                "Give later data."
            )
        return found

    def explain(
        self, data: Any, at: Any, since: Any = None, target: str | None = None, **options: Any
    ) -> dict[str, float]:
        """How far each tag has moved the estimate by the time `at`, largest first, lab correction aside.

        The move is counted from the time `since`, or else from the tag's usual value. Without time,
        `at` and `since` are row numbers. What the tags do only together is listed as "(together)".
        """
        table = read_like(data, self.reading, options)
        last, first = (None if when is None else self._row(table, when) for when in (at, since))
        assert last is not None
        if first is not None and first > last:
            raise InputError("`since` must come before `at`.")
        if self.period:
            start = np.searchsorted(
                table.time, table.time[last if first is None else first] - self.memory * SECOND
            )
            rows, times = np.arange(start, last + 1), table.time[start : last + 1]
        else:
            rows, times = np.unique([last if first is None else first, last]), np.zeros(2, int)
        values = np.column_stack([tag.column(table)[rows] for tag in self.tags])
        if first is None:
            values, times = (
                np.vstack([[tag.usual for tag in self.tags], values]),
                np.append(times[0] - 10**15, times),
            )
        origin = 0 if first is None else int(np.searchsorted(rows, first))
        total, each = moved_by(
            self, times[: len(values)], values, origin, self.target_number(target or self.targets[0].name)
        )
        ranked = {self.tags[place].name: float(each[place]) for place in np.argsort(-np.abs(each))}
        return ranked | {"(together)": float(total - each.sum())}

    def target_number(self, name: str) -> int:
        names = [target.name for target in self.targets]
        return names.index(column_name(name, names, "The sensor"))

    def reason(self, code: int, culprit: int) -> str:
        return checks.REASONS[code].format(tag=self.tags[culprit].name)

    def _row(self, table: Table, when: Any) -> int:
        row = when
        if table.clock:
            time, zoned = instant(when)
            row = np.searchsorted(table.time + table.clock.offsets * (not zoned), time, "right") - 1
        with suppress(TypeError):
            if 0 <= row < table.rows:
                return int(row)
        raise InputError(f"{when} is not within {table.source}.")

    def _labs(
        self, table: Table, labs: Any, lab_delay: Duration | None, options: dict[str, Any]
    ) -> dict[int, Labs]:
        if not self.period:
            raise InputError(
                "This model was fitted on rows without time, so labs cannot correct it. Leave --labs out."
            )
        source = (
            table
            if labs is None
            else read_labs(labs, self.reading, options, self.recipe.get("read_labs", {}))
        )
        delay = self.lab_delay if lab_delay is None else seconds(lab_delay)
        present = [k for k, target in enumerate(self.targets) if find_name(target.name, source.names)] or [0]
        return {
            k: labs_of(source, self.targets[k].name, table, delay, self.targets[k].classes) for k in present
        }
