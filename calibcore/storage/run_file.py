"""Opening a `.duckdb` file that anyone may have made: read-only, and only if it holds plain tables."""

import threading
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import duckdb

from calibcore.errors import InputError
from calibcore.storage import format_1
from calibcore.storage.schema import FORMAT, TABLES, current_columns

NO_EXTENSIONS: dict = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
_SUFFIXES = ("", ".wal", ".wal.checkpoint", ".wal.recovery")  # of the files that DuckDB looks for

# Starting DuckDB takes ten times as long as most queries, so the last few are kept, with no file attached.
_idle: deque[tuple[Path, duckdb.DuckDBPyConnection]] = deque(maxlen=4)
_idle_lock = threading.Lock()


@contextmanager
def open_run_file(path: Path) -> Iterator[duckdb.DuckDBPyConnection]:
    """Attach the file to a DuckDB of its own, so as not to disturb a user's client in this process."""
    path = path.resolve()
    with ExitStack() as on_failure:
        database = on_failure.enter_context(_database_for(path))
        _attach(database, path)
        with database.cursor() as connection:
            yield connection
        database.execute("DETACH run")
        on_failure.pop_all()
    with _idle_lock:
        _idle.append((path, database))


def _database_for(path: Path) -> duckdb.DuckDBPyConnection:
    """One that nobody else is using, and that can reach no other file."""
    with _idle_lock:
        for at, (its_path, database) in enumerate(_idle):
            if its_path == path:
                del _idle[at]
                return database
    database = duckdb.connect(config=NO_EXTENSIONS | {"temp_directory": ""})
    allowed = ", ".join(quoted(f"{path}{suffix}") for suffix in _SUFFIXES)
    return database.execute(f"SET allowed_paths = [{allowed}]; SET enable_external_access = false")


def quoted(text: str) -> str:
    """As an SQL string, for where a statement takes no parameter."""
    return "'" + text.replace("'", "''") + "'"


def _attach(database: duckdb.DuckDBPyConnection, path: Path) -> None:
    try:
        database.execute(f"ATTACH {quoted(str(path))} AS run (READ_ONLY, TYPE duckdb)")
    except duckdb.Error as error:
        if "set lock" in str(error) or "already open" in str(error):
            raise InputError(
                f"Another program has {path} open for writing. Close it, or open the file read-only there "
                "(duckdb -readonly)."
            ) from None
        raise InputError(
            f"{path.name} is not a calibcore run, or it is cut short or damaged. {error}"
        ) from None


def check_run_file(connection: duckdb.DuckDBPyConnection, path: Path) -> dict[str, list[str]]:
    """Refuse stored code, other formats and truncated files, before the file's names come into scope.

    Returns the columns of each table that it holds. An older file has fewer of both.
    """

    def rows(sql: str) -> list[tuple]:
        return connection.execute(f"{sql} database_name = 'run'").fetchall()

    columns = rows("SELECT table_name, column_name, data_type, column_default FROM duckdb_columns() WHERE")
    if (
        rows("SELECT 1 FROM duckdb_views() WHERE NOT internal AND")
        or rows("SELECT 1 FROM duckdb_functions() WHERE NOT internal AND")
        or any(expression for *_, expression in columns)
    ):
        raise InputError(
            f"{path.name} holds views, macros or computed columns. A run has none, so it is not opened."
        )
    ((size,),) = rows("SELECT block_size * total_blocks FROM pragma_database_size() WHERE")
    if path.stat().st_size < size:
        raise InputError(f"{path.name} is cut short: it should have over {size:,} bytes. Copy it again.")
    found = {column[:3] for column in columns}
    if {("meta", "name", "VARCHAR"), ("meta", "value", "VARCHAR")} <= found:
        for (number,) in connection.execute(
            "SELECT value FROM run.main.meta WHERE name = 'format'"
        ).fetchall():
            if str(number).isdigit() and int(number) > FORMAT:
                raise InputError(
                    f"{path.name} has format {number}, from a newer calibcore; this one reads up to "
                    f"{FORMAT}. Upgrade."
                )
    stored: dict[str, list[str]] = {}
    for table, its_columns in TABLES.items():
        held = [name for name, sql_type in its_columns.items() if (table, name, sql_type) in found]
        lacked = its_columns.keys() - held - format_1.LACKED_COLUMNS.get(table, {}).keys()
        if lacked and (held or table not in format_1.LACKED_TABLES):
            raise InputError(f"{path.name} is a DuckDB file, but not a calibcore run.")
        if held:
            stored[table] = held
    return stored


def as_of_today(stored: dict[str, list[str]]) -> str:
    """SQL after which the file's tables, whose columns are `stored`, are read in today's form."""
    views = [
        f"CREATE TEMPORARY VIEW {table} AS SELECT {current_columns(table, stored.get(table, ()))} "
        + (f"FROM run.main.{table}" if table in stored else "WHERE false")
        for table in TABLES
        if len(stored.get(table, ())) < len(TABLES[table])
    ]
    return "; ".join([*views, "USE run"])
