"""Grids, their planning and execution, and the store that holds the results."""
