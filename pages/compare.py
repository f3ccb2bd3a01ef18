"""Two or more configurations on the same users."""

import streamlit as st

from calibcore.ui import compare
from calibcore.ui.widgets.opening import open_run, run_footer
from calibcore.ui.widgets.terms import explain

run = open_run("Compare", "This page tests whether two configurations really differ, and for whom.")
contenders = compare.pick_contenders(run)
if len(contenders) < 2:
    st.info("Choose two or more configurations.", icon=":material/lightbulb:")
    st.stop()

notes = compare.show_caveats(run, contenders)
comparison = compare.pick_comparison(run, contenders)
compare.show_differences(comparison, list(contenders), notes)
compare.show_users(run, comparison, contenders, notes)
explain(metrics=comparison.differences["metric"].unique())
run_footer(run)
