"""Turning a run's parts into its one file."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from pathlib import Path

import duckdb

from calibcore.io.tables import read_ahead
from calibcore.storage.run_file import NO_EXTENSIONS
from calibcore.storage.schema import TABLES, create_statement, current_columns
from calibcore.storage.store import Store, checked_batches
from calibcore.workspace import atomically

_CONFIG = NO_EXTENSIONS | {
    "storage_compatibility_version": "v1.0.0",
    "memory_limit": "1GB",
    "max_vacuum_tasks": 0,  # merging the batches' row groups would compress and store every row twice
}
_COMMIT_EARLY_FROM = 10_000_000  # bytes of parts, whose compression then takes longer than a second commit
_SECONDS_A_REPORT = 0.1


@contextmanager
def sealing(store: Store, on_step: Callable[[float], None]) -> Iterator[None]:
    """Seal the store as the block ends, if it ends well. The block may add parts, but not replace any.

    The parts that are there already are copied on another core meanwhile. `on_step` is told the share of
    them that was copied since its last call.
    """
    early = _parts(store)
    with (
        atomically(store.file) as partial,
        duckdb.connect(partial, config=_CONFIG) as connection,
        ThreadPoolExecutor(1) as thread,
    ):
        connection.execute("; ".join(["BEGIN", *map(create_statement, TABLES)]))
        copying = _Copying(connection, early)
        try:
            task = thread.submit(copying.run)
            yield
            reported = 0.0
            while reported < 1:
                share = 1.0 if wait([task], _SECONDS_A_REPORT).done else min(copying.share, 0.99)
                on_step(share - reported)
                reported = share
            task.result()
        finally:
            copying.stop.set()
        late = {file: table for file, table in _parts(store).items() if file not in early}
        _Copying(connection, late).run()
        connection.execute("COMMIT; CHECKPOINT")  # closing would checkpoint too, but hides a full disk
    store.drop_parts()


def _parts(store: Store) -> dict[Path, str]:
    return {file: table for table in TABLES for file in store.files(table)}


class _Copying:
    """The copying of some parts, each into its table."""

    def __init__(self, connection: duckdb.DuckDBPyConnection, parts: dict[Path, str]) -> None:
        self._connection = connection
        self._parts = parts
        self.share = 0.0
        self.stop = threading.Event()

    def run(self) -> None:
        sizes = {file: file.stat().st_size for file in self._parts}
        total = sum(sizes.values())
        batches = ((file, *batch) for file in self._parts for batch in checked_batches(file))
        for file, batch, share in read_ahead(batches):
            if self.stop.is_set():
                return
            table = self._parts[file]
            columns = current_columns(table, batch.schema.names)
            self._connection.from_arrow(batch).project(columns).insert_into(table)
            self.share += share * sizes[file] / total
        if total >= _COMMIT_EARLY_FROM:
            self._connection.execute("COMMIT; CHECKPOINT; BEGIN")
