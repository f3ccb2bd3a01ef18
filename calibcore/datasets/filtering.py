"""The rating cut, the smallest profile and the rarest item, in that order; then the k-core."""

from collections.abc import Iterator

import numpy as np

from calibcore.datasets.model import Dataset, Filters, Rows, Step
from calibcore.ragged import Array

_CORE = "Both, until they hold (k-core)"


def _stages(rows: Rows, filters: Filters) -> Iterator[tuple[str, Array]]:
    keep = np.ones(len(rows), dtype=bool)
    if filters.min_rating:
        keep = ~below_cut(rows, filters)
        yield f"Rating at least {filters.min_rating:g}", keep
    for label, ids, least in (("Users", rows.user, filters.min_user), ("Items", rows.item, filters.min_item)):
        if least:
            keep = keep & (np.bincount(ids[keep], minlength=ids.max(initial=0) + 1) >= least)[ids]
            yield f"{label} with at least {least} rows", keep
    if filters.are_repeated and not np.array_equal(core := _core(rows, keep, filters), keep):
        yield _CORE, core


def _core(rows: Rows, keep: Array, filters: Filters) -> Array:
    """The largest part of the rows marked `keep` in which every user and item has enough."""
    core = keep.copy()
    places = np.flatnonzero(keep)
    users = rows.user[keep]
    items = rows.item[keep]
    while True:
        stays = (np.bincount(users) >= filters.min_user)[users] & (np.bincount(items) >= filters.min_item)[
            items
        ]
        if stays.all():
            return core
        core[places[~stays]] = False
        places = places[stays]
        users = users[stays]
        items = items[stays]


def below_cut(rows: Rows, filters: Filters) -> Array:
    """Marks the rows that the rating cut removes."""
    return is_below(rows.rating, filters.min_rating)


def is_below(ratings: Array, cut: float) -> Array:
    """Marks the ratings below `cut`. A cut of 0 is no cut."""
    return ratings < (cut or -np.inf)


def kept_rows(rows: Rows, filters: Filters) -> Array:
    """Mark the rows that pass every filter."""
    return kept_and_peeled(rows, filters)[0]


def kept_and_peeled(rows: Rows, filters: Filters) -> tuple[Array, bool]:
    """`kept_rows`, and whether they are fewer than one pass of the filters leaves."""
    stages = list(_stages(rows, filters))
    label, keep = stages[-1] if stages else ("", np.ones(len(rows), dtype=bool))
    return keep, label == _CORE


def filter_steps(dataset: Dataset, filters: Filters) -> list[Step]:
    """What is left after each filter that is on, of the ratings and any test set together."""
    rows = dataset.ratings
    test = dataset.test
    if test:
        columns = (np.append(getattr(rows, name), getattr(test, name)) for name in ("user", "item", "rating"))
        rows = Rows(*columns, time=None)  # type: ignore[misc]
    return [step_of(label, rows.user[keep], rows.item[keep]) for label, keep in _stages(rows, filters)]


def step_of(label: str, users: Array, items: Array) -> Step:
    """From the user and the item of each row that is left."""
    n_users, n_items = (int(np.count_nonzero(np.bincount(ids))) for ids in (users, items))
    return Step(label, n_users, n_items, len(users))
