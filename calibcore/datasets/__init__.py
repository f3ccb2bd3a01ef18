"""A clean dataset: its filters, its splits, and its place in the workspace."""
