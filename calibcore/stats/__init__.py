"""The decision protocol, its uncertainty, paired tests, and groups of users."""
