"""What an unfinished run keeps of a recommender that is scored in parts: its factors, and the parts done."""

import shutil

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from calibcore.ragged import Array
from calibcore.recommenders.top import Top
from calibcore.recommenders.training import Factors
from calibcore.storage.store import Store, flat, lists, part_name, ragged
from calibcore.workspace import atomically


class ScoringFolder:
    """It lies among the run's parts, so a resume discards what is damaged. The sealed file has none of it."""

    def __init__(self, store: Store, name: str) -> None:
        self._path = store.parts / f"scoring-{name}"

    @property
    def has_factors(self) -> bool:
        return all(map(self._has, Factors._fields))

    def write_factors(self, factors: Factors) -> None:
        """In their own precision."""
        for name, rows in factors._asdict().items():
            self._write(name, factors=lists(np.arange(len(rows) + 1) * rows.shape[1], rows.ravel()))

    def factors(self) -> Factors:
        """As they were written."""
        columns = (self._read(name)["factors"] for name in Factors._fields)
        return Factors(*(flat(column).reshape(len(column), -1) for column in columns))

    def has_top(self, rows: Array) -> bool:
        """Of this stretch of the users who are scored."""
        return self._has(_name_of(rows))

    def write_top(self, rows: Array, top: Top) -> None:
        """Of this stretch of the users who are scored."""
        start, items, scores = top.candidates.arrays
        self._write(
            _name_of(rows),
            items=lists(start, items),
            scores=lists(start, scores),
            lowest=np.full(len(rows), top.lowest),
            highest=np.full(len(rows), top.highest),
        )

    def top(self, rows: Array) -> Top:
        """As it was written."""
        table = self._read(_name_of(rows))
        return Top(ragged(table, "items", "scores"), table["lowest"][0].as_py(), table["highest"][0].as_py())

    def discard(self) -> None:
        """Delete all of it."""
        shutil.rmtree(self._path, ignore_errors=True)

    def _has(self, name: str) -> bool:
        return (self._path / f"{name}.parquet").exists()

    def _write(self, name: str, **columns: pa.Array | Array) -> None:
        self._path.mkdir(parents=True, exist_ok=True)
        with atomically(self._path / f"{name}.parquet") as partial:
            pq.write_table(
                pa.table(columns), partial, compression="none", use_dictionary=False, write_page_checksum=True
            )

    def _read(self, name: str) -> pa.Table:
        with pq.ParquetFile(self._path / f"{name}.parquet") as file:
            return file.read()


def _name_of(rows: Array) -> str:
    return part_name(rows[0], rows[-1])
