"""What every result page begins and ends with: the run, the decision, and the run's caveats."""

import time
from functools import partial

import streamlit as st

from calibcore.analysis.results import Results
from calibcore.charts.labels import filters_in_words
from calibcore.reports import caveats
from calibcore.storage.folder import RunFolder, all_folders
from calibcore.storage.studies import study_of
from calibcore.ui.state import url
from calibcore.ui.state.current import CurrentRun, results_of, stage_of
from calibcore.ui.state.decision import KEYS, Decision
from calibcore.ui.widgets.deciding import edit_filters, edit_limit, limit_in_short
from calibcore.ui.widgets.launching import example_button, show_status
from calibcore.ui.widgets.text import plain

_REFRESH_SECONDS = 4
_OF_ONE_RUN = ("user", "against", "configurations", "also", "group", "lists")


def open_run(
    title: str, purpose: str, edits_in_place: bool = False, takes_audits: bool = False
) -> CurrentRun:
    """Draw the page's heading. Stops the page, with a way forward, if there is nothing to show.

    The decision is edited from the heading, unless the page `edits_in_place`: then the filters stand below
    it, and the page draws the limit itself.
    """
    _carry_over()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.title(title, anchor=False)
        buttons = st.container(horizontal=True, width="content")
        picker = st.container(width=240)
    url.place_notices()
    folders = {folder.name: folder for folder in all_folders()}
    wanted = st.query_params.get("run")
    if wanted and wanted not in folders:
        st.warning(
            f"The run {plain(wanted)} is not here. It may have been renamed, deleted or damaged.",
            icon=":material/search_off:",
        )
    if not folders:
        st.info(f"{purpose} There are no runs yet.", icon=":material/lightbulb:")
        example_button()
        st.stop()
    names = list(folders)
    name = wanted if wanted in names else names[0]
    with picker:
        url.widget(partial(st.selectbox, "Run", names, names.index(name)), "run", name, _OF_ONE_RUN)
    if (study := study_of(folders[name])) and buttons.button("Its study", icon=":material/table_chart:"):
        url.go_to("runs", study=study.name)
    stage = stage_of(folders[name])
    results = results_of(folders[name])
    decision = _decide(results)
    # A visitor who has only watched the curves fill in is taken to the answer.
    was_watching = st.session_state.pop("watching", None) == name
    is_watching = title == "Curves" and list(url.selection()) == ["run"] and not results.grid.is_audit
    if was_watching and is_watching and results.is_complete:
        url.go_to("ranking", run=name)
    if not results.is_complete:
        st.session_state["watching"] = name if is_watching else None
        _follow(folders[name], stage, time.monotonic())
        if results.means.empty:
            st.info(f"{purpose} The first results will appear here.", icon=":material/hourglass_top:")
            st.stop()
    results.require_results()
    run = CurrentRun.of(results, decision)
    _show_caveats(results)
    if results.grid.is_audit:
        if not takes_audits:
            _turn_audit_away(results)
    elif edits_in_place:
        with st.container(horizontal=True):
            edit_filters(run)
    else:
        with buttons:
            _edit_in_popovers(run)
        if filters := filters_in_words(decision.subset, run.names):
            st.caption(plain(f"Filtered to {filters}."))
    if run.kept.empty:
        st.info("Nothing that these filters keep has results. Widen them.", icon=":material/filter_list:")
        st.stop()
    return run


def _turn_audit_away(results: Results) -> None:
    st.info(
        f"{plain(results.name)} is an audit. It has no test set, so it says nothing of accuracy. To learn "
        "what calibration would cost, run a grid on your model's candidates.",
        icon=":material/lightbulb:",
    )
    if st.button("See what it found", type="primary"):
        url.go_to("fairness", run=results.name)
    st.stop()


def _carry_over() -> None:
    """A link, a reload and Back say what to show. The menu and other pages leave that to what was decided."""
    given = url.selection()
    if "run" in given and not url.is_sent_here():
        return
    decided = st.session_state.get("decision", {})
    name = st.session_state.get("run")
    if decided.get("run") != [name]:
        decided = {"run": [name]} if name else {}
    last = url.last_selection()
    if not given and last.get("run") == [name]:
        given = {key: texts for key, texts in last.items() if key not in KEYS}
    url.select(decided | given)


def _decide(results: Results) -> Decision:
    given = url.selection()
    # An audit's pages have no filters, so one that came along from another run could not be taken off.
    decision, lost = Decision.from_link({} if results.grid.is_audit else given, results)
    for what in lost:
        url.say_lost(what)
    link = decision.link(results)
    url.select(link | {key: texts for key, texts in given.items() if key not in KEYS})
    st.session_state.update(run=decision.run, decision=link)
    return decision


@st.fragment(run_every=1)
def _follow(folder: RunFolder, shown: tuple[bool, int], since: float) -> None:
    stage = stage_of(folder)
    is_due = stage[0] or not shown[1] or time.monotonic() - since > _REFRESH_SECONDS
    if (stage != shown and is_due) or not folder.path.exists():
        st.rerun()
    show_status(folder)


def _show_caveats(results: Results) -> None:
    if audience := caveats.audience(results):
        st.markdown(f":blue[:material/group:] {plain(audience)}")
    for caveat in caveats.doubts(results):
        st.warning(plain(caveat), icon=":material/warning:")


def _edit_in_popovers(run: CurrentRun) -> None:
    with st.popover("Filter", icon=":material/filter_list:", key="filters"):
        edit_filters(run)
    with st.popover(limit_in_short(run.decision.constraint), icon=":material/tune:", key="limit"):
        edit_limit(run)


def run_footer(run: CurrentRun) -> None:
    """Draw the run's lesser caveats and its summary."""
    for note in [*caveats.details(run.results), caveats.summary(run.results)]:
        st.caption(plain(note))
