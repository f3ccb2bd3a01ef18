"""Bootstrap replicates of a run's means. A user is drawn with all of their splits."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from calibcore.analysis.remembering import remembered
from calibcore.compiled import kernel
from calibcore.ragged import Array, packed
from calibcore.stats.bootstrap import replicate_means
from calibcore.storage import queries

if TYPE_CHECKING:
    from calibcore.analysis.results import Results


@remembered
def all_users(results: Results) -> Array:
    """The keys of the users who were measured on some split, ascending."""
    return np.flatnonzero(np.bincount(results.measured["user_key"]))


@remembered
def halves(results: Results) -> tuple[Array, Array]:
    """The users on whom a configuration is chosen, and those on whom the choice is checked."""
    shuffled = np.random.default_rng([results.grid.seed, 0]).permutation(all_users(results))
    checking, choosing = np.split(shuffled, [len(shuffled) // 2])
    return np.sort(choosing), np.sort(checking)


def users_named(results: Results, name: str) -> Array:
    """The keys of `all` users, or of the `choosing` half."""
    return all_users(results) if name == "all" else halves(results)[0]


def resample_stored(results: Results, name: str, metrics: Sequence[str]) -> dict[str, Array]:
    """Of every stored configuration, over the users with this `name`."""
    rows_of = partial(queries.metrics_of_users, results.store, metrics)
    return resample(results, users_named(results, name), metrics, results.grid.n_keys, rows_of)


def resample(
    results: Results,
    users: Array,
    metrics: Sequence[str],
    n_keys: int,
    rows_of: Callable[[int, int], pd.DataFrame],
) -> dict[str, Array]:
    """(1 + replicates) × configurations for each metric. `rows_of(first, last)` reads those users' rows."""
    place = np.full(results.user_ids.index.max() + 1, -1)
    place[users] = np.arange(len(users))
    measured = results.measured[place[results.measured["user_key"]] >= 0]
    # A mean over users and then over splits weighs each row by 1 / the size of its split.
    weight = len(users) / np.maximum(np.bincount(measured["split"]), 1)
    mass = np.bincount(place[measured["user_key"]], weight[measured["split"]])

    def values_of(block: slice) -> Array:
        results.heartbeat()
        rows = rows_of(int(users[block][0]), int(users[block][-1]))
        names = ("user_key", "configuration_key", "split")
        labels = tuple(packed(rows[name], np.int32) for name in names)
        sums = np.empty((block.stop - block.start, len(metrics), n_keys), np.float32)
        for at, metric in enumerate(metrics):
            values = packed(rows[metric], np.result_type(rows[metric].dtype, np.float32))
            sums[:, at] = _weighted_sums(labels, values, place - block.start, weight, len(sums), n_keys)
        return sums.reshape(len(sums), -1)

    means = replicate_means(mass, values_of, results.grid.seed)
    return dict(zip(metrics, np.hsplit(means, len(metrics)), strict=True))


@kernel
def _weighted_sums(
    labels: tuple[Array, ...], values: Array, place: Array, weight: Array, n_users: int, n_keys: int
) -> Array:
    """Users × configurations: the values added up over splits. Rows that have no place are passed over."""
    users, keys, splits = labels
    sums = np.zeros((n_users, n_keys))
    for row in range(len(values)):
        user = place[users[row]] if 0 <= users[row] < len(place) else -1
        if 0 <= user < n_users and 0 <= keys[row] < n_keys:
            sums[user, keys[row]] += weight[min(max(splits[row], 0), len(weight) - 1)] * values[row]
    return sums


def resample_rows(
    results: Results, users: Array, metrics: Sequence[str], rows: pd.DataFrame
) -> dict[str, Array]:
    """For rows that were measured again, with keys from 0.

    The same seed draws the same users as for the stored replicates, so the new ones pair with those.
    """
    n_keys = rows["configuration_key"].max() + 1
    return resample(
        results, users, metrics, n_keys, lambda first, last: rows[rows["user_key"].between(first, last)]
    )
