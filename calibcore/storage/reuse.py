"""Never computing twice: splits and candidates are taken from an earlier run that has the same key."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import pyarrow as pa

from calibcore.errors import InputError
from calibcore.experiment.grid import Grid
from calibcore.storage.folder import RunFolder, all_folders
from calibcore.storage.manifest import Keys
from calibcore.storage.store import Store, part_name


class _Fit(NamedTuple):
    """One recommender on one split of a run. A run that is only expected has no folder."""

    folder: RunFolder | None
    split: int
    name: str
    depth: int

    @property
    def is_there(self) -> bool:
        if self.folder is None or self.folder.is_finished:
            return True
        part = part_name(self.split, self.folder.grid.names.index(self.name))
        return Store(self.folder.path).has("fits", part)


def _keys_of(keys: Keys, split: int, name: str) -> list[str]:
    """The key of these very candidates, and the one that deeper candidates share. Older runs lack that."""
    of_split = (by_split[split - 1] for by_split in (keys.candidates_keys, keys.fit_keys) if by_split)
    return [by_name[name] for by_name in of_split if name in by_name]


class EarlierRuns:
    """The workspace's runs. One that came from someone else's file has no keys, and is not drawn on."""

    def __init__(self) -> None:
        self._folders = all_folders()
        self._fits: dict[str, list[_Fit]] = defaultdict(list)
        for folder in self._folders:
            self.expect(folder.manifest, folder.grid, folder)

    def expect(self, keys: Keys, grid: Grid, folder: RunFolder | None = None) -> None:
        """Count a run's fits as there, so that the later runs of a study are estimated without them."""
        for split, by_name in enumerate(keys.candidates_keys, start=1):
            for name in by_name:
                for key in _keys_of(keys, split, name):
                    self._fits[key].append(_Fit(folder, split, name, grid.depth))

    def _serving(self, keys: Keys, grid: Grid, split: int, name: str) -> Iterator[_Fit]:
        alike = (fit for key in _keys_of(keys, split, name) for fit in self._fits[key])
        return (fit for fit in alike if fit.depth >= grid.depth and fit.is_there)

    def lacking(self, keys: Keys, grid: Grid) -> list[str]:
        """The recommender of each fit that no run holds, once for each split."""
        return [
            name
            for split in grid.split_numbers
            for name in grid.names
            if not any(self._serving(keys, grid, split, name))
        ]

    def stored_fits(self, keys: Keys, grid: Grid, split: int, name: str) -> Iterator[dict[str, pa.Table]]:
        """The `trials`, `candidates` and `fits` of each equal fit. The candidates may go deeper."""
        for fit in self._serving(keys, grid, split, name):
            if fit.folder:
                store = Store(fit.folder.path)
                try:
                    with store.held_open():
                        tables = {
                            table: store.rows(table, split=fit.split, recommender=fit.name)
                            for table in ("trials", "candidates", "fits")
                        }
                except InputError:  # deleted, locked or damaged: try the next, or compute
                    continue
                if tables["fits"]["failed"].to_pylist() == [not tables["candidates"].num_rows]:
                    yield tables

    def copy_histories(self, key: str, to: Store, split: int) -> bool:
        """Copy the split with this `key` into the store `to`. Returns whether one was found."""
        for folder in self._folders:
            if key in folder.manifest.split_keys:
                with suppress(InputError):
                    if (rows := Store(folder.path).rows("histories", split=split)).num_rows:
                        to.write("histories", part_name(split), **columns_of(rows))
                        return True
        return False


def columns_of(rows: pa.Table) -> dict[str, pa.ChunkedArray]:
    """As `Store.write` takes them."""
    return dict(zip(rows.column_names, rows.columns, strict=True))
