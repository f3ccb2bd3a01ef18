"""A seeded, paired bootstrap over users: every column is averaged over the same resamples."""

from collections.abc import Callable

import numpy as np

from calibcore.ragged import Array

REPLICATES = 1000
_BLOCK = 4096


def replicate_means(mass: Array, values_of: Callable[[slice], Array], seed: int) -> Array:
    """Weighted means, (1 + REPLICATES) × columns. Row 0 is of the users as they are.

    `mass` is each user's weight in the mean, and `values_of(users)` gives their values times that weight.
    Users are drawn a block at a time, so memory does not grow with their number.
    """
    random = np.random.default_rng(seed)
    n_users = len(mass)
    blocks = [slice(first, min(first + _BLOCK, n_users)) for first in range(0, n_users, _BLOCK)]
    draws = random.multinomial(
        n_users, [(block.stop - block.start) / n_users for block in blocks], REPLICATES
    )
    sums = masses = np.zeros(1)
    for block, drawn in zip(blocks, draws.T, strict=True):
        size = block.stop - block.start
        counts = np.ones((1 + REPLICATES, size), np.float32)
        users = random.integers(size, size=drawn.sum(), dtype=np.uint16)
        for replicate, end in enumerate(drawn.cumsum().tolist()):
            counts[1 + replicate] = np.bincount(users[end - drawn[replicate] : end], minlength=size)
        sums = sums + counts @ values_of(block).astype(np.float32, copy=False)
        masses = masses + counts @ mass[block].astype(np.float32)
    return (sums / masses[:, None]).astype(np.float32)


def critical_value(deviations: Array, confidence: float) -> float:
    """How many standard errors cover every column of `deviations` at once, on the upper side."""
    errors = deviations.std(axis=0)
    varies = errors > 0
    return float(np.quantile((deviations[:, varies] / errors[varies]).max(axis=1, initial=0), confidence))
