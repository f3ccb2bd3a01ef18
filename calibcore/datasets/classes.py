"""Items' classes, from a list in a cell, a row per class, or columns of 0 and 1."""

import re

import numpy as np
import pandas as pd

from calibcore.io import values
from calibcore.io.headers import named
from calibcore.io.tables import Column

ON = ("1", "1.0", "1,0", "true", "yes", "y", "x")
FLAGS = (*ON, "", "0", "0.0", "0,0", "false", "no", "n")
NO_CLASS = ("", "(no genres listed)", "n/a", "#n/a", "nan", "null", "\\n", "-", "[]")


def memberships(
    item: pd.Categorical, columns: list[Column], separator: str | None
) -> tuple[pd.DataFrame, list[str]]:
    """A row for each item and class, and notes on how cells were split."""
    cells = [values.labels(column) for column in columns]
    is_flag = [each.categories.str.lower().isin(FLAGS).all() for each in cells if len(each.categories)]
    are_flags = len(columns) > 1 and sum(is_flag) > len(is_flag) / 2
    parts, notes = [], []
    for column, cell in zip(columns, cells, strict=True):
        if are_flags:
            lists = _flagged(column, cell)
        else:
            mark = _separator(column, cell.categories) if separator is None else separator
            lists = [_split(text, mark) for text in cell.categories]
            if (
                separator is None
                and mark != "|"
                and cell.categories.str.contains("[,;/]|" + re.escape(mark or ",")).any()
            ):
                how = f"split at “{mark}”" if mark else "not split"
                notes.append(f"Cells of “{column.name}” were {how}; another separator can be chosen.")
        pairs = pd.DataFrame({"item": item, "cell": cell.codes}).dropna().drop_duplicates()
        labels = pd.Series(lists, dtype=object, name="label").explode().dropna().astype("str")
        parts.append(pairs.merge(labels, left_on="cell", right_index=True))
    found = pd.concat(parts)[["item", "label"]].astype("str")
    return found[~found["label"].str.lower().isin(NO_CLASS)], notes


def _flagged(column: Column, cell: pd.Categorical) -> list[list[str]]:
    lowered = cell.categories.str.lower()
    column.refuse(
        np.append(~lowered.isin(FLAGS), False)[cell.codes],
        "is neither 0 nor 1, unlike the other class columns. Correct it, or choose the class columns.",
    )
    return [_split(column.name, "") if text in ON else [] for text in lowered]


def _separator(column: Column, cells: pd.Index) -> str:
    """Commas split genres, but not artists or countries: “Korea, Republic of” is one class."""
    if column.name.endswith(":token_seq"):
        return " "
    is_list = named([column.name], "class") or not column.table.header.is_present
    return next(
        (mark for mark in ("|;," if is_list else "|") if cells.str.contains(mark, regex=False).any()), ""
    )


def _split(text: str, separator: str) -> list[str]:
    if re.match(r"""\[\s*['"{]""", text):  # a list as Python or JSON prints it, of names or of records
        prefix = r"""['"]name['"]:\s*""" if "{" in text else ""
        names = [name for _, name in re.findall(prefix + r"""(['"])(.*?)\1""", text)]
    else:
        names = text.split(separator) if separator else [text]
    return [" ".join(name.split()) for name in names]
