"""From a Source to its rows, items and users, ready for cleaning."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from calibcore.datasets import classes, mapping, publishers
from calibcore.datasets.catalogue import CATALOGUE
from calibcore.datasets.cleaning import Log, Raw
from calibcore.datasets.defaults import rating_scale
from calibcore.datasets.model import Feedback
from calibcore.datasets.publishers import Tables
from calibcore.datasets.side_files import attributes_in, open_users
from calibcore.datasets.source import Options, Source
from calibcore.errors import InputError
from calibcore.io import values
from calibcore.io.headers import is_count, key, named
from calibcore.io.opening import open_table, open_tables, pick
from calibcore.io.tables import Column, Table, from_frame
from calibcore.ragged import Array


def open_source(source: Source) -> Tables:
    """A source's tables, of which only the first rows have been read so far."""
    tables = publishers.recognise(source)
    if tables is None:
        found = open_tables(source.ratings, source.header)
        ratings = pick(found, "user", "item")
        if source.items:
            items = _item_table(open_tables(source.items, source.header))
        else:
            items = _item_table([table for table in found if table is not ratings] or [ratings], ratings)
        tables = Tables(ratings, items)
    elif source.items and not source.tracks and publishers.recognise(Source(source.ratings)):
        tables = replace(
            tables, items=_item_table(open_tables(source.items, source.header)), notes=(), has_own_items=True
        )
    return replace(tables, users=open_users(source.users)) if source.users else tables


def _item_table(tables: list[Table], ratings: Table | None = None) -> Table:
    without_users = [table for table in tables if not named(table.columns, "user")]
    with_ids = [
        table for table in without_users if named(table.columns, "item") or named(table.columns, "id")
    ]
    return ratings if ratings and not with_ids else pick(with_ids or tables, "class")


def read(tables: Tables, options: Options, test: Table | None = None) -> Raw:
    entry = CATALOGUE.get(tables.key or "")
    feedback = options.feedback or (entry.feedback if entry else None)
    columns = _log_columns(tables.ratings, options)
    _check_rating_column(tables.ratings, columns, options, feedback)
    memberships, titles, item_notes = _read_items(
        tables.items, tables.items is tables.ratings, columns["item"], options
    )
    ratings, notes = _read_log(tables.ratings, columns, options, feedback)
    if feedback is None:
        feedback, reason = _feedback(columns["rating"], ratings.rating)
        notes += (
            [f"Read as {feedback}, since {reason}; another kind of feedback can be chosen."] if reason else []
        )
    test_log = None
    if test:
        test_log, test_notes = _read_log(test, _log_columns(test, options), options, feedback)
        notes += test_notes
    return Raw(
        ratings,
        memberships,
        titles,
        feedback,
        test_log,
        attributes_in(tables.users) if tables.users else pd.DataFrame(),
        entry.filters if entry and entry.feedback == feedback else None,
        tuple(dict.fromkeys([*tables.notes, *notes, *item_notes])),
    )


def read_source(source: Source) -> tuple[Raw, str | None]:
    """What a source holds, and its key if it is one of the catalogue's, just as it was published."""
    tables = open_source(source)
    test = open_table(source.test, "user", "item", has_header=source.header) if source.test else None
    is_altered = source != Source(source.ratings, source.items, tracks=source.tracks) or tables.has_own_items
    return read(tables, source, test), None if is_altered else tables.key


def read_history(path: Path, feedback: Feedback) -> pd.DataFrame:
    """Interactions to serve lists for: user and item, and rating and timestamp where the file has them."""
    table = open_table(path, "user", "item")
    columns = _log_columns(table, Options())
    log, _ = _read_log(table, columns, Options(), feedback)
    found = {
        "user": log.user,
        "item": log.item,
        "rating": log.rating if columns["rating"] else None,
        "timestamp": log.time,
    }
    history = pd.DataFrame({name: column for name, column in found.items() if column is not None})
    rows, places = np.nonzero(history.isna())
    if len(rows):
        raise InputError(
            f"{table.name}: row {rows[0] + 1:,} of the data has no {history.columns[places[0]]}. Fill in "
            "what is missing, or remove such rows."
        )
    return history


def read_memberships(items: pd.DataFrame | Path | str, **options: Any) -> pd.DataFrame:
    """An item table on its own, as a row for each item and class."""
    table = (
        from_frame("items", items)
        if isinstance(items, pd.DataFrame)
        else _item_table(open_tables(Path(items)))
    )
    return _read_items(table, False, None, Options(**options))[0]


def _log_columns(table: Table, options: Options) -> dict[str, str | None]:
    wanted = {role: getattr(options, f"{role}_column") for role in ("user", "item", "rating", "time")}
    taken = [mapping.resolve(table, name, f"--{role}-column") for role, name in wanted.items() if name]
    if len(set(taken)) < len(taken):
        raise InputError(f"{table.name}: one column was chosen for two roles. Choose a column for each.")
    columns = {}
    for role, name in wanted.items():
        choose = mapping.required if role in ("user", "item") else mapping.optional
        proposals = [column for column in mapping.propose(table, role) if column not in taken]
        columns[role] = choose(table, role, proposals, name, f"--{role}-column")
    return columns


def _check_rating_column(
    table: Table, columns: dict[str, str | None], options: Options, feedback: Feedback | None
) -> None:
    if columns["rating"] or feedback == "clicks":
        return
    doubtful = options.rating_column is None and mapping.unused_numbers(table, list(columns.values()))
    if feedback or doubtful:
        raise InputError(
            f"{table.name}: no rating column was recognised. Choose it (--rating-column), or say that the "
            f"rows are bare clicks (--feedback clicks). {mapping.listing(table)}"
        )


def _read_log(
    table: Table, names: dict[str, str | None], options: Options, feedback: Feedback | None
) -> tuple[Log, list[str]]:
    found = table.read([names["user"], names["item"]], [names["rating"], names["time"]])
    columns = {role: found.pop(name) for role, name in names.items() if name}
    user, item = values.ids(columns.pop("user")), values.ids(columns.pop("item"))
    notes = list(table.header.notes)
    if not table.header.is_present:
        roles = ", ".join(f"{role} in {name}" for role, name in names.items() if name)
        notes.append(f"{table.name} has no header, and was read with {roles}.")
    if column := columns.get("rating"):
        are_counts = feedback == "plays" or (feedback is None and is_count(column.name))
        rating = values.numbers(column, options.decimal, are_counts)
        if are_counts:
            column.refuse(
                rating < 0, "is not a count. Correct it, or read the column as ratings (--feedback)."
            )
        elif feedback != "clicks":
            notes += _check_scale(column, rating, is_confirmed=feedback is not None)
    else:
        rating = np.ones(len(user))
    time = values.times(columns["time"], options.date_order) if "time" in columns else None
    if time is not None and np.isnan(time).all():
        time = None
        notes.append(f"{table.name}: the column “{names['time']}” is empty, so the rows have no times.")
    return Log(table.name, user, item, rating + 0.0, time), notes  # adding 0 turns -0 into 0


def _check_scale(column: Column, rating: Array, is_confirmed: bool) -> list[str]:
    """A few values off the scale would change what the whole column is taken for, so they are named."""
    scale = rating_scale(rating)
    is_stray = rating > (scale or np.inf)
    if not is_stray.any():
        return []
    problem = f"is above {scale}, unlike {np.count_nonzero(rating <= scale):,} other ratings."
    if not is_confirmed:
        column.refuse(is_stray, f"{problem} Correct it, or keep it and say what a row means (--feedback).")
    return [f"{column.cell(int(is_stray.argmax()))} {problem} It is kept, and the scale is taken as {scale}."]


def _feedback(column: str | None, rating: Array) -> tuple[Feedback, str]:
    """The kind of feedback, and the reason where the column's name does not give it away."""
    if column is None:
        return "clicks", "there is no rating column"
    low, high = np.fmin.reduce(rating), np.fmax.reduce(rating)
    if high == 1 and not ((rating != 0) & (rating < 1)).any():
        return "clicks", f"“{column}” holds only 1 or 0"
    if is_count(column):
        return "plays", ""
    is_named = bool(named([column], "rating")) and key(column) not in ("weight", "value")
    is_long_tailed = not is_named and high > 10 and np.mean(rating <= 2) > 0.5
    if low >= 0 and (high > 100 or is_long_tailed) and not (rating % 1 > 0).any():
        return "plays", f"“{column}” holds whole numbers up to {high:,.0f}"
    return "ratings", "" if is_named else f"“{column}” runs from {low:g} to {high:g}"


def _read_items(
    table: Table, holds_ratings: bool, item_column: str | None, options: Options
) -> tuple[pd.DataFrame, pd.Series, list[str]]:
    proposals = [item_column or ""] if holds_ratings else mapping.propose_item_key(table, item_column)
    item = mapping.required(table, "item", proposals, options.item_key_column, "--item-key-column")
    chosen = [mapping.resolve(table, name, "--class-column") for name in options.class_columns]
    title = mapping.optional(
        table,
        "title",
        mapping.propose_title(table, item, holds_ratings),
        options.title_column,
        "--title-column",
    )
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
    n_items, n_classed = len(ids.categories), memberships["item"].nunique()
    notes.append(f"{n_items:,} items are listed, and {n_classed:,} of them have a class in “{place}”.")
    if not holds_ratings and (n_unnamed := ids.isna().sum()):
        notes.append(f"{table.name}: {n_unnamed:,} row(s) without an item id were left out.")
    return (
        memberships,
        _titles(ids, values.labels(columns[title]) if title else ids),
        [*table.header.notes, *notes],
    )


def _titles(ids: pd.Categorical, titles: pd.Categorical) -> pd.Series:
    """Of several titles for one item the first in the alphabet, so that the order of rows does not matter."""
    pairs = pd.DataFrame({"item": ids, "title": titles}).dropna().drop_duplicates().astype("str")
    return pairs.sort_values("title").drop_duplicates("item").set_index("item")["title"]
