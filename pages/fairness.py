"""Who gets miscalibrated lists, and which genres are crowded out."""

import streamlit as st

from calibcore.ui.fairness import choices, classes, views
from calibcore.ui.fairness.findings import show_findings
from calibcore.ui.fairness.popularity import show_popularity
from calibcore.ui.state import url
from calibcore.ui.widgets.choosing import pick_served
from calibcore.ui.widgets.opening import open_run, run_footer

OF_GROUPS = {
    "Groups": views.show_before_and_after,
    "Each recommender": views.show_recommenders,
    "Gap by λ": views.show_gap,
}

run = open_run(
    "Fairness", "This page shows which groups of users get the least calibrated lists.", takes_audits=True
)
if run.results.grid.is_audit:
    configuration = pick_served(run)
    show_findings(run, configuration)
    view = url.sections(["Genres", "Groups", "Popularity", "Attributes"], "aspect")
else:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        view = url.sections([*OF_GROUPS, "Popularity", "Genres", "Attributes"], "aspect")
        default = run.reference if view == "Each recommender" else run.configuration
        configuration = choices.pick_configuration(run, default, with_weight=view != "Gap by λ")

if view in OF_GROUPS:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        groups = choices.pick_groups(run.results)
    views.warn_of_cut(run, groups.trait)
    OF_GROUPS[view](run, configuration, groups)
elif view == "Popularity":
    show_popularity(run, configuration)
elif view == "Genres":
    classes.show_genres(run, configuration)
else:
    classes.show_attributes(run, configuration)
run_footer(run)
