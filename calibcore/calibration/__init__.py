"""Post-processing: distributions, divergences, trade-off weights and greedy selection."""
