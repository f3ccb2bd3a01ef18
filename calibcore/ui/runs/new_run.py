"""Choosing where a new run starts from, and launching it."""

from dataclasses import replace

import streamlit as st

from calibcore.engine.launch import start_detached
from calibcore.experiment.grid import Grid
from calibcore.storage.folder import named
from calibcore.ui.runs.grid_form import show_grid_form
from calibcore.ui.state import url
from calibcore.ui.state.drafts.importing import DOWNLOADABLE, import_draft
from calibcore.ui.state.drafts.run import DEFAULTS, RunDraft, run_draft
from calibcore.ui.state.drafts.run_review import RunReview
from calibcore.ui.widgets.fields import segments, show_field, show_mistakes, take_edits
from calibcore.ui.widgets.files import show_file_field
from calibcore.ui.widgets.text import plain, showing_mistakes, with_controls


def new_run() -> None:
    """Draw the form of a new run, with its estimate and its launch."""
    take_edits()
    draft = run_draft(st.query_params.get("start"), st.query_params.get("dataset"))
    _name_in_url(draft)
    review = RunReview(draft)
    with st.container():
        _show_origin(review)
    show_grid_form(review)
    _show_launch(review)


def _name_in_url(draft: RunDraft) -> None:
    """So that a reload or a link starts from the same place."""
    fresh = RunDraft()
    for key, value, default in (
        ("start", draft.origin, fresh.origin),
        ("dataset", draft.dataset, fresh.dataset),
    ):
        if value is None:
            st.query_params.pop(key, None)
        elif st.query_params.get(key, default) != value:
            st.query_params[key] = value


def _show_origin(review: RunReview) -> None:
    draft = review.draft
    with st.container(horizontal=True):
        show_field(review.fields["origin"])
        show_field(review.fields["dataset"], width=280)
        show_field(review.fields["preset"], segments, width="content")
    if "toml" in review.fields:
        show_file_field(review.fields["toml"])
    if draft.left_out:
        st.warning(
            plain(" ".join([*draft.left_out, "Such a grid runs whole only from Python."])),
            icon=":material/code_off:",
        )
    if not review.info:
        add_dataset_button(draft.dataset or draft.lacked_data)


def add_dataset_button(wanted: str | None) -> None:
    """Draw the way to the import, with the dataset that a form lacks chosen if it is a public one."""
    if st.button("Add a dataset", icon=":material/add:"):
        if wanted in DOWNLOADABLE:
            import_draft().is_from_catalogue = True
            import_draft().catalogue_key = wanted
        url.go_to("datasets", section="Add a dataset")


def _show_launch(review: RunReview) -> None:
    # Another tab may have changed the data, a file or the free names since the form was drawn.
    last_draft, last_offer = st.session_state.get("offered_run", (None, None))
    offer = review.plan and review.plan.keys.identity, review.run_name
    is_as_shown = last_draft != repr(review.draft) or last_offer == offer
    st.session_state["offered_run"] = repr(review.draft), offer

    with st.container(border=True):
        with st.container():
            if review.plan:
                st.markdown(_summary(review, review.plan.grid))
            if review.mistakes:
                show_mistakes("It cannot be launched yet.", review.mistakes)
        with st.container(horizontal=True, vertical_alignment="bottom"):
            show_field(replace(review.fields["name"], mistake=None), width=320)  # it is listed just above
            is_clicked = st.button(
                "Launch", type="primary", icon=":material/play_arrow:", disabled=bool(review.mistakes)
            )
            st.space("stretch")
            st.button("Reset the form", type="tertiary", on_click=review.draft.start_from, args=[DEFAULTS])
        if not review.plan or review.mistakes:
            return
        if is_clicked and is_as_shown:
            with showing_mistakes():
                st.session_state["run"] = start_detached(review.run_name, review.plan).name
                url.go_to("runs")
        elif is_clicked:
            st.warning(
                "Nothing was launched, as the data, a file or the runs have changed since this form was "
                "drawn. It is up to date now: look it over, and launch again.",
                icon=":material/sync_problem:",
            )
        elif named(review.run_name):
            st.caption("This very run exists. Launch resumes it if it has stopped, and starts no second one.")


def _summary(review: RunReview, grid: Grid) -> str:
    splits = f" of the hand-out {plain(grid.hand_out)}" if grid.hand_out else ""
    n_with_lambda = sum(one.weight == grid.weights[0] for one in grid.chosen_calibrations)
    n_reranked = sum(not one.has_lists for one in grid.entries)
    factors = f"recommenders × re-rankings × λs: {n_reranked} × {n_with_lambda} × {len(grid.weights)}"
    if n_others := grid.n_configurations - n_reranked * n_with_lambda * len(grid.weights):
        factors += f", and {n_others:,} that have no λ or come from a file"
    return (
        f"**{grid.extent}**{splits} ({factors})  \n"
        f":gray[With the {plain(grid.method_label)}. {plain(with_controls(str(review.estimate)))}]"
    )
