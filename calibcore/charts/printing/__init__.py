"""Any of the dashboard's charts as a figure for a paper."""

from calibcore.charts.printing.sizing import WIDTHS, for_print, printed

__all__ = ["WIDTHS", "for_print", "printed"]
