"""Test vectors: simulated inputs, with faults and lab results, and what Python makes of them."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from softgauge.arrays import Array
from softgauge.data.table import SECOND
from softgauge.export.program import Program
from softgauge.graph import NEVER
from softgauge.graph.block import Port
from softgauge.graph.machine import Machine
from softgauge.sensor.checks import BAD
from softgauge.sensor.ledger import Entry

ROWS = 200
LAB_EVERY, LAB_WAIT = 12, 4  # scans


@dataclass(frozen=True)
class Vectors:
    """`labs` has, for each corrected target, the result that arrives before each scan, or NaN."""

    times: Array
    inputs: Array
    sampling: Array
    labs: Array
    outputs: Array

    def frames(self, program: Program) -> tuple[pl.DataFrame, pl.DataFrame]:
        given = _columns(program.block.input_ports, self.inputs)
        if program.has_state:
            given = {"scan time": pl.Series(self.times).cast(pl.Datetime("us")), **given}
        for lab, values in zip(program.labs, self.labs, strict=True):
            given |= {
                f"sample {lab.name}": pl.Series(self.sampling.astype(int)),
                f"lab {lab.name}": pl.Series(values, nan_to_null=True),
            }
        return pl.DataFrame(given), pl.DataFrame(_columns(program.block.output_ports, self.outputs))


def _columns(ports: list[Port], values: Array) -> dict[str, pl.Series]:
    columns: dict[str, pl.Series] = {}
    for port, column in zip(ports, values.T, strict=True):
        numbers = pl.Series(column, nan_to_null=True)
        name = port.name + "_" * (port.name in columns)
        columns[name] = pl.Series(port.words).gather(numbers.cast(pl.UInt32)) if port.words else numbers
    return columns


def vectors_of(program: Program, rows: int = ROWS) -> Vectors:
    random, block = np.random.default_rng(0), program.block
    steps = np.full(rows, round(block.period * SECOND))
    if program.sensor:  # faster scans, and a gap
        steps[rows // 2 : rows // 2 + 20] //= 4
        steps[rows // 3] *= 30
    times = max((lab.learned_until for lab in program.labs), default=0) + np.cumsum(steps)
    inputs, sampling = _inputs(program, random, rows), np.arange(rows) % LAB_EVERY == 2
    labs = np.full((len(program.labs), rows), np.nan)
    if not program.sensor:
        return Vectors(times, inputs, sampling, labs, _of_block(program, inputs))
    tracker, outputs = program.sensor.start(), np.empty((rows, len(block.output_ports)))
    shown, seen = tracker.machine.addresses(list(block.outputs)), dict[int, Array]()
    for row in range(rows):
        for lab, values in (
            zip(program.labs, labs, strict=True) if row >= LAB_WAIT and sampling[row - LAB_WAIT] else ()
        ):
            estimate, high = outputs[:, lab.number], outputs[:, lab.number + 2 * len(program.sensor.targets)]
            # Mostly near the estimate; once mistyped; and twice in a row shifted, up and later down.
            surprises = {3: 60, 9: 10, 10: 10, 25: -10, 26: -10}
            surprise = surprises.get(row // LAB_EVERY % 32, random.uniform(-0.7, 0.7))
            values[row] = np.float32(estimate[row - LAB_WAIT] + surprise * (high[0] - estimate[0]))
            if np.isfinite(values[row]):
                tracker.ledgers[lab.number].put(
                    Entry(int(times[row - LAB_WAIT]), values[row], seen[lab.number])
                )
                tracker.load_corrections()
        tracker.scans(times[row : row + 1], inputs[row : row + 1])
        outputs[row] = tracker.machine.memory[shown]
        if sampling[row]:
            seen = {lab.number: tracker.machine[lab.seen].copy() for lab in program.labs}
    estimates = sum(len(block.outputs[name]) for name in program.estimates)
    outputs[outputs[:, estimates] == BAD, :estimates] = np.nan
    return Vectors(times, inputs, sampling, labs, outputs)


def _inputs(program: Program, random: np.random.Generator, rows: int) -> Array:
    ports = program.block.input_ports
    low, high = np.array([[port.low, port.high] for port in ports]).T
    waves = np.sin(
        np.arange(rows)[:, None] / random.uniform(3, 15, len(ports)) + random.uniform(0, 7, len(ports))
    )
    together = np.sin(np.arange(rows) / 11)[:, None]
    values = (low + high) / 2 + (high - low) * (0.2 * waves + 0.2 * together)
    numeric = np.array([not port.words for port in ports])
    values[:, ~numeric] = np.floor((waves[:, ~numeric] + 1) / 2.001 * (high[~numeric] + 1))
    if program.sensor:
        for count, row in enumerate(range(20, rows - 8, 23)):
            place = random.integers(len(ports))
            fault = [
                np.nan,
                np.inf,
                high[place] + 0.5 * (high - low)[place],
                high[place] + 9 * (high - low)[place],
            ][count % 4]
            values[row : row + 1 + count % 3 * 2, place] = fault if numeric[place] else np.nan
        values[rows - 30 : rows - 24] = np.nan
    return values.astype(np.float32).astype(float)  # as a control system would hand them over


def _of_block(program: Program, inputs: Array) -> Array:
    block, machine = program.block, Machine(program.block.graph)
    edges, shown, outputs = (
        np.cumsum([*map(len, block.inputs.values())])[:-1],
        machine.addresses(list(block.outputs)),
        [],
    )
    for number, row in enumerate(inputs):
        for name, values in zip(block.inputs, np.split(row, edges), strict=True):
            machine[name][:] = values
        if "elapsed" in block.graph.inputs:
            machine["elapsed"][:] = block.period if number else NEVER
        machine.scan()
        outputs.append(machine.memory[shown])
    return np.array(outputs)
