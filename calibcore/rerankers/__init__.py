"""The re-rankers: a file for each, and the registry that lists them."""
