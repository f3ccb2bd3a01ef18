"""What metrics know of a split's training rows."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from types import MappingProxyType

import numpy as np

from calibcore.calibration.distributions import distributions
from calibcore.calibration.items import POPULARITY_CLASSES, popularity_classes
from calibcore.ragged import Array, Ragged


@dataclass(frozen=True)
class Catalogue:
    """The items and the users of one split, each at its key."""

    histories: Ragged  # a row per user: their training items, with ratings as values
    classes: Ragged  # a row per item; values are p(g|i)
    user_ids: Array
    item_ids: Array

    @cached_property
    def counts(self) -> Array:
        """Of each item: its number of training users."""
        return np.bincount(self.histories.index, minlength=len(self.classes))

    @cached_property
    def counts_by_id(self) -> Mapping[str, int]:
        """Of the items that the run knows by id."""
        counted = zip(self.item_ids, self.counts.tolist(), strict=False)
        return MappingProxyType({item: count for item, count in counted if isinstance(item, str)})

    @cached_property
    def n_users(self) -> int:
        """Those who have a training row."""
        return int(np.count_nonzero(self.histories.lengths))

    @cached_property
    def tiers(self) -> Ragged:
        """A row per item, which holds its place in `POPULARITY_CLASSES`."""
        return popularity_classes(self.counts)

    @cached_property
    def profile_tiers(self) -> Array:
        """Users × `POPULARITY_CLASSES`: the share of a user's ratings that goes to each."""
        liked = self.histories.with_values(np.maximum(self.histories.value, 0))
        return distributions(liked, self.tiers, len(POPULARITY_CLASSES), False)

    @cached_property
    def profile_counts(self) -> Array:
        """Of each user: the mean count of their training items."""
        return self.profile_means(self.counts)

    def profile_means(self, of_items: Array) -> Array:
        """For each user, the mean over their training items of a value that each item has."""
        histories = self.histories
        return histories.row_sums(of_items[histories.index]) / np.maximum(histories.lengths, 1)
