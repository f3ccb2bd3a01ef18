"""Opening a `.duckdb` file that anyone may have made: read-only, and only if it holds plain tables."""

from pathlib import Path

import duckdb

from calibcore.errors import InputError
from calibcore.storage import format_1
from calibcore.storage.schema import FORMAT, TABLES

NO_EXTENSIONS: dict = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}


def open_run_file(path: Path) -> duckdb.DuckDBPyConnection:
    """Attach the file to a connection of its own, so as not to disturb a user's client in this process."""
    connection = duckdb.connect(config=NO_EXTENSIONS | {"temp_directory": ""})
    try:
        quoted = str(path).replace("'", "''")  # ATTACH takes no parameters
        connection.execute(
            f"ATTACH '{quoted}' AS run (READ_ONLY, TYPE duckdb); SET enable_external_access = false"
        )
    except duckdb.Error as error:
        connection.close()
        if "set lock" in str(error) or "already open" in str(error):
            raise InputError(
                f"Another program has {path} open for writing. Close it, or open the file read-only there "
                "(duckdb -readonly)."
            ) from None
        raise InputError(
            f"{path.name} is not a calibcore run, or it is cut short or damaged. {error}"
        ) from None
    return connection


def check_run_file(connection: duckdb.DuckDBPyConnection, path: Path) -> list[str]:
    """Refuse stored code, other formats and truncated files, before the file's names come into scope.

    Returns the tables that it lacks because it is older than they are.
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
    lacked = [table for table in format_1.LACKED_TABLES if not any(column[0] == table for column in found)]
    expected = {(table, *column) for table in TABLES.keys() - lacked for column in TABLES[table].items()}
    if not expected <= found:
        raise InputError(f"{path.name} is a DuckDB file, but not a calibcore run.")
    return lacked
