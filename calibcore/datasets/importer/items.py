"""A table of items: their ids, titles and classes."""

from contextlib import suppress
from dataclasses import dataclass

import pandas as pd

from calibcore.datasets.importer import classes, conditions, mapping
from calibcore.datasets.source import Options
from calibcore.errors import InputError
from calibcore.io import values
from calibcore.io.headers import named
from calibcore.io.opening import Given, open_tables, pick, titled
from calibcore.io.tables import Table
from calibcore.io.texts import TEXT
from calibcore.ragged import Array

_LONGEST_CELL = 100  # characters, on average; longer text is a description
_MOST_CELLS = 20_000
_MOST_CLASSES = 500


@dataclass(frozen=True)
class ItemList:
    """What was read from a table of items."""

    memberships: (
        pd.DataFrame
    )  # text columns `item` and `label`: a row for each class of each item; perhaps `weight`
    titles: pd.Series  # for every listed item, by its id; NaN where it has none
    columns: mapping.Roles
    notes: list[str]
    attributes: dict[
        str, pd.DataFrame
    ]  # the memberships of each other column that lists can be calibrated on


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
    others = [] if holds_ratings else mapping.unused(table, [item, title, *chosen])
    weight, weights = _class_weights(table, options, others, ids)
    memberships, notes = classes.memberships(
        ids, [columns[name] for name in chosen], options.separator, weights
    )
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
    roles: mapping.Roles = {
        "item": item,
        "title": title,
        "classes": chosen,
        **({"weight": weight} if weight else {}),
    }
    attributes = _attributes(table, ids, [*(chosen if len(chosen) > 1 else ()), *others], weight)
    if attributes:
        notes.append(f"Lists can also be calibrated on: {', '.join(attributes)}.")
    titles = _titles(ids, values.labels(columns[title]) if title else ids)
    return ItemList(memberships, titles, roles, [*table.header.notes, *notes], attributes)


def _class_weights(
    table: Table, options: Options, others: list[str], ids: pd.Categorical
) -> tuple[str | None, Array | None]:
    """A column is taken unasked only if its name says so, and it differs between the rows of one item."""
    if options.class_weight_column:
        name = mapping.resolve(table, options.class_weight_column, "--class-weight-column")
    elif options.class_weight_column is None and named(others, "share") and pd.Series(ids).duplicated().any():
        name = named(others, "share")[0]
        labels = values.labels(table.read([name])[name])
        if pd.Series(labels.codes).groupby(ids.codes).nunique().max() < 2:
            return None, None
    else:
        return None, None
    column = table.read([], [name])[name]
    weights = values.numbers(column, options.decimal)
    column.refuse(
        ~(weights >= 0) & ~ids.isna(),
        "is no weight of a class. Give a number from 0 up, or choose none (--class-weight-column).",
    )
    return name, weights


def _attributes(
    table: Table, ids: pd.Categorical, names: list[str], weight: str | None
) -> dict[str, pd.DataFrame]:
    """The columns whose values are few and short enough to be classes, and can be split."""
    names = [
        name for name in names if name != weight and table.sample[name].str.len().mean() <= _LONGEST_CELL
    ]
    found = {}
    for name, column in (table.read(names) if names else {}).items():
        cells = values.labels(column).categories
        if len(cells) > _MOST_CELLS or cells.str.lower().isin(classes.FLAGS).all():
            continue
        with suppress(InputError):
            rows = classes.memberships(ids, [column], None)[0]
            if 1 < rows["label"].nunique() < min(len(ids.categories), _MOST_CLASSES + 1):
                found[name] = rows
    return found


def _titles(ids: pd.Categorical, titles: pd.Categorical) -> pd.Series:
    """Of several titles for one item the first in the alphabet, so that the order of rows does not matter."""
    pairs = pd.DataFrame({"item": ids, "title": titles}).dropna(subset="item").drop_duplicates().astype(TEXT)
    return pairs.sort_values("title").drop_duplicates("item").set_index("item")["title"]
