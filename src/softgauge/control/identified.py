"""A model of a plant's dynamics: what its file holds, and what can be asked of it.

The graph takes `inputs`, `measured` (NaN in a free run) and `restart`, once a scan.
"""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from msgspec import field

from softgauge.arrays import Array
from softgauge.control.scans import Scans
from softgauge.data.options import ReadOptions
from softgauge.data.reading import read_like
from softgauge.data.table import cells_named, find_name, number_in
from softgauge.data.writing import Results, like
from softgauge.errors import InputError
from softgauge.graph import Graph
from softgauge.graph.block import Block, Port
from softgauge.graph.file import Stored
from softgauge.sensor import Tag
from softgauge.sensor.checks import BAD, STATUSES

OUTPUTS = ("estimate", "low", "high", "status", "reason")
PLAIN, TYPICAL = "plain", "typical"  # the networks' own estimate, and that of the one most like them all
REASONS = (  # and then, for each input, the next two
    "",
    "the model is still finding the plant's state",
    "the estimate is outside what was learned",
    "the model's networks disagree",
)
INPUT_REASONS = ("{} is outside what was learned", "{} is missing, or far outside what was learned")
WARM_UP = 25


class Estimate(NamedTuple):
    value: float
    low: float
    high: float
    status: str
    reason: str


class Identified(Stored, kw_only=True):
    """If `lead` is given, this is an inverse model, and its first input is read that many scans ahead."""

    inputs: list[Tag]
    target: Tag
    period: float  # seconds; 0 if the record had no time
    memory: int  # scans in which a step has had its whole effect
    noise: float  # of the measurement
    free_run_rmse: float  # on rows that were held out
    one_step_rmse: float
    networks: list[str]
    lead: int | None = None
    reading: ReadOptions = field(default_factory=ReadOptions)
    warnings: list[str] = field(default_factory=list)
    graph: Graph
    simulator: Graph  # from `inputs` to the next scan's output

    def __post_init__(self) -> None:
        taken = [(name, self.graph.operations[at].width) for name, at in self.graph.inputs.items()]
        given = [name in self.graph.outputs and self.graph.width(name) for name in (*OUTPUTS, PLAIN)]
        fits = taken == [("inputs", len(self.inputs)), ("measured", 1), ("restart", 1)] and {*given} == {1}
        fits &= [*self.simulator.inputs] == ["inputs"] and {*self.simulator.outputs} == {PLAIN, TYPICAL}
        if not (fits and self.period >= 0 and 0 < self.memory <= 100_000 and (self.lead or 0) >= 0):
            raise ValueError("the graph does not fit the inputs and the target")

    def __repr__(self) -> str:
        return f"<Identified: {self.target.name} from {', '.join(tag.name for tag in self.inputs)}>"

    @property
    def reasons(self) -> list[str]:
        return [*REASONS, *(reason.format(tag.name) for reason in INPUT_REASONS for tag in self.inputs)]

    def start(self) -> PlantTracker:
        return PlantTracker(self)

    def run(
        self,
        inputs: Array,
        measured: Array,
        restarts: Array | None = None,
        outputs: tuple[str, ...] = OUTPUTS,
    ) -> Array:
        """One row for each scan, and one column for each of `outputs`."""
        from softgauge.graph.machine import Machine  # brings Numba

        rows = np.column_stack([inputs, measured, np.zeros(len(inputs)) if restarts is None else restarts])
        return np.hstack(Machine(self.graph).table(rows, outputs))

    def predict(self, data: Any, free_run: bool = False, warm_up: int | None = None, **options: Any) -> Any:
        """One step ahead; or, in a free run, with the target read in the first `warm_up` rows only."""
        return like(data, self.results(data, free_run, warm_up, **options).frame)

    def results(
        self, data: Any, free_run: bool = False, warm_up: int | None = None, **options: Any
    ) -> Results:
        if warm_up is not None and (warm_up < 0 or not free_run):
            raise InputError("--warm-up is a number of rows, 0 or more, and goes with --free-run.")
        table, name, notes = read_like(data, self.reading, options), self.target.name, []
        scans = Scans.of(table, self.period)
        if find_name(name, table.numbers):
            heard = (WARM_UP if warm_up is None else warm_up) if free_run else table.rows
            measured = Scans(table[:heard], scans.of_row[:heard], scans.restarts).values(name)
        else:
            measured = np.full(len(scans.restarts), np.nan)
            notes.append(f'{table.source} has no values of "{name}", so the model runs free from the start.')
        inputs = scans.inputs([tag.name for tag in self.inputs])
        if self.lead:
            inputs[:, 0] = np.append(inputs[:, 0], np.full(self.lead, np.nan))[self.lead :]
        if self.period and table.clock and not 0.9 < table.period / self.period < 1.1:
            notes.append(f"The model steps every {self.period:g} s, and the rows every {table.period:g} s.")
        *numbers, status, reason = self.run(inputs, measured, scans.restarts)[scans.of_row].T
        name = f"{name}_estimate" if name in ("time", "status", "reason") else name
        columns: dict[str, Any] = {
            name + end: np.where(status == BAD, np.nan, values)
            for end, values in zip(("", "_low", "_high"), numbers, strict=True)
        }
        columns["status"] = pl.Series(STATUSES).gather(status.astype(int))
        columns["reason"] = pl.Series(self.reasons).gather(reason.astype(int))
        return Results.of(columns, table.clock, notes)

    def block(self) -> Block:
        """A `measured` that is no number, or beyond 1e30, makes it run free."""
        target = self.target
        inputs = {
            "inputs": [Port(tag.name, tag.unit, tag.low, tag.high) for tag in self.inputs],
            "measured": [Port("measured", target.unit, target.low, target.high)],
            "restart": [Port("restart", high=0.0)],
        }
        outputs = {name: [Port(name, target.unit)] for name in OUTPUTS[:3]}
        outputs |= {
            "status": [Port("status", words=STATUSES)],
            "reason": [Port("reason", words=self.reasons)],
        }
        graph = Graph(self.graph.operations, {name: self.graph.outputs[name] for name in outputs})
        return Block(graph, inputs, outputs, self.period)


class PlantTracker:
    """The model scan by scan. It learns from each measurement how the plant has changed."""

    def __init__(self, model: Identified) -> None:
        from softgauge.graph.machine import Machine

        self._machine, self._reasons = Machine(model.graph), model.reasons
        self._names, self._shown = [tag.name for tag in model.inputs], self._machine.addresses(OUTPUTS)

    def step(self, values: Mapping[str, Any], measured: float | None = None) -> Estimate:
        """The estimate is made before `measured` is used. Without it, the model runs free."""
        row = np.array([[*map(number_in, [*cells_named(self._names, values), measured]), 0.0]])
        *parts, status, reason = self._machine.rows(row, self._shown)[0].tolist()
        value, low, high = [math.nan] * 3 if status == BAD else parts
        return Estimate(value, low, high, STATUSES[int(status)], self._reasons[int(reason)])
