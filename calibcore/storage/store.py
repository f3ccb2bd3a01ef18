"""A run's tables: Parquet parts while it goes on, then one DuckDB file. SQL reads both alike."""

import glob
import json
import re
import shutil
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from calibcore.errors import InputError
from calibcore.experiment.grid import Grid
from calibcore.ragged import Array, Ragged
from calibcore.storage import format_1
from calibcore.storage.run_file import NO_EXTENSIONS, as_of_today, check_run_file, open_run_file, quoted
from calibcore.storage.schema import TABLES, arrow_schema, current_columns
from calibcore.workspace import atomically

_LIST_ROWS_A_GROUP = 4096  # so that one user's row is read without the rest
_VALUES_A_BATCH = 4_000_000  # sealing holds no more at a time, whatever the number of threads
_SMALL_BYTES = 500_000  # of a table's parts
_UNREADABLE = (
    duckdb.IOException,
    duckdb.SerializationException,
    duckdb.InvalidInputException,
    duckdb.InternalException,
    pa.ArrowInvalid,
)


def part_name(*numbers: int) -> str:
    """The name of a split's, recommender's or block's part. Names sort as their numbers do."""
    return "-".join(f"{number:05}" for number in numbers)


class Store:
    """The tables of the run in `folder`."""

    def __init__(self, folder: Path, file_name: str = "run.duckdb") -> None:
        self.file = folder / file_name
        self.parts = folder / "parts"
        self._preamble: str | None = None  # known once the file has been checked
        self._held = threading.local()

    @property
    def is_sealed(self) -> bool:
        return self.file.exists()

    def path(self, table: str, part: str, suffix: str = ".parquet") -> Path:
        """Where a part is, or will be."""
        return self.parts / table / f"{part}{suffix}"

    def has(self, table: str, part: str) -> bool:
        """Whether the part has been written. A sealed run has none."""
        return self.path(table, part).exists()

    def files(self, table: str, prefix: str = "") -> list[Path]:
        """The table's parts, or those whose names start with `prefix`."""
        return sorted((self.parts / table).glob(f"{prefix}*.parquet"))

    def count_rows(self, table: str, prefix: str) -> int:
        """Of the parts whose names start with `prefix`, from their footers alone."""
        return sum(pq.read_metadata(file).num_rows for file in self.files(table, prefix))

    def discard(self, table: str, prefix: str = "") -> None:
        """Delete the table's parts, or those whose names start with `prefix`."""
        for file in self.files(table, prefix):
            file.unlink()

    def write(self, table: str, part: str, **columns: Any) -> None:
        """Add a part, whole or not at all. A single number or text stands for a column of it.

        A part that a power cut damages fails its checksums, and a resume makes it again.
        """
        n_rows = max((len(column) for column in columns.values() if not np.isscalar(column)), default=1)
        schema = arrow_schema(table)
        arrays = [_column(columns[field.name], field.type, n_rows) for field in schema]
        has_lists = any(pa.types.is_large_list(field.type) for field in schema)
        path = self.path(table, part)
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomically(path, flush=False) as partial:
            pq.write_table(
                pa.table(arrays, schema=schema),
                partial,
                compression="lz4",
                write_statistics=[field.name for field in schema if not pa.types.is_floating(field.type)],
                row_group_size=_LIST_ROWS_A_GROUP if has_lists else None,
                use_dictionary=[field.name for field in schema if pa.types.is_large_string(field.type)],
                write_page_checksum=True,
            )

    def write_meta(self, part: str, **values: Any) -> None:
        """Add rows to the `meta` table, each value as JSON."""
        self.write("meta", part, name=list(values), value=[json.dumps(value) for value in values.values()])

    def meta(self) -> dict[str, Any]:
        """The `meta` table as a mapping."""
        rows = self.rows("meta").to_pylist()
        return format_1.upgraded_meta({row["name"]: json.loads(row["value"]) for row in rows})

    def rows(self, table: str, *columns: str, **equal_to: Any) -> pa.Table:
        """Read a table: the named `columns` or else all, of the rows that have the values in `equal_to`."""
        conditions = " AND ".join(f"{column} = ${column}" for column in equal_to) or "true"
        sql = f"SELECT {', '.join(columns) or '*'} FROM {table} WHERE {conditions}"

        def of_parts() -> pa.Table:
            if (small := _if_small(table, self.files(table))) is None:
                return self._of_parts(sql, equal_to)
            for column, value in equal_to.items():
                small = small.filter(pc.equal(small[column], pa.scalar(value, small[column].type)))
            return small.select(columns or small.column_names)

        return self._read(lambda: self._of_file(sql, equal_to), of_parts)

    def frame(self, table: str, *columns: str, **equal_to: Any) -> pd.DataFrame:
        """`rows` as a DataFrame."""
        return self.rows(table, *columns, **equal_to).to_pandas()

    def query(self, sql: str, **parameters: Any) -> pa.Table:
        """Run SQL on the parts or on the sealed file, whichever there is. Only `storage` writes any."""
        return self._read(lambda: self._of_file(sql, parameters), lambda: self._of_parts(sql, parameters))

    def _read(self, of_file: Callable[[], pa.Table], of_parts: Callable[[], pa.Table]) -> pa.Table:
        was_sealed = self.is_sealed
        try:
            result = of_file() if was_sealed else of_parts()
        except (*_UNREADABLE, InputError, OSError) as error:
            _in_memory.cache_clear()  # some errors leave DuckDB unusable
            self._require_folder()
            if was_sealed != self.is_sealed:
                return self._read(of_file, of_parts)
            if isinstance(error, InputError):
                raise
            remedy = "Copy the file again" if was_sealed else "Resume the run, which redoes damaged parts"
            raise InputError(f"The run's files are damaged. {remedy}. {error}") from None
        self._require_folder()
        # Parts vanish as the run is sealed, so an answer from that moment may lack some.
        return result if was_sealed == self.is_sealed else self._read(of_file, of_parts)

    def _require_folder(self) -> None:
        """Without its folder, a run would look like one that has no rows yet."""
        if not self.file.parent.exists():
            raise InputError("The run was removed while it was being read.")

    @contextmanager
    def held_open(self) -> Iterator[None]:
        """Let this thread's queries share a connection; a brief one, so the file stays free for others."""
        if not self.is_sealed or hasattr(self._held, "connection"):
            yield
            return
        with open_run_file(self.file) as connection:
            self._preamble = self._preamble or as_of_today(check_run_file(connection, self.file))
            self._held.connection = connection.execute(self._preamble)
            try:
                yield
            finally:
                del self._held.connection

    def _of_file(self, sql: str, parameters: dict[str, Any]) -> pa.Table:
        with self.held_open():
            return self._held.connection.sql(sql, params=parameters).to_arrow_table()

    def _of_parts(self, sql: str, parameters: dict[str, Any]) -> pa.Table:
        """Tables are named within the statement, since DuckDB would open the parts anew for each view."""
        tables = set(re.findall(r"(?:FROM|JOIN) (\w+)", sql)) & set(TABLES)
        named = ", ".join(f"{one} AS NOT MATERIALIZED ({_reading(one, self.files(one))})" for one in tables)
        with _in_memory().cursor() as connection:
            return connection.sql(f"WITH {named} {sql}", params=parameters).to_arrow_table()

    def drop_parts(self) -> None:
        """Delete all parts, once the sealed file holds them."""
        shutil.rmtree(self.parts, ignore_errors=True)


@cache
def _in_memory() -> duckdb.DuckDBPyConnection:
    """The DuckDB that reads all runs' parts, since starting one takes longer than most queries."""
    return duckdb.connect(config=NO_EXTENSIONS | {"temp_directory": "", "enable_external_file_cache": False})


def read_shared_file(path: Path) -> tuple[str, Grid]:
    """The name and grid in someone's run file, once all of it has been read without fault."""
    try:
        with open_run_file(path) as connection:
            # DuckDB checks a block's checksum when it reads the block.
            for table in check_run_file(connection, path):
                connection.execute(f"SELECT bit_xor(hash(COLUMNS(*))) FROM run.main.{table}").fetchall()
        meta = Store(path.parent, path.name).meta()
        return str(meta["name"]), Grid.of(meta["grid"])
    except (duckdb.Error, KeyError, AttributeError, TypeError, json.JSONDecodeError) as error:
        raise InputError(f"{path.name} is damaged, or not a calibcore run. {error}") from None


def checked_batches(file: Path) -> Iterator[tuple[pa.RecordBatch, float]]:
    """A part in batches of bounded size, each with its share of the rows. Damage raises an error."""
    with pq.ParquetFile(file, pre_buffer=False, page_checksum_verification=True) as part:
        layout = part.metadata
        groups = map(layout.row_group, range(layout.num_row_groups))
        n_values = sum(group.column(at).num_values for group in groups for at in range(layout.num_columns))
        for batch in part.iter_batches(1 + layout.num_rows * _VALUES_A_BATCH // max(n_values, 1)):
            yield batch, len(batch) / layout.num_rows


def _if_small(table: str, files: list[Path]) -> pa.Table | None:
    """All rows of a few small parts in today's form, which are read sooner than DuckDB plans a query."""
    if sum(file.stat().st_size for file in files) > _SMALL_BYTES:
        return None
    parts = [arrow_schema(table).empty_table()]
    for file in files:
        with pq.ParquetFile(file, pre_buffer=False, page_checksum_verification=True) as part:
            parts.append(part.read(use_threads=False))
    return pa.concat_tables(parts) if all(one.schema == parts[0].schema for one in parts) else None


def _reading(table: str, files: list[Path]) -> str:
    """The SQL that reads a table from its parts."""
    if not files:
        columns = ", ".join(f'NULL::{sql_type} AS "{name}"' for name, sql_type in TABLES[table].items())
        return f"SELECT {columns} WHERE false"
    # A run that an older version began has parts of both ages.
    by_columns: dict[tuple[str, ...], list[str]] = {}
    for file in files:
        stored = pq.read_schema(file).names if table in format_1.LACKED_COLUMNS else TABLES[table]
        by_columns.setdefault(tuple(stored), []).append(quoted(glob.escape(str(file))))
    return " UNION ALL ".join(
        f"SELECT {current_columns(table, stored)} "
        f"FROM read_parquet([{', '.join(paths)}], hive_partitioning = false)"
        for stored, paths in by_columns.items()
    )


def _column(values: Any, kind: pa.DataType, n_rows: int) -> pa.Array:
    if np.isscalar(values):
        return pa.repeat(pa.scalar(values, kind), n_rows)
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return values.cast(kind)
    return pa.array(values, kind, from_pandas=True)


def release_unused() -> None:
    """Arrow keeps the memory of tables that are gone, which adds up between the steps of a large run."""
    pa.default_memory_pool().release_unused()


def lists(start: Array, values: Any) -> pa.Array:
    """A list column from the parts of a Ragged."""
    return pa.LargeListArray.from_arrays(start, values)


def flat(column: pa.ChunkedArray) -> Array:
    """The entries of a list column, end to end."""
    return pc.list_flatten(column).to_numpy()


def ragged(table: pa.Table, index: str, value: str | None = None) -> Ragged:
    """List columns as a Ragged."""
    lengths = pc.list_value_length(table[index]).to_numpy()
    return Ragged.from_lengths(lengths, flat(table[index]), flat(table[value]) if value else None)
