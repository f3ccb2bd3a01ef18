"""The one place that turns a path into tables, whatever the format."""

import io
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from python_calamine import CalamineError

from calibcore.errors import InputError
from calibcore.io.delimited import text_table
from calibcore.io.files import File, check_size, members
from calibcore.io.headers import Header, find_header, named, unique_names
from calibcore.io.tables import SAMPLE_ROWS, Block, Table, cell_text, check_rows, from_rows, sample_of

MAX_WORKBOOK_BYTES = 10**9  # unpacked; a full sheet of ratings has about 0.2 GB
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
PARQUET = (".parquet", ".pq")
TEXT = (".csv", ".tsv", ".tab", ".txt", ".dat", ".data", ".inter", ".item", ".user")


def open_tables(path: Path, has_header: bool | None = None) -> list[Table]:
    """The tables in a file: an archive, a folder or a workbook can hold several."""
    files = members(path)
    if len(files) > 1:
        files = [file for file in files if file.path.suffix in WORKBOOKS + PARQUET + TEXT]
        files = [file for file in files if not file.path.name.startswith(("readme", "licen"))]
    tables = [table for file in files for table in _tables_in(file, has_header)]
    if not tables:
        raise InputError(
            f"{Path(path).name} holds no table. Give a CSV, TSV, Parquet or xlsx file with data."
        )
    return tables


def open_table(path: Path, *roles: str, has_header: bool | None = None) -> Table:
    return pick(open_tables(path, has_header), *roles)


def pick(tables: list[Table], *roles: str) -> Table:
    """The only table, or the only one with a column for each role."""
    fitting = [table for table in tables if all(named(table.columns, role) for role in roles)]
    for choices in (tables, fitting):
        if len(choices) == 1:
            return choices[0]
    names = "; ".join(table.name for table in (fitting or tables)[:8])
    raise InputError(
        f"It is not clear which table has the {', '.join(roles)} columns: {names}. Give each table as a file "
        "of its own."
    )


def _tables_in(file: File, has_header: bool | None) -> list[Table]:
    if file.path.suffix in WORKBOOKS:
        return list(_sheets(file, has_header))
    return [_parquet_table(file) if file.path.suffix in PARQUET else text_table(file, has_header)]


def _sheets(file: File, has_header: bool | None) -> Iterator[Table]:
    with file.open() as stream:
        data = stream.read(MAX_WORKBOOK_BYTES + 1)
    size = len(data)
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(io.BytesIO(data)) as archive:  # xls is no archive
        size = sum(entry.file_size for entry in archive.infolist())
    check_size(file.name, size, MAX_WORKBOOK_BYTES)
    try:
        sheets = pd.read_excel(
            io.BytesIO(data), sheet_name=None, engine="calamine", header=None, dtype=object, na_filter=False
        )
    except (CalamineError, ValueError) as error:
        raise InputError(f"{file.name} cannot be read as a workbook ({error}). Save it again.") from error
    for title, sheet in sheets.items():
        cells = ([cell_text(cell) for cell in row] for row in sheet.to_numpy())
        if rows := {number: row for number, row in enumerate(cells, 1) if any(row)}:
            yield _sheet_table(f"{file.name}, sheet “{title}”", rows, has_header)


def _sheet_table(name: str, numbered_rows: dict[int, list[str]], has_header: bool | None) -> Table:
    rows = list(numbered_rows.values())
    header = find_header(name, rows[:SAMPLE_ROWS], has_header)
    arrays = from_rows(rows[header.first_data_row :], range(len(header.columns)))
    lines = np.array(list(numbered_rows))[header.first_data_row :]
    sample = sample_of(arrays, header.columns)
    return Table(name, header, sample, lambda wanted: iter([([arrays[at] for at in wanted], lines)]), "row")


@contextmanager
def _parquet(file: File) -> Iterator[pq.ParquetFile]:
    try:
        with file.open() as stream:
            yield pq.ParquetFile(stream)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{file.name} cannot be read as Parquet ({error}). Save it again.") from error


def _parquet_table(file: File) -> Table:
    with _parquet(file) as parquet:
        check_rows(file.name, parquet.metadata.num_rows)
        names = parquet.schema_arrow.names
        header = Header(unique_names([name.strip() for name in names]), True, 0)
        head = next(parquet.iter_batches(SAMPLE_ROWS), None)
        arrays = head.columns if head else from_rows([], range(len(names)))
        sample = sample_of(arrays, header.columns)

    def blocks(positions: list[int]) -> Iterator[Block]:
        wanted, row = [names[at] for at in positions], 1
        with _parquet(file) as parquet:
            for batch in parquet.iter_batches(1 << 20, columns=wanted):
                yield [batch[name] for name in wanted], range(row, row + len(batch))
                row += len(batch)

    return Table(file.name, header, sample, blocks, "row")
