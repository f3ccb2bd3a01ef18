"""A table of items: their ids, titles and classes."""

from dataclasses import dataclass

import pandas as pd

from calibcore.datasets.importer import classes, conditions, mapping
from calibcore.datasets.source import Options
from calibcore.errors import InputError
from calibcore.io import values
from calibcore.io.headers import named
from calibcore.io.opening import Given, open_tables, pick, titled
from calibcore.io.tables import Table


@dataclass(frozen=True)
class ItemList:
    """What was read from a table of items."""

    memberships: pd.DataFrame  # text columns `item` and `label`: a row for each class of each item
    titles: pd.Series  # for every listed item, by its id; NaN where it has none
    columns: mapping.Roles
    notes: list[str]


def item_table(tables: list[Table], options: Options, ratings: Table | None = None) -> Table:
    """The one with the items. The `ratings` are that one too, unless another has item ids."""
    if options.items_sheet:
        return titled(tables, options.items_sheet, "--items-sheet")
    others = [table for table in tables if table is not ratings and not named(table.columns, "user")]
    with_ids = [table for table in others if named(table.columns, "item") or named(table.columns, "id")]
    return ratings if ratings and not with_ids else pick(with_ids or tables, "class", option="--items-sheet")


def read_memberships(items: Given, options: Options) -> pd.DataFrame:
    """An item table on its own, as a row for each item and class."""
    table = item_table(open_tables(items, "items", options.header), options)
    (where,) = conditions.assigned(options.where, table)
    return read_items(conditions.kept(table, where), options).memberships


def read_items(
    table: Table, options: Options, item_column: str | None = None, holds_ratings: bool = False
) -> ItemList:
    """`item_column` is that of the ratings, whose name the items' ids may share."""
    proposals = [item_column or ""] if holds_ratings else mapping.propose_item_key(table, item_column)
    item = mapping.required(table, "item", proposals, options.item_key_column, "--item-key-column")
    chosen = [mapping.resolve(table, name, "--class-column") for name in options.class_columns]
    proposed_titles = mapping.propose_title(table, item, holds_ratings)
    title = mapping.optional(table, "title", proposed_titles, options.title_column, "--title-column")
    chosen = chosen or mapping.propose_classes(table, [item, title])
    if not chosen:
        remedy = "Give an items file (--items), or choose" if holds_ratings else "Choose"
        raise InputError(
            f"{table.name}: it is not clear which column holds the genres. {remedy} the column of classes to "
            f"calibrate on (--class-column). {mapping.listing(table)}"
        )
    columns = table.read([item, title, *chosen])
    ids = values.ids(columns[item])
    memberships, notes = classes.memberships(ids, [columns[name] for name in chosen], options.separator)
    if memberships.empty:
        raise InputError(
            f"{table.name}: no item has a class in “{chosen[0]}”. Choose another (--class-column)."
        )
    place = ", ".join(chosen[:5]) + (", …" if len(chosen) > 5 else "")
    n_items = len(ids.categories)
    n_classed = memberships["item"].nunique()
    notes.append(f"{n_items:,} items are listed, and {n_classed:,} of them have a class in “{place}”.")
    if not holds_ratings and (n_unnamed := ids.isna().sum()):
        notes.append(f"{table.name}: {n_unnamed:,} row(s) without an item id were left out.")
    roles: mapping.Roles = {"item": item, "title": title, "classes": chosen}
    titles = _titles(ids, values.labels(columns[title]) if title else ids)
    return ItemList(memberships, titles, roles, [*table.header.notes, *notes])


def _titles(ids: pd.Categorical, titles: pd.Categorical) -> pd.Series:
    """Of several titles for one item the first in the alphabet, so that the order of rows does not matter."""
    pairs = pd.DataFrame({"item": ids, "title": titles}).dropna(subset="item").drop_duplicates().astype("str")
    return pairs.sort_values("title").drop_duplicates("item").set_index("item")["title"]
