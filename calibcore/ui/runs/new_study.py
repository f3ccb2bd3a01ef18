"""The form of a new study. Its choices live in the URL, so a reload or a link keeps them."""

from collections.abc import Sequence
from functools import partial
from typing import Any, get_args

import streamlit as st

from calibcore.calibration.divergences import DIVERGENCES
from calibcore.charts.labels import Names, divergence_label
from calibcore.datasets import library
from calibcore.datasets.model import DatasetInfo
from calibcore.engine.executors import local_workers
from calibcore.engine.launch import dataset_of_run
from calibcore.engine.study_launch import is_study_of, start_study_detached
from calibcore.errors import InputError
from calibcore.experiment.design import Design, design_of
from calibcore.experiment.grid import Grid
from calibcore.experiment.settings import FACTORS
from calibcore.experiment.studies import READY_MADE, study_title
from calibcore.planning.plan import check_functions
from calibcore.planning.study_plan import StudyPlan, plan_study
from calibcore.recommenders.registry import ALGORITHMS
from calibcore.rerankers.registry import RERANKERS
from calibcore.storage.folder import all_folders, folder_paths, require_unused, unused_name
from calibcore.storage.studies import all_studies, study_named
from calibcore.ui.runs.new_run import add_dataset_button
from calibcore.ui.state import url
from calibcore.ui.state.drafts.files import GivenFile
from calibcore.ui.state.drafts.run import COPY_OF, DEFAULTS, SUITED_TO_DATA, TOML
from calibcore.ui.widgets.files import pick_file
from calibcore.ui.widgets.terms import about_rerankers
from calibcore.ui.widgets.text import plain, showing_mistakes, with_controls
from calibcore.workspace import MAX_NAME_LENGTH

_TYPED = {"list_size": "List sizes", "depth": "Depths", "smoothing": "Smoothing α"}
_PICKED = {"profile_weights": "Profile weights", "position_weights": "Position weights"}
_KEYS = (*FACTORS, "recommenders", "tradeoffs", "divergences", "chosen_on")
_ON_USERS, _ON_VALIDATION = "Half of the users", "A validation set"
_VALIDATION_SHARE = 0.1


def new_study() -> None:
    """Draw the form, with its estimate and its launch."""
    st.caption(
        "A study runs one grid on every combination of the values below, and sets the results side by side "
        "for a paper. For any other setting, start from a run or a TOML file that has it."
    )
    with showing_mistakes():
        if chosen := _origin():
            origin, is_copy = chosen
            changes = _edit_datasets(origin, is_copy) | _edit_systems(origin) | _edit_levels(origin)
            with st.container(border=True), showing_mistakes():
                _show_launch(design_of(origin, changes))


def _origin() -> tuple[Design, bool] | None:
    """What the form starts from, and whether that is a copy. None until a TOML file is given."""
    ready_made = {study_title(name): name for name in READY_MADE}
    studies = {COPY_OF + study.name: study for study in all_studies()}
    runs = {COPY_OF + run.name: run for run in all_folders() if not run.grid.is_audit}
    options = [DEFAULTS, *ready_made, TOML, *studies, *runs]
    label = url.choice("Start from", options, "origin", resets=_KEYS, width=620)
    if label == TOML:
        path = pick_file("TOML file", "study")
        return (design_of(path, {}), False) if path else None
    if label in runs:
        if not (dataset := dataset_of_run(runs[label])):
            raise InputError(f"No dataset here has the content of that run's, {runs[label].grid.dataset}.")
        return Design(grids=(runs[label].grid.changed(dataset=dataset),)), True
    return (
        (studies[label].design, True) if label in studies else (design_of(ready_made.get(label), {}), False)
    )


def _edit_datasets(origin: Design, is_copy: bool) -> dict[str, Any]:
    installed = [info.name for info in library.installed()]
    with st.container(horizontal=True, vertical_alignment="bottom"):
        offered = list(dict.fromkeys([*installed, *origin.datasets]))
        datasets = url.several("Datasets", offered, "dataset", origin.datasets)
        add_dataset_button(next((name for name in datasets if name not in installed), None))
    # The filters that were filled in for one dataset seldom suit another.
    added = [name for name in datasets if is_copy and name not in origin.datasets]
    return {
        "dataset": datasets,
        "datasets": dict.fromkeys(added, dict.fromkeys((*SUITED_TO_DATA, "hand_out"))),
    }


def _edit_systems(origin: Design) -> dict[str, Any]:
    """Only what differs from the origin is a change, as its datasets may each have systems of their own."""
    first = origin.grids[0]
    entries = {name: name for name in ALGORITHMS} | {one.name: one for one in first.entries}
    rerankers = list(dict.fromkeys([*RERANKERS, *first.tradeoffs]))
    columns = st.columns(3)
    with columns[0]:
        labels = Names.of(list(entries)).__getitem__
        names = url.several(
            "Recommenders",
            list(entries),
            "recommenders",
            first.names,
            format_func=labels,
            placeholder="The usual ones",
        )
    with columns[1]:
        about = about_rerankers(rerankers, first)
        tradeoffs = url.several("Re-rankers", rerankers, "tradeoffs", first.tradeoffs, help=about)
    with columns[2]:
        offered = list(dict.fromkeys([*DIVERGENCES, *first.divergences]))
        divergences = url.several(
            "Divergences", offered, "divergences", first.divergences, format_func=divergence_label
        )
    changes: dict[str, Any] = {}
    if names != first.names:
        changes["recommenders"] = [entries[name] for name in names]
    if tuple(tradeoffs) != first.tradeoffs:
        changes["tradeoffs"] = tradeoffs
        changes["variants"] = {name: one for name, one in first.variants.items() if name in tradeoffs}
    if tuple(divergences) != first.divergences:
        changes["divergences"] = divergences
    return changes


def _edit_levels(origin: Design) -> dict[str, Any]:
    first = origin.grids[0]
    declared = Grid.declared()
    changes: dict[str, Any] = {}

    def values(name: str) -> Sequence[Any]:
        return origin.varied.get(name, [getattr(first, name)])

    for column, (name, label) in zip(st.columns(3), _TYPED.items(), strict=True):
        typed = st.query_params.get(name, ", ".join(map(str, values(name))))
        box = partial(
            column.text_input, label, typed, help=f"{declared[name].help} Put commas between several."
        )
        changes[name] = url.widget(box, name, typed)
    *columns, last = st.columns(3)
    for column, (name, label) in zip(columns, _PICKED.items(), strict=True):
        with column:
            options = get_args(Grid.model_fields[name].annotation)
            changes[name] = url.several(label, options, name, values(name), help=declared[name].help)
    with last:
        usual = _ON_VALIDATION if first.validation_share else _ON_USERS
        about = (
            "Results are reported on the other half of the users, or on the test set. A validation set takes "
            f"{first.validation_share or _VALIDATION_SHARE:.0%} of the training rows, and doubles the runs."
        )
        chosen_on = url.segments("Choose λ on", [_ON_USERS, _ON_VALIDATION], "chosen_on", usual, help=about)
    if chosen_on != usual:
        changes["validation_share"] = _VALIDATION_SHARE if chosen_on == _ON_VALIDATION else 0
    return changes


def _checked_plan(design: Design) -> StudyPlan:
    for grid in design.grids:
        check_functions(grid, {})
        for file in filter(None, [grid.targets, *(one.file for one in grid.entries)]):
            GivenFile(typed=file).path()  # a shared server reads no paths
    return plan_study(design, local_workers(None))


@st.cache_resource(max_entries=8, show_spinner="Checking the runs")
def _plan(_design: Design, design: str, datasets: list[DatasetInfo], n_runs: int) -> StudyPlan:
    return _checked_plan(_design)


def _show_launch(design: Design) -> None:
    plan = _plan(design, design.model_dump_json(), library.installed(), len(folder_paths()))
    sizes = dict.fromkeys(grid.extent for grid in plan.design.grids)
    st.markdown(
        f"**{plain(plan.extent)}**, each of {' or '.join(sizes)}  \n"
        f":gray[With the {plain(design.grids[0].method_label)}. {plain(with_controls(str(plan.estimate)))}]"
    )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = url.text("Name", "name", lambda: unused_name("Study"), max_chars=MAX_NAME_LENGTH, width=320)
        button = st.empty()
    exists = study_named(name)
    if not exists or not is_study_of(exists, plan):
        require_unused(name)
    plan.estimate.check_fits()
    if button.button("Launch", type="primary", icon=":material/play_arrow:"):
        fresh = _checked_plan(design)
        # The data or a file may have changed since the form was drawn.
        if st.session_state.get("offered_study") == fresh.identities:
            url.go_to("runs", study=start_study_detached(name, fresh).name)
        _plan.clear()
        plan = fresh
        st.warning("Nothing was launched, as the data or a file has changed. Look it over, and launch again.")
    st.session_state["offered_study"] = plan.identities
