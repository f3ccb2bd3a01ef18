"""The ways to mark some of each user's rows as held out. All rows here are sorted by user."""

import numpy as np

from calibcore.datasets.model import Rows
from calibcore.ragged import Array


def shuffled_within(users: Array, random: np.random.Generator) -> Array:
    """An order of the rows that keeps each user's together, and shuffles them."""
    return np.argsort(users.astype(np.int64) << 32 | random.permutation(len(users)))


def in_fold(users: Array, random: np.random.Generator, fold: int, n_folds: int) -> Array:
    """Deal each user's shuffled rows to the folds in turn, and mark those of one `fold`, from 0."""
    is_held_out = np.empty(len(users), dtype=bool)
    is_held_out[shuffled_within(users, random)] = np.arange(len(users)) % n_folds == fold
    return is_held_out


def share_of(sizes: Array, share: float) -> Array:
    """Rounded down, but at least one."""
    return np.maximum(1, np.floor(share * sizes + 1e-9))  # 0.29 × 100 is 28.999… in floating point


def last_of_each_user(users: Array, order: Array, share: float, spared: int) -> Array:
    """Mark the `share` of each user's rows that come last in `order`, but never their first `spared`."""
    sizes = np.bincount(users)
    first_held_out = np.cumsum(sizes) - np.minimum(share_of(sizes, share), sizes - spared)
    is_held_out = np.empty(len(users), dtype=bool)
    is_held_out[order] = np.arange(len(users)) >= first_held_out[users]
    return is_held_out


def start_of_latest(times: Array, share: float) -> float:
    """The moment at which the latest `share` of the `times` begin."""
    first = len(times) - int(share_of(np.array(len(times)), share))
    return float(np.partition(times, first)[first])


def newest_item_of_each_user(events: Rows, random: np.random.Generator, spared: int) -> Array:
    """Mark every event of the item that each user came to last. Chance decides among items of one moment."""
    assert events.time is not None
    is_first = np.diff(events.pairs, prepend=-1) != 0
    users = events.user[is_first]
    order = np.lexsort((random.permutation(len(users)), events.time[is_first], users))
    return last_of_each_user(users, order, 0, spared)[np.cumsum(is_first) - 1]
