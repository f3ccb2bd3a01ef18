"""The built-in recommenders: a file for each, with its parameters, its fit and its cost."""
