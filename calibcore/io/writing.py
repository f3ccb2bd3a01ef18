"""Tables to CSV and Parquet, a batch at a time."""

import itertools
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from calibcore.errors import InputError
from calibcore.io.formulas import marked
from calibcore.io.tables import read_ahead
from calibcore.workspace import exporting


def _is_text(kind: pa.DataType) -> bool:
    return pa.types.is_string(kind) or pa.types.is_large_string(kind)


def write_csv(batches: Iterable[pa.Table], sink: BinaryIO) -> None:
    """Stream tables as one CSV. Text that a spreadsheet would run is marked."""
    for number, batch in enumerate(batches):
        columns = [marked(column) if _is_text(column.type) else column for column in batch.columns]
        batch = pa.table(columns, batch.column_names)
        needs_quotes = any(
            pc.any(pc.match_substring_regex(pc.unique(column), r'[,"\r\n]')).as_py()
            for column in batch.columns
            if _is_text(column.type)
        )
        quoting = "needed" if needs_quotes else "none"  # Arrow's "needed" quotes every text cell
        options = pyarrow.csv.WriteOptions(
            include_header=not number, quoting_style=quoting, quoting_header="none"
        )
        pyarrow.csv.write_csv(batch, sink, options)


def write_parquet(batches: Iterable[pa.Table], sink: BinaryIO) -> None:
    """Stream tables as one Parquet file, with the first one's schema."""
    rest = iter(batches)
    first = next(rest)
    with pyarrow.parquet.ParquetWriter(sink, first.schema) as writer:
        for batch in itertools.chain([first], rest):
            writer.write_table(batch.cast(first.schema))


WRITERS = {".csv": write_csv, ".parquet": write_parquet}


def write_table(batches: Iterable[pa.Table], path: Path) -> None:
    """The file's ending picks the format. There is at least one batch, which may be empty."""
    if path.suffix.lower() not in WRITERS:
        raise InputError(f"Cannot tell the format of {path.name}. End it in {' or '.join(WRITERS)}.")
    with exporting(path) as sink:
        WRITERS[path.suffix.lower()](read_ahead(iter(batches)), sink)
