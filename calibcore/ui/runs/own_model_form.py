"""The form's part for the user's own model: its splits, its files, and the hand-out they share."""

import shutil
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import streamlit as st

from calibcore.experiment.grid import Grid
from calibcore.planning.hand_outs import needs_hand_out
from calibcore.planning.handing_out import write_splits
from calibcore.ui.state.drafts.run_review import RunReview
from calibcore.ui.widgets.fields import show_field, show_in_rows
from calibcore.ui.widgets.files import show_file_field, show_file_fields
from calibcore.ui.widgets.showing import download


def show_own_models(review: RunReview, can_hand_out: bool) -> None:
    """Splits are not handed out while their settings have a mistake, as they would be other than shown."""
    if review.info and not needs_hand_out(review.settled, review.info):
        st.markdown(
            "Train your model on this dataset's training file, and give its **user, item, score** rows."
        )
    else:
        st.markdown(
            "Your model must not see the test rows. Download the splits, train on each `train` file, leave "
            "out the pairs in its `exclude` file, and give **user, item, score, split** rows. Each download "
            "is a *hand-out*, and the run takes its filters and splits from the one that you trained on."
        )
        download(
            "Splits (zip)",
            partial(_zipped_splits, review.settled),
            "splits.zip",
            type="secondary",
            disabled=not (review.info and can_hand_out),
        )
    with st.container():
        for model in review.models:
            file, details = st.container(border=True).columns(2)
            with file:
                show_file_field(model.file)
            with details:
                show_in_rows(model.details, a_row=2)
    show_file_fields(*review.more_models)
    st.caption(
        "Candidates are re-ranked by the grid's re-rankers. Finished lists are measured as they are, and "
        "may have **method** and **lambda** columns."
    )
    if "hand_out" in review.fields:
        show_field(review.fields["hand_out"])
        show_file_field(review.fields["hand_out_file"])


def _zipped_splits(grid: Grid) -> bytes:
    with TemporaryDirectory() as scratch:
        folder = Path(scratch, "splits")
        write_splits(grid, folder)
        return Path(shutil.make_archive(str(folder), "zip", folder)).read_bytes()
