"""An audit's three answers, and its report."""

from functools import partial

import streamlit as st

from calibcore.analysis.findings import findings_of
from calibcore.analysis.results import Results
from calibcore.engine.launch import dataset_of_run
from calibcore.experiment.configuration import Configuration
from calibcore.reports import plain_words
from calibcore.reports.html import report
from calibcore.ui.access import is_read_only
from calibcore.ui.fairness.choices import remembered
from calibcore.ui.state import url
from calibcore.ui.state.current import CurrentRun
from calibcore.ui.state.drafts.run import run_draft
from calibcore.ui.widgets.showing import download
from calibcore.ui.widgets.text import plain
from calibcore.workspace import slug

_findings = remembered(findings_of)


def _go_on_to_a_run(audit: Results) -> None:
    """Open the form of a new run on the audit's histories."""
    if dataset := dataset_of_run(audit.folder):
        run_draft().use_data(dataset, {})
    url.go_to("runs", view="New run")


def show_findings(run: CurrentRun, configuration: Configuration) -> None:
    """Draw what the audit found of these lists."""
    results = run.results
    (findings,) = (one for one in _findings(results) if one.configuration == configuration)
    for (question, answer), column in zip(
        plain_words.QUESTIONS.items(), st.columns(3, border=True), strict=True
    ):
        column.subheader(question, anchor=False)
        column.markdown(plain(answer(findings)))
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(plain_words.INTEREST, width="stretch")
        if st.button("See a typical user", icon=":material/person:"):
            url.go_to(
                "user",
                run=results.name,
                lists=run.names.configuration(*configuration),
                user=findings.typical_user,
            )
        if not is_read_only() and st.button("What would calibration cost?", icon=":material/balance:"):
            _go_on_to_a_run(results)
        download("HTML report", partial(report, results), f"{slug(results.name)}.html", type="primary")
