"""The workspace's runs and studies, and what can be done with each."""

import math
import time
from functools import partial

import streamlit as st

from calibcore.planning.estimates import size
from calibcore.storage.finding import DamagedRun, damaged_runs
from calibcore.storage.folder import RunFolder, all_folders
from calibcore.storage.removing import remove_run, remove_study
from calibcore.storage.studies import StudyFolder, all_studies
from calibcore.ui.access import is_read_only, may_use_paths
from calibcore.ui.state import url
from calibcore.ui.state.drafts.run import COPY_OF, run_draft
from calibcore.ui.widgets.launching import STATE_COLOURS, first_page, follow
from calibcore.ui.widgets.showing import download
from calibcore.ui.widgets.text import plain, showing_mistakes
from calibcore.workspace import MAX_NAME_LENGTH, slug

MAX_DOWNLOAD_BYTES = 10**9  # a download is held in the server's memory
_ON_A_PAGE = 12
Listed = RunFolder | StudyFolder


def show_damaged_runs() -> None:
    """Draw each damaged run, with the ways to recover or remove it."""
    for run in damaged_runs():
        key = run.path.name
        with st.container(border=True, horizontal=True, vertical_alignment="center"), showing_mistakes():
            st.markdown(
                f"**{plain(run.name)}** :red-badge[damaged]  \n:gray[{plain(run.problem)}]", width="stretch"
            )
            if is_read_only():
                continue
            if run.is_recoverable and st.button("Recover", key=f"recover-{key}", icon=":material/healing:"):
                run.recover()
                st.rerun()
            if st.button("Delete", key=f"delete-{key}", icon=":material/delete:"):
                _delete(run)


def runs_and_studies() -> list[Listed]:
    """Newest first. A study stands for its runs."""
    studies = all_studies()
    of_studies = {member.place for study in studies for member in study.members}
    listed: list[Listed] = [*studies, *(run for run in all_folders() if run.path.name not in of_studies)]
    return sorted(listed, key=lambda one: -one.manifest.created)


def show_all() -> None:
    """Draw the workspace's runs and studies. Many are shown a page at a time, and can be searched."""
    listed = runs_and_studies()
    if len(listed) > _ON_A_PAGE or st.query_params.get("find"):
        with st.container(horizontal=True, vertical_alignment="bottom"):
            typed = st.query_params.get("find", "")
            box = partial(st.text_input, "Find", typed, placeholder="A name, a dataset or a state")
            words = url.widget(box, "find", typed, resets=["page"]).casefold().split()
            listed = [one for one in listed if all(word in _searched(one) for word in words)]
            n_pages = max(1, math.ceil(len(listed) / _ON_A_PAGE))
            page = url.number(f"Page, of {n_pages}", "page", 1, 1, n_pages, width=150)
        if not listed:
            st.caption("No run or study has those words.")
        listed = listed[(page - 1) * _ON_A_PAGE : page * _ON_A_PAGE]
    show_runs(listed)


def _searched(folder: Listed) -> str:
    datasets = folder.design.datasets if isinstance(folder, StudyFolder) else [folder.grid.dataset]
    return " ".join([folder.name, folder.kind, *datasets, folder.status().state]).casefold()


def show_runs(listed: list[Listed], with_actions: bool = True) -> None:
    """Draw a card for each."""
    for folder in listed:
        state = folder.status().state
        key = folder.path.name
        with st.container(border=True, key=f"run-{key}"):
            with st.container(horizontal=True, vertical_alignment="center"):
                st.markdown(
                    f"**{plain(folder.name)}** :{STATE_COLOURS[state]}-badge[{state}]  "
                    f"\n:gray[{plain(_summary(folder))}]",
                    width="stretch",
                )
                if st.button("Open", key=f"open-{key}", icon=":material/show_chart:"):
                    if isinstance(folder, StudyFolder):
                        url.go_to("runs", study=folder.name)
                    url.go_to(first_page(folder), run=folder.name)
                if with_actions:
                    with st.popover("More", key=f"more-{key}"):
                        _actions(folder)
            if state != "finished":
                follow(folder, state)


def _summary(folder: Listed) -> str:
    when = time.strftime("%d %b %Y, %H.%M", time.localtime(folder.manifest.created))
    if isinstance(folder, StudyFolder):
        return " · ".join([", ".join(folder.design.datasets), f"a study of {folder.extent}", when])
    grid = folder.grid
    sample = [f"a sample of {grid.sample:,} users"] if grid.sample else []
    return " · ".join([grid.dataset, grid.method_label, grid.extent, *sample, when])


def _offer_file(folder: RunFolder) -> None:
    n_bytes = folder.file.stat().st_size
    if n_bytes <= MAX_DOWNLOAD_BYTES:
        name = f"{slug(folder.name)}.duckdb"
        download(f"Run file ({size(n_bytes)})", folder.file.read_bytes, name, key=f"file-{folder.path.name}")
    else:
        st.caption(
            f"At {size(n_bytes)}, the run file is too large for a download. Copy it from the workspace."
        )
        if may_use_paths():
            st.code(str(folder.file), language=None)


def _actions(folder: Listed) -> None:
    key = folder.path.name
    if isinstance(folder, RunFolder) and folder.is_finished:
        _offer_file(folder)
    settings = folder.design if isinstance(folder, StudyFolder) else folder.grid
    download(
        "Settings (TOML)",
        lambda: (settings if may_use_paths() else settings.without_paths()).to_toml(),
        f"{slug(folder.name)}.toml",
        key=f"toml-{key}",
    )
    if is_read_only():
        return
    is_audit = isinstance(folder, RunFolder) and folder.grid.is_audit
    if not is_audit and st.button(
        "Duplicate", key=f"copy-{key}", type="tertiary", icon=":material/content_copy:"
    ):
        if isinstance(folder, StudyFolder):
            url.go_to("runs", view="New study", origin=COPY_OF + folder.name)
        run_draft().start_from(COPY_OF + folder.name)
        url.go_to("runs", view="New run")
    if st.button("Rename", key=f"rename-{key}", type="tertiary", icon=":material/edit:"):
        _rename(folder)
    if st.button("Delete", key=f"delete-{key}", type="tertiary", icon=":material/delete:"):
        _delete(folder)


@st.dialog("Rename it")
def _rename(folder: Listed) -> None:
    with st.form("rename", border=False), showing_mistakes():
        name = st.text_input("New name", folder.name, max_chars=MAX_NAME_LENGTH)
        if st.form_submit_button("Save", type="primary"):
            folder.rename(name)
            st.rerun()


@st.dialog("Delete it?")
def _delete(folder: Listed | DamagedRun) -> None:
    parts = "runs" if isinstance(folder, StudyFolder) else "results"
    st.markdown(f"**{plain(folder.name)}** and all its {parts} will be removed. This cannot be undone.")
    with showing_mistakes():
        if st.button("Delete for good", type="primary"):
            remove_study(folder) if isinstance(folder, StudyFolder) else remove_run(folder)
            st.rerun()
