"""Encodings that several charts share."""

from collections.abc import Collection
from typing import Any

import altair as alt

from calibcore.charts.labels import METRIC_LABELS, Names
from calibcore.metrics.registry import LOWER_IS_BETTER

CLICKED = "clicked"  # the selection that a page listens to


def metric_title(metric: str) -> str:
    """An axis title that says which direction is better."""
    return f"{METRIC_LABELS[metric]} ({'lower' if metric in LOWER_IS_BETTER else 'higher'} is better)"


def recommender_colour(names: Names, recommenders: Collection[str]) -> alt.Color:
    """For a `readable` table of these recommenders."""
    present = set(recommenders)
    shown = [name for name in names.labels if name in present]
    scale = alt.Scale(domain=[names[name] for name in shown], range=[names.colours[name] for name in shown])
    legend = alt.Legend(orient="top", title=None, symbolOpacity=1, symbolType="circle", columns=10)
    return alt.Color("recommender:N", scale=scale, legend=legend)


def legend_filter() -> alt.Parameter:
    """The recommender that was clicked in the legend."""
    return alt.selection_point("in_legend", fields=["recommender"], bind="legend")


def faded_unless(chosen: alt.Parameter, opacity: float = 1.0) -> Any:
    """An opacity that fades the marks outside `chosen`."""
    return alt.condition(chosen, alt.value(opacity), alt.value(opacity / 14))
