"""Adding a dataset, and handing out its splits, from Python."""

import sys
from pathlib import Path
from typing import Any

from calibcore.datasets import library
from calibcore.datasets.source import Source
from calibcore.errors import InputError
from calibcore.experiment.grid import Grid
from calibcore.experiment.studies import grid_of
from calibcore.io.opening import Given
from calibcore.planning.handing_out import write_splits


def add_dataset(
    name: str,
    ratings: Given | None = None,
    items: Given | None = None,
    test: Given | None = None,
    users: Given | None = None,
    **options: Any,
) -> str:
    """Import a dataset, print what was read to standard error, and return its name.

    Args:
        name: Its name in the workspace. Without `ratings`, the catalogue's entry to download.
        ratings: A DataFrame or path of users and items, perhaps with ratings and times.
        items: The items and their classes, unless `ratings` has them.
        test: Your own test set.
        users: Users' attributes.
        **options: How to read them, spelt like `time_column` for the command line's `--time-column`.
    """
    tables = {"ratings": ratings, "items": items, "test": test, "users": users}
    if ratings is not None:
        info = library.add(Source.of(options | tables), name)
    elif options or any(table is not None for table in tables.values()):
        raise InputError("Give the ratings too, as a DataFrame or a path.")
    else:
        info = library.download(name)
    print(*info.notes, sep="\n", file=sys.stderr)
    return info.name


def split(
    folder: Path | str, grid: Grid | Path | str | None = None, *, name: str | None = None, **settings: Any
) -> list[Path]:
    """Write each split's train, test, exclude and any validation file for your own model; return the paths.

    Args:
        folder: Where to write them.
        grid: A Grid, a TOML file or a study's name, whose data and splits are used.
        name: The name by which a run asks for this hand-out.
        **settings: Fields of Grid, which override those of `grid`.
    """
    return write_splits(grid_of(grid, settings), Path(folder), name)[0]
