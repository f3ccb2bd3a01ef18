"""A cleaned dataset. Ids are text here, and positions in `user_ids` and `item_ids` everywhere else."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Literal, Self

import numpy as np

from calibcore.ragged import Array, Ragged

if TYPE_CHECKING:  # the light install has no pandas, and needs `Rows`
    import pandas as pd

Feedback = Literal["ratings", "plays", "clicks"]


@dataclass(frozen=True)
class Rows:
    """Interactions, sorted by user, item and time. Only a dataset's `events` have a pair more than once."""

    user: Array  # int32
    item: Array  # int32
    rating: Array  # float64: stars, summed play counts, or summed clicks
    time: Array | None  # float64 seconds since 1970

    def __len__(self) -> int:
        return len(self.user)

    def where(self, keep: Array) -> Self:
        """The rows that `keep` marks."""
        if keep.all():
            return self
        time = None if self.time is None else self.time[keep]
        return type(self)(self.user[keep], self.item[keep], self.rating[keep], time)

    @property
    def pairs(self) -> Array:
        """A number for each row's user and item."""
        return self.user.astype(np.int64) << 32 | self.item

    def also_in(self, other: "Rows") -> Array:
        """Mark the rows whose user and item `other` has too."""
        mine = self.pairs
        theirs = other.pairs
        return np.append(theirs, -1)[np.searchsorted(theirs, mine)] == mine

    def merged(self, add_up: bool) -> Self:
        """One row for each user and item: the latest rating, or the sum of counts at their latest time."""
        is_last = np.ones(len(self), dtype=bool)
        is_last[:-1] = (self.user[1:] != self.user[:-1]) | (self.item[1:] != self.item[:-1])
        if is_last.all():
            return self
        latest = self.where(is_last)
        if not add_up:
            return latest
        return replace(latest, rating=np.add.reduceat(self.rating, np.flatnonzero(np.roll(is_last, 1))))

    def by_user(self, n_users: int) -> Ragged:
        """A row of items and ratings for each user. The rows must be sorted by user."""
        return Ragged.from_sorted(self.user, self.item, self.rating, n_users)


def equal_shares(classes: Ragged) -> Ragged:
    """p(g|i) = 1/n_i for each of an item's n_i classes."""
    return classes.with_values(1 / classes.lengths[classes.rows])


@dataclass(frozen=True)
class Filters:
    """The lowest rating, profile size and item count that are kept; 0 turns a filter off.

    Users and items are dropped in turn until all that are left have enough rows, which gives the k-core.
    """

    min_rating: float
    min_user: int
    min_item: int

    @property
    def interact(self) -> bool:
        """Whether dropping an item can leave a user with too few rows."""
        return min(self.min_user, self.min_item) > 1

    @property
    def are_repeated(self) -> bool:
        return self.interact


class OnePassFilters(Filters):
    """Each applies once, so a user can end up with fewer than `min_user` rows."""

    @property
    def are_repeated(self) -> bool:
        return False


@dataclass(frozen=True)
class Step:
    """What is left after one step of cleaning or filtering."""

    label: str
    users: int
    items: int
    rows: int


def steps_table(steps: Sequence[Step]) -> str:
    """The counts after each step, as text for a terminal."""
    lines = [f"{step.label:<30}{step.users:>11,}{step.items:>11,}{step.rows:>13,}" for step in steps]
    return "\n".join([f"{'':<30}{'users':>11}{'items':>11}{'rows':>13}", *lines])


@dataclass(frozen=True)
class DatasetInfo:
    """What is known of a dataset without loading its rows."""

    name: str
    fingerprint: str  # of the cleaned content, so neither row order nor file format changes it
    feedback: Feedback
    filters: Filters  # the defaults that fit this data
    cleaning: tuple[Step, ...]  # from the rows as read to the cleaned rows
    has_times: bool  # timestamps exist and vary
    has_test: bool
    notes: tuple[str, ...] = ()
    publisher: str | None = None  # the catalogue's key for the files that it came from
    attributes: tuple[tuple[str, str], ...] | None = None  # each item attribute's name and digest, if known


@dataclass(frozen=True)
class Dataset:
    """Cleaned interactions, with their users and their items' classes."""

    info: DatasetInfo
    user_ids: "pd.Index"  # text, in id order
    item_ids: "pd.Index"  # text, in id order: every item that is listed or rated
    titles: "pd.Index"  # one per item; its id where it has no title
    class_names: tuple[str, ...]  # sorted
    item_classes: Ragged  # a row per item, ascending; its values add up to 1
    ratings: Rows
    test: Rows | None  # the user's own test set; `ratings` is then the training set
    user_attributes: "pd.DataFrame"  # a row per user, a text column per attribute
    events: Rows | None = None  # `ratings` before duplicates were merged, if it had any and they have times
    item_attributes: Mapping[str, tuple[tuple[str, ...], Ragged]] = field(
        default_factory=dict
    )  # other classes

    @property
    def adds_up(self) -> bool:
        """Whether a row holds a count."""
        return self.info.feedback != "ratings"
