"""Carrying a plan out, in this process, in a detached one, or on a cluster."""
