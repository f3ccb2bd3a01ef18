"""Which column plays which role: proposed from the usual names, and overruled by the user."""

import re
from collections.abc import Mapping, Sequence

import pandas as pd

from calibcore.datasets.importer.classes import FLAGS
from calibcore.errors import InputError
from calibcore.io import values
from calibcore.io.headers import is_number, is_unnamed, key, named
from calibcore.io.tables import Column, Table

FILL_IN = "Fill it in, or remove the row."
NEEDS_VALUE = f"needs a value. {FILL_IN}"
Roles = Mapping[str, str | list[str] | None]  # the column or columns of each


def propose(table: Table, role: str) -> list[str]:
    """The columns of a table of interactions that fit a role equally well."""
    if table.header.is_present:
        return named(table.columns, role)
    roles = ["user", "item", "rating", "time"]
    if len(table.columns) == 3 and _holds_times(table, table.columns[2]):
        roles.remove("rating")
    by_position = dict(zip(roles, table.columns, strict=False)) if len(table.columns) <= len(roles) else {}
    return [by_position[role]] if role in by_position else []


def propose_item_key(items: Table, item_column: str | None) -> list[str]:
    """The columns that may hold the item's id. One named like the log's `item_column` comes first."""
    if not items.header.is_present:
        return [items.columns[0]]
    namesakes = [column for column in items.columns if key(column) == key(item_column or "")]
    with_id = [column for column in named(items.columns, "item") if re.search("id$|^item$", key(column))]
    return namesakes or with_id or named(items.columns, "id") or named(items.columns, "item")


def propose_title(items: Table, item_key: str | None, holds_ratings: bool) -> list[str]:
    """The column that seems to hold the item's title, if any does."""
    if not items.header.is_present:
        return [items.columns[1]] if len(items.columns) == 3 and not holds_ratings else []
    texts = [column for column in items.columns if column != item_key and not _holds_flags(items, column)]
    return named(texts, "title")[:1]


def propose_classes(items: Table, taken: Sequence[str | None]) -> list[str]:
    """The columns that together hold the classes; none where that is not clear."""
    free = [column for column in items.columns if column not in taken]
    if not items.header.is_present:
        return free if len(free) == 1 else []
    free = [column for column in free if not is_unnamed(column)]
    free = [column for column in free if items.sample[column].any() or not named([column], "title")]
    if by_name := named(free, "class"):
        return by_name if len(by_name) == 1 else []
    numbered = [column for column in free if re.fullmatch(r"(genre|category|tag)\d+", key(column))]
    flags = [column for column in free if _holds_flags(items, column)]
    is_only_choice = (
        len(free) == 1 and not named(items.columns, "user") and not _holds_numbers(items, free[0])
    )
    return numbered or (flags if len(flags) > 1 else free if is_only_choice else [])


def unused(table: Table, taken: Sequence[str | None]) -> list[str]:
    """The columns that hold something, row numbers aside, and have no role."""
    free = [column for column in table.columns if column not in taken]
    if not table.header.is_present:
        return [column for column in free if table.sample[column].any()]
    return [column for column in free if not is_unnamed(column)]


def report(table: Table, roles: Roles, hidden: Sequence[str] = ()) -> str:
    """What each column was taken for, and which were left."""
    lists = {role: [names] if isinstance(names, str) else names for role, names in roles.items() if names}
    taken = ", ".join(f"{role} from {_quoted(names)}" for role, names in lists.items())
    left = unused(table, [*hidden, *(name for names in lists.values() for name in names)])
    start = table.name if table.header.is_present else f"{table.name} has no header"
    return f"{start}: {taken}." + (f" Not used: {_quoted(left)}." if left else "")


def _quoted(columns: Sequence[str]) -> str:
    more = f" and {len(columns) - 12} more" if len(columns) > 12 else ""
    return ", ".join(f"“{column[:40]}”" for column in columns[:12]) + more


def complete_ids(column: Column) -> pd.Categorical:
    """The column as ids. Raises InputError at the first empty cell."""
    found = values.ids(column)
    column.refuse(found.isna(), NEEDS_VALUE)
    return found


def unused_numbers(table: Table, taken: Sequence[str | None]) -> list[str]:
    """Columns that could be the ratings under a name that we do not know."""
    free = [column for column in unused(table, taken) if not is_unnamed(column)]
    return [column for column in free if _holds_numbers(table, column) and not key(column).endswith("id")]


def _holds_flags(table: Table, column: str) -> bool:
    return all(cell.lower() in FLAGS for cell in table.sample[column])


def _holds_numbers(table: Table, column: str) -> bool:
    cells = [cell for cell in table.sample[column] if cell]
    return sum(map(is_number, cells)) > len(cells) / 2


def _holds_times(table: Table, column: str) -> bool:
    cells = table.sample[column]
    return bool(cells.str.match(r"\d{9}|\d+[-/.]\d+[-/.]\d").mean() > 0.5)


def find(table: Table, wanted: str, by_number: bool = True) -> str | None:
    """The column that the user means by a header, in any spelling, or by a number."""
    alike = [column for column in table.columns if key(column) == key(wanted)]
    if wanted in table.columns or len(alike) == 1:
        return wanted if wanted in table.columns else alike[0]
    if by_number and wanted.isdecimal() and 1 <= int(wanted) <= len(table.columns):
        return table.columns[int(wanted) - 1]
    return None


def resolve(table: Table, wanted: str, option: str) -> str:
    """As `find`, but raises InputError, naming `option`, if there is no such column."""
    if column := find(table, wanted):
        return column
    raise InputError(f"{table.name} has no column “{wanted}” ({option}). {listing(table)}")


def optional(
    table: Table, role: str, proposals: list[str], wanted: str | None = None, option: str = ""
) -> str | None:
    """The column for `role`: the `wanted` one, else the only proposal. Several are refused."""
    if wanted is not None:
        return resolve(table, wanted, option) if wanted else None
    if len(proposals) > 1:
        remedy = f"Choose one ({option})" if option else "Rename all but one"
        raise InputError(f"{table.name}: the {role} could be in “{'” or “'.join(proposals)}”. {remedy}.")
    return proposals[0] if proposals else None


def required(
    table: Table, role: str, proposals: list[str], wanted: str | None = None, option: str = ""
) -> str:
    """As `optional`, but having none is refused too."""
    if column := optional(table, role, proposals, wanted, option):
        return column
    remedy = f"Choose it ({option}) or head it “{role}”" if option else f"Head it “{role}”"
    raise InputError(f"{table.name}: no {role} column was recognised. {remedy}. {listing(table)}")


def listing(table: Table) -> str:
    """A sentence that names the table's columns."""
    more = ", …" if len(table.columns) > 30 else ""
    return f"Its columns are: {', '.join(column[:40] for column in table.columns[:30])}{more}."
