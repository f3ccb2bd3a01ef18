"""What a recommender is given, and what it gives back."""

from collections.abc import Callable, Sized
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from calibcore.ragged import Array, Ragged


@dataclass(frozen=True)
class Training:
    """Training ratings, renumbered so that every user and item has at least one."""

    by_user: Ragged
    users: Array  # their numbers in the dataset, ascending
    items: Array

    @classmethod
    def of(cls, train: Ragged) -> Self:
        """From a row of ratings for each of the dataset's users."""
        users = np.flatnonzero(train.lengths)
        is_rated = np.bincount(train.index) > 0
        renumbered = (np.cumsum(is_rated) - 1)[train.index]
        by_user = Ragged.from_lengths(train.lengths[users], renumbered, train.value)
        return cls(by_user, users, np.flatnonzero(is_rated))

    def renumbered(self, table: Ragged) -> Ragged:
        """`table` with its items in this numbering, and without those that have no training rating."""
        numbers = np.full(max(self.items[-1], table.index.max(initial=0)) + 1, -1, dtype=np.int32)
        numbers[self.items] = np.arange(self.n_items)
        return Ragged(table.start, numbers[table.index], table.value).where(numbers[table.index] >= 0)

    @property
    def n_users(self) -> int:
        return len(self.users)

    @property
    def n_items(self) -> int:
        return len(self.items)

    @cached_property
    def by_item(self) -> Ragged:
        return self.by_user.transposed(self.n_items)

    @cached_property
    def item_counts(self) -> Array:
        return np.bincount(self.by_user.index)

    @cached_property
    def mean(self) -> float:
        return float(self.by_user.value.mean())

    @cached_property
    def appearance(self) -> Array:
        """Each item's rank by first appearance. Surprise numbers items so, and draws its random start so."""
        first = np.full(self.n_items, len(self.by_user.index))
        np.minimum.at(first, self.by_user.index, np.arange(len(self.by_user.index)))
        return ranks(first)


class Factors(NamedTuple):
    """A row for each user and for each item. A score is the product of two rows, in double precision."""

    users: Array
    items: Array

    def of_users(self, users: Array) -> "Factors":
        """With only these `users`."""
        return Factors(self.users[users], self.items)

    def scores(self, users: Array) -> Array:
        """These `users` × all items."""
        return np.matmul(self.users[users], self.items.T, dtype=np.float64)


@dataclass(frozen=True)
class Scorer:
    """A fitted model: `scores(users)` is users × all items; `by_item`, it is items × all users."""

    scores: Callable[[Array], Array]
    by_item: bool = False
    factors: Factors | None = None  # if the scores are their product, which can be taken in any pieces


def new_tile(rows: Sized, columns: Sized) -> Array:
    """Room for scores. NumPy asks for large pages, which are far quicker to touch than a kernel's own."""
    return np.empty((len(rows), len(columns)))


def ranks(keys: Array) -> Array:
    """The place of each key in a stable ascending sort."""
    places = np.empty(len(keys), dtype=np.int32)
    places[np.argsort(keys, kind="stable")] = np.arange(len(keys))
    return places


def row_means(table: Ragged) -> Array:
    """The mean value of each row. None may be empty."""
    return table.row_sums(table.value) / table.lengths


def factor_scorer(
    user_factors: Array, item_factors: Array, user_bias: Array | float = 0.0, item_bias: Array | float = 0.0
) -> Scorer:
    """Score by one matrix product, with any biases as two more factors."""
    factors = Factors(user_factors, item_factors)
    if np.any(user_bias) or np.any(item_bias):
        for_users = np.ones(len(user_factors))
        for_items = np.ones(len(item_factors))
        factors = Factors(
            np.column_stack([user_factors, user_bias * for_users, for_users]),
            np.column_stack([item_factors, for_items, item_bias * for_items]),
        )
    return Scorer(factors.scores, factors=factors)
