"""Runs on disk: their folders, manifests and tables. All SQL is here."""
