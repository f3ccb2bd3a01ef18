"""Starting a run from a page, and showing how it goes."""

from typing import Any

import streamlit as st

from calibcore.analysis.results import Results
from calibcore.engine.launch import dataset_of_run, is_run_of, launch, start_detached
from calibcore.errors import InputError
from calibcore.experiment.grid import Grid
from calibcore.experiment.studies import EXAMPLE
from calibcore.planning.audits import example_audit
from calibcore.planning.plan import Plan, make_plan
from calibcore.storage.activity import Activity
from calibcore.storage.folder import RunFolder, all_folders, unused_name
from calibcore.storage.progress import duration
from calibcore.ui.access import is_read_only
from calibcore.ui.state import url
from calibcore.ui.widgets.text import plain, showing_mistakes, with_controls

STATE_COLOURS = {
    "running": "blue",
    "finished": "green",
    "cancelled": "gray",
    "failed": "red",
    "interrupted": "orange",
}


def _is_asked_for(label: str, **looks: Any) -> bool:
    usual: dict[str, Any] = {"type": "primary", "icon": ":material/play_arrow:"}
    return not is_read_only() and st.button(label, **usual | looks)


def _run_and_show(plan: Plan, name: str, page: str | None = None) -> None:
    """A run that has this plan already is shown instead."""
    new_name = unused_name(name)
    same = [one.name for one in all_folders() if is_run_of(one, plan)]
    folder = start_detached(same[0] if same else new_name, plan)
    url.go_to(page or first_page(folder), run=folder.name)


def first_page(folder: RunFolder) -> str:
    """Where a run opens: on its answer, or while it has none, on its curves as they fill in."""
    if folder.grid.is_audit:
        return "fairness"
    return "ranking" if folder.file.exists() else "curves"


def example_button() -> None:
    """Draw the button that launches the example."""
    if _is_asked_for("Run the example"):
        _run_and_show(make_plan(EXAMPLE), "Example")


def example_audit_button() -> None:
    """Draw the button that audits a recommender's lists on the bundled data."""
    if _is_asked_for("Audit the example", type="secondary", icon=":material/fact_check:"):
        with st.spinner("Making the example's lists"):
            plan = example_audit()
        _run_and_show(plan, "Example audit")


def without_cut(folder: RunFolder) -> Grid:
    """The run's grid on the same data, with no rating cut. Raises InputError if that data is not here."""
    dataset = dataset_of_run(folder)
    if dataset is None:
        raise InputError(
            f"This run was made from data called {folder.grid.dataset}, and no dataset in this workspace has "
            "the same content. Add that data under Datasets first."
        )
    return folder.grid.changed(dataset=dataset, min_rating=0, hand_out=None)


def run_without_cut_button(results: Results) -> None:
    """Draw the button that repeats a run without its rating cut, unless the user's own code is in the run."""
    grid = results.grid
    if any(one.is_own for one in grid.entries) or any(one.is_own for one in grid.variants.values()):
        return
    with showing_mistakes():
        if _is_asked_for("Run it without the cut"):
            _run_and_show(
                make_plan(without_cut(results.folder)), f"{results.name[:80]} without cut", "fairness"
            )


@st.fragment(run_every=1)
def follow(folder: Activity, shown: str) -> None:
    """Keep its status up to date, and redraw the page once its state is no longer the one `shown`."""
    if folder.status().state != shown:
        st.rerun()
    show_status(folder)


def show_status(folder: Activity) -> None:
    """Of an unfinished run or study: its progress by stage, or why it stopped, with Cancel or Resume."""
    status = folder.status()
    progress = status.progress
    is_running = status.state == "running"
    if status.state == "finished":
        return
    if is_running:
        left = f", about {duration(progress.seconds_left)} left" if progress.seconds_left else ""
        text = f"{plain(progress.stage)}{left}" if progress.stages else "Starting"
    else:
        text = f"{status.state.capitalize()} at {progress.share:.0%}. Its finished parts are kept."
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.progress(progress.share, text)
        if not is_read_only():
            label, act = ("Cancel", Activity.cancel) if is_running else ("Resume", launch)
            st.button(label, key=f"{label}-{folder.path.name}", on_click=act, args=[folder])
    stages = (
        f":green-badge[:material/check: {plain(stage)}]"
        if share >= 1
        else f":{'blue' if share else 'gray'}-badge[{plain(stage)} {share:.0%}]"
        for stage, share in progress.stages.items()
    )
    if progress.stages:
        st.markdown(" ".join(stages))
    if status.error and not is_running:
        st.error(plain(with_controls(status.error)), icon=":material/error:")
