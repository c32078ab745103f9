"""Read exports, align labs with the process, and describe what was read."""
