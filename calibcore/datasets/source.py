"""Which files make a dataset, and what the user has said about how to read them."""

from dataclasses import dataclass
from pathlib import Path
from typing import get_args

from calibcore.datasets.model import Feedback
from calibcore.errors import InputError
from calibcore.io.values import DateOrder, DecimalMark


@dataclass(frozen=True, kw_only=True)
class Options:
    """None leaves a choice to calibcore. A column is a header or a number from 1; "" means there is none."""

    user_column: str | None = None
    item_column: str | None = None
    rating_column: str | None = None
    time_column: str | None = None
    item_key_column: str | None = None  # the item id in the items file
    title_column: str | None = None
    class_columns: tuple[str, ...] = ()  # one column of names, or several of names or of 0/1
    separator: str | None = None  # between the classes in a cell; "" keeps a cell whole
    feedback: Feedback | None = None
    decimal: DecimalMark | None = None
    date_order: DateOrder | None = None
    header: bool | None = None  # whether the ratings, test and items files have one

    def __post_init__(self) -> None:
        for name, kind in (("feedback", Feedback), ("decimal", DecimalMark), ("date_order", DateOrder)):
            if getattr(self, name) not in (None, *get_args(kind)):
                raise InputError(f"{name} must be one of: {', '.join(get_args(kind))}.")


@dataclass(frozen=True)
class Source(Options):
    ratings: Path  # a table, or an archive, workbook or folder that may hold the items too
    items: Path | None = None
    test: Path | None = None
    users: Path | None = None
    tracks: Path | None = None  # the Taste Profile's unique_tracks.txt; `items` is then Tagtraum's file
