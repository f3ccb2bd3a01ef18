"""A block of users' lists, as metrics see them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from calibcore.calibration.items import Items
from calibcore.calibration.problem import NO_PICK, Problem
from calibcore.ragged import Array, Ragged


@dataclass(frozen=True)
class Lists:
    """Each user's list under each of some configurations, to be measured at each of `cutoffs`."""

    users: Array  # their keys
    problem: Problem
    picks: Array  # users × configurations × positions
    test: Ragged  # a row per user
    known: Items
    cutoffs: Array  # ascending numbers of items

    @cached_property
    def entries(self) -> Array:
        """Like `picks`: places among all the block's candidates. Past a list's end they mean nothing."""
        return self.problem.start[:-1, None, None] + self.picks

    @cached_property
    def items(self) -> Array:
        """The item of each of `entries`."""
        return self.problem.item[self.entries]

    @cached_property
    def is_item(self) -> Array:
        """Like `picks`: false past a list's end."""
        return self.picks != NO_PICK

    @cached_property
    def lengths(self) -> Array:
        """Users × configurations × cut-offs: the number of items up to there."""
        return np.minimum(self.cutoffs, self.is_item.sum(axis=2, keepdims=True))

    def at_cutoffs(self, of_prefixes: Array) -> Array:
        """From a value for each position. A short list keeps its last one, and an empty list has none."""
        values = np.take_along_axis(of_prefixes, self.lengths - 1, axis=2)
        return np.where(self.lengths > 0, values, np.nan)

    def means_of(self, of_items: Array) -> Array:
        """Up to each cut-off, the mean over a list's items of a value that each item has."""
        return self.at_cutoffs(of_items[self.items].cumsum(axis=2)) / self.lengths
