"""What calibration is, the example, and recent runs."""

import pandas as pd
import streamlit as st

from calibcore.charts.distributions import stacked_shares
from calibcore.charts.images import specification
from calibcore.experiment.studies import EXAMPLE
from calibcore.ui.access import is_read_only
from calibcore.ui.runs.run_list import runs_and_studies, show_runs
from calibcore.ui.state import url
from calibcore.ui.widgets.launching import example_audit_button, example_button

ILLUSTRATION = pd.DataFrame(
    [[0.5, 0.3, 0.2], [1.0, 0.0, 0.0], [0.5, 0.3, 0.2]],
    index=["What someone watches", "The most accurate list", "A calibrated list"],
    columns=["Drama", "Comedy", "Sci-Fi"],
)

st.title("Compare calibrated recommenders", anchor=False)
words, picture = st.columns([4, 5], gap="large", vertical_alignment="center")
words.markdown(
    "A recommender that chases accuracy fills its list with a user's main interest, and crowds out the rest. "
    "A **calibrated** list keeps the mix of genres in the user's history, at some cost in accuracy. "
    "calibcore measures that trade for hundreds of configurations, and tells you which to use."
)
picture.vega_lite_chart(
    spec=specification(stacked_shares(ILLUSTRATION)),
    alt="A calibrated list has the genre mix of the user's history",
)

if is_read_only():
    st.caption("This dashboard is read-only: you can explore its runs and download their results.")
else:
    auditing, comparing, writing = st.columns([5, 5, 3], border=True)
    with auditing:
        st.subheader("Do we have a problem?", anchor=False)
        st.caption("An audit measures the lists that you serve today. It needs no scores, model or test set.")
        with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
            example_audit_button()
            st.page_link(
                url.page("runs"),
                label="Audit your own lists",
                icon=":material/upload:",
                query_params={"view": "New audit"},
            )
    with comparing:
        st.subheader("What would calibration cost?", anchor=False)
        st.caption(
            f"The example compares {EXAMPLE.n_configurations:,} configurations on the bundled MovieLens "
            "data. Among them are the 546 of da Silva and Durão's paper."
        )
        with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
            example_button()
            st.page_link(
                url.page("datasets"),
                label="Use your own data",
                icon=":material/upload:",
                query_params={"section": "Add a dataset"},
            )
    with writing:
        st.subheader("Writing a paper?", anchor=False)
        st.caption("A study compares systems on several datasets, and gives the tables and figures.")
        st.page_link(
            url.page("runs"),
            label="Set up a study",
            icon=":material/table_chart:",
            query_params={"view": "New study"},
        )

st.header("Recent runs", anchor=False)
if recent := runs_and_studies()[:4]:
    show_runs(recent, with_actions=False)
elif is_read_only():
    st.caption("None yet.")
else:
    st.caption("None yet. A run goes on if you close this tab, and its results stay here.")
