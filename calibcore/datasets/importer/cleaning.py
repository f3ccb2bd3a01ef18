"""From rows as they were read to a Dataset: dense ids, no gaps, no duplicates, and a count of what went."""

from dataclasses import dataclass, field, replace
from decimal import Decimal

import numpy as np
import pandas as pd

from calibcore.datasets.defaults import fitting_filters
from calibcore.datasets.fingerprint import fingerprinted
from calibcore.datasets.importer.logs import Log
from calibcore.datasets.model import Dataset, DatasetInfo, Feedback, Filters, Rows, Step, equal_shares
from calibcore.datasets.sorting import sorted_rows
from calibcore.errors import InputError
from calibcore.io.texts import TEXT
from calibcore.io.values import spelling_key
from calibcore.ragged import Array, Ragged

MAX_CLASSES = 5_000


@dataclass(frozen=True)
class Raw:
    """Everything that was read for one dataset."""

    ratings: Log
    memberships: pd.DataFrame  # text columns `item` and `label`: a row for each class of each item
    titles: pd.Series  # indexed by item
    test: Log | None = None
    user_attributes: pd.DataFrame = field(default_factory=pd.DataFrame)  # indexed by user
    filters: Filters | None = None  # None: choose them from the data
    notes: tuple[str, ...] = ()
    publisher: str | None = None
    item_attributes: dict[str, pd.DataFrame] = field(default_factory=dict)  # each like `memberships`

    @property
    def feedback(self) -> Feedback:
        return self.ratings.feedback


def in_id_order(ids: pd.Index) -> pd.Index:
    """Numeric where all ids are numbers ("007" before "7"), else by text."""
    ids = pd.Index(ids, dtype=TEXT).rename(None).sort_values()
    if ids.str.fullmatch(r"-?[0-9]+(\.[0-9]+)?").all():
        return pd.Index(sorted(ids.tolist(), key=Decimal), dtype=TEXT)
    return ids


def clean(name: str, raw: Raw) -> Dataset:
    """Make the dataset `name` from rows as they were read, and count what each step removes."""
    logs = [raw.ratings] if raw.test is None else [raw.ratings, raw.test]
    usable, steps = _usable_rows(logs, raw.feedback)
    user_ids = in_id_order(_distinct([log.user for log in logs], usable))
    rated = _distinct([log.item for log in logs], usable)
    item_ids = in_id_order(raw.titles.index.append(rated).unique())
    class_names, item_classes = _classes(raw.memberships, item_ids)

    adds_up = raw.feedback != "ratings"
    events = _numbered(raw.ratings, usable[0], user_ids, item_ids, raw.feedback)
    ratings = events.merged(adds_up)
    test = None
    if raw.test:
        test = _numbered(raw.test, usable[1], user_ids, item_ids, raw.feedback).merged(adds_up)
    merging = "Duplicates added up" if adds_up else "Latest of duplicates kept"
    steps.append(replace(steps[-1], label=merging, rows=len(ratings) + len(test or ())))

    filters = Filters(0, 0, 0) if raw.test else raw.filters or fitting_filters(ratings, raw.feedback)
    has_times = events.time is not None and bool(np.ptp(events.time))
    notes = (*raw.notes, _classes_note(class_names, item_classes), *_unclassed_note(ratings, item_classes))
    dataset = Dataset(
        DatasetInfo(
            name, "", raw.feedback, filters, tuple(steps), has_times, bool(raw.test), notes, raw.publisher
        ),
        user_ids,
        item_ids,
        pd.Index(raw.titles.reindex(item_ids).fillna(item_ids.to_series()), dtype=TEXT).rename(None),
        class_names,
        item_classes,
        ratings,
        test,
        raw.user_attributes.reindex(user_ids).fillna("").reset_index(drop=True),
        events if has_times and len(events) > len(ratings) and not raw.test else None,
        {name: _classes(rows, item_ids) for name, rows in raw.item_attributes.items()},
    )
    return fingerprinted(dataset)


def _classes_note(names: tuple[str, ...], item_classes: Ragged) -> str:
    """The largest and the smallest, among which a cell that was split wrongly would show."""
    sizes = pd.Series(np.bincount(item_classes.index), names).sort_values(ascending=False, kind="stable")
    shown = [f"“{name[:40]}” {size:,}" for name, size in sizes.items()]
    if len(shown) > 30:
        shown[20:-10] = ["…"]
    count = f"{len(names):,} classes" if len(names) > 1 else "1 class"
    return f"{count}, with the number of items in each: {', '.join(shown)}."


def _unclassed_note(ratings: Rows, item_classes: Ragged) -> list[str]:
    counts = np.bincount(ratings.item, minlength=len(item_classes))[item_classes.lengths == 0]
    if not counts.any():
        return []
    return [f"Items without a class are kept: {np.count_nonzero(counts):,}, with {counts.sum():,} rows."]


def _classes(memberships: pd.DataFrame, item_ids: pd.Index) -> tuple[tuple[str, ...], Ragged]:
    """The spellings of one name are one class, shown in the most common of them."""
    counts = memberships["label"].value_counts().sort_index().sort_values(ascending=False, kind="stable")
    spellings = {spelling_key(label): label for label in counts.index[::-1]}
    if len(spellings) > MAX_CLASSES:
        raise InputError(
            f"The class column holds {len(spellings):,} classes, and the limit is {MAX_CLASSES:,}. Choose a "
            "coarser column (--class-column), or say what separates the classes in a cell (--separator)."
        )
    keys = pd.Index(sorted(spellings))
    classes = keys.get_indexer(
        memberships["label"].map({label: spelling_key(label) for label in counts.index})
    )
    table = shares_table(item_ids.get_indexer(memberships["item"]), classes, memberships, len(item_ids))
    return tuple(spellings[key] for key in keys), table


def shares_table(items: Array, classes: Array, memberships: pd.DataFrame, n_items: int) -> Ragged:
    """A row for each item, from the numbers of each membership. Shares are by weight, or equal."""
    pairs, places = np.unique(items.astype(np.int64) << 32 | classes, return_inverse=True)
    table = Ragged.from_sorted(pairs >> 32, pairs & 0xFFFFFFFF, None, n_items)
    if "weight" not in memberships:
        return equal_shares(table)
    weights = memberships["weight"].groupby(places).sum().to_numpy()
    return table.with_values(weights / table.row_sums(weights)[table.rows])


def _usable_rows(logs: list[Log], feedback: Feedback) -> tuple[list[Array], list[Step]]:
    tests = {
        "Rows read": lambda log: np.ones(len(log.rating), dtype=bool),
        "Rows with no missing field": _is_complete,
        **({} if feedback == "ratings" else {"Counts above 0": lambda log: log.rating > 0}),
    }
    usable: list[Array] = [np.ones(len(log.rating), dtype=bool) for log in logs]
    steps: list[Step] = []
    for label, test in tests.items():
        for log, keep in zip(logs, usable, strict=True):
            keep &= test(log)
            if not keep.any():
                raise InputError(
                    f"{log.table.name}: no row is left at the step “{label}”. Check the file and the choice "
                    "of columns."
                )
        n_rows = int(sum(map(np.count_nonzero, usable)))
        if steps and n_rows == steps[-1].rows:
            steps.append(replace(steps[-1], label=label))
        else:
            users = _distinct([log.user for log in logs], usable)
            items = _distinct([log.item for log in logs], usable)
            steps.append(Step(label, len(users), len(items), n_rows))
    return usable, steps


def _is_complete(log: Log) -> Array:
    complete = (log.user.codes >= 0) & (log.item.codes >= 0) & ~np.isnan(log.rating)
    return complete if log.time is None else complete & ~np.isnan(log.time)


def _present(ids: pd.Categorical, keep: Array) -> Array:
    present = np.zeros(len(ids.categories) + 1, dtype=bool)  # a missing id has the code -1
    present[ids.codes[keep]] = True
    return present[:-1]


def _distinct(columns: list[pd.Categorical], usable: list[Array]) -> pd.Index:
    names = [ids.categories[_present(ids, keep)] for ids, keep in zip(columns, usable, strict=True)]
    return names[0].append(names[1:]).unique()


def positions_in(ids: pd.Categorical, known: pd.Index) -> Array:
    """−1 for an id that is missing or unknown."""
    return np.append(known.get_indexer(ids.categories), -1).astype(np.int32)[ids.codes]


def _numbered(log: Log, keep: Array, user_ids: pd.Index, item_ids: pd.Index, feedback: Feedback) -> Rows:
    users = positions_in(log.user, user_ids)[keep]
    items = positions_in(log.item, item_ids)[keep]
    rating = np.ones(len(users)) if feedback == "clicks" else log.rating[keep]
    return sorted_rows(users, items, rating, None if log.time is None else log.time[keep], feedback)
