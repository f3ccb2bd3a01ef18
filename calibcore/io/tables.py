"""A table from any source, read a block of rows at a time, that knows where each row came from."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from calibcore.errors import InputError
from calibcore.io.cells import cell_text
from calibcore.io.headers import Header, unique_names
from calibcore.io.texts import text_series
from calibcore.ragged import Array

MAX_ROWS = 100_000_000
SAMPLE_ROWS = 500
BLOCK_ROWS = 1 << 20

AnyBlock = TypeVar("AnyBlock")


class AmbiguousError(InputError):
    """Cells can be read in two ways, and no other cell of theirs settles which."""


class Place(NamedTuple):
    """Where the rows of a block stand, for messages."""

    name: str
    unit: str  # "line" or "row"
    numbers: range | Array

    def take(self, rows: Array) -> "Place":
        """Where these `rows` of the block stand."""
        numbers = self.numbers
        return self._replace(numbers=numbers.start + rows if isinstance(numbers, range) else numbers[rows])


Block = tuple[list[pa.Array], Place]


@dataclass(frozen=True)
class Column:
    """Trimmed text, or numbers or times where the source has types."""

    name: str
    values: pa.ChunkedArray
    places: list[Place]

    @classmethod
    def of(cls, name: str, cells: pa.Array, place: Place) -> "Column":
        """From cells that are in memory."""
        return cls(name, pa.chunked_array([as_measure(cells)]), [place])

    def cell(self, row: int) -> str:
        """Where a cell is and what it holds, to begin a message with."""
        value = self.values[row].as_py()
        text = "" if value is None else str(value)[:60]
        for place in self.places:
            if row < len(place.numbers):
                where = f"{place.name}, {place.unit} {place.numbers[row]}, column “{self.name}”"
                return f"{where}: {f'“{text}”' if text else 'the empty cell'}"
            row -= len(place.numbers)
        raise IndexError(row)

    def refuse(self, wrong: Array, problem: str, error: type[InputError] = InputError) -> None:
        """Raise for the first row that `wrong` marks, if there is one."""
        if wrong.any():
            raise error(f"{self.cell(int(wrong.argmax()))} {problem}")


@dataclass(frozen=True)
class Table:
    """An opened table. `sample` holds its first rows as text, and `blocks` reads some columns of all."""

    name: str
    header: Header
    sample: pd.DataFrame  # the first rows, as text
    blocks: Callable[[list[int]], Iterator[Block]]  # of the columns at these positions
    title: str = ""  # by which it is chosen among the sheets or files beside it

    @property
    def columns(self) -> tuple[str, ...]:
        return self.header.columns

    def read(self, labels: Iterable[str | None], measures: Iterable[str | None] = ()) -> dict[str, Column]:
        """Labels are dictionary-encoded as they arrive, since their text can be most of a file."""
        is_label = dict.fromkeys(filter(None, measures), False) | dict.fromkeys(filter(None, labels), True)
        chunks: dict[str, list[pa.Array]] = {name: [] for name in is_label}
        places: list[Place] = []
        for arrays, place in self.counted_blocks(list(chunks)):
            places.append(place)
            for name, array in zip(chunks, arrays, strict=True):
                chunks[name].append(encoded(array) if is_label[name] else as_measure(array))
        return {name: Column(name, joined(parts), places) for name, parts in chunks.items()}

    def counted_blocks(self, names: list[str]) -> Iterator[Block]:
        """The blocks of these columns. Raises InputError if there are too many rows, or none."""
        n_rows = 0
        for arrays, place in read_ahead(self.blocks([self.columns.index(name) for name in names])):
            n_rows += len(place.numbers)
            check_rows(self.name, n_rows)
            yield arrays, place
        if not n_rows:
            raise InputError(f"{self.name} has no rows of data. Check that it was saved in full.")

    def text(self) -> pd.DataFrame:
        """The whole table: for small ones."""
        columns = self.read(self.columns)
        return pd.DataFrame({name: text_series(each.values) for name, each in columns.items()})


def read_ahead(blocks: Iterator[AnyBlock]) -> Iterator[AnyBlock]:
    """Arrow releases the GIL, so a second core can read the next block while this one is used."""
    with ThreadPoolExecutor(1) as reader:
        coming = reader.submit(next, blocks, None)
        while (block := coming.result()) is not None:
            coming = reader.submit(next, blocks, None)
            yield block


def check_rows(name: str, n_rows: int) -> None:
    """Refuse the table `name` if it has more rows than the limit."""
    if n_rows > MAX_ROWS:
        raise InputError(f"{name} has more rows than the limit of {MAX_ROWS:,}. Take a sample of the users.")


def encoded(array: pa.Array) -> pa.DictionaryArray:
    """Codes and the text of each, so that only distinct cells are turned into text."""
    if pa.types.is_nested(array.type) or pa.types.is_null(array.type):
        array = as_text(array)
    if pa.types.is_dictionary(array.type):
        codes = array.indices.dictionary_encode(null_encoding="encode")
        distinct = array.dictionary.take(codes.dictionary)
    else:
        codes = array.dictionary_encode(null_encoding="encode")
        distinct = codes.dictionary
    return pa.DictionaryArray.from_arrays(codes.indices, as_text(distinct), safe=False)


def as_text(array: pa.Array) -> pa.Array:
    """Cells of any type as trimmed text, with "" for what is missing."""
    if pa.types.is_dictionary(array.type):
        array = array.dictionary_decode()
    if pa.types.is_nested(array.type):
        array = pa.array(map(cell_text, array.to_pylist(maps_as_pydicts="lossy")), pa.string())
    elif pa.types.is_floating(array.type):
        array = pc.if_else(pc.is_nan(array), None, array)
        # Whole numbers become floats in any column with a gap, and long ones would print as 1e+10.
        if pc.all(pc.and_(pc.equal(array, pc.floor(array)), pc.less(pc.abs(array), 2.0**53))).as_py():
            array = array.cast(pa.int64())
    return pc.utf8_trim_whitespace(array.cast(pa.string()).fill_null(""))


def as_measure(array: pa.Array) -> pa.Array:
    """Numbers and times as they are, and anything else as text."""
    kinds = (pa.types.is_integer, pa.types.is_floating, pa.types.is_timestamp)
    return array if any(is_kind(array.type) for is_kind in kinds) else as_text(array)


def joined(chunks: list[pa.Array]) -> pa.ChunkedArray:
    """The files or blocks of one table may differ in a column's type."""
    is_uniform = len({chunk.type for chunk in chunks}) == 1
    return pa.chunked_array(chunks if is_uniform else [as_text(chunk) for chunk in chunks])


def from_rows(rows: Sequence[Sequence[str]], positions: Iterable[int]) -> list[pa.Array]:
    """The columns at `positions`. A short row has empty cells there."""
    return [pa.array([row[at] if at < len(row) else "" for row in rows], pa.string()) for at in positions]


def sample_of(arrays: Iterable[pa.Array], columns: Sequence[str]) -> pd.DataFrame:
    """The first rows, as text."""
    texts = (text_series(as_text(array[:SAMPLE_ROWS])) for array in arrays)
    return pd.DataFrame(dict(zip(columns, texts, strict=True)))


def from_series(series: pd.Series) -> pa.Array:
    """Python objects keep their type if they all have one plain type, and otherwise become text."""
    if series.dtype != object or pd.api.types.infer_dtype(series) in ("string", "integer", "floating"):
        with suppress(pa.ArrowException, OverflowError):
            return pa.chunked_array(pa.array(series)).combine_chunks()
    return pa.array(map(cell_text, series), pa.string())


def with_index_as_columns(frame: pd.DataFrame) -> pd.DataFrame:
    """An index with a name is data, and one without only numbers the rows."""
    is_named = any(level is not None and level not in frame.columns for level in frame.index.names)
    return frame.reset_index() if is_named else frame


def from_frame(name: str, frame: pd.DataFrame) -> Table:
    """A DataFrame as a table. A named index counts as columns, and columns 0, 1, 2, … are no header."""
    frame = with_index_as_columns(frame)
    has_header = list(frame.columns) != list(range(frame.shape[1]))
    columns = unique_names([str(column).strip() if has_header else "" for column in frame.columns])

    def arrays(rows: pd.DataFrame, positions: Iterable[int]) -> list[pa.Array]:
        return [from_series(rows.iloc[:, position]) for position in positions]

    def blocks(positions: list[int]) -> Iterator[Block]:
        for first in range(0, len(frame), 4 * BLOCK_ROWS):
            rows = frame.iloc[first : first + 4 * BLOCK_ROWS]
            yield arrays(rows, positions), Place(name, "row", range(first + 1, first + len(rows) + 1))

    sample = sample_of(arrays(frame.head(SAMPLE_ROWS), range(len(columns))), columns)
    return Table(name, Header(columns, has_header, 0), sample, blocks)
