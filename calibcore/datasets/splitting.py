"""Dividing a filtered dataset into training, validation and test rows."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from calibcore.datasets.filtering import below_cut, kept_and_peeled
from calibcore.datasets.holding_out import (
    in_fold,
    last_of_each_user,
    newest_item_of_each_user,
    shuffled_within,
    start_of_latest,
)
from calibcore.datasets.model import Dataset, DatasetInfo, Filters, Rows
from calibcore.datasets.unclassed import without_unclassed
from calibcore.errors import InputError
from calibcore.ragged import Array, Ragged

SplitBy = Literal["random", "time", "date", "leave-one-out", "k-fold"]


class Barring(NamedTuple):
    """Which of a user's own items are never recommended to them."""

    seen: bool
    disliked: bool
    set_aside: bool = False  # a validation set is neither trained nor measured on


@dataclass(frozen=True)
class Holdout:
    """How test rows are chosen, and which of them can be hits."""

    by: SplitBy | Literal["nothing"]
    share: float
    seed: int
    date: float | None  # seconds since 1970; None for the moment after which `share` of the rows come
    min_hit: float
    barring: Barring
    log_counts: bool
    folds: int = 0
    validation_share: float = 0.0  # of the rows that the test rows leave
    on_validation: bool = False  # the validation rows take the place of the test rows


class _Parts(NamedTuple):
    train: Rows
    held_out: Rows
    disliked: Rows
    earlier: Rows  # the kept rows or events behind `train`, which can be divided again
    earlier_disliked: Rows


class Dropped(NamedTuple):
    """Held-out rows that are no test of a recommender."""

    disliked: int = 0
    barred: int = 0  # the user's history has the item, so it would never be recommended


@dataclass(frozen=True)
class Split:
    """Each table has a row for every user of the dataset, empty for those filtered out."""

    number: int
    users: Array  # those that the filters keep
    train: Ragged
    train_time: Array | None  # one for each entry of `train`
    test: Ragged  # every entry is a hit when it is recommended
    disliked: Ragged  # rated below the cut by then; under `Barring.set_aside`, all else that is barred
    n_items: int
    dropped: Dropped = Dropped()  # noqa: RUF009

    @cached_property
    def item_counts(self) -> Array:
        return np.bincount(self.train.index, minlength=self.n_items)

    def barred(self, barring: Barring) -> Ragged:
        """The items that each user may never be recommended."""
        bars_others = barring.disliked or barring.set_aside
        if not barring.seen:
            return self.disliked.where(np.full(len(self.disliked.index), bars_others))
        if not bars_others or not len(self.disliked.index):
            return self.train
        train, disliked = (
            table.with_values(np.ones(len(table.index))).matrix(self.n_items)
            for table in (self.train, self.disliked)
        )
        both = train + disliked
        return Ragged(both.indptr, both.indices, both.data)


@dataclass(frozen=True)
class Filtered:
    """A dataset after the filters, ready to be split."""

    dataset: Dataset
    filters: Filters
    users: Array
    rows: Rows
    disliked: Rows  # of `users`
    is_peeled: bool  # the k-core has fewer rows than one pass of the filters leaves

    def split(self, number: int, holdout: Holdout) -> Split:
        """The split with this `number`. Held-out rows that could be no hit are dropped and counted."""
        parts = self._test_parts(number, holdout)
        train = parts.train
        if holdout.validation_share:
            validated = self._validation_parts(parts, number, holdout)
            train = validated.train
            parts = validated if holdout.on_validation else parts
        test = parts.held_out
        disliked = _set_aside(parts, train, holdout.barring) if holdout.barring.set_aside else parts.disliked
        is_liked = is_hit(test.rating, holdout.min_hit) & ~below_cut(test, self.filters)
        is_barred = np.zeros(len(test), dtype=bool)
        if self._may_repeat(holdout):
            is_barred |= test.also_in(parts.train) & holdout.barring.seen
            is_barred |= test.also_in(parts.disliked) & holdout.barring.disliked
        dropped = Dropped(int(np.count_nonzero(~is_liked)), int(np.count_nonzero(is_liked & is_barred)))
        test = test.where(is_liked & ~is_barred)
        if holdout.log_counts and self.dataset.adds_up:
            train = _logged(train)
            test = _logged(test)
        n_users = len(self.dataset.user_ids)
        return Split(
            number,
            self.users_of(holdout),
            train.by_user(n_users),
            train.time,
            test.by_user(n_users),
            disliked.by_user(n_users),
            len(self.dataset.item_ids),
            dropped,
        )

    def users_of(self, holdout: Holdout) -> Array:
        """A run on validation rows knows nothing of those who are only in the dataset's own test set."""
        return np.unique(self.rows.user) if holdout.on_validation and self.dataset.test else self.users

    def may_drop_test_rows(self, holdout: Holdout) -> bool:
        """False if every held-out row is sure to be a hit, whichever rows are held out."""
        test = self.rows if holdout.on_validation else self.dataset.test or self.rows
        is_liked = is_hit(test.rating, holdout.min_hit) & ~below_cut(test, self.filters)
        return not is_liked.all() or self._may_repeat(holdout)

    @cached_property
    def repeated_share(self) -> float:
        """The share of the user's own test set that their training set has too."""
        test = self.dataset.test
        return float(test.also_in(self.dataset.ratings).mean()) if test else 0.0

    @property
    def times(self) -> Array:
        """Of every event that the filters keep."""
        times = self._events[0].time
        assert times is not None
        return times

    def cut_off(self, holdout: Holdout) -> float:
        """The first moment of the test period under a split by date."""
        return start_of_latest(self.times, holdout.share) if holdout.date is None else holdout.date

    def _may_repeat(self, holdout: Holdout) -> bool:
        if self._is_by_time(holdout) and self.dataset.events is not None:
            return True
        return not holdout.on_validation and self.repeated_share > 0

    def _is_by_time(self, holdout: Holdout) -> bool:
        return holdout.by in ("time", "date") or (
            holdout.by == "leave-one-out" and self.dataset.info.has_times
        )

    @cached_property
    def _events(self) -> tuple[Rows, Rows]:
        """`rows` and `disliked`, with a row for each time that a user came back to an item."""
        if (events := self.dataset.events) is None:
            return self.rows, self.disliked
        return events.where(events.also_in(self.rows)), events.where(events.also_in(self.disliked))

    def _test_parts(self, number: int, holdout: Holdout) -> _Parts:
        log = self._events if self._is_by_time(holdout) else (self.rows, self.disliked)
        if self.dataset.test is not None:
            return _Parts(self.rows, self.dataset.test, self.disliked, *log)
        if holdout.by == "nothing":
            return _divided(self.rows, self.disliked, np.zeros(len(self.rows), dtype=bool))
        if holdout.by == "k-fold":
            dealing = np.random.default_rng([holdout.seed, 0])  # the same for every fold
            return _divided(*log, in_fold(self.rows.user, dealing, number - 1, holdout.folds))
        return self._parts(*log, holdout, np.random.default_rng([holdout.seed, number]), spared=0)

    def _validation_parts(self, tested: _Parts, number: int, holdout: Holdout) -> _Parts:
        """What the test rows leave is divided in the same way, but nobody gives up their only row."""
        again = replace(holdout, share=holdout.validation_share, date=None)
        random = np.random.default_rng([holdout.seed, number, 1])
        return self._parts(tested.earlier, tested.earlier_disliked, again, random, spared=1)

    def _parts(
        self, kept: Rows, disliked: Rows, holdout: Holdout, random: np.random.Generator, spared: int
    ) -> _Parts:
        share = 0 if holdout.by == "leave-one-out" else holdout.share
        if not self._is_by_time(holdout) or not len(kept):
            order = shuffled_within(kept.user, random)
            return _divided(kept, disliked, last_of_each_user(kept.user, order, share, spared))
        assert kept.time is not None
        cut_offs = np.full(len(self.dataset.user_ids), np.inf)
        if holdout.by == "date":
            cut_offs[:] = start_of_latest(kept.time, share) if holdout.date is None else holdout.date
            is_held_out = kept.time >= cut_offs[kept.user]
        else:
            if holdout.by == "time":
                is_held_out = last_of_each_user(kept.user, np.lexsort((kept.time, kept.user)), share, spared)
            else:
                is_held_out = newest_item_of_each_user(kept, random, spared)
            np.minimum.at(cut_offs, kept.user[is_held_out], kept.time[is_held_out])

        # Events are split before duplicates are merged, so training knows only what had happened by then.
        earlier = kept.where(~is_held_out & (kept.time <= cut_offs[kept.user]))
        disliked = disliked.where(disliked.time < cut_offs[disliked.user])
        known = _joined(earlier, disliked).merged(self.dataset.adds_up)
        held_out = kept.where(is_held_out).merged(self.dataset.adds_up)
        is_disliked = below_cut(known, self.filters)
        return _Parts(known.where(~is_disliked), held_out, known.where(is_disliked), earlier, disliked)


def _divided(kept: Rows, disliked: Rows, is_held_out: Array) -> _Parts:
    train = kept.where(~is_held_out)
    return _Parts(train, kept.where(is_held_out), disliked, train, disliked)


def _set_aside(tested: _Parts, train: Rows, barring: Barring) -> Rows:
    """What is barred beside `train`, so that a validation set changes nothing in what may be recommended."""
    validation = tested.train.where(~tested.train.also_in(train) & barring.seen)
    return _joined(validation, tested.disliked.where(np.full(len(tested.disliked), barring.disliked)))


def apply_filters(dataset: Dataset, filters: Filters, drop_unclassed: bool = False) -> Filtered:
    """The rows that pass `filters`. Raises InputError if none does."""
    if drop_unclassed:
        dataset = without_unclassed(dataset)
    everything = dataset.ratings
    keep, is_peeled = kept_and_peeled(everything, filters)
    rows = everything.where(keep)
    if not len(rows):
        once = " Or apply each only once (--method filtering=once)." if is_peeled else ""
        raise InputError(
            f"The filters (rating at least {filters.min_rating:g}, users with {filters.min_user} rows, items "
            f"with {filters.min_item}) leave no rows of {dataset.info.name}. Lower them; 0 turns one off."
            + once
        )
    is_kept_user = np.bincount(rows.user, minlength=len(dataset.user_ids)) > 0
    if dataset.test:
        is_kept_user[dataset.test.user] = True
    disliked = everything.where(below_cut(everything, filters) & is_kept_user[everything.user])
    return Filtered(dataset, filters, np.flatnonzero(is_kept_user), rows, disliked, is_peeled)


def may_split_often(split_by: str, info: DatasetInfo) -> bool:
    """Whether chance picks the test rows, so that there can be several splits."""
    is_by_chance = split_by in ("random", "k-fold") or (split_by == "leave-one-out" and not info.has_times)
    return is_by_chance and not info.has_test


def is_hit(ratings: Array, min_hit: float) -> Array:
    """Mark the held-out ratings that say that the user liked the item."""
    return (ratings > 0) & (ratings >= min_hit)


def _logged(rows: Rows) -> Rows:
    return replace(rows, rating=np.log1p(rows.rating))


def _joined(first: Rows, second: Rows) -> Rows:
    """Of rows that have no user and item in common."""
    places = np.searchsorted(first.pairs, second.pairs)
    columns = {
        name: None if column is None else np.insert(column, places, getattr(second, name))
        for name, column in vars(first).items()
    }
    return replace(first, **columns)  # type: ignore[arg-type]
