"""Traits of each user's training profile."""

import numpy as np

from calibcore.ragged import Array, Ragged


def traits(train: Ragged) -> dict[str, Array]:
    """A value per user; NaN for one without training ratings.

    inconsistency: the mean of |rating − the item's mean rating| (Mansoury et al.).
    entropy: of the user's rating values, in bits.
    popularity: the mean share of all users who rated the user's items.
    """
    size = train.lengths
    counts = np.bincount(train.index)
    item_mean = np.bincount(train.index, train.value) / np.maximum(counts, 1)
    totals = {
        "inconsistency": train.row_sums(np.abs(train.value - item_mean[train.index])),
        "entropy": _surprisal(train),
        "popularity": train.row_sums(counts[train.index] / np.count_nonzero(size)),
    }
    return {"size": size} | {name: total / np.where(size, size, np.nan) for name, total in totals.items()}


def _surprisal(train: Ragged) -> Array:
    levels = np.unique(train.value)
    cells = train.rows.astype(np.int64) * len(levels) + np.searchsorted(levels, train.value)
    cells, counts = np.unique(cells, return_counts=True)
    users = cells // len(levels)
    return np.bincount(users, counts * np.log2(train.lengths[users] / counts), minlength=len(train))
