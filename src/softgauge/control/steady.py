"""What a sensor says of conditions that are held until all has settled, and how far that may be off."""

from copy import copy
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from softgauge.arrays import Array
from softgauge.errors import InputError
from softgauge.graph import NEVER, Graph
from softgauge.graph.operations import AnyOperation, Constant, Previous
from softgauge.sensor import Sensor, Tracker


@dataclass(frozen=True)
class Outcomes:
    """One row for each that was asked about. `half` is half of the 90% interval."""

    faults: Array  # the status, the reason and its culprit
    estimate: Array
    half: Array


class Steady:
    def __init__(self, sensor: Sensor) -> None:
        if any(isinstance(op, Previous) and op.name == "context" for op in sensor.graph.operations):
            raise InputError("An Elman sensor has no steady state to search. Fit with another model.")
        # With nothing carried over, and endless time between them, rows do not affect each other.
        operations: list[AnyOperation] = [
            Constant(op.initial, width=op.width) if isinstance(op, Previous) else op
            for op in sensor.graph.operations
        ]
        self._machine = Tracker(replace(sensor, graph=Graph(operations, sensor.graph.outputs))).machine
        self._shown = self._machine.addresses(["status", "reason", "culprit", "estimate", "low", "high"])
        self._ages = 1 + len(sensor.tags)  # where they lie in memory, with the corrections after them
        self._end = sum(sensor.graph.operations[at].width for at in sensor.graph.inputs.values())

    def corrected(self, age: float, tracker: Tracker | None) -> Steady:
        """A copy with a memory of its own: as the tracker has it, or `age` seconds after the last lab."""
        twin = copy(self)
        twin._machine = copy(self._machine)
        twin._machine.memory = self._machine.memory.copy()
        twin._machine["ages"][:] = age
        if tracker and tracker.time is not None:
            twin._machine.memory[self._ages : self._end] = tracker.machine.memory[self._ages : self._end]
        return twin

    def at(self, rows: Array) -> Outcomes:
        out = self._machine.rows(np.column_stack([np.full(len(rows), NEVER), rows]), self._shown)
        estimate, low, high = np.split(out[:, 3:], 3, axis=1)
        return Outcomes(out[:, :3].astype(int), estimate, (high - low) / 2)
