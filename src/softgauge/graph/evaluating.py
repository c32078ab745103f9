"""Run a piece of graph on rows, so that what is trained and validated is written only once."""

from collections.abc import Callable

from softgauge.arrays import Array
from softgauge.graph.builder import Builder, Signal


def evaluated(function: Callable[[Signal], Signal], rows: Array) -> Array:
    from softgauge.graph.machine import Machine  # brings Numba

    builder = Builder()
    graph = builder.graph({"y": function(builder.input("x", rows.shape[1]))})
    return Machine(graph).table(rows, ["y"])[0]
