"""Speed and memory, beside the peers, in one run. All inputs are simulated."""
