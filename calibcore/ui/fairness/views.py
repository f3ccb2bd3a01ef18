"""How well each group of users is served, and how λ changes the gap between them."""

from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from calibcore.analysis import fairness
from calibcore.analysis.groups import gap_summary
from calibcore.analysis.user import splits_measured
from calibcore.charts.groups import before_and_after, gap_bars, group_curves
from calibcore.charts.labels import METRIC_LABELS, metric_in_prose
from calibcore.experiment.configuration import Configuration
from calibcore.metrics.names import SYSTEM
from calibcore.metrics.registry import LOWER_IS_BETTER
from calibcore.reports.groups import who_is_worse_off
from calibcore.stats.groups import SMALL_GROUP, group_means
from calibcore.ui.fairness.choices import Groups, each_recommender, values_of
from calibcore.ui.state import url
from calibcore.ui.state.current import CurrentRun
from calibcore.ui.user.link import open_user
from calibcore.ui.widgets.choosing import weights_held
from calibcore.ui.widgets.launching import run_without_cut_button
from calibcore.ui.widgets.showing import number, pick_row, show_chart, show_table, table_downloads
from calibcore.ui.widgets.terms import TERMS, explain
from calibcore.ui.widgets.text import plain

_FLATTENED = (fairness.TRAITS["inconsistency"], fairness.TRAITS["entropy"])


def warn_of_cut(run: CurrentRun, trait: str) -> None:
    """Say so if the run's rating cut flattens `trait`, and offer the same run without it."""
    results = run.results
    if trait in _FLATTENED and results.grid.min_rating and results.meta["dataset"]["feedback"] != "clicks":
        with st.container(horizontal=True, vertical_alignment="center"):
            st.info(
                f"This run keeps only values of {results.grid.min_rating:g} and up. That flattens "
                "inconsistency and entropy, since users can hardly disagree.",
                icon=":material/content_cut:",
            )
            run_without_cut_button(results)


def show_before_and_after(run: CurrentRun, configuration: Configuration, groups: Groups) -> None:
    """Draw each group under `configuration`, and under its recommender's uncalibrated lists."""
    series = fairness.with_baseline(run.results, configuration, run.names.configuration)
    _show_groups(run, series, before_and_after(series), list(series)[-1], groups)


def show_recommenders(run: CurrentRun, configuration: Configuration, groups: Groups) -> None:
    """Draw each group under each recommender that the filters keep, re-ranked as `configuration` is."""
    series, colours = each_recommender(run, configuration)
    _show_groups(run, series, colours, run.names[configuration.recommender], groups)


def _show_groups(
    run: CurrentRun, series: dict[str, Configuration], colours: dict[str, str], chosen: str, groups: Groups
) -> None:
    (values,) = values_of(run.results, series, groups.metric)
    means = group_means(groups.grouping, *values)
    lists = run.names.configuration(*series[chosen])
    st.markdown(plain(who_is_worse_off(means[means["series"] == chosen], lists, groups.trait, groups.metric)))
    chart = group_curves(means, colours, groups.trait, groups.metric)
    more = partial(table_downloads, run.results.labelled(means), "groups", inline=True)
    clicked = show_chart(chart, "groups", clickable=True, notes=run.notes, more=more)
    if clicked != st.session_state.get("clicked-group"):
        st.session_state["clicked-group"] = clicked
        if clicked and clicked["row"] < len(means):
            url.change(group=means["label"].iloc[clicked["row"]], under=means["series"].iloc[clicked["row"]])
    st.caption("Bands are 95% intervals, and n is the group's number of users. Click a point to list them.")
    explain(*(term for term in (groups.trait, METRIC_LABELS[groups.metric]) if term in TERMS))
    _show_summary(run, means, values, groups)
    _show_members(run, series, chosen, means, values.values, groups)


def _show_summary(run: CurrentRun, means: pd.DataFrame, values: fairness.UserValues, groups: Groups) -> None:
    summary = gap_summary(groups.grouping, values, means, groups.metric)
    caption = f"Gaps leave out groups of fewer than {SMALL_GROUP} users."
    if groups.grouping.is_numeric:
        caption += (
            " A correlation over bins averages away the differences between users, and a bin of two counts "
            "as much as one of thousands, so it is often far higher than the one over users."
        )
    columns: dict[str, Any] = {
        "series": "Lists",
        "over_users": number("r over users", "%.2f"),
        "over_groups": number("r over bins", "%.2f"),
    }
    st.subheader("The gap between groups", anchor=False)
    st.caption(caption)
    show_table(summary, columns, height="content")
    table_downloads(run.results.labelled(summary), "group-summary")


def _show_members(
    run: CurrentRun,
    series: dict[str, Configuration],
    chosen: str,
    means: pd.DataFrame,
    values: pd.DataFrame,
    groups: Groups,
) -> None:
    results = run.results
    is_cost = groups.metric in LOWER_IS_BETTER
    st.subheader("Users of a group", anchor=False)
    with st.container(horizontal=True):
        under = url.choice("Under", list(series), "under", chosen, width=280)
        worst_first = means[means["series"] == under].sort_values("mean", ascending=not is_cost)
        large = worst_first[worst_first["users"] >= SMALL_GROUP]
        usual = (large if len(large) else worst_first.nlargest(1, "users"))["label"].iloc[0]
        label = url.choice("Group", means["label"].unique().tolist(), "group", usual, width=220)
    users = groups.grouping.users
    members = users[users["group"] == groups.grouping.labels.index(label)]
    table = pd.DataFrame({"user": results.user_ids, "value": members["trait"], groups.metric: values[under]})
    table = table.dropna().sort_values(groups.metric, ascending=not is_cost, kind="stable")
    st.caption(f"The worst served come first. {run.over_splits}Click a user to see their lists.")
    if (row := pick_row(table, f"members-{label}", {"value": groups.trait})) is not None:
        open_user((results, series[under]), user=row["user"], split=splits_measured(results, row["user"])[0])
    table_downloads(results.labelled(table), "group-users")


def show_gap(run: CurrentRun, configuration: Configuration, groups: Groups) -> None:
    """Draw the gap between the best and the worst served group at each λ of the configuration's system."""
    system = dict(zip(SYSTEM, configuration, strict=False))
    wanted = run.decision.subset.weight
    weights = [weight for weight in weights_held(run, system) if not wanted or weight in wanted]
    if not weights:
        st.info(f"{plain(configuration.tradeoff)} has no λ here.")
        return
    series = {weight: configuration._replace(weight=weight) for weight in weights}
    means = group_means(groups.grouping, *values_of(run.results, series, groups.metric)[0])
    table = fairness.worst_and_best(means, groups.metric)
    if table.empty:
        st.info(f"A gap takes two groups of at least {SMALL_GROUP} users. Use fewer bins, or quantiles.")
        return
    st.markdown(
        f"The gap in {metric_in_prose(groups.metric)} between the best and the worst served group under "
        f"{plain(run.names.system(**system))}, at each λ."
    )
    show_chart(gap_bars(table, groups.metric), "gap", notes=run.notes)
    table = table.rename(columns={"series": "weight"})
    show_table(table, height="content")
    table_downloads(run.results.labelled(table), "gap-by-weight")
