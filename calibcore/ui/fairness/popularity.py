"""Popularity lift and miscalibration, by users' taste for popular items."""

from functools import partial

import pandas as pd
import streamlit as st

from calibcore.analysis import fairness
from calibcore.charts.groups import before_and_after, group_curves
from calibcore.experiment.configuration import Configuration
from calibcore.reports.groups import popularity_bias
from calibcore.stats.groups import MOST_BINS, group_means, group_users
from calibcore.ui.fairness.choices import each_recommender, values_of
from calibcore.ui.state import url
from calibcore.ui.state.current import CurrentRun
from calibcore.ui.widgets.showing import show_chart, table_downloads
from calibcore.ui.widgets.terms import explain
from calibcore.ui.widgets.text import plain

_METRICS = ("popularity_lift", "miscalibration")
_TASTE = fairness.TRAITS["popularity"]
_LINES = ("Before and after", "All recommenders")


def show_popularity(run: CurrentRun, configuration: Configuration) -> None:
    """Draw both metrics over the same groups, from the most niche users to the most mainstream."""
    results = run.results
    taste = fairness.user_traits(results)["popularity"]
    with st.container(horizontal=True, vertical_alignment="bottom"):
        lines = url.segments("Lines", _LINES, "lines") if len(results.recommenders) > 1 else _LINES[0]
        bins = url.number("Groups", "bins", fairness.usual_bins(len(taste)), 2, MOST_BINS, width=120)
    if lines == _LINES[0]:
        series = fairness.with_baseline(results, configuration, run.names.configuration)
        colours = before_and_after(series)
        chosen = list(series)[-1]
    else:
        series, colours = each_recommender(run, configuration)
        chosen = run.names[configuration.recommender]
    grouping = group_users(taste, bins, quantiles=True)
    means = {
        metric: group_means(grouping, *values)
        for metric, values in zip(_METRICS, values_of(results, series, *_METRICS), strict=True)
    }
    lift, miscalibration = (one[one["series"] == chosen] for one in means.values())
    st.markdown(plain(popularity_bias(lift, miscalibration, run.names.configuration(*configuration))))
    for (metric, its_means), column in zip(means.items(), st.columns(2, gap="medium"), strict=True):
        with column:
            downloads = partial(
                table_downloads, _labelled(run, its_means, metric), f"{metric}-by-taste", inline=True
            )
            chart = group_curves(its_means, colours, _TASTE, metric)
            show_chart(chart, f"{metric}-by-taste", notes=run.notes, more=downloads)
    st.caption(
        "Each group has about as many users, n, and the most niche come first. Bands are 95% intervals. A "
        "group's lift is that of its means."
    )
    explain(_TASTE, "Popularity lift", "Miscalibration")


def _labelled(run: CurrentRun, means: pd.DataFrame, metric: str) -> pd.DataFrame:
    return run.results.labelled(means.assign(metric=metric))
