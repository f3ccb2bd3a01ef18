"""The rating cut, the smallest profile and the rarest item: once each, in that order."""

from collections.abc import Iterator

import numpy as np

from calibcore.datasets.model import Filters, Rows, Step
from calibcore.ragged import Array


def _stages(rows: Rows, filters: Filters) -> Iterator[tuple[str, Array]]:
    keep = np.ones(len(rows), dtype=bool)
    if filters.min_rating:
        keep = ~below_cut(rows, filters)
        yield f"Rating at least {filters.min_rating:g}", keep
    for label, ids, least in (("Users", rows.user, filters.min_user), ("Items", rows.item, filters.min_item)):
        if least:
            keep = keep & (np.bincount(ids[keep], minlength=ids.max(initial=0) + 1) >= least)[ids]
            yield f"{label} with at least {least} rows", keep


def below_cut(rows: Rows, filters: Filters) -> Array:
    return rows.rating < (filters.min_rating or -np.inf)


def kept_rows(rows: Rows, filters: Filters) -> Array:
    """Mark the rows that pass every filter."""
    masks = [keep for _, keep in _stages(rows, filters)]
    return masks[-1] if masks else np.ones(len(rows), dtype=bool)


def filter_steps(rows: Rows, filters: Filters) -> list[Step]:
    """What is left after each filter that is on."""
    return [
        Step(label, _distinct(rows.user[keep]), _distinct(rows.item[keep]), int(keep.sum()))
        for label, keep in _stages(rows, filters)
    ]


def _distinct(ids: Array) -> int:
    return int(np.count_nonzero(np.bincount(ids)))
