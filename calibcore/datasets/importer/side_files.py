"""Tables that come beside a dataset: users' attributes, and configurations measured elsewhere."""

import numpy as np
import pandas as pd

from calibcore.datasets.catalogue import publishers
from calibcore.datasets.importer import mapping
from calibcore.io import values
from calibcore.io.headers import named
from calibcore.io.opening import Given, files_of, open_table
from calibcore.io.tables import Column, Table
from calibcore.io.texts import TEXT
from calibcore.ragged import Array


def read_user_attributes(given: Given) -> pd.DataFrame:
    """Text columns, indexed by text user id. What is missing is the empty text."""
    return attributes_in(open_users(given))


def open_users(given: Given) -> Table:
    """The table of users in `given`, which may be in a publisher's layout."""
    return publishers.user_table(files_of(given, "users")) or open_table(given, "users", "user")


def attributes_in(table: Table) -> pd.DataFrame:
    """A table of users as text columns, indexed by id."""
    proposals = named(table.columns, "user") or named(table.columns, "id")
    user = mapping.required(table, "user", proposals if table.header.is_present else [table.columns[0]])
    columns = table.read(table.columns)
    ids = mapping.complete_ids(columns[user])
    texts = {name: values.labels(columns[name]) for name in mapping.unused(table, [user])}
    frame = pd.DataFrame(
        {name: each for name, each in texts.items() if len(each.categories)}, index=pd.Index(ids, dtype=TEXT)
    )
    frame = frame.astype(TEXT).fillna("").rename_axis("user")
    is_repeat = frame.index.duplicated()
    columns[user].refuse(
        is_repeat & ~frame.set_axis(range(frame.shape[1]), axis=1).reset_index().duplicated().to_numpy(),
        "is listed before, with other values. Keep one row for each user.",
    )
    return frame[~is_repeat]


def read_configurations(given: Given) -> pd.DataFrame:
    """Text columns recommender, tradeoff, divergence and perhaps weight; then map, mace and mrmc."""
    table = open_table(given, "configurations", "recommender", "map")
    labels = [
        "recommender",
        "tradeoff",
        "divergence",
        *(["weight"] if named(table.columns, "weight") else []),
    ]
    metrics = ["map", "mace", "mrmc"]
    names = {role: _column(table, role) for role in labels + metrics}
    columns = table.read([names[role] for role in labels], [names[role] for role in metrics])
    frame = pd.DataFrame({role: values.labels(columns[names[role]]) for role in labels})
    for role in labels:
        is_missing = frame[role].isna()
        if role == "divergence":  # a re-ranker may take none, but then no two of its rows are alike
            takes_none = is_missing.groupby(frame["tradeoff"], observed=True).transform("all").astype(bool)
            is_missing &= ~takes_none | frame.duplicated(keep=False)
        columns[names[role]].refuse(is_missing.to_numpy(), mapping.NEEDS_VALUE)
    frame = frame.astype(TEXT).fillna("")
    for role in labels[:3]:  # "kl" and "KL." are one divergence, called by its commonest spelling
        spellings = frame[role].astype(TEXT)
        keys = spellings.map(values.spelling_key)
        frame[role] = spellings.groupby(keys).transform(lambda same: same.mode()[0])
    if "weight" in frame:
        frame["weight"] = frame["weight"].astype(TEXT).str.replace(",", ".")
    return frame.astype(TEXT).assign(**{role: _complete_numbers(columns[names[role]]) for role in metrics})


def _column(table: Table, role: str) -> str:
    return mapping.required(table, role, named(table.columns, role))


def _complete_numbers(column: Column) -> Array:
    found = values.numbers(column)
    column.refuse(np.isnan(found), f"is not a number. {mapping.FILL_IN}")
    return found
