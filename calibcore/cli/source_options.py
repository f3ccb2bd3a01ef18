"""The options that name a dataset's files and say how to read them."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from calibcore.errors import InputError

if TYPE_CHECKING:
    from calibcore.datasets.source import Source

FILES = {
    "ratings": "ratings, plays or clicks; or a publisher's archive",
    "items": "the items and their genres, unless the ratings file holds them",
    "test": "your own test set: --ratings is then the training set, and only --min-rating filters",
    "users": "users' attributes, such as age or country",
    "tracks": "the Taste Profile's unique_tracks.txt",
}
COLUMNS = {
    "user_column": "the user id",
    "item_column": "the item id",
    "rating_column": "the rating or count; '' for none",
    "time_column": "the time; '' for none",
    "item_key_column": "the item id in the items file",
    "title_column": "the item's title; '' for none",
}
CHOICES = {
    "feedback": (("ratings", "plays", "clicks"), "what a row means (default: judged from the rating column)"),
    "decimal": (("point", "comma"), "the decimal mark, where 1,234 could be read both ways"),
    "date_order": (("day-first", "month-first"), "for dates like 01/02/2024"),
}


def add_source_options(parser: argparse.ArgumentParser) -> None:
    files = parser.add_argument_group("your own files")
    for name, meaning in FILES.items():
        files.add_argument(_flag(name), type=Path, metavar="FILE", help=meaning)
    reading = parser.add_argument_group("how to read them", "A COLUMN is a header, or a number from 1.")
    for name, meaning in COLUMNS.items():
        reading.add_argument(_flag(name), metavar="COLUMN", help=meaning)
    reading.add_argument(
        "--class-column",
        action="append",
        metavar="COLUMN",
        help="the class to calibrate on (default: the genres); repeat it for columns of 0 and 1",
    )
    reading.add_argument("--separator", metavar="TEXT", help="between the classes in a cell; '' for none")
    for name, (choices, meaning) in CHOICES.items():
        reading.add_argument(_flag(name), choices=choices, help=meaning)
    reading.add_argument(
        "--header", action=argparse.BooleanOptionalAction, help="whether the files have a header"
    )


def source_from(args: argparse.Namespace) -> "Source | None":
    from calibcore.datasets.source import Source

    names = [*FILES, *COLUMNS, *CHOICES, "separator", "header", "class_column"]
    given = {name: getattr(args, name) for name in names if getattr(args, name) is not None}
    if not given:
        return None
    if "ratings" not in given:
        raise InputError(f"{_flag(next(iter(given)))} needs --ratings FILE as well.")
    return Source(class_columns=tuple(given.pop("class_column", ())), **given)


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")
