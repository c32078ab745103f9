"""A graph with names for its single numbers: what a function block shows to the outside."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from softgauge.graph.operations import Graph


@dataclass(frozen=True)
class Port:
    name: str
    unit: str = ""
    low: float = 0.0  # an input's usual range, from which test vectors are drawn
    high: float = 1.0
    words: Sequence[str] = ()  # if the number is a place in this list


@dataclass(frozen=True)
class Block:
    """`inputs` and `outputs` give a port for each element of the graph's own, by their names.

    A graph's input `elapsed` needs no port: it is the seconds since the last scan, `NEVER` in the first.
    """

    graph: Graph
    inputs: Mapping[str, Sequence[Port]]
    outputs: Mapping[str, Sequence[Port]]
    period: float = 0.0  # seconds

    @property
    def input_ports(self) -> list[Port]:
        return [port for ports in self.inputs.values() for port in ports]

    @property
    def output_ports(self) -> list[Port]:
        return [port for ports in self.outputs.values() for port in ports]
