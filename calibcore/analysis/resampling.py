"""Bootstrap replicates of a run's means. A user is drawn with all of their splits."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import pyarrow as pa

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
    rows_of: Callable[[int, int], pd.DataFrame | pa.Table],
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
        labels = (packed(rows[name], np.int32) for name in ("user_key", "configuration_key", "split"))
        sums = np.zeros((block.stop - block.start, len(metrics) * n_keys), np.float32)
        kept, cells, weights = _cells(*labels, place - block.start, weight, sums.shape, n_keys)
        for at, metric in enumerate(metrics):
            _add_up(packed(rows[metric], np.float32), kept, cells, weights, sums.ravel()[at * n_keys :])
        return sums

    means = replicate_means(mass, values_of, results.grid.seed)
    return dict(zip(metrics, np.hsplit(means, len(metrics)), strict=True))


@kernel
def _cells(
    users: Array, keys: Array, splits: Array, place: Array, weight: Array, shape: tuple[int, int], n_keys: int
) -> tuple[Array, Array, Array]:
    """The rows that have a place, their cells in a flat table of this `shape`, and their weights."""
    kept = np.empty(len(users), np.uint32)
    cells = np.empty(len(users), np.uint64)
    weights = np.empty(len(users), np.float32)
    n_kept = 0
    for row in range(len(users)):
        user = place[users[row]] if 0 <= users[row] < len(place) else -1
        if 0 <= user < shape[0] and 0 <= keys[row] < n_keys:
            kept[n_kept] = row
            cells[n_kept] = user * shape[1] + keys[row]
            weights[n_kept] = weight[min(max(splits[row], 0), len(weight) - 1)]
            n_kept += 1
    return kept[:n_kept], cells[:n_kept], weights[:n_kept]


@kernel
def _add_up(values: Array, kept: Array, cells: Array, weights: Array, sums: Array) -> None:
    for at in range(len(kept)):
        sums[cells[at]] += weights[at] * values[kept[at]]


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
