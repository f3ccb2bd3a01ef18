"""Files and DataFrames of candidates as the recommenders of a grid."""

from collections.abc import Callable, Mapping
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from calibcore.datasets.importer.candidates import Candidates, read_candidates
from calibcore.datasets.source import Options, Order
from calibcore.errors import InputError
from calibcore.experiment.grid import Grid
from calibcore.storage.uploads import save_upload

Read = Callable[[Path, Order | None], Candidates]


def read_file(path: Path, order: Order | None) -> Candidates:
    """The candidates at `path`. `order` says what their numbers are, where that cannot be told."""
    return read_candidates(path, Options(order=order))


def own_entries(given: Any, order: Order | None) -> list[dict[str, Any]]:
    """A grid's entries for one table of candidates, a list of them, or a mapping from names to them."""
    if isinstance(given, Mapping):
        return [_entry(table, order) | {"name": name} for name, table in given.items()]
    tables = list(given) if isinstance(given, list | tuple | set) or hasattr(given, "__next__") else [given]
    stems = [
        "candidates" if len(tables) == 1 else f"candidates {number + 1}" for number in range(len(tables))
    ]
    return [_entry(table, order, stem) for table, stem in zip(tables, stems, strict=True)]


def _entry(table: Any, order: Order | None, stem: str = "candidates") -> dict[str, Any]:
    """A DataFrame is kept in the workspace, so that its run can be resumed or duplicated without it."""
    if isinstance(table, str | PathLike):
        return {"file": str(Path(table).absolute()), "order": order}
    rows = read_candidates(table, Options(order=order)).rows
    return {"file": str(save_upload(f"{stem}.parquet", rows.to_parquet(index=False))), "order": "score"}


def read_offers(grid: Grid, read: Read = read_file) -> tuple[Grid, dict[str, pd.DataFrame]]:
    """The grid with a recommender for each model that a file names, and each such recommender's rows."""
    read = cache(read)
    entries: list[Any] = []
    for one in grid.entries:
        models = read(Path(one.file), one.order).models if one.file and not one.model else []
        entries += [{"file": one.file, "order": one.order, "model": model} for model in models] or [one]
    grid = grid.changed(recommenders=entries or None)
    return grid, {
        one.name: _rows_of(read(Path(one.file), one.order), one.model) for one in grid.entries if one.file
    }


def _rows_of(found: Candidates, model: str | None) -> pd.DataFrame:
    rows = found.rows.drop(columns="model", errors="ignore")
    if model:
        if "model" not in found.rows or not (is_its := found.rows["model"] == model).any():
            raise InputError(f"The file of candidates has no rows of the model {model}.")
        rows = rows[is_its].reset_index(drop=True)
    rows.attrs["note"] = found.note
    return rows
