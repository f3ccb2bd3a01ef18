"""What to run: the grid, its presets, and the names of its configurations."""
