"""From a grid to a plan: the defaults that fit the data, and the checks against it."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from calibcore.calibration.distributions import SECONDS_A_DAY
from calibcore.calibration.divergences import BUILT_IN, find_divergence
from calibcore.calibration.items import Items
from calibcore.datasets import library
from calibcore.datasets.defaults import usual_cut
from calibcore.datasets.filtering import filter_steps
from calibcore.datasets.importer.targets import numbered_targets, read_targets
from calibcore.datasets.model import Dataset, DatasetInfo, Filters, Step
from calibcore.datasets.splitting import Filtered, Holdout, Split, apply_filters, may_split_often
from calibcore.errors import InputError
from calibcore.experiment.attributes import column_of
from calibcore.experiment.entries import FROM_PYTHON
from calibcore.experiment.fingerprints import digest
from calibcore.experiment.grid import Grid
from calibcore.experiment.presets import DEFAULT_RECOMMENDERS
from calibcore.metrics.own import require_defined
from calibcore.planning import hand_outs
from calibcore.planning.items import attributes_of, items_of
from calibcore.planning.offers import Read, read_file, read_offers
from calibcore.planning.reuse_keys import ReuseKeys
from calibcore.ragged import Array, Ragged
from calibcore.recommenders.plugins import check_model
from calibcore.recommenders.registry import ALGORITHMS, FOR_CLICKS
from calibcore.rerankers.own import requested
from calibcore.storage.manifest import Keys

DEFAULT_SPLITS = 3
DEFAULT_FOLDS = 5
TELLING_REPEATS = 0.05  # of a test set; from here on it matters whether repeats are allowed

Load = Callable[[str, Filters, bool], Filtered]


@dataclass(frozen=True)
class Plan:
    """A grid together with the data that it will run on."""

    grid: Grid  # with every default filled in
    filtered: Filtered
    offers: Mapping[str, pd.DataFrame] = field(default_factory=dict)  # candidates files, by recommender

    @property
    def dataset(self) -> Dataset:
        return self.filtered.dataset

    @cached_property
    def users(self) -> Array:
        return self.filtered.users_of(self.holdout)

    @property
    def holdout(self) -> Holdout:
        return self.grid.holdout(self.dataset.info.feedback)

    @property
    def cut_off(self) -> float | None:
        """The first moment of the test period, if the rows are split by date."""
        is_by_date = self.grid.split_by == "date" and not self.dataset.info.has_test
        return self.filtered.cut_off(self.holdout) if is_by_date else None

    @property
    def training_share(self) -> float:
        """About what share of the filtered rows a model trains on."""
        grid = self.grid
        test = 1 / len(grid.split_numbers) if grid.split_by == "k-fold" else grid.test_share
        validation = grid.validation_share
        if grid.split_by == "leave-one-out":
            test = min(len(self.users) / len(self.filtered.rows), 0.5)
            validation = test if validation else 0
        return (1 if self.dataset.test else 1 - test) * (1 - validation)

    def split(self, number: int) -> Split:
        """The split with this `number`, from 1."""
        return self.filtered.split(number, self.holdout)

    @cached_property
    def targets(self) -> pd.DataFrame | None:
        """The user's own table of them."""
        return read_targets(Path(self.grid.targets)) if self.grid.targets else None

    @cached_property
    def target_digest(self) -> str | None:
        return None if self.targets is None else _digest_of(self.targets)

    def targets_of(self, items: Items) -> Ragged | None:
        """A row of classes and shares for every user of the dataset, from the user's own table."""
        if self.targets is None:
            return None
        return numbered_targets(self.targets, self.dataset.user_ids, items.class_number)

    @cached_property
    def item_ids(self) -> pd.Index:
        """The dataset's items, then the candidates that it does not know, unless those are dropped."""
        known = self.dataset.item_ids
        if not self.grid.list_settings.holds_unclassed:
            return known
        offered = known.append([offer["item"].cat.categories for offer in self.offers.values()])
        return known.append(offered.difference(known))

    @cached_property
    def sampled(self) -> Array:
        if not self.grid.sample:
            return self.users
        return np.sort(np.random.default_rng(self.grid.seed).permutation(self.users)[: self.grid.sample])

    @cached_property
    def steps(self) -> list[Step]:
        """What is left after each step of cleaning and filtering."""
        return [*self.dataset.info.cleaning, *filter_steps(self.dataset, self.grid.filters)]

    @cached_property
    def may_drop_test_rows(self) -> bool:
        return self.filtered.may_drop_test_rows(self.holdout)

    @property
    def reuse(self) -> ReuseKeys:
        return ReuseKeys(self.grid, self.filtered, self.holdout, self.may_drop_test_rows)

    @cached_property
    def offer_digests(self) -> list[str]:
        return list(map(_digest_of, self.offers.values()))

    @cached_property
    def keys(self) -> Keys:
        grid = self.grid
        built_in = [one for one in grid.entries if one.algorithm in ALGORITHMS]
        own = [one for one in map(find_divergence, grid.divergences) if one not in BUILT_IN]
        columns = (
            column_of(self.dataset, name, isinstance(grid.calibrate_on, str)) for name in grid.attribute_names
        )
        digests = dict(self.dataset.info.attributes or ())
        tables = [*self.offer_digests, self.target_digest, *(digests[name] for name in columns if name)]
        return Keys(
            identity=digest(
                grid.essence, self.dataset.info.fingerprint, tables, [one.probed() for one in own]
            ),
            split_keys=[self.reuse.split_key(number) for number in grid.split_numbers],
            candidates_keys=[
                {one.name: self.reuse.candidates_key(number, one) for one in built_in}
                for number in grid.split_numbers
            ],
            fit_keys=[
                {one.name: self.reuse.fit_key(number, one) for one in built_in}
                for number in grid.split_numbers
            ],
        )


def _digest_of(table: pd.DataFrame) -> str:
    return digest(pd.util.hash_pandas_object(table).to_numpy().tobytes())


def with_data_defaults(grid: Grid, info: DatasetInfo) -> Grid:
    """Fill in the filters and the number of splits, and refuse what this dataset cannot do."""
    if info.has_test and grid.split_by == "k-fold":
        raise InputError(f"{info.name} comes with its own test set, so it has no folds.")
    splits_again = grid.split_by != "random" and not grid.validation_share
    if info.has_test and (grid.min_user or grid.min_item or grid.split_date or splits_again):
        raise InputError(
            f"{info.name} comes with its own test set, so it is not split again, and of the filters only the "
            "rating cut applies."
        )
    for wanted, what in (
        (grid.split_by in ("time", "date"), f"A split by {grid.split_by}"),
        (grid.profile_weights == "recency", "Recency"),
        (grid.profile_settings.needs_times, "Telling a user's latest items"),
    ):
        if wanted and not info.has_times:
            raise InputError(f"{what} needs timestamps that vary, and {info.name} has none.")
    if grid.is_on_validation and not grid.validation_share:
        raise InputError(
            "There are no validation rows to measure on. Set a share of the training rows aside for them "
            "(--validation-share), such as 0.1."
        )
    n_splits = (grid.splits or default_splits(grid.split_by)) if may_split_often(grid.split_by, info) else 1
    filters = {name: value for name, value in asdict(info.filters).items() if getattr(grid, name) is None}
    return grid.changed(splits=1 if grid.is_audit else n_splits, **filters)


def default_splits(split_by: str) -> int:
    """Their number, where there can be several."""
    return DEFAULT_FOLDS if split_by == "k-fold" else DEFAULT_SPLITS


def default_min_hit(filtered: Filtered) -> float:
    """Where the default filters give up the rating cut to keep users, it still decides what a hit is."""
    info = filtered.dataset.info
    if info.feedback != "ratings" or info.has_test or info.filters.min_rating or filtered.filters.min_rating:
        return 0.0
    return usual_cut(filtered.rows, info.feedback)


def _repeats(grid: Grid, filtered: Filtered) -> str:
    if grid.repeats is None and not grid.is_on_validation and filtered.repeated_share >= TELLING_REPEATS:
        raise InputError(
            f"{filtered.repeated_share:.0%} of the test set's pairs of user and item are in the training set "
            "too, which can be read in two ways. If users come back to items and you recommend those again, "
            "allow repeats (--repeats allow): seen items are then candidates and hits. If you never "
            "recommend a seen item, say so (--repeats never): those test rows are then dropped."
        )
    return grid.repeats or "never"


def _check_cut_off(plan: Plan, cut_off: float) -> None:
    times = plan.filtered.times
    if not times.min() < cut_off <= times.max():
        first, last = (pd.Timestamp(moment, unit="s") for moment in (times.min(), times.max()))
        raise InputError(
            f"A split at {pd.Timestamp(cut_off, unit='s')} leaves nothing to train on or nothing to test: "
            f"the rows run from {first} to {last}. Choose a date between those (--split-date)."
        )


def _check_times_span(plan: Plan) -> None:
    """Times that count days or steps are read as seconds, among which nothing is recent."""
    seconds = np.ptp(plan.filtered.times)
    if seconds < plan.grid.half_life_days * SECONDS_A_DAY / 1000:
        raise InputError(
            f"The times of {plan.grid.dataset} span {seconds:,.0f} seconds, so with a half-life of "
            f"{plan.grid.half_life_days:g} days recency would weigh all items alike. Give dates or Unix "
            "times, or a shorter half-life (--half-life-days)."
        )


def default_recommenders(preset: str, filtered: Filtered) -> tuple[str, ...]:
    """The preset's, unless the data has no ratings for a predictor to learn from."""
    has_ratings = filtered.dataset.info.feedback != "clicks" and np.ptp(filtered.rows.rating) > 0
    return DEFAULT_RECOMMENDERS[preset] if has_ratings else FOR_CLICKS


def load_filtered(name: str, filters: Filters, drop_unclassed: bool) -> Filtered:
    """The workspace's dataset `name`, after the filters."""
    return apply_filters(library.load(name), filters, drop_unclassed)


def first_items(plan: Plan) -> Items:
    """The items as the plan's first split has them."""
    split = plan.split(1)
    return items_of(attributes_of(plan.dataset, split, plan.grid), split, plan.grid)


def make_plan(
    grid: Grid,
    models: Mapping[str, Any] | None = None,
    load: Load = load_filtered,
    read: Read = read_file,
    find_items: Callable[[Plan], Items] = first_items,
) -> Plan:
    """A form that plans at every click passes a `load`, a `read` and a `find_items` that remember."""
    grid, offers = read_offers(grid, read)
    return plan_as_set(hand_outs.applied(grid, offers, load), models, load, offers, find_items)


def plan_as_set(
    grid: Grid,
    models: Mapping[str, Any] | None = None,
    load: Load = load_filtered,
    offers: Mapping[str, pd.DataFrame] | None = None,
    find_items: Callable[[Plan], Items] = first_items,
) -> Plan:
    """The plan of a grid whose splits are settled, as those of a run that has begun are."""
    for name in grid.used_divergences:
        find_divergence(name)
    require_defined(grid.metrics, grid.is_audit)
    grid = with_data_defaults(grid, library.info(grid.dataset))
    filtered = load(grid.dataset, grid.filters, not grid.list_settings.holds_unclassed)
    grid = grid.changed(
        recommenders=grid.recommenders or default_recommenders(grid.preset, filtered),
        min_hit=default_min_hit(filtered) if grid.min_hit is None else grid.min_hit,
        repeats=_repeats(grid, filtered),
        sample=grid.sample if (grid.sample or 0) < len(filtered.users) else None,
    )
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
    plan = Plan(grid, filtered, read_offers(grid)[1] if offers is None else offers)
    if grid.profile_weights == "recency":
        _check_times_span(plan)
    if (cut_off := plan.cut_off) is not None:
        _check_cut_off(plan, cut_off)
    _check_against_classes(plan, find_items)
    return plan


def _check_against_classes(plan: Plan, find_items: Callable[[Plan], Items]) -> None:
    """The classes are made only where a setting rests on them, as that takes a split."""
    grid = plan.grid
    for name in grid.attribute_names:
        column_of(plan.dataset, name, is_alone=False)
    choosy = [name for name in grid.used_tradeoffs if grid.reranker(name).may_be_unsuited]
    if not (choosy or grid.has_rules or grid.targets or isinstance(grid.blend_with, dict)):
        return
    items = find_items(plan)
    for name in choosy:
        grid.require_suited(name, items)
    plan.targets_of(items)
    if not grid.rules_for(plan.item_ids, items).blocked and grid.blocked:
        raise InputError(
            f"None of the blocked items, such as {grid.blocked[0]}, is among those of {grid.dataset}."
        )


def check_functions(grid: Grid, functions: Mapping[str, Any]) -> None:
    """Raise InputError unless `functions` has a usable one for each of the grid's re-rankers from Python."""
    for name in (name for name, variant in grid.variants.items() if variant.is_own):
        if name not in functions:
            raise InputError(
                f"{name} is a re-ranker from Python. Pass it as calibcore.run(..., rerankers=...)."
            )
        requested(name, functions[name])


def check_models(grid: Grid, models: Mapping[str, Any]) -> None:
    """Raise InputError unless `models` has a usable one for each of the grid's models from Python."""
    for one in grid.entries:
        if one.algorithm == FROM_PYTHON:
            if one.name not in models:
                raise InputError(
                    f"{one.name} is a model from Python. Pass it as calibcore.run(..., models=...)."
                )
            check_model(one.name, models[one.name])
