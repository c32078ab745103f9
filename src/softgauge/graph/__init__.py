"""Every model is a flat list of vector operations with explicit state."""

from softgauge.graph.builder import Builder, Signal, join, short, where
from softgauge.graph.operations import NEVER, Graph

__all__ = ["NEVER", "Builder", "Graph", "Signal", "join", "short", "where"]
