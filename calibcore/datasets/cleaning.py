"""From rows as they were read to a Dataset: dense ids, no gaps, no duplicates, and a count of what went."""

import hashlib
import json
from dataclasses import dataclass, field, replace
from decimal import Decimal

import numpy as np
import pandas as pd

from calibcore.datasets.defaults import fitting_filters
from calibcore.datasets.model import Dataset, DatasetInfo, Feedback, Filters, Rows, Step, equal_shares
from calibcore.errors import InputError
from calibcore.ragged import Array, Ragged

MAX_CLASSES = 5_000


@dataclass(frozen=True)
class Log:
    """Interactions in file order. What is missing is NaN."""

    origin: str
    user: pd.Categorical
    item: pd.Categorical
    rating: Array
    time: Array | None


@dataclass(frozen=True)
class Raw:
    """Everything that was read for one dataset."""

    ratings: Log
    memberships: pd.DataFrame  # text columns `item` and `label`: a row for each class of each item
    titles: pd.Series  # indexed by item
    feedback: Feedback
    test: Log | None = None
    user_attributes: pd.DataFrame = field(default_factory=pd.DataFrame)  # indexed by user
    filters: Filters | None = None  # None: choose them from the data
    notes: tuple[str, ...] = ()


def in_id_order(ids: pd.Index) -> pd.Index:
    """Numeric where all ids are numbers ("007" before "7"), else by text."""
    ids = pd.Index(ids, dtype="str").rename(None).sort_values()
    if ids.str.fullmatch(r"-?[0-9]+(\.[0-9]+)?").all():
        return pd.Index(sorted(ids.tolist(), key=Decimal), dtype="str")
    return ids


def clean(name: str, raw: Raw) -> Dataset:
    item_ids = in_id_order(pd.Index(raw.memberships["item"].unique()))
    class_names, item_classes = _classes(raw.memberships, item_ids)
    logs = [raw.ratings] if raw.test is None else [raw.ratings, raw.test]
    usable, steps = _usable_rows(logs, item_ids, raw.feedback)
    users = [log.user.categories[_present(log.user, keep)] for log, keep in zip(logs, usable, strict=True)]
    user_ids = in_id_order(users[0].append(users[1:]).unique())
    parts = [
        _merged(log, keep, user_ids, item_ids, raw.feedback) for log, keep in zip(logs, usable, strict=True)
    ]
    merging = "Latest of duplicates kept" if raw.feedback == "ratings" else "Duplicates added up"
    steps.append(replace(steps[-1], label=merging, rows=sum(map(len, parts))))
    ratings, test = parts[0], parts[1] if raw.test else None
    filters = Filters(0, 0, 0) if raw.test else raw.filters or fitting_filters(ratings, raw.feedback)
    has_times = ratings.time is not None and bool(np.ptp(ratings.time))
    info = DatasetInfo(name, "", raw.feedback, filters, tuple(steps), has_times, bool(raw.test), raw.notes)
    titles = pd.Index(raw.titles.reindex(item_ids).fillna(item_ids.to_series()), dtype="str").rename(None)
    attributes = raw.user_attributes.reindex(user_ids).fillna("").reset_index(drop=True)
    dataset = Dataset(info, user_ids, item_ids, titles, class_names, item_classes, ratings, test, attributes)
    return replace(dataset, info=replace(info, fingerprint=_fingerprint(dataset)))


def _classes(memberships: pd.DataFrame, item_ids: pd.Index) -> tuple[tuple[str, ...], Ragged]:
    """Spellings that differ only in letter case are one class, shown in its most common spelling."""
    counts = memberships["label"].value_counts().sort_index().sort_values(ascending=False, kind="stable")
    spellings = {label.casefold(): label for label in counts.index[::-1]}
    if len(spellings) > MAX_CLASSES:
        raise InputError(
            f"The class column holds {len(spellings):,} classes, and the limit is {MAX_CLASSES:,}. Choose a "
            "coarser column (--class-column), or say what separates the classes in a cell (--separator)."
        )
    keys = pd.Index(sorted(spellings))
    classes = keys.get_indexer(memberships["label"].map({label: label.casefold() for label in counts.index}))
    pairs = np.unique(item_ids.get_indexer(memberships["item"]).astype(np.int64) << 32 | classes)
    table = Ragged.from_sorted(pairs >> 32, pairs & 0xFFFFFFFF, None, len(item_ids))
    return tuple(spellings[key] for key in keys), equal_shares(table)


def _usable_rows(logs: list[Log], item_ids: pd.Index, feedback: Feedback) -> tuple[list[Array], list[Step]]:
    tests = {
        "Rows read": lambda log: np.ones(len(log.rating), dtype=bool),
        "Rows with no missing field": _is_complete,
        **({} if feedback == "ratings" else {"Counts above 0": lambda log: log.rating > 0}),
        "Items with a class": lambda log: positions_in(log.item, item_ids) >= 0,
    }
    usable: list[Array] = [np.ones(len(log.rating), dtype=bool) for log in logs]
    steps: list[Step] = []
    for label, test in tests.items():
        for log, keep in zip(logs, usable, strict=True):
            keep &= test(log)
            if not keep.any():
                raise InputError(_nothing_left(log, label, item_ids))
        n_rows = int(sum(map(np.count_nonzero, usable)))
        if steps and n_rows == steps[-1].rows:
            steps.append(replace(steps[-1], label=label))
        else:
            n_users = _distinct([log.user for log in logs], usable)
            steps.append(Step(label, n_users, _distinct([log.item for log in logs], usable), n_rows))
    return usable, steps


def _nothing_left(log: Log, label: str, item_ids: pd.Index) -> str:
    if label != "Items with a class":
        return (
            f"{log.origin}: no row is left at the step “{label}”. Check the file and the choice of columns."
        )
    return (
        f"{log.origin}: none of its items ({', '.join(log.item.categories[:3])}, …) is among the items with "
        f"a class ({', '.join(item_ids[:3])}, …). Choose item columns that hold the same ids in both files."
    )


def _is_complete(log: Log) -> Array:
    complete = (log.user.codes >= 0) & (log.item.codes >= 0) & ~np.isnan(log.rating)
    return complete if log.time is None else complete & ~np.isnan(log.time)


def _present(ids: pd.Categorical, keep: Array) -> Array:
    present = np.zeros(len(ids.categories) + 1, dtype=bool)  # a missing id has the code -1
    present[ids.codes[keep]] = True
    return present[:-1]


def _distinct(columns: list[pd.Categorical], usable: list[Array]) -> int:
    names = [ids.categories[_present(ids, keep)] for ids, keep in zip(columns, usable, strict=True)]
    return int(names[0].append(names[1:]).nunique())


def positions_in(ids: pd.Categorical, known: pd.Index) -> Array:
    """−1 for an id that is missing or unknown."""
    return np.append(known.get_indexer(ids.categories), -1).astype(np.int32)[ids.codes]


def _merged(log: Log, keep: Array, user_ids: pd.Index, item_ids: pd.Index, feedback: Feedback) -> Rows:
    users, items = positions_in(log.user, user_ids)[keep], positions_in(log.item, item_ids)[keep]
    rating = np.ones(len(users)) if feedback == "clicks" else log.rating[keep]
    return merge_duplicates(
        users, items, rating, None if log.time is None else log.time[keep], feedback != "ratings"
    )


def merge_duplicates(user: Array, item: Array, rating: Array, time: Array | None, add_up: bool) -> Rows:
    """One row for each user and item: the latest rating, or the sum of the counts at their latest time."""
    pair = user.astype(np.int64) << 32 | item
    order = np.argsort(pair)
    pair.sort()
    is_last = np.ones(len(pair), dtype=bool)
    is_last[:-1] = pair[1:] != pair[:-1]
    is_first = np.roll(is_last, 1)
    # Only duplicates need the slower sort by time and line.
    repeated = np.flatnonzero(~(is_first & is_last))
    lines = order[repeated]
    order[repeated] = lines[np.lexsort((lines, lines if time is None else time[lines], pair[repeated]))]
    rating = np.add.reduceat(rating[order], np.flatnonzero(is_first)) if add_up else rating[order[is_last]]
    pair = pair[is_last]
    return Rows(
        (pair >> 32).astype(np.int32),
        pair.astype(np.int32),
        rating,
        None if time is None else time[order[is_last]],
    )


def _fingerprint(dataset: Dataset) -> str:
    texts = [
        dataset.info.feedback,
        *(index.tolist() for index in (dataset.user_ids, dataset.item_ids, dataset.titles)),
        [name.casefold() for name in dataset.class_names],
        dataset.user_attributes.to_dict("list"),
    ]
    digest = hashlib.sha256(json.dumps(texts, sort_keys=True).encode())
    arrays: list[Array | None] = [dataset.item_classes.start, dataset.item_classes.index]
    for rows in filter(None, (dataset.ratings, dataset.test)):
        arrays += [np.array([len(rows)]), rows.user, rows.item, rows.rating, rows.time]
    for array in arrays:
        digest.update(b"" if array is None else array.data)
    return digest.hexdigest()[:32]
