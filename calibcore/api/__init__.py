"""The Python interface: the same verbs as the pages and the command line."""
