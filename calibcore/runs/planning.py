"""From a grid to a plan: defaults that fit the data, checks, and the keys by which work is reused."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from calibcore.calibration.divergences import BUILT_IN, find_divergence
from calibcore.datasets import library
from calibcore.datasets.filtering import filter_steps
from calibcore.datasets.model import Dataset, DatasetInfo, Filters, Step
from calibcore.datasets.side_files import read_candidates
from calibcore.datasets.splitting import Filtered, Split, apply_filters
from calibcore.errors import InputError
from calibcore.ragged import Array
from calibcore.recommenders.plugins import check_model
from calibcore.recommenders.registry import ALGORITHMS, FOR_CLICKS, Value
from calibcore.runs.fingerprints import code_digest, digest
from calibcore.runs.grid import FROM_PYTHON, Grid, Recommender
from calibcore.runs.method import DEFAULT_RECOMMENDERS

DEFAULT_SPLITS = 3
# Raise when a change alters splits or candidates, so that earlier runs' are not reused.
_GENERATION = 1


@dataclass(frozen=True)
class Plan:
    grid: Grid  # with every default filled in
    filtered: Filtered
    offers: Mapping[str, pd.DataFrame] = field(default_factory=dict)  # candidates files, by recommender
    own_code: tuple[str, ...] = ()  # digests of models and divergences from Python

    @property
    def dataset(self) -> Dataset:
        return self.filtered.dataset

    def split(self, number: int) -> Split:
        return self.filtered.split(number, self.grid.split_by == "time", self.grid.test_share, self.grid.seed)

    @cached_property
    def users(self) -> Array:
        """Those that the filters keep."""
        test = self.filtered.test
        return np.flatnonzero(
            np.bincount(np.append(self.filtered.rows.user, test.user if test else []).astype(int))
        )

    @cached_property
    def sampled(self) -> Array:
        if not self.grid.sample:
            return self.users
        return np.sort(np.random.default_rng(self.grid.seed).permutation(self.users)[: self.grid.sample])

    @cached_property
    def steps(self) -> list[Step]:
        """What is left after each step of cleaning and filtering."""
        return [*self.dataset.info.cleaning, *filter_steps(self.dataset.ratings, self.grid.filters)]

    def rows_key(self, number: int) -> str:
        """Equal for two splits that hold out the same rows."""
        grid, info = self.grid, self.dataset.info
        how = (
            None if info.has_test else (grid.split_by, grid.test_share, grid.split_by == "time" or grid.seed)
        )
        return digest(
            _GENERATION, info.fingerprint, [float(n) for n in asdict(grid.filters).values()], how, number
        )

    def split_key(self, number: int) -> str:
        return digest(
            self.rows_key(number), self.dataset.info.feedback != "ratings" and self.grid.method.play_counts
        )

    def candidates_key(self, number: int, recommender: Recommender) -> str:
        grid, method, counts = self.grid, self.grid.method, self.dataset.info.feedback != "ratings"
        search = search_space(grid, recommender)
        return digest(
            self.split_key(number),
            (
                recommender.algorithm,
                parameters(grid, recommender, counts),
                search and (search, grid.tuning, grid.list_size),
            ),
            (grid.seed, grid.depth, grid.sample, method.scores, method.ties, method.never_recommend),
        )

    @cached_property
    def manifest(self) -> dict[str, Any]:
        grid = self.grid
        built_in = [one for one in grid.entries if one.algorithm in ALGORITHMS]
        offers = [
            digest(pd.util.hash_pandas_object(offer).to_numpy().tobytes()) for offer in self.offers.values()
        ]
        without_paths = grid.model_dump(exclude={"dataset": True, "recommenders": {"__all__": {"file"}}})
        return {
            "grid": grid.model_dump(mode="json"),
            "feedback": self.dataset.info.feedback,
            "identity": digest(without_paths, self.dataset.info.fingerprint, offers, self.own_code),
            "split_keys": [self.split_key(number) for number in grid.split_numbers],
            "candidates_keys": [
                {one.name: self.candidates_key(number, one) for one in built_in}
                for number in grid.split_numbers
            ],
        }


def parameters(grid: Grid, recommender: Recommender, for_counts: bool) -> dict[str, Value]:
    """The algorithm's defaults for this kind of data and preset, then the user's changes."""
    algorithm = ALGORITHMS[recommender.algorithm]
    values = {**algorithm.defaults, **(algorithm.for_counts if for_counts else {})}
    if "init_high" in values:
        values["init_high"] = grid.method.nmf_init_high
    return {name: algorithm.checked(name, value) for name, value in (values | recommender.parameters).items()}


def search_space(grid: Grid, recommender: Recommender) -> dict[str, list[Value]]:
    """The recommender's own space, else its algorithm's without the parameters that the user has set."""
    if grid.tuning == "none" or recommender.algorithm not in ALGORITHMS:
        return {}
    algorithm, space = ALGORITHMS[recommender.algorithm], recommender.search
    if space is None:
        space = {
            name: values for name, values in algorithm.search.items() if name not in recommender.parameters
        }
    return {
        name: [algorithm.checked(name, value) for value in dict.fromkeys(values)]
        for name, values in space.items()
    }


def with_data_defaults(grid: Grid, info: DatasetInfo) -> Grid:
    """Fill in the filters and the number of splits, and refuse what this dataset cannot do."""
    if info.has_test and (any(asdict(grid.filters).values()) or grid.split_by == "time"):
        raise InputError(
            f"{info.name} comes with its own test set, so it is neither filtered nor split by time."
        )
    for wanted, what in (
        (grid.split_by == "time", "A split by time"),
        (grid.profile_weights == "recency", "Recency"),
    ):
        if wanted and not info.has_times:
            raise InputError(f"{what} needs timestamps that vary, and {info.name} has none.")
    is_single = info.has_test or grid.split_by == "time"
    filters = {name: value for name, value in asdict(info.filters).items() if getattr(grid, name) is None}
    return grid.changed(splits=1 if is_single else grid.splits or DEFAULT_SPLITS, **filters)


def default_recommenders(preset: str, filtered: Filtered) -> tuple[str, ...]:
    has_ratings = filtered.dataset.info.feedback != "clicks" and np.ptp(filtered.rows.rating) > 0
    return DEFAULT_RECOMMENDERS[preset] if has_ratings else FOR_CLICKS


def load_filtered(name: str, filters: Filters, log_counts: bool) -> Filtered:
    return apply_filters(library.load(name), filters, log_counts)


def make_plan(
    grid: Grid,
    models: Mapping[str, Any] | None = None,
    load: Callable[[str, Filters, bool], Filtered] = load_filtered,
    read: Callable[[Path], pd.DataFrame] = read_candidates,
) -> Plan:
    """A form that plans at every click passes a `load` and a `read` that remember."""
    own = [one for one in map(find_divergence, grid.divergences) if one not in BUILT_IN]
    grid = with_data_defaults(grid, library.info(grid.dataset))
    filtered = load(grid.dataset, grid.filters, grid.method.play_counts == "log")
    grid = grid.changed(recommenders=grid.recommenders or default_recommenders(grid.preset, filtered))
    check_models(grid, models or {})
    predictors = [
        one.name
        for one in grid.entries
        if one.algorithm in ALGORITHMS and ALGORITHMS[one.algorithm].predicts_ratings
    ]
    if predictors and np.ptp(filtered.rows.rating) == 0:
        raise InputError(
            f"All training ratings are equal, so {', '.join(predictors)} would learn nothing, and ties "
            f"would pass popularity off under that name. Use {', '.join(FOR_CLICKS)} or ease, or lower the "
            "rating cut."
        )
    offers = {one.name: read(Path(one.file)) for one in grid.entries if one.file}
    code = [*(models or {}).values(), *(function for one in own for function in (one.term, one.finish))]
    plan = Plan(grid, filtered, offers, tuple(map(code_digest, code)))
    return replace(plan, grid=grid.changed(sample=None)) if (grid.sample or 0) >= len(plan.users) else plan


def check_models(grid: Grid, models: Mapping[str, Any]) -> None:
    for one in grid.entries:
        if one.algorithm == FROM_PYTHON:
            if one.name not in models:
                raise InputError(
                    f"{one.name} is a model from Python. Pass it as calibcore.run(..., models=...)."
                )
            check_model(one.name, models[one.name])
