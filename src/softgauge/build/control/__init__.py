"""From a record to a model of the plant, and from that to a controller."""
