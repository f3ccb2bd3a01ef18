"""One user's candidates and history, in whichever shape Python code has them."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from calibcore.errors import InputError
from calibcore.io import values
from calibcore.io.headers import named
from calibcore.io.tables import Column, Place, from_series
from calibcore.ragged import Array


class Reranked(list):
    """One user's list of items, which knows whether it could be calibrated.

    `is_calibrated` is false if the history has no liked item with a class, or no listed item has one.
    `unknown` holds the candidates that the calibrator does not know.
    """

    is_calibrated: bool
    unknown: list[Any]


class Entries(NamedTuple):
    """One user's items, with their scores or ratings."""

    items: list[Any]
    numbers: list[Any] | None  # None where only items were given


def entries_of(given: Any, what: str) -> Entries:
    """From a mapping, a Series, pairs of item and number, or items alone."""
    if isinstance(given, Mapping):
        return Entries(list(given), list(given.values()))
    if isinstance(given, pd.Series):
        return (
            Entries(given.tolist(), None)
            if _holds_items(given, what)
            else Entries(given.index.tolist(), given.tolist())
        )
    if isinstance(given, str | bytes | pd.DataFrame) or not isinstance(given, Iterable):
        advice = " For tables, use rerank." if isinstance(given, pd.DataFrame) else ""
        raise InputError(
            f"Give the {what} as a mapping from item to number, as pairs of those, or as a list of "
            f"items.{advice}"
        )
    listed = list(given)
    lengths = {len(one) if isinstance(one, tuple | list | np.ndarray | dict) else None for one in listed}
    if lengths <= {None}:
        return Entries(listed, None)
    if lengths != {2} or any(isinstance(one, dict) for one in listed):
        raise InputError(f"Each entry of the {what} must be an item, or each a pair of an item and a number.")
    return Entries([item for item, _ in listed], [number for _, number in listed])


def _holds_items(series: pd.Series, what: str) -> bool:
    """Otherwise its index holds the items."""
    name = [str(series.name)]
    if named(name, "item") or named(name, "id"):
        return True
    if series.index.name is not None or not pd.api.types.is_integer_dtype(series.index):
        return False
    if not pd.api.types.is_numeric_dtype(series.infer_objects()):
        return True
    if series.name is None and not isinstance(series.index, pd.RangeIndex):  # as pd.Series(mapping) is
        return False
    raise InputError(
        f"The {what} is a Series whose index may hold items or just row numbers. Give series.tolist() if its "
        "values are items, or series.to_dict() if they belong to the items in its index."
    )


def numbers_of(given: list[Any], may_be_never: bool = False) -> Array:
    """With `may_be_never`, −inf passes."""
    try:
        numbers = np.array(given, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"Scores and ratings must be numbers: {error}.") from None
    if not np.isfinite(numbers).all() and not (may_be_never and (numbers < np.inf).all()):
        raise InputError("Scores and ratings must be finite numbers, with none missing.")
    return numbers


def seconds_of(times: Any, items: list[Any]) -> Array:
    """The time of each item, read as a column of a file would be."""
    timed = entries_of(times, "times")
    known = dict(zip(timed.items, timed.numbers or (), strict=False))
    if not known.keys() >= set(items):
        raise InputError("times needs an entry for every item of the history.")
    if not items:
        return np.empty(0)
    cells = from_series(pd.Series([known[item] for item in items]))
    column = Column.of("times", cells, Place("The history", "entry", range(1, len(items) + 1)))
    seconds = values.times(column)
    column.refuse(np.isnan(seconds), "is no time.")
    return seconds
