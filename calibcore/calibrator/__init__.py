"""The re-ranker to deploy, and its file. It needs no workspace."""
