"""Datasets, files of candidates and plans on pages: each is loaded or made once."""

from itertools import islice
from pathlib import Path

import pandas as pd
import streamlit as st

from calibcore.calibration.items import Items
from calibcore.datasets import library
from calibcore.datasets.filtering import filter_steps
from calibcore.datasets.importer.candidates import Candidates
from calibcore.datasets.model import Dataset, DatasetInfo, Filters
from calibcore.datasets.source import Order
from calibcore.datasets.splitting import Filtered, apply_filters
from calibcore.datasets.unclassed import without_unclassed
from calibcore.errors import InputError
from calibcore.experiment.fingerprints import digest
from calibcore.experiment.grid import Grid
from calibcore.io.files import MAX_MEMBERS
from calibcore.planning.hand_outs import all_hand_outs
from calibcore.planning.offers import read_file
from calibcore.planning.own_candidates import check_offers
from calibcore.planning.plan import Plan, first_items, make_plan

FILTERS = ("min_rating", "min_user", "min_item")


@st.cache_resource(max_entries=2, show_spinner="Loading the dataset")
def dataset_of(info: DatasetInfo) -> Dataset:
    """The dataset, loaded once for all visitors."""
    return library.load(info.name)


def filtered_of(info: DatasetInfo, filters: Filters, drop_unclassed: bool = False) -> Filtered:
    """The filtered dataset, remembered for the latest choices."""
    return _filtered(info, filters, drop_unclassed)  # the cache tells a default from the same value passed


# Holding a method against a hand-out's takes up to four sets of rows.
@st.cache_resource(max_entries=4, show_spinner="Filtering")
def _filtered(info: DatasetInfo, filters: Filters, drop_unclassed: bool) -> Filtered:
    return apply_filters(dataset_of(info), filters, drop_unclassed)


def last_changed(path: Path) -> float:
    """Of a file, or of anything in a folder."""
    return max(one.stat().st_mtime for one in [path, *islice(path.rglob("*"), MAX_MEMBERS)])


@st.cache_resource(max_entries=4, show_spinner="Reading the candidates")
def _candidates(path: Path, order: Order | None, are_lists: bool, changed_at: float) -> Candidates:
    return read_file(path, order, are_lists)


def candidates_in(path: Path, order: Order | None, are_lists: bool = False) -> Candidates:
    """A file of candidates or of finished lists, read again only when it has changed."""
    return _candidates(path, order, are_lists, last_changed(path))


def plan_of(grid: Grid) -> Plan:
    """The grid's plan, without reading data again that an earlier click has read."""
    return make_plan(
        grid,
        load=lambda name, *settings: filtered_of(library.info(name), *settings),
        read=candidates_in,
        find_items=_first_items_once,
    )


def _first_items_once(plan: Plan) -> Items:
    grid = plan.grid
    settings = grid.affecting("metrics") | dict(grid.method)
    del settings["list_size"]
    neighbours = grid.needs_neighbours and grid.subprofile_neighbours
    return _first_items(plan.dataset.info, digest(plan.reuse.split_key(1), settings, neighbours), plan)


@st.cache_resource(max_entries=4, show_spinner="Splitting")
def _first_items(info: DatasetInfo, key: str, _plan: Plan) -> Items:
    return first_items(_plan)


def check_offers_once(plan: Plan) -> None:
    """Check a plan's files of candidates. That takes its splits, so it is done again only if it must be."""
    grid = plan.grid
    weighed = grid.list_settings.weighs_raw_scores and grid.list_size
    hand_outs = list(map(str, all_hand_outs()))
    key = digest(
        grid.dataset, plan.keys.split_keys, list(plan.offers), plan.offer_digests, weighed, hand_outs
    )
    if mistake := _mistake_in_offers(key, plan):
        raise InputError(*mistake)


@st.cache_data(max_entries=32, show_spinner="Checking the candidates")
def _mistake_in_offers(key: str, _plan: Plan) -> tuple[str, str] | None:
    """It is returned, since the cache would not remember one that is raised."""
    try:
        check_offers(_plan)
    except InputError as error:
        return str(error), error.on_page
    return None


@st.cache_data(max_entries=32, show_spinner=False)
def steps_of(info: DatasetInfo, filters: Filters, drop_unclassed: bool = False) -> pd.DataFrame:
    """Users, items and rows after each step of cleaning and filtering, and the rows that it removed."""
    dataset = without_unclassed(dataset_of(info)) if drop_unclassed else dataset_of(info)
    steps = pd.DataFrame([*dataset.info.cleaning, *filter_steps(dataset, filters)])
    removed = (steps["rows"].shift() - steps["rows"]).astype("Int64")
    return steps.rename(columns={"label": "step"}).assign(rows_removed=removed)


def filter_label(name: str, info: DatasetInfo) -> str:
    """The label of one of the `FILTERS`, in the words that fit this dataset."""
    label = Grid.declared()[name].label
    return label if info.feedback == "ratings" else label.replace("rating", "count")
