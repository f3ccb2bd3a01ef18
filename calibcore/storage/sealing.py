"""Turning a run's parts into its one file."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path

import duckdb
import pyarrow as pa

from calibcore.io.tables import read_ahead
from calibcore.storage.run_file import NO_EXTENSIONS
from calibcore.storage.schema import TABLES, create_statement, current_columns
from calibcore.storage.store import Store, checked_batches
from calibcore.workspace import atomically

_CONFIG: dict = NO_EXTENSIONS | {
    "storage_compatibility_version": "v1.0.0",
    "memory_limit": "1GB",
    "max_vacuum_tasks": 0,  # merging the batches' row groups would compress and store every row twice
}
# This method is slow to write and to read, and hardly shrinks metrics. DuckDB ignores it in `_CONFIG`.
_QUICK_COMPRESSION = "SET disabled_compression_methods = 'alprd'"
_COMMIT_EARLY_FROM = 10_000_000  # bytes of parts, whose compression then takes longer than a second commit
_LEAST_BYTES = 1_000_000  # of an insertion, if there are so many
_SECONDS_A_REPORT = 0.1


@contextmanager
def sealing(store: Store, on_step: Callable[[float], None]) -> Iterator[Callable[[], None]]:
    """Seal the store as the block ends, if it ends well. The block may add parts, but not replace any.

    The parts that are there already are copied on another core meanwhile, and so are those that are there
    when the block calls what is yielded. `on_step` is told the share that was copied since its last call.
    """
    with (
        atomically(store.file) as partial,
        duckdb.connect(partial, config=_CONFIG) as connection,
        ThreadPoolExecutor(1) as thread,
    ):
        connection.execute("; ".join([_QUICK_COMPRESSION, "BEGIN", *map(create_statement, TABLES)]))
        copying = _Copying(store, connection, thread)
        try:
            copying.add_new_parts()
            yield copying.add_new_parts
            copying.add_new_parts()
            reported = 0.0
            while reported < 1:
                share = min(copying.share, 0.99) if wait(copying.tasks, _SECONDS_A_REPORT).not_done else 1.0
                on_step(share - reported)
                reported = share
            for task in copying.tasks:
                task.result()
        finally:
            copying.stop.set()
        connection.execute("COMMIT; CHECKPOINT")  # closing would checkpoint too, but hides a full disk
    store.drop_parts()


class _Copying:
    """The copying of a store's parts, each into its table, on one other thread."""

    def __init__(self, store: Store, connection: duckdb.DuckDBPyConnection, thread: Executor) -> None:
        self._store = store
        self._connection = connection
        self._thread = thread
        self._sizes: dict[Path, int] = {}
        self._copied_bytes = 0.0
        self.tasks: list[Future[None]] = []
        self.stop = threading.Event()

    @property
    def share(self) -> float:
        return self._copied_bytes / sum(self._sizes.values())

    def add_new_parts(self) -> None:
        parts = {file: table for table in TABLES for file in self._store.files(table)}
        new = {file: table for file, table in parts.items() if file not in self._sizes}
        self._sizes |= {file: file.stat().st_size for file in new}
        self.tasks.append(self._thread.submit(self._copy, new))

    def _copy(self, parts: dict[Path, str]) -> None:
        for table, rows, n_bytes in read_ahead(self._pieces(parts)):
            if self.stop.is_set():
                return
            columns = current_columns(table, rows.schema.names)
            self._connection.from_arrow(rows).project(columns).insert_into(table)
            self._copied_bytes += n_bytes
        if sum(self._sizes[file] for file in parts) >= _COMMIT_EARLY_FROM:
            self._connection.execute("COMMIT; CHECKPOINT; BEGIN")

    def _pieces(self, parts: dict[Path, str]) -> Iterator[tuple[str, pa.Table, float]]:
        """Rows for a table, and their bytes on disk. Small parts are joined, as each insertion takes long."""
        batches = (
            (table, batch, share * self._sizes[file])
            for file, table in parts.items()
            for batch, share in checked_batches(file)
        )
        for (table, _), alike in groupby(batches, lambda one: (one[0], one[1].schema)):
            joined: list[pa.RecordBatch] = []
            on_disk = 0.0
            in_memory = 0
            for _, batch, n_bytes in alike:
                joined.append(batch)
                on_disk += n_bytes
                in_memory += batch.nbytes
                if in_memory >= _LEAST_BYTES:
                    yield table, pa.Table.from_batches(joined), on_disk
                    joined, on_disk, in_memory = [], 0.0, 0
            if joined:
                yield table, pa.Table.from_batches(joined), on_disk
