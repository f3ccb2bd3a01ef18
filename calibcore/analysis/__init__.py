"""Questions to a run: its means, lists, comparisons, and the configuration to deploy."""
