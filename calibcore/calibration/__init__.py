"""Post-processing: distributions, divergences, relevance and λ."""
