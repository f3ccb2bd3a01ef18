"""A table from any source, read a block of rows at a time, that knows the line of each row."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from calibcore.errors import InputError
from calibcore.io.headers import Header, unique_names
from calibcore.ragged import Array

MAX_ROWS = 100_000_000
SAMPLE_ROWS = 500

Lines = range | Array
Block = tuple[list[pa.Array], Lines]


@dataclass(frozen=True)
class Column:
    """Trimmed text, or numbers or times where the source has types."""

    table: "Table"
    name: str
    values: pa.ChunkedArray
    lines: list[Lines]

    def line(self, row: int) -> int:
        for block in self.lines:
            if row < len(block):
                return int(block[row])
            row -= len(block)
        raise IndexError(row)

    def cell(self, row: int) -> str:
        """Where a cell is and what it holds, to begin a message with."""
        text = str(self.values[row].as_py())[:60]
        place = f"{self.table.name}, {self.table.unit} {self.line(row)}, column “{self.name}”"
        return f"{place}: {f'“{text}”' if text else 'the empty cell'}"

    def refuse(self, wrong: Array, problem: str) -> None:
        """Raise for the first row that `wrong` marks, if there is one."""
        if wrong.any():
            raise InputError(f"{self.cell(int(wrong.argmax()))} {problem}")


@dataclass(frozen=True)
class Table:
    name: str
    header: Header
    sample: pd.DataFrame  # the first rows, as text
    blocks: Callable[[list[int]], Iterator[Block]]  # of the columns at these positions
    unit: str = "line"

    @property
    def columns(self) -> tuple[str, ...]:
        return self.header.columns

    def read(self, labels: Iterable[str | None], measures: Iterable[str | None] = ()) -> dict[str, Column]:
        """Labels are dictionary-encoded as they arrive, since their text can be most of a file."""
        is_label = dict.fromkeys(filter(None, measures), False) | dict.fromkeys(filter(None, labels), True)
        chunks: dict[str, list[pa.Array]] = {name: [] for name in is_label}
        lines: list[Lines] = []
        for arrays, block_lines in self.blocks([self.columns.index(name) for name in chunks]):
            lines.append(block_lines)
            check_rows(self.name, sum(map(len, lines)))
            for name, array in zip(chunks, arrays, strict=True):
                chunks[name].append(as_text(array).dictionary_encode() if is_label[name] else _measure(array))
        if not sum(map(len, lines)):
            raise InputError(f"{self.name} has no rows of data. Check that it was saved in full.")
        return {name: Column(self, name, pa.chunked_array(parts), lines) for name, parts in chunks.items()}

    def text(self) -> pd.DataFrame:
        """The whole table: for small ones."""
        columns = self.read(self.columns)
        return pd.DataFrame(
            {name: each.values.cast(pa.string()).to_pandas() for name, each in columns.items()}
        )


def check_rows(name: str, n_rows: int) -> None:
    if n_rows > MAX_ROWS:
        raise InputError(f"{name} has more rows than the limit of {MAX_ROWS:,}. Take a sample of the users.")


def as_text(array: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(array.type):
        array = array.dictionary_decode()
    if pa.types.is_nested(array.type):
        array = pa.array(map(cell_text, array.to_pylist()), pa.string())
    elif pa.types.is_floating(array.type):
        array = pc.if_else(pc.is_nan(array), None, array)
        # Whole numbers become floats in any column with a gap, and long ones would print as 1e+10.
        if pc.all(pc.and_(pc.equal(array, pc.floor(array)), pc.less(pc.abs(array), 2.0**53))).as_py():
            array = array.cast(pa.int64())
    return pc.utf8_trim_whitespace(array.cast(pa.string()).fill_null(""))


def cell_text(cell: object) -> str:
    if isinstance(cell, list | tuple | set | np.ndarray):
        return "|".join(map(cell_text, cell))
    if isinstance(cell, int | float | np.floating) and -(2**53) < cell < 2**53 and cell == int(cell):
        return str(int(cell))
    return "" if pd.isna(cell) else str(cell).strip()


def _measure(array: pa.Array) -> pa.Array:
    kinds = (pa.types.is_integer, pa.types.is_float64, pa.types.is_timestamp)
    return array if any(is_kind(array.type) for is_kind in kinds) else as_text(array)


def from_rows(rows: Sequence[Sequence[str]], positions: Iterable[int]) -> list[pa.Array]:
    return [pa.array([row[at] if at < len(row) else "" for row in rows], pa.string()) for at in positions]


def sample_of(arrays: Iterable[pa.Array], columns: Sequence[str]) -> pd.DataFrame:
    texts = (as_text(array[:SAMPLE_ROWS]).to_pandas() for array in arrays)
    return pd.DataFrame(dict(zip(columns, texts, strict=True)))


def from_series(series: pd.Series) -> pa.Array:
    typed = series.map(cell_text).astype("str") if series.dtype == object else series
    return pa.chunked_array(pa.array(typed)).combine_chunks()


def from_frame(name: str, frame: pd.DataFrame) -> Table:
    """A DataFrame as a table. A named index counts as columns."""
    if any(level is not None and level not in frame.columns for level in frame.index.names):
        frame = frame.reset_index()
    columns = unique_names([str(column).strip() for column in frame.columns])

    def arrays(rows: pd.DataFrame, positions: Iterable[int]) -> list[pa.Array]:
        return [from_series(rows.iloc[:, position]) for position in positions]

    return Table(
        name,
        Header(columns, True, 0),
        sample_of(arrays(frame.head(SAMPLE_ROWS), range(len(columns))), columns),
        lambda positions: iter([(arrays(frame, positions), range(1, len(frame) + 1))]),
        unit="row",
    )
