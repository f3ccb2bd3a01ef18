"""The form that builds a grid. Widgets start from a given grid, and `key` changes when that does."""

from dataclasses import replace
from typing import Any, get_args

import streamlit as st

from calibcore.calibration.divergences import DIVERGENCES
from calibcore.calibration.reranking import TRADEOFFS
from calibcore.calibration.weights import DEFAULT_WEIGHTS
from calibcore.charts.labels import divergence_label
from calibcore.datasets.model import DatasetInfo
from calibcore.runs.grid import Grid
from calibcore.runs.method import PRESETS, Method, Settings
from calibcore.runs.planning import DEFAULT_SPLITS, default_recommenders
from calibcore.ui.data import FILTERS, filtered_of, pick_filters, steps_of
from calibcore.ui.recommender_form import edit_parameters, pick_own_model, pick_recommenders
from calibcore.ui.showing import show_table
from calibcore.ui.terms import TERMS


class _Inputs:
    """Widgets for the fields of a settings class. Their choices and limits come from the class."""

    def __init__(self, start: Settings, key: str) -> None:
        self.start, self.key = start, key
        self.values: dict[str, Any] = {}

    def add(self, name: str, label: str, default: Any = None, **options: Any) -> Any:
        field, value = type(self.start).model_fields[name], getattr(self.start, name)
        value, key = default if value is None else value, f"{self.key}-{name}"
        if isinstance(value, str):
            choices = get_args(field.annotation)
            self.values[name] = st.selectbox(label, choices, choices.index(value), key=key, **options)
        else:
            kind = float if isinstance(value, float) else int
            least = next((kind(rule.ge) for rule in field.metadata if hasattr(rule, "ge")), None)
            options |= {"min_value": least, "format": "%g" if kind is float else None}
            self.values[name] = st.number_input(label, value=value, key=key, **options)
        return self.values[name]


def grid_form(start: Grid, info: DatasetInfo, preset: str, key: str) -> dict[str, Any]:
    """Returns the settings as the user has left them, which `Grid.of` may yet refuse."""
    start, data_key = start.changed(preset=preset), f"{key}-{info.fingerprint}"
    systems = st.container()
    with st.expander("Filters and splits", icon=":material/filter_alt:"):
        settings = _data(start, info, data_key)
    filters = Grid.of(settings).filters
    defaults = default_recommenders(preset, filtered_of(info, filters))
    with systems:
        chosen = pick_recommenders(start, defaults, f"{data_key}-{preset}")
        settings |= _calibrations(start, key)
    with st.expander("Lists and calibration", icon=":material/tune:"):
        settings |= _lists(start, key)
    with st.expander("Method", icon=":material/science:"):
        settings |= {
            "dataset": info.name,
            "preset": preset,
            "method": _method(start.method, f"{key}-{preset}"),
        }
        st.caption("The preset sets these. Each is stored with the run.")
    with st.expander("Hyper-parameters and tuning", icon=":material/settings:"):
        tuning = _Inputs(start, key)
        tuning.add(
            "tuning",
            "Tune by",
            width=200,
            help=(
                "Grid search with 3-fold cross-validation on training rows. Models that only rank are "
                "tuned by precision."
            ),
        )
        settings |= tuning.values
        chosen = edit_parameters(
            chosen, Grid.of(settings), info.feedback != "ratings", f"{data_key}-{preset}"
        )
    with st.expander("Your own model", icon=":material/upload_file:"):
        chosen += pick_own_model(Grid.of(settings), info, key)
    return settings | {"recommenders": chosen}


def _data(start: Grid, info: DatasetInfo, key: str) -> dict[str, Any]:
    inputs = _Inputs(start, key)
    given = {name: value for name in FILTERS if (value := getattr(start, name)) is not None}
    with st.container(horizontal=True):
        filters = pick_filters(info, replace(info.filters, **given))
    show_table(steps_of(info, filters), height="content")
    with st.container(horizontal=True):
        if not info.has_test:
            if (
                not info.has_times
                or inputs.add(
                    "split_by", "Split", help="By time, each user's latest rows are held out, once."
                )
                == "random"
            ):
                inputs.add("splits", "Number of splits", DEFAULT_SPLITS)
            inputs.add("test_share", "Test share", step=0.05)
        inputs.add("seed", "Seed")
        inputs.add(
            "sample",
            "Evaluate a sample of users",
            placeholder="All users",
            help="Faster, and labelled on every result.",
        )
    return inputs.values | vars(filters)


def _calibrations(start: Grid, key: str) -> dict[str, Any]:
    many: dict[str, Any] = {"selection_mode": "multi", "width": "content"}
    with st.container(horizontal=True, gap="large"):
        tradeoffs = st.pills(
            "Trade-offs",
            TRADEOFFS,
            default=list(start.tradeoffs),
            help=TERMS["Trade-off"],
            key=f"{key}-tradeoffs",
            **many,
        )
        known = [name for name in start.divergences if name in DIVERGENCES]
        divergences = st.pills(
            "Divergences",
            DIVERGENCES,
            default=known,
            format_func=divergence_label,
            help=TERMS["Divergence"],
            key=f"{key}-divergences",
            **many,
        )
    weights = st.multiselect(
        "Weights λ",
        list(dict.fromkeys([*DEFAULT_WEIGHTS, *start.weights])),
        list(start.weights),
        accept_new_options=True,
        help=(
            f"{TERMS['λ']} Type any other value to add it.\n\n**VAR.** {TERMS['VAR']}\n\n**CGR.** "
            f"{TERMS['CGR']}"
        ),
        key=f"{key}-weights",
    )
    return {"tradeoffs": tradeoffs, "divergences": divergences, "weights": weights}


def _lists(start: Grid, key: str) -> dict[str, Any]:
    inputs = _Inputs(start, key)
    with st.container(horizontal=True):
        inputs.add("list_size", "List size")
        inputs.add("depth", "Candidates for each user")
        inputs.add("max_loss", "Share of MAP that deploying may lose", step=0.01)
    with st.container(horizontal=True):
        inputs.add(
            "calibrate_on",
            "Calibrate on",
            help="Popularity: head, middle and tail items, with 20, 60 and 20% of interactions.",
        )
        inputs.add("position_weights", "Weigh list positions", help="Discounted: by 1/log₂(position + 1).")
        if inputs.add("profile_weights", "Weigh profile items") == "recency":
            inputs.add("half_life_days", "Half-life in days", step=30.0)
    return inputs.values


def _method(start: Method, key: str) -> dict[str, Any]:
    inputs, columns = _Inputs(start, key), st.columns(4)
    for at, (name, field) in enumerate(Method.model_fields.items()):
        presets = "; ".join(f"{preset}: {getattr(method, name)}" for preset, method in PRESETS.items())
        with columns[at % len(columns)]:
            inputs.add(name, field.title or name, help=presets)
    return inputs.values
