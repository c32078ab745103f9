"""A Gaussian process with linear, curved and drifting parts, which ends in a head that labs correct."""
