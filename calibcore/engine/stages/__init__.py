"""The stages of a run: split, fit, rerank, yardstick and seal."""
