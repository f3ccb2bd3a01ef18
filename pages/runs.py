"""Launch, follow and manage runs and studies."""

import streamlit as st

from calibcore.storage.folder import folder_paths
from calibcore.storage.studies import all_studies
from calibcore.ui.access import is_read_only
from calibcore.ui.runs.auditing import new_audit
from calibcore.ui.runs.new_run import new_run
from calibcore.ui.runs.new_study import new_study
from calibcore.ui.runs.run_file import open_run_file
from calibcore.ui.runs.run_list import show_all, show_damaged_runs
from calibcore.ui.runs.study_view import show_study
from calibcore.ui.state import url
from calibcore.ui.widgets.launching import example_button

FORMS = {"New run": new_run, "New study": new_study, "New audit": new_audit, "Open a run file": open_run_file}

if study := st.query_params.get("study"):
    show_study(study)
    st.stop()

st.title("Runs", anchor=False)
view = "Your runs" if is_read_only() else url.sections(["Your runs", *FORMS], "view")
if view in FORMS:
    FORMS[view]()
elif folder_paths() or all_studies():
    show_damaged_runs()
    show_all()
else:
    st.info(
        "A run measures a grid of systems on one dataset. There are none yet.", icon=":material/lightbulb:"
    )
    example_button()
