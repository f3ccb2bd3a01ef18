"""Items' classes, from a list in a cell, a row per class, or columns of 0 and 1."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from calibcore.errors import InputError
from calibcore.io import values
from calibcore.io.cells import cell_text
from calibcore.io.headers import is_number, is_unnamed, key, named
from calibcore.io.literals import as_list, split
from calibcore.io.tables import Column
from calibcore.io.texts import TEXT
from calibcore.ragged import Array

ON = ("1", "1.0", "1,0", "true", "yes", "y", "x")
FLAGS = (*ON, "", "0", "0.0", "0,0", "false", "no", "n")
NO_CLASS = ("", "(no genres listed)", "n/a", "#n/a", "nan", "null", "\\n", "-")
_NAME_FIELDS = ("name", "title", "label", "description", "genre", "category", "tag", "value")


def memberships(
    item: pd.Categorical, columns: list[Column], separator: str | None, weights: Array | None = None
) -> tuple[pd.DataFrame, list[str]]:
    """A row for each item and class, with any weight of its row; and notes on how cells were split."""
    weighted = {} if weights is None else {"weight": weights}
    cells = [values.labels(column) for column in columns]
    is_flag = [each.categories.str.lower().isin(FLAGS).all() for each in cells if len(each.categories)]
    are_flags = len(columns) > 1 and sum(is_flag) > len(is_flag) / 2
    parts = []
    notes = []
    for column, cell in zip(columns, cells, strict=True):
        if are_flags:
            lists = _flagged(column, cell)
        else:
            lists, its_notes = _listed(column, cell, separator)
            notes += its_notes
        pairs = pd.DataFrame({"item": item, "cell": cell.codes, **weighted}).dropna().drop_duplicates()
        labels = pd.Series(lists, dtype=object, name="label").explode().dropna().astype(TEXT)
        parts.append(pairs.merge(labels.str.split().str.join(" "), left_on="cell", right_index=True))
    found = pd.concat(parts)[["item", "label", *weighted]].astype({"item": TEXT, "label": TEXT})
    found = found[found["weight"] > 0] if weighted else found
    return found[~found["label"].str.lower().isin(NO_CLASS)], notes


def _flagged(column: Column, cell: pd.Categorical) -> list[list[str]]:
    lowered = cell.categories.str.lower()
    column.refuse(
        np.append(~lowered.isin(FLAGS), False)[cell.codes],
        "is neither 0 nor 1, unlike the other class columns. Correct it, or choose the class columns.",
    )
    return [[column.name] if text in ON else [] for text in lowered]


def _listed(column: Column, cell: pd.Categorical, separator: str | None) -> tuple[list[list[str]], list[str]]:
    """The classes in each distinct cell, and a note if they could be split in another way."""
    written = [as_list(text) for text in cell.categories]
    is_plain = np.array([listed is None for listed in written], dtype=bool)
    plain = cell.categories[is_plain]
    notes = []
    mark = separator
    if mark is None:
        mark = _separator(
            column, plain, np.bincount(cell.codes + 1, minlength=len(written) + 1)[1:][is_plain]
        )
        if mark != "|" and plain.str.contains("[,;/]|" + (mark or ",")).any():
            how = f"split at “{mark}”" if mark else "not split"
            notes.append(
                f"Cells of “{column.name}” were {how}; another separator can be chosen (--separator)."
            )
        mark = mark or "|"  # which no cell has, so only new lines divide it
    lists = [
        split(text, mark) if listed is None else list(_names(listed, column))
        for text, listed in zip(cell.categories, written, strict=True)
    ]
    return lists, notes


def _separator(column: Column, cells: pd.Index, n_rows: np.ndarray) -> str:
    """Commas split genres, but not artists or countries: “Korea, Republic of” is one class."""
    if column.name.endswith(":token_seq"):
        return "," if cells.str.contains(", ", regex=False).any() else " "
    is_list = named([column.name], "class") or is_unnamed(column.name)
    uses = {mark: n_rows[cells.str.contains(mark, regex=False)].sum() for mark in ("|;," if is_list else "|")}
    first = next((mark for mark in uses if uses[mark]), "")
    commonest = max(uses, key=uses.__getitem__)
    if first and uses[commonest] > uses[first]:
        example = cells[cells.str.contains(first, regex=False)][0][:60]
        raise InputError(
            f"{column.places[0].name}, column “{column.name}”: {uses[commonest]:,} cells hold “{commonest}”, "
            f"and {uses[first]:,} hold “{first}”, such as “{example}”. Correct those, or say what separates "
            "the classes (--separator)."
        )
    return first


def _names(value: Any, column: Column) -> Iterator[str]:
    """Of the classes in a list, in lists of lists, in records, or in a mapping of ids or weights."""
    if isinstance(value, list | tuple | set):
        for part in value:
            yield from _names(part, column)
    elif not isinstance(value, dict):
        yield cell_text(value)
    elif fields := [name for wanted in _NAME_FIELDS for name in value if key(str(name)) == wanted]:
        yield from _names(value[fields[0]], column)
    elif all(is_number(cell_text(weight)) for weight in value.values()) and "id" not in value:
        yield from (str(name) for name, weight in value.items() if cell_text(weight) != "0")
    elif not any(key(str(name)).endswith("id") for name in value):
        yield from _names(list(value.values()), column)
    elif len(others := [name for name in value if not key(str(name)).endswith("id")]) == 1:
        yield from _names(value[others[0]], column)
    else:
        raise InputError(
            f"{column.places[0].name}, column “{column.name}”: it is not clear which field of "
            f"{cell_text(value)[:80]} names the class. Call that field “name”."
        )
