"""A run's tables: Parquet parts while it goes on, then one DuckDB file. SQL reads both alike."""

import glob
import json
import re
import shutil
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from calibcore.errors import InputError
from calibcore.ragged import Array, Ragged
from calibcore.runs.runfile import NO_EXTENSIONS, check_run_file, open_run_file
from calibcore.runs.schema import TABLES, arrow_schema, create_statement
from calibcore.workspace import atomically

_LIST_ROWS_A_GROUP = 4096  # so that one user's row is read without the rest
_BYTES_A_STEP = 40e6  # sealing stays quick to cancel
_UNREADABLE = (
    duckdb.IOException,
    duckdb.SerializationException,
    duckdb.InvalidInputException,
    duckdb.InternalException,
)


class Store:
    def __init__(self, folder: Path, file_name: str = "run.duckdb") -> None:
        self.file, self.parts = folder / file_name, folder / "parts"
        self._checked, self._held = False, threading.local()

    @property
    def is_sealed(self) -> bool:
        return self.file.exists()

    def path(self, table: str, part: str, suffix: str = ".parquet") -> Path:
        return self.parts / table / f"{part}{suffix}"

    def has(self, table: str, part: str) -> bool:
        return self.path(table, part).exists()

    def write(self, table: str, part: str, **columns: Any) -> None:
        """Add a part, whole or not at all. A single number or text stands for a column of it."""
        n_rows = max((len(column) for column in columns.values() if not np.isscalar(column)), default=1)
        schema = arrow_schema(table)
        arrays = [_column(columns[field.name], field.type, n_rows) for field in schema]
        has_lists = any(pa.types.is_large_list(field.type) for field in schema)
        path = self.path(table, part)
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomically(path) as partial:
            pq.write_table(
                pa.table(arrays, schema=schema),
                partial,
                row_group_size=_LIST_ROWS_A_GROUP if has_lists else None,
                use_dictionary=[field.name for field in schema if pa.types.is_large_string(field.type)],
            )

    def write_meta(self, part: str, **values: Any) -> None:
        self.write("meta", part, name=list(values), value=[json.dumps(value) for value in values.values()])

    def meta(self) -> dict[str, Any]:
        return {row["name"]: json.loads(row["value"]) for row in self.arrow("FROM meta").to_pylist()}

    def arrow(self, sql: str, **parameters: Any) -> pa.Table:
        was_sealed = self.is_sealed
        try:
            with self._connection(sql, was_sealed) as connection:
                result = connection.sql(sql, params=parameters).to_arrow_table()
        except _UNREADABLE as error:
            if was_sealed == self.is_sealed:
                raise InputError(
                    f"The run's files cannot be read; they may be damaged or deleted. {error}"
                ) from None
            return self.arrow(sql, **parameters)
        # Parts vanish as the run is sealed, so an answer from that moment may lack some.
        return result if was_sealed == self.is_sealed else self.arrow(sql, **parameters)

    def frame(self, sql: str, **parameters: Any) -> pd.DataFrame:
        return self.arrow(sql, **parameters).to_pandas()

    @contextmanager
    def held_open(self) -> Iterator[None]:
        """Let this thread's queries share a connection; a brief one, so the file stays free for others."""
        if not self.is_sealed or hasattr(self._held, "connection"):
            yield
            return
        with open_run_file(self.file) as connection:
            if not self._checked:
                check_run_file(connection, self.file)
                self._checked = True
            self._held.connection = connection.execute("USE run")
            try:
                yield
            finally:
                del self._held.connection

    @contextmanager
    def _connection(self, sql: str, sealed: bool) -> Iterator[duckdb.DuckDBPyConnection]:
        if sealed:
            with self.held_open():
                yield self._held.connection
            return
        with self._memory.cursor() as connection:
            for table in set(re.findall(r"(?:FROM|JOIN) (\w+)", sql)) & set(TABLES):
                connection.register(table, _read(connection, table, self._files(table)))
            yield connection

    @cached_property
    def _memory(self) -> duckdb.DuckDBPyConnection:
        return duckdb.connect(config=NO_EXTENSIONS | {"temp_directory": ""})

    def _files(self, table: str) -> list[Path]:
        return sorted((self.parts / table).glob("*.parquet"))

    def seal(self, on_step: Callable[[float], None]) -> None:
        """Turn the parts into the run's one file. `on_step` is told the share done since its last call."""
        sizes = {file: file.stat().st_size for table in TABLES for file in self._files(table)}
        config = NO_EXTENSIONS | {"storage_compatibility_version": "v1.0.0", "memory_limit": "1GB"}
        with atomically(self.file) as partial, duckdb.connect(partial, config=config) as connection:
            connection.execute("BEGIN")
            for table in TABLES:
                connection.execute(create_statement(table))
                files = self._files(table)
                steps = np.cumsum([sizes[file] for file in files]) // _BYTES_A_STEP
                for step in np.unique(steps):
                    batch = [file for file, its_step in zip(files, steps, strict=True) if its_step == step]
                    _read(connection, table, batch).insert_into(table)
                    on_step(sum(sizes[file] for file in batch) / sum(sizes.values()))
            connection.execute("COMMIT; CHECKPOINT")  # closing would checkpoint too, but hides a full disk
        self.drop_parts()

    def drop_parts(self) -> None:
        shutil.rmtree(self.parts, ignore_errors=True)


def _read(connection: duckdb.DuckDBPyConnection, table: str, files: list[Path]) -> duckdb.DuckDBPyRelation:
    if not files:
        return connection.from_arrow(arrow_schema(table).empty_table())
    return connection.read_parquet([glob.escape(str(file)) for file in files], hive_partitioning=False)


def _column(values: Any, kind: pa.DataType, n_rows: int) -> pa.Array:
    if np.isscalar(values):
        return pa.repeat(pa.scalar(values, kind), n_rows)
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return values.cast(kind)
    return pa.array(values, kind, from_pandas=True)


def lists(start: Array, values: Any) -> pa.Array:
    """A list column from the parts of a Ragged."""
    return pa.LargeListArray.from_arrays(start, values)


def flat(column: pa.ChunkedArray) -> Array:
    return pc.list_flatten(column).to_numpy()


def ragged(table: pa.Table, index: str, value: str | None = None) -> Ragged:
    """List columns as a Ragged."""
    lengths = pc.list_value_length(table[index]).to_numpy()
    return Ragged.from_lengths(lengths, flat(table[index]), flat(table[value]) if value else None)
