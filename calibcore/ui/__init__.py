"""Pieces that pages share; the only part of calibcore that imports Streamlit."""
