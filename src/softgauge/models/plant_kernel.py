"""The loop through time of a plant's network, with each weight's effect carried along.

In each row, with `z = [state, drive]`:

    units = transfer(hidden, z)
    results = readout @ [z, units]          the first result is the estimate
    state = wiring @ [state, units, results] + gain * (measured - estimate)

The last term counts only in rows that listen. A row that restarts first sets the state to
`slope * measured + level`. The columns of `observer` are the gain, the slope and the level.
The first line of `bounds` limits the estimate, and the second the state.
"""

import math

import numpy as np

from softgauge.arrays import Array
from softgauge.compiling import compiled

TANH, RAMP, CUBIC, GAUSSIAN = range(4)
FREE, LISTEN, RESTART = range(3)


@compiled("reassoc", "contract")
def run(
    transfer: int,
    hidden: Array,
    readout: Array,
    observer: Array,
    bounds: Array,
    wiring: Array,
    drive: Array,
    measured: Array,
    modes: Array,
    seen: Array,
    slopes: Array,
    estimates: Array,
) -> None:
    """Fill `estimates`, and for each row `seen`, which is `[z, units]`, and the units' `slopes`."""
    order, (units, width), results = len(observer), hidden.shape, len(readout)
    state, parts = np.zeros(order), np.zeros(order + units + results)
    for row in range(len(drive)):
        for i in range(order):
            if modes[row] == RESTART:
                state[i] = observer[i, 1] * measured[row] + observer[i, 2]
            seen[row, i] = parts[i] = state[i]
        for i in range(width - order):
            seen[row, order + i] = drive[row, i]
        for unit in range(units):
            total = 0.0
            if transfer == GAUSSIAN:  # the centre, and then the logarithm of the sharpness
                for i in range(width - 1):
                    total += (seen[row, i] - hidden[unit, i]) ** 2
                sharpness = math.exp(hidden[unit, width - 1])
                value = math.exp(-sharpness * total)
                slope = -sharpness * value
            else:
                for i in range(width):
                    total += hidden[unit, i] * seen[row, i]
                if transfer == TANH:
                    value = 1 - 2 / (math.exp(2 * total) + 1)
                    slope = 1 - value * value
                elif transfer == RAMP:
                    value = math.sqrt(total * total + 1)
                    slope = total / value
                else:
                    value, slope = total * total * total, 3 * total * total
            seen[row, width + unit] = parts[order + unit] = value
            slopes[row, unit] = slope
        for result in range(results):
            total = 0.0
            for i in range(width + units):
                total += readout[result, i] * seen[row, i]
            parts[order + units + result] = total
        estimates[row] = min(max(parts[order + units], bounds[0, 0]), bounds[0, 1])
        error = 0.0 if modes[row] == FREE else measured[row] - estimates[row]
        for i in range(order):
            total = observer[i, 0] * error
            for j in range(len(parts)):
                total += wiring[i, j] * parts[j]
            state[i] = min(max(total, bounds[1, 0]), bounds[1, 1])


@compiled("reassoc", "contract")
def differentiate(
    transfer: int,
    hidden: Array,
    readout: Array,
    observer: Array,
    bounds: Array,
    routes: Array,
    measured: Array,
    modes: Array,
    seen: Array,
    slopes: Array,
    estimates: Array,
    wanted: Array,
    jacobian: Array,
) -> None:
    """After `run`: the wanted estimates' derivatives by `hidden`, `readout` and `observer`, laid end to end.

    `routes` is the wiring, with one more line, which picks the estimate.
    """
    order, (units, width), results = len(observer), hidden.shape, len(readout)
    size, at_readout, at_observer = jacobian.shape[1], hidden.size, hidden.size + readout.size
    before, now = np.zeros((order + 1, size)), np.zeros((order + 1, size))
    by_weight, by_state = np.zeros((units, width)), np.zeros((units, order))
    pulls, carried = np.zeros(units), np.zeros(order)
    written = 0
    for row in range(wanted[-1] + 1):
        for i in range(order):
            if seen[row, i] <= bounds[1, 0] or seen[row, i] >= bounds[1, 1]:
                for weight in range(size):
                    before[i, weight] = 0.0
        if modes[row] == RESTART:
            before.fill(0.0)
            for i in range(order):
                before[i, at_observer + 3 * i + 1], before[i, at_observer + 3 * i + 2] = measured[row], 1.0
        for unit in range(units):
            slope = slopes[row, unit]
            if transfer == GAUSSIAN:
                total = 0.0
                for i in range(width - 1):
                    offset = seen[row, i] - hidden[unit, i]
                    by_weight[unit, i] = -2 * slope * offset
                    total += offset * offset
                by_weight[unit, width - 1] = slope * total
            else:
                for i in range(width):
                    by_weight[unit, i] = slope * seen[row, i]
            for i in range(order):
                by_state[unit, i] = -by_weight[unit, i] if transfer == GAUSSIAN else slope * hidden[unit, i]
        for line in range(order + (row == wanted[written])):
            listens = line < order and modes[row] != FREE
            for weight in range(size):
                now[line, weight] = 0.0
            for i in range(order):
                carried[i] = routes[line, i]
            for unit in range(units):
                pulls[unit] = routes[line, order + unit]
            for result in range(results):
                pull = routes[line, order + units + result]
                if listens and result == 0:
                    pull -= observer[line, 0]
                if pull != 0:
                    for i in range(order):
                        carried[i] += pull * readout[result, i]
                    for unit in range(units):
                        pulls[unit] += pull * readout[result, width + unit]
                    place = np.uint64(at_readout + result * (width + units))
                    for i in range(width + units):
                        now[line, place + np.uint64(i)] = pull * seen[row, i]
            for unit in range(units):
                pull = pulls[unit]
                if pull != 0:
                    for i in range(order):
                        carried[i] += pull * by_state[unit, i]
                    place = np.uint64(unit * width)
                    for i in range(width):
                        now[line, place + np.uint64(i)] = pull * by_weight[unit, i]
            if listens:
                now[line, at_observer + 3 * line] = measured[row] - estimates[row]
            for i in range(order):
                pull = carried[i]
                if pull != 0:
                    for weight in range(size):
                        now[line, weight] += pull * before[i, weight]
        if row == wanted[written]:
            for weight in range(size):
                jacobian[written, weight] = now[order, weight]
            written += 1
        if row % 16 == 0:  # faded effects would become denormal numbers, which are a hundred times as slow
            for line in range(order):
                for weight in range(size):
                    now[line, weight] *= abs(now[line, weight]) > 1e-30
        before, now = now, before
