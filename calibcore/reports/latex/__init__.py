"""LaTeX: any table, laid out to fit its page, and a run's summary tables."""

from calibcore.reports.latex.cells import Block, Cell, Column, number, numbers
from calibcore.reports.latex.summaries import (
    comparison_latex,
    frontier_latex,
    heat_latex,
    means_latex,
    ranking_latex,
)
from calibcore.reports.latex.text import escaped, prose
from calibcore.reports.latex.writing import PREAMBLE, figure, frame_table, table

__all__ = [
    "PREAMBLE",
    "Block",
    "Cell",
    "Column",
    "comparison_latex",
    "escaped",
    "figure",
    "frame_table",
    "frontier_latex",
    "heat_latex",
    "means_latex",
    "number",
    "numbers",
    "prose",
    "ranking_latex",
    "table",
]
