"""Where a table breaks, so that each part fits the text of a plain `article` page. Lengths are in points."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

from calibcore.reports.latex.cells import Cell, Column
from calibcore.reports.latex.text import width_of, wrapped

PAGE_WIDTH = 342  # of 345
PAGE_HEIGHT = 520  # of 550
COLUMN_WIDTH = 235  # of the narrowest common two-column page's 240
GAP = 6  # between columns
LINE = 10  # 9.5 at 8 pt, with room for accents and superscripts
_WIDEST_LABELS = 190  # all of them together, if the values need further tables
_NARROWEST_LABEL = 80  # rather than wrap a label more tightly, the table breaks
_WIDEST_VALUE = 110
_WIDEST_MARK = 24
_HANGING = 4.5  # so much of a superscript, which is one star, stands in the gap after its column
_ROOM_FOR_HEADING = 44  # a heading wraps if it is wider than this and than its values
_ROOM_FOR_GROUP = 100
_MOST_LINES = 12  # of a cell, which the longest name does not reach


def lines_of(text: str, width: float, bold: bool = False) -> list[str]:
    """A cell's lines. Text that would fill a page by itself is cut short."""
    lines = wrapped(text, width + 1e-6, bold)
    return lines if len(lines) <= _MOST_LINES else [*lines[: _MOST_LINES - 1], "…"]


def _width(cells: Sequence[Cell], most: float) -> float:
    """Of the widest line, once the cells are wrapped to the `most`."""
    return max(
        (width_of(line, cell.best) for cell in set(cells) for line in lines_of(cell.text, most, cell.best)),
        default=0,
    )


def _with_heading(cells: Sequence[Cell], heading: str, most: float) -> float:
    own = _width(cells, most)
    longest_word = max(map(width_of, heading.split()), default=0)
    return max(own, _width([Cell(heading)], min(most, max(own, longest_word, _ROOM_FOR_HEADING))))


@dataclass(frozen=True)
class Measured:
    """A column, by its place in a row, with the width of its text and of the superscripts after that."""

    place: int
    column: Column
    width: float
    marks: float = 0


def groups_of(columns: Sequence[Measured]) -> list[list[Measured]]:
    """The runs of neighbours that share a group."""
    return [list(run) for _, run in groupby(columns, lambda one: one.column.group)]


def span(columns: Sequence[Measured]) -> float:
    """The width of these columns side by side."""
    return sum(one.width + one.marks + GAP for one in columns) - GAP


def group_width(group: Sequence[Measured]) -> float:
    """A group's heading may be wider than its columns."""
    heading = Cell(group[0].column.group)
    marks = group[-1].marks
    return max(span(group), _width([heading], max(span(group) - marks, _ROOM_FOR_GROUP)) + marks)


def table_width(labels: Sequence[Measured], values: Sequence[Measured]) -> float:
    """The width of a table of these columns."""
    return span(labels) + sum(GAP + group_width(group) for group in groups_of(values))


def _parts(labels: Sequence[Measured], values: Sequence[Measured]) -> list[list[Measured]]:
    """The values of each table. A group is divided only if it is too wide for a table of its own."""
    parts: list[list[Measured]] = [[]]
    for group in groups_of(values):
        stays_whole = table_width(labels, group) <= PAGE_WIDTH
        if parts[-1] and group[0].column.group and not stays_whole:
            parts.append([])
        for piece in [group] if stays_whole else _even_pieces(labels, group):
            if parts[-1] and table_width(labels, parts[-1] + piece) > PAGE_WIDTH:
                parts.append([])
            parts[-1] += piece
    return parts


def _even_pieces(labels: Sequence[Measured], group: list[Measured]) -> list[list[Measured]]:
    """As few as fit, of about the same number of columns, so that no table is left with just one."""
    for n_pieces in range(2, len(group)):
        ends = [-(-at * len(group) // n_pieces) for at in range(n_pieces + 1)]
        pieces = [group[start:end] for start, end in pairwise(ends)]
        if all(table_width(labels, piece) <= PAGE_WIDTH for piece in pieces):
            return pieces
    return [[one] for one in group]


def across(
    labels: Sequence[str], columns: Sequence[Column], rows: Sequence[Sequence[Cell]]
) -> tuple[list[Measured], list[list[Measured]]]:
    """The labels, which every table repeats, and the values of each table.

    Labels wrap only as far as that saves a table.
    """
    values = []
    for place, column in enumerate(columns, len(labels)):
        cells = [row[place] for row in rows]
        marks = min(max((width_of(cell.mark) for cell in cells), default=0), _WIDEST_MARK)
        width = max(
            _with_heading(cells, column.heading, _WIDEST_VALUE), _width([Cell(column.under)], _WIDEST_VALUE)
        )
        values.append(Measured(place, column, width, max(0, marks - _HANGING)))
    layouts = []
    for most in range(PAGE_WIDTH - 2, 0, -10):
        measured = [
            Measured(place, Column(label), _with_heading([row[place] for row in rows], label, most))
            for place, label in enumerate(labels)
        ]
        if span(measured) <= _WIDEST_LABELS or table_width(measured, values) <= PAGE_WIDTH:
            layouts.append((measured, _parts(measured, values)))
            if len(layouts[-1][1]) == 1 or most <= _NARROWEST_LABEL:
                break
    return min(layouts, key=lambda layout: len(layout[1]))


@dataclass(frozen=True)
class Strip:
    """Something that is set across a table, and is not divided between pages."""

    code: str
    height: float


def down(blocks: Sequence[tuple[Strip, Sequence[Strip]]], room: float) -> Iterator[list[Strip]]:
    """The strips of each page, from each block's heading and rows.

    A block is divided only if it is too long for a page of its own, and then repeats its heading.
    """
    page: list[Strip] = []

    def overflows(*strips: Strip) -> bool:
        return sum(strip.height for strip in (*page, *strips)) > room

    for heading, rows in blocks:
        fits_a_page = heading.height + sum(row.height for row in rows) <= room
        if page and overflows(heading, *(rows if fits_a_page else rows[:1])):
            yield page
            page = []
        page += [heading, *rows[:1]]
        for row in rows[1:]:
            if overflows(row):
                yield page
                page = [heading]
            page.append(row)
    yield page
