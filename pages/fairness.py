"""Who gets miscalibrated lists, and which genres are crowded out."""

import streamlit as st

from calibcore.charts.labels import METRIC_LABELS
from calibcore.evaluation.names import USER_METRICS
from calibcore.runs.results import Configuration
from calibcore.ui import fairness_view, url
from calibcore.ui.current import current_answer, open_results, pick_system, run_footer
from calibcore.ui.terms import TERMS

results = open_results("Fairness", "This page shows which groups of users get the least calibrated lists.")
if results.grid.min_rating and results.meta["dataset"]["feedback"] != "clicks":
    fairness_view.offer_run_without_cut(results)

with st.container(horizontal=True, vertical_alignment="bottom"):
    system = pick_system(
        results, current_answer(results).reference._replace(divergence=results.grid.divergences[0])
    )
    weights = [*["0.0"] * (system[1] == "LIN" and "0.0" not in results.grid.weights), *results.grid.weights]
    configuration = Configuration(*system, url.choice("λ", weights, "weight", help=TERMS["λ"], width=110))
    st.space("stretch")
    view = url.sections(["Groups", "Gap by λ", "Genres"], "aspect")

if view == "Genres":
    fairness_view.show_genres(results, configuration)
else:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        metric = url.choice(
            "Metric", USER_METRICS, "of", "miscalibration", METRIC_LABELS.__getitem__, width=200
        )
        trait, grouping = fairness_view.pick_grouping(results)
    if view == "Groups":
        fairness_view.show_groups(results, configuration, trait, grouping, metric)
    else:
        fairness_view.show_gap(results, configuration, grouping, metric)
run_footer(results)
