"""The style that every page shares."""

import streamlit as st

_STYLE = """<style>
.stMainBlockContainer { padding: 4.2rem 3rem 4rem; max-width: 1400px; }
@media (max-width: 1100px) { .stMainBlockContainer { padding-inline: 1.5rem; } }
@media (max-width: 640px) { .stMainBlockContainer { padding-inline: 0.8rem; } }
[data-testid=stCaptionContainer] { opacity: 0.78; }
[data-testid=stElementContainer]:has(script) { display: none; }
table.items { width: 100%; border-collapse: collapse; font-size: 0.93rem; }
table.items th { font-weight: normal; opacity: 0.7; }
table.items :is(th, td) { padding: 0.3rem 0.5rem; text-align: left; border-bottom: 1px solid #80849540; }
table.items td { overflow-wrap: anywhere; line-height: 1.3; }
table.items td:not(:nth-child(2)) { width: 1%; white-space: nowrap; }
table.items small { display: block; opacity: 0.7; }
table.items tr.alone, table.typical .alone { background: #3f90da1f; }
table.typical { width: 100%; table-layout: fixed; border-spacing: 4px 1px; border-collapse: separate; }
table.typical :is(th, td) { padding: 0 0.3rem; font-size: 0.83rem; line-height: 1.4; text-align: left; }
table.typical td { white-space: nowrap; overflow: hidden; text-overflow: ellipsis; }
table.typical small { opacity: 0.7; }
div.results { overflow-x: auto; }
div.results table { border-collapse: collapse; font-size: 0.9rem; font-variant-numeric: tabular-nums; }
div.results :is(th, td) { padding: 0.2rem 0.6rem; text-align: left; white-space: nowrap; }
div.results th { font-weight: normal; vertical-align: top; }
div.results thead th { opacity: 0.75; }
div.results th.level0 { font-weight: 600; }
div.results th.col_heading.level0 { border-bottom: 1px solid #80849580; }
div.results tbody tr:has(th.level0) { border-top: 1px solid #80849580; }
</style>"""


def apply_style() -> None:
    """Call it once on each page."""
    st.html(_STYLE)
