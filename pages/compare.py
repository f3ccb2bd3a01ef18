"""Two or more configurations on the same users."""

import streamlit as st

from calibcore.reports import caveats
from calibcore.ui import compare_view
from calibcore.ui.current import open_results, run_footer
from calibcore.ui.terms import explain
from calibcore.ui.text import plain

results = open_results("Compare", "This page tests whether two configurations really differ, and for whom.")
contenders = compare_view.pick_contenders(results)
if len(contenders) < 2:
    st.info("Choose two or more configurations.", icon=":material/lightbulb:")
    st.stop()

runs = {one.name: one for one, _ in contenders.values()}
notes = list(dict.fromkeys(note for one in runs.values() for note in caveats.footnotes(one)))
for caveat in (
    f"{name}: {text}" for name, one in runs.items() if one is not results for text in caveats.opening(one)
):
    st.warning(plain(caveat), icon=":material/warning:")

comparison = compare_view.compare_once(tuple(contenders.values()))
compare_view.show_differences(comparison, list(contenders), notes)
compare_view.show_users(comparison, contenders, notes)
explain("MAP", "nDCG", "Recall", "MACE", "MRMC", "Miscalibration")
run_footer(results)
