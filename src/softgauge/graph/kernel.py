"""The compiled loop that runs a graph's instructions on one flat memory.

An instruction is (code, result, width, a, b, c, step of a, step of b, step of c): three argument
addresses, each with a step of 1, or of 0 where one element serves for all. The heavier operations
put their own sizes and addresses in those places. Addresses are unsigned because Numba then
drops its check for negative indices, which would stop the loops from using vector instructions.
"""

import math

import numpy as np

from softgauge.arrays import Array
from softgauge.compiling import compiled
from softgauge.graph.operations import TICK

CODES = (
    *("add", "sub", "mul", "div", "min", "max", "above", "equal", "where", "tanh", "exp", "log"),
    *("sqrt", "abs", "copy", "take", "sum", "largest", "argmax", "product", "distance", "filter", "delay"),
)
ADD, SUB, MUL, DIV, MIN, MAX, ABOVE, EQUAL, WHERE, TANH, EXP, LOG, SQRT, ABS = range(14)
COPY, TAKE, SUM, LARGEST, ARGMAX, PRODUCT, DISTANCE, FILTER, DELAY = range(14, 23)
ONE = np.uint64(1)


@compiled("reassoc", "contract")
def run(program: Array, m: Array, rows: Array, wanted: Array, shown: Array, out: Array) -> None:
    """Scan each row, which is copied to the start of memory. Wanted rows put `m[shown]` in `out`."""
    written = 0
    for row in range(rows.shape[0]):
        for i in range(rows.shape[1]):
            m[i] = rows[row, i]
        for k in range(program.shape[0]):
            code, r, n = program[k, 0], program[k, 1], program[k, 2]
            a, b, c = program[k, 3], program[k, 4], program[k, 5]
            sa, sb, sc = program[k, 6], program[k, 7], program[k, 8]
            if code == ADD:
                for i in range(n):
                    m[r + i] = m[a + i * sa] + m[b + i * sb]
            elif code == SUB:
                for i in range(n):
                    m[r + i] = m[a + i * sa] - m[b + i * sb]
            elif code == MUL:
                for i in range(n):
                    m[r + i] = m[a + i * sa] * m[b + i * sb]
            elif code == DIV:
                for i in range(n):
                    m[r + i] = m[a + i * sa] / m[b + i * sb]
            elif code in (MIN, MAX):
                for i in range(n):
                    x, y = m[a + i * sa], m[b + i * sb]
                    m[r + i] = x if (x > y) == (code == MAX) else y
            elif code in (ABOVE, EQUAL):
                for i in range(n):
                    x, y = m[a + i * sa], m[b + i * sb]
                    m[r + i] = x > y if code == ABOVE else x == y
            elif code == WHERE:
                for i in range(n):
                    x, y = m[b + i * sb], m[c + i * sc]
                    m[r + i] = x if m[a + i * sa] != 0 else y
            elif code == TANH:
                for i in range(n):
                    m[r + i] = 1 - 2 / (math.exp(2 * m[a + i]) + 1)  # three times as fast as math.tanh
            elif code <= SQRT:
                for i in range(n):
                    x = m[a + i]
                    m[r + i] = math.exp(x) if code == EXP else math.log(x) if code == LOG else math.sqrt(x)
            elif code <= COPY:
                for i in range(n):
                    m[r + i] = abs(m[a + i]) if code == ABS else m[a + i]
            elif code == TAKE:  # a: the addresses to read
                for i in range(n):
                    m[r + i] = m[np.uint32(m[a + i])]
            elif code <= ARGMAX:
                total, best = 0.0, a
                for i in range(n):
                    total += m[a + i]
                    best = a + i if m[a + i] > m[best] else best
                m[r] = total if code == SUM else m[best] if code == LARGEST else float(best - a)
            elif code == PRODUCT and c == 1:  # a has n rows and b has sb rows, of c elements each
                for i in range(n):
                    x = m[a + i]
                    for j in range(sb):
                        m[r + i * sb + j] = x * m[b + j]
            elif code == PRODUCT:
                for i in range(n):
                    for j in range(sb):
                        total = 0.0
                        for e in range(c):
                            total += m[a + i * c + e] * m[b + j * c + e]
                        m[r + i * sb + j] = total
            elif code == DISTANCE:  # a has n centres of c elements
                for i in range(n):
                    total = 0.0
                    for e in range(c):
                        x = m[a + i * c + e] - m[b + e]
                        total += x * x
                    m[r + i] = total
            elif code == FILTER:  # c: the lags, two factors for each, the last x, and the factors' time step
                kept, trailing, before, made_for = c + n, c + n + n, c + n + n + n, c + n + n + n + n
                if m[b] != m[made_for]:
                    m[made_for] = m[b]
                    for i in range(n):
                        x = max(m[b] / m[c + i], 1e-30)
                        m[kept + i], m[trailing + i] = math.exp(-x), -math.expm1(-x) / x
                for i in range(n):
                    x, y = m[a + i], m[before + i]
                    m[r + i] = x + m[kept + i] * (m[r + i] - y) - m[trailing + i] * (x - y)
                    m[before + i] = x
            else:  # c: the step, then each element's steps; sa: the phase, then each element's line
                phase = min(m[sa] + m[b] / m[c], 1e6)
                passed = np.floor(phase + TICK)
                m[sa] = phase = max(phase - passed, 0.0)
                line = sa + ONE
                for i in range(n):
                    last = np.uint64(m[c + ONE + i])
                    if passed > 0:
                        for e in range(last + ONE):
                            age = last - e
                            m[line + age] = m[line + age - np.uint64(passed)] if age >= passed else m[a + i]
                    m[r + i] = m[line + last] + phase * (m[line + last - ONE] - m[line + last])
                    line += last + ONE
        if wanted.shape[0] == 0 or wanted[row]:
            for i in range(shown.shape[0]):
                out[written, i] = m[shown[i]]
            written += 1
