"""What a visitor of this server may do."""

import os

import streamlit as st

LOOPBACK = ("localhost", "127.0.0.1", "::1")


def is_read_only() -> bool:
    """Whether visitors may only look."""
    return os.environ.get("CALIBCORE_READ_ONLY") == "1"


def may_use_paths() -> bool:
    """Paths on the server's disk are for someone who sits at that machine."""
    is_shared = is_read_only() or os.environ.get("CALIBCORE_SHARED") == "1"
    return st.get_option("server.address") in LOOPBACK and not is_shared
