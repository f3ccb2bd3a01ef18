"""Stopping an import whose tables do not fit together, before most of its rows go unused."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from calibcore.datasets.importer.logs import Log
from calibcore.errors import InputError, UnmatchedError

MOST = 0.5
NEARLY_ALL = 0.9
FEWEST_TO_TELL = 10
GO_ON = "If that is as it should be, go on all the same (--allow-unmatched)."


def examples(ids: pd.Index) -> str:
    """The first few ids, for a message."""
    return f"{', '.join(text[:40] for text in ids[:3])}, …"


def is_among(ids: pd.Index, known: pd.Index) -> np.ndarray:
    """pandas' `isin` turns every text into a Python object first."""
    return pc.is_in(pa.array(ids, pa.large_string()), pa.array(known, pa.large_string())).to_numpy(False)


def rows_of_each(ids: pd.Categorical) -> np.ndarray:
    """How many rows each distinct id has."""
    return np.bincount(ids.codes + 1, minlength=len(ids.categories) + 1)[1:]  # a missing id has the code -1


def share_of_rows(ids: pd.Categorical, is_marked: np.ndarray) -> float:
    """Of the rows that have an id. `is_marked` has an entry for each distinct one."""
    if not is_marked.any():
        return 0.0
    counts = rows_of_each(ids)
    return float(counts[is_marked].sum() / max(counts.sum(), 1))


def check_some_item_has_a_class(log: Log, classed: pd.Index) -> None:
    """Nothing could be calibrated otherwise, so this cannot be confirmed away."""
    if not is_among(log.item.categories, classed).any():
        raise InputError(
            f"{log.table.name}: none of its items ({examples(log.item.categories)}) is among the items with "
            f"a class ({examples(classed)}). Choose item columns that hold the same ids in both files."
        )


def check_one_item_a_cell(log: Log, listed: pd.Index) -> None:
    """Refuse a log whose unknown items are really lists of `listed` ones."""
    unknown = log.item.categories[~is_among(log.item.categories, listed)]
    for text in unknown[unknown.str.contains("[ ,;|]")][:100]:
        if all(part in listed for part in re.split("[ ,;|]+", text)):
            raise UnmatchedError(
                f"{log.table.name}: the cell “{text[:60]}” holds a list of items. Say what separates them "
                f"(--item-separator). {GO_ON}"
            )


def check_items_match(log: Log, listed: pd.Index) -> None:
    """Refuse a log in which most rows name none of the `listed` items."""
    is_unknown = ~is_among(log.item.categories, listed)
    share = share_of_rows(log.item, is_unknown)
    if share > MOST and len(log.item) >= FEWEST_TO_TELL:
        raise UnmatchedError(
            f"{log.table.name}: {share:.0%} of its rows match no item. They have ids such as "
            f"{examples(log.item.categories[is_unknown])} and the items have "
            f"{examples(listed.difference(log.item.categories, sort=False).append(listed).unique())} Choose "
            f"item columns that hold the same ids in both files. {GO_ON}"
        )


def check_users_can_be_measured(ratings: Log, test: Log | None) -> None:
    """That takes a row to train on and a row to test."""
    users = (test or ratings).user.categories
    if test:
        is_lost = ~is_among(users, ratings.user.categories)
        cause = f"have no row in {ratings.table.name}, whose users are {examples(ratings.user.categories)}"
    else:
        is_lost = rows_of_each(ratings.user) < 2
        cause = "have a single row."
    if len(users) >= FEWEST_TO_TELL and is_lost.mean() >= NEARLY_ALL:
        raise UnmatchedError(
            f"{(test or ratings).table.name}: nearly no user can be measured. {is_lost.mean():.0%} of its "
            f"users ({examples(users[is_lost])}) {cause} Check the choice of the user column "
            f"(--user-column). {GO_ON}"
        )
