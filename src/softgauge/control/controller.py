"""A self-tuning PID: what its file holds, and the loop that runs it."""

import math
from typing import Any

import numpy as np
from msgspec import Struct, field

from softgauge.data.table import number_in
from softgauge.errors import InputError
from softgauge.graph import Graph
from softgauge.graph.block import Block, Port
from softgauge.graph.file import Stored
from softgauge.sensor.checks import STATUSES

INPUTS = ("setpoint", "measured", "applied", "track", "resume")
OUTPUTS = ("output", "status", "reason", "kp", "ki", "kd")
REASONS = (
    "",
    "the setpoint or the measurement is outside what was learned",
    "the loop oscillated, and now runs on lower, fixed gains",
    "the setpoint is bad, so the output is held",
    "the measurement is bad, so the output is held",
)
type Gains = tuple[float, float, float]


class Performance(Struct):
    """On the model: the mean absolute error, and the actuator's travel in each scan."""

    setpoint_error: float
    load_error: float
    travel: float


class Controller(Stored, kw_only=True):
    """Gains are those of `du = kp de + ki e + kd d2e` in each scan, with `e = setpoint - measured`."""

    input: str
    target: str
    units: tuple[str, str] = ("", "")
    limits: tuple[float, float]
    setpoints: tuple[float, float]  # the range that it was tuned for
    rate: float  # the largest move in one scan
    period: float  # seconds; 0 if the record had no time
    dead_time: int  # scans until a move shows
    fixed_gains: Gains
    performance: dict[str, Performance] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    graph: Graph
    frozen: Graph  # the same, with no adaptation

    def __post_init__(self) -> None:
        for graph in (self.graph, self.frozen):
            ports = [*graph.inputs.items(), *graph.outputs.items()]
            if [(name, graph.operations[at].width) for name, at in ports] != [
                (n, 1) for n in INPUTS + OUTPUTS
            ]:
                raise ValueError("the graph is not that of a controller")

    def __repr__(self) -> str:
        return f"<Controller of {self.target}, by {self.input}>"

    def start(self, output: float | None = None, adapt: bool = True) -> Loop:
        """The first step gives `output`; without it, what the model says will hold the measurement."""
        if output is not None and not math.isfinite(number_in(output)):
            raise InputError(f"The output to start from is {output!r}, and must be a number.")
        return Loop(self.graph if adapt else self.frozen, output)

    def block(self) -> Block:
        """While `track` is 1, each move starts from `applied`, the actuator's real value."""
        moved, held = self.units
        inputs = [
            Port("setpoint", held, *self.setpoints),
            Port("measured", held, *self.setpoints),
            Port("applied", moved, *self.limits),
            Port("track", high=0.0),
            Port("resume", high=0.0),
        ]
        outputs = [Port("output", moved), Port("status", words=STATUSES), Port("reason", words=REASONS)]
        outputs += map(Port, OUTPUTS[3:])
        return Block(self.frozen, {p.name: [p] for p in inputs}, {p.name: [p] for p in outputs}, self.period)


class Loop:
    """Call `step` once in every period of the controller."""

    def __init__(self, graph: Graph, output: float | None) -> None:
        from softgauge.graph.machine import Machine  # brings Numba

        self._machine, self._takeover = Machine(graph), output
        self._shown, self._row = self._machine.addresses(OUTPUTS), np.zeros((1, len(INPUTS)))
        self._numbers = [math.nan if output is None else float(output), 0, 0, *[math.nan] * 3]
        self._resumes = False

    def step(self, setpoint: Any, measured: Any, applied: Any = None) -> float:
        """`applied` is the actuator's real value. Give it whenever the last output was not obeyed."""
        applied = self._takeover if applied is None else applied
        track = applied is not None
        self._row[0] = (
            number_in(setpoint),
            number_in(measured),
            number_in(applied) if track else 0,
            track,
            self._resumes,
        )
        self._takeover, self._resumes = None, False
        self._numbers = self._machine.rows(self._row, self._shown)[0].tolist()
        return self._numbers[0]

    def resume(self) -> None:
        """Leave the fall-back, and forget what was adapted."""
        self._resumes = True

    @property
    def output(self) -> float:
        return self._numbers[0]

    @property
    def status(self) -> str:
        return STATUSES[int(self._numbers[1])]

    @property
    def reason(self) -> str:
        return REASONS[int(self._numbers[2])]

    @property
    def gains(self) -> Gains:
        kp, ki, kd = self._numbers[3:]
        return kp, ki, kd
