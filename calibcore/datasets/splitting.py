"""Holding out test rows for each user: at random, by time, or as the user's own file says."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from calibcore.datasets.filtering import below_cut, kept_rows
from calibcore.datasets.model import Dataset, Filters, Rows
from calibcore.errors import InputError
from calibcore.ragged import Array, Ragged


@dataclass(frozen=True)
class Split:
    """Each table has a row for every user of the dataset, empty for those filtered out."""

    number: int
    train: Ragged
    train_time: Array | None  # one for each entry of `train`
    test: Ragged
    disliked: Ragged  # rated below the cut, and known at training time
    n_items: int

    @cached_property
    def users(self) -> Array:
        return np.flatnonzero(self.train.lengths + self.test.lengths)

    @cached_property
    def item_counts(self) -> Array:
        return np.bincount(self.train.index, minlength=self.n_items)

    def barred(self, with_disliked: bool) -> Ragged:
        """The items that each user may never be recommended."""
        if not with_disliked or not len(self.disliked.index):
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
    rows: Rows
    test: Rows | None
    disliked: Rows

    def split(self, number: int, by_time: bool, test_share: float, seed: int) -> Split:
        n_users = len(self.dataset.user_ids)
        train, test, disliked = self.rows, self.test, self.disliked
        if test is None:
            if by_time:
                assert train.time is not None
                order = np.lexsort((train.time, train.user))
            else:
                order = shuffled_within(train.user, np.random.default_rng([seed, number]))
            held_out = _last_of_each_user(train.user, order, test_share)
            train, test = train.where(~held_out), train.where(held_out)
            if by_time:
                cut_off = np.full(n_users, np.inf)
                np.minimum.at(cut_off, test.user, test.time)  # type: ignore[arg-type]
                disliked = disliked.where(disliked.time < cut_off[disliked.user])
        return Split(
            number,
            train.by_user(n_users),
            train.time,
            test.by_user(n_users),
            disliked.by_user(n_users),
            len(self.dataset.item_ids),
        )


def apply_filters(dataset: Dataset, filters: Filters, log_counts: bool) -> Filtered:
    everything = dataset.ratings
    rows = everything.where(kept_rows(everything, filters))
    if not len(rows):
        raise InputError(
            f"The filters (rating at least {filters.min_rating:g}, users with {filters.min_user} rows, items "
            f"with {filters.min_item}) leave no rows of {dataset.info.name}. Lower them; 0 turns one off."
        )
    is_kept_user = np.bincount(rows.user, minlength=len(dataset.user_ids)) > 0
    disliked = everything.where(below_cut(everything, filters) & is_kept_user[everything.user])
    test = dataset.test
    if log_counts and dataset.info.feedback != "ratings":
        rows, disliked, test = _logged(rows), _logged(disliked), None if test is None else _logged(test)
    return Filtered(dataset, rows, test, disliked)


def _logged(rows: Rows) -> Rows:
    return replace(rows, rating=np.log1p(rows.rating))


def shuffled_within(users: Array, random: np.random.Generator) -> Array:
    """An order of the rows that keeps each user's together, and shuffles them."""
    return np.argsort(users.astype(np.int64) << 32 | random.permutation(len(users)))


def _last_of_each_user(users: Array, order: Array, share: float) -> Array:
    sizes = np.bincount(users)
    n_test = np.maximum(1, np.floor(share * sizes + 1e-9))  # 0.29 × 100 is 28.999… in floating point
    held_out = np.empty(len(users), dtype=bool)
    held_out[order] = np.arange(len(users)) >= (np.cumsum(sizes) - n_test)[users]
    return held_out
