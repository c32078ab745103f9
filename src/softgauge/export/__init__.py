"""Code writers. Each walks the graph, so every family is covered."""
