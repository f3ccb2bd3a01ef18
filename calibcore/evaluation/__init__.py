"""Metrics, the decision protocol, its uncertainty, and groups of users."""
