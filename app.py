"""The dashboard: `streamlit run app.py`, or `calibcore dashboard`."""

import streamlit as st

from calibcore.ui import url
from calibcore.ui.text import showing_mistakes

PAGES = {
    "start": ("Start", "home"),
    "datasets": ("Datasets", "database"),
    "runs": ("Runs", "play_circle"),
    "curves": ("Curves", "show_chart"),
    "ranking": ("Ranking", "trophy"),
    "user": ("User", "person"),
    "fairness": ("Fairness", "balance"),
    "compare": ("Compare", "compare_arrows"),
}
STYLE = """<style>
.stMainBlockContainer { padding: 4.2rem 3rem 4rem; max-width: 1400px; }
[data-testid=stCaptionContainer] { opacity: 0.78; }
</style>"""


def main() -> None:
    pages = [
        st.Page(url.page(name), title=title, icon=f":material/{icon}:")
        for name, (title, icon) in PAGES.items()
    ]
    page = st.navigation(pages, position="top")
    st.set_page_config(page_title=f"{page.title} · calibcore", page_icon="⚖️", layout="wide")
    st.html(STYLE)
    with url.keeping_selection(page.title), showing_mistakes():
        page.run()


app = st.App(main)
