"""The queries that take more than picking a table's rows by value, which `Store.rows` does."""

from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from calibcore.ragged import Array
from calibcore.storage.store import Store


def position_means(store: Store) -> pd.DataFrame:
    """Each configuration with its means, in a row for each split and position."""
    return store.query(
        "FROM configurations JOIN position_means USING (configuration_key) "
        "ORDER BY configuration_key, split, position"
    ).to_pandas()


def user_metrics(
    store: Store, columns: Sequence[str], split: int, users: Array, keys: Collection[int]
) -> pa.Table:
    """The rows from the first to the last of `users`, and from the lowest to the highest of `keys`.

    Ranges let DuckDB skip most of the table, so rows of other users and keys may come along.
    """
    return store.query(
        f"SELECT user_key, configuration_key, {', '.join(columns)} FROM user_metrics WHERE split = $split "
        "AND user_key BETWEEN $first AND $last AND configuration_key BETWEEN $low AND $high",
        split=split,
        first=int(users[0]),
        last=int(users[-1]),
        low=int(min(keys)),
        high=int(max(keys)),
    )


def metrics_of_users(store: Store, metrics: Sequence[str], first: int, last: int) -> pa.Table:
    """The rows of every split and configuration, for the users from `first` to `last`."""
    return store.query(
        f"SELECT split, user_key, configuration_key, {', '.join(metrics)} FROM user_metrics "
        "WHERE user_key BETWEEN $first AND $last",
        first=first,
        last=last,
    )


def metrics_of_configurations(store: Store, metrics: Sequence[str], keys: Collection[int]) -> pa.Table:
    """The rows of every split and user, for the configurations in `keys`. One scan serves them all."""
    listed = ", ".join(str(int(key)) for key in keys)
    return store.query(
        f"SELECT split, user_key, configuration_key, {', '.join(metrics)} FROM user_metrics "
        f"WHERE configuration_key IN ({listed})"
    )


def training_items(store: Store, split: int) -> Array:
    """The keys of the items that have a training row on the split, ascending."""
    rows = store.query(
        "SELECT DISTINCT unnest(train_items) AS item FROM histories WHERE split = $split", split=split
    )
    return np.sort(rows["item"].to_numpy())


def stored_lists(store: Store, keys: Collection[int], split: int, user: int | None) -> pa.Table:
    """The `picks` of the configurations in `keys`, by key and then by user, for all users or for one."""
    low, high = (0, 2**31 - 1) if user is None else (user, user)
    return store.query(
        "SELECT picks FROM lists WHERE split = $split AND user_key BETWEEN $low AND $high "
        "AND configuration_key IN (SELECT unnest($keys)) ORDER BY configuration_key, user_key",
        split=split,
        low=low,
        high=high,
        keys=list(keys),
    )


def first_lists(store: Store, keys: Collection[int], n_users: int) -> pd.DataFrame:
    """The stored lists of the configurations in `keys`, for the first users of the first split."""
    rows = store.query(
        "FROM lists WHERE configuration_key IN (SELECT unnest($keys)) "
        "ORDER BY split, user_key, configuration_key LIMIT $n_rows",
        keys=list(keys),
        n_rows=n_users * len(keys),
    ).to_pandas()
    return rows[rows["split"] == rows["split"].min()]


def described_items(store: Store, keys: Array) -> pd.DataFrame:
    """The id, title and genres of the items with these keys, indexed by key."""
    rows = store.query(
        "SELECT item_key, id AS item, title, genres FROM items WHERE item_key IN (SELECT unnest($keys))",
        keys=np.unique(keys).tolist(),
    )
    return rows.to_pandas().set_index("item_key")
