"""Ready-made gauges. Each holds what is particular to its field, and takes the rest from the core."""
