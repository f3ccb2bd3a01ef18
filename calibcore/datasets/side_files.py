"""Tables that come beside a dataset: users' attributes, a model's candidates, measured configurations."""

from pathlib import Path

import numpy as np
import pandas as pd

from calibcore.datasets import mapping, publishers
from calibcore.io import values
from calibcore.io.files import members
from calibcore.io.headers import named
from calibcore.io.opening import open_table
from calibcore.io.tables import Column, Table
from calibcore.ragged import Array

FILL_IN = "Fill it in, or remove the row."


def read_user_attributes(path: Path) -> pd.DataFrame:
    """Text columns, indexed by text user id. What is missing is the empty text."""
    return attributes_in(open_users(path))


def open_users(path: Path) -> Table:
    return publishers.user_table(members(path)) or open_table(path, "user")


def attributes_in(table: Table) -> pd.DataFrame:
    proposals = named(table.columns, "user") or named(table.columns, "id")
    user = mapping.required(table, "user", proposals if table.header.is_present else [table.columns[0]])
    columns = table.read(table.columns)
    ids = _complete_ids(columns[user])
    texts = {name: values.labels(column) for name, column in columns.items() if name != user}
    frame = pd.DataFrame(
        {name: each for name, each in texts.items() if len(each.categories)}, index=pd.Index(ids, dtype="str")
    )
    frame = frame.astype("str").fillna("").rename_axis("user")
    is_repeat = frame.index.duplicated()
    columns[user].refuse(
        is_repeat & ~frame.set_axis(range(frame.shape[1]), axis=1).reset_index().duplicated().to_numpy(),
        "is listed before, with other values. Keep one row for each user.",
    )
    return frame[~is_repeat]


def read_candidates(path: Path) -> pd.DataFrame:
    """Columns user and item (categorical text), score and perhaps split, in the file's order."""
    table = open_table(path, "user", "item", "score")
    if table.header.is_present or len(table.columns) != 3:
        user, item, score = (_column(table, role) for role in ("user", "item", "score"))
    else:
        user, item, score = table.columns
    split = mapping.optional(table, "split", named(table.columns, "split"))
    columns = table.read([user, item], [score, split])
    found = {"user": _complete_ids(columns[user]), "item": _complete_ids(columns[item])}
    found["score"] = _complete_numbers(columns[score])
    if split:
        numbers = _complete_numbers(columns[split])
        is_wrong = (numbers % 1 != 0) | (numbers < 1) | (numbers > 1e9)
        columns[split].refuse(is_wrong, "is not the number of a split. They count 1, 2, 3, …")
        found["split"] = numbers.astype(np.int64)
    return pd.DataFrame(found, copy=False)


def read_configurations(path: Path) -> pd.DataFrame:
    """Text columns recommender, tradeoff, divergence and perhaps weight; then map, mace and mrmc."""
    table = open_table(path, "recommender", "map")
    labels = [
        "recommender",
        "tradeoff",
        "divergence",
        *(["weight"] if named(table.columns, "weight") else []),
    ]
    metrics = ["map", "mace", "mrmc"]
    names = {role: _column(table, role) for role in labels + metrics}
    columns = table.read([names[role] for role in labels], [names[role] for role in metrics])
    frame = pd.DataFrame(
        {role: _complete(columns[names[role]], values.labels(columns[names[role]])) for role in labels}
    )
    for role in labels[:3]:  # "kl" and "KL." are one divergence, called by its commonest spelling
        spellings = frame[role].astype("str")
        keys = spellings.str.normalize("NFKC").str.casefold().str.rstrip(".")
        frame[role] = spellings.groupby(keys).transform(lambda same: same.mode()[0])
    if "weight" in frame:
        frame["weight"] = frame["weight"].astype("str").str.replace(",", ".")
    return frame.astype("str").assign(**{role: _complete_numbers(columns[names[role]]) for role in metrics})


def _column(table: Table, role: str) -> str:
    return mapping.required(table, role, named(table.columns, role))


def _complete(column: Column, found: pd.Categorical) -> pd.Categorical:
    column.refuse(found.isna(), f"needs a value. {FILL_IN}")
    return found


def _complete_ids(column: Column) -> pd.Categorical:
    return _complete(column, values.ids(column))


def _complete_numbers(column: Column) -> Array:
    found = values.numbers(column)
    column.refuse(np.isnan(found), f"is not a number. {FILL_IN}")
    return found
