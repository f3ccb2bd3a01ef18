"""Tables and figures as floats. A table that is too wide or too long goes on in further ones."""

import re
from collections.abc import Iterator, Sequence

import pandas as pd

from calibcore.reports.latex import layout
from calibcore.reports.latex.cells import Block, Cell, Column, number
from calibcore.reports.latex.layout import GAP, LINE, Measured, Strip
from calibcore.reports.latex.text import escaped, prose, wrapped

PREAMBLE = r"""\usepackage[T1]{fontenc}
\usepackage{lmodern}
\usepackage{booktabs}
\usepackage{graphicx}
"""
_RULE = 6  # the height of one, with the space around it
_CAPTION_LINE = 12
_CAPTION_WIDTH = 170  # a column's, less ragged ends, in the table's smaller letters
_NOTE_WIDTH = 220
_NOTE_LINES = 30  # a longer note is divided between pages
_MOST_WAITING = 8  # LaTeX stops when too many floats wait for a page


def table(
    labels: Sequence[str],
    columns: Sequence[Column | str],
    blocks: Sequence[Block],
    *,
    caption: str = "",
    label: str = "",
    notes: Sequence[str] = (),
) -> str:
    """One or more floats, in 8 pt, that fit a plain `article` page and share one number.

    Args:
        labels: The headings of the columns that name a row. Every further table repeats those columns.
        columns: The columns of values.
        blocks: The rows, each of which is its labels and then its values.
        caption: Plain text, as everything here is.
        label: The key by which a paper refers to the table, such as "tab:results".
        notes: Paragraphs to stand under the table.
    """
    headed = [Column(one) if isinstance(one, str) else one for one in columns]
    rows = [
        [[cell if isinstance(cell, Cell) else Cell(str(cell)) for cell in row] for row in block.rows]
        for block in blocks
    ]
    left, parts = layout.across(labels, headed, [row for block in rows for row in block])
    room = layout.PAGE_HEIGHT - _CAPTION_LINE * (2 + len(wrapped(caption, _CAPTION_WIDTH)))
    pages = []
    for part in parts:
        head = _head(left, part)
        strips = [
            (_block_heading(block.heading, left, part), [_row(row, left, part) for row in its_rows])
            for block, its_rows in zip(blocks, rows, strict=True)
        ]
        pages += [[_tabular(head, page)] for page in layout.down(strips, room - head.height)]
    for note in _notes(notes):
        if note.height + sum(strip.height for strip in pages[-1]) > room:
            pages.append([])
        pages[-1].append(note)
    is_wide = len(pages) > 1 or layout.table_width(left, parts[0]) > layout.COLUMN_WIDTH
    return _floats(pages, "table*" if is_wide else "table", caption, label)


def frame_table(
    frame: pd.DataFrame, n_labels: int, *, caption: str = "", label: str = "", notes: Sequence[str] = ()
) -> str:
    """`table` for a frame whose columns are named as they should read. Its first `n_labels` name a row."""
    rows = [
        [number(cell) if isinstance(cell, float) else cell for cell in row]
        for row in frame.itertuples(index=False, name=None)
    ]
    headings = list(map(str, frame.columns))
    return table(
        headings[:n_labels], headings[n_labels:], [Block(rows)], caption=caption, label=label, notes=notes
    )


def figure(file: str, *, caption: str = "", label: str = "", is_wide: bool = False) -> str:
    """A float that shows a PDF at its own size, so that its text stays at 8 pt. `file` is not escaped."""
    kind = "figure*" if is_wide else "figure"
    lines = [rf"\begin{{{kind}}}[tp]", r"\centering", rf"\includegraphics{{{file}}}"]
    return "\n".join([*lines, *_caption(caption, label), rf"\end{{{kind}}}", ""])


def _caption(caption: str, label: str) -> list[str]:
    lines = [rf"\caption{{{prose(caption)}}}"] if caption or label else []
    key = re.sub(r"[^A-Za-z0-9:.]+", "-", label)
    return [*lines, rf"\label{{{key}}}"] if label else lines


def _floats(pages: Sequence[Sequence[Strip]], kind: str, caption: str, label: str) -> str:
    lines = [r"% Needs \usepackage{booktabs}"]
    continued = r"Table~\thetable, continued" if caption or label else "Continued"
    for at, page in enumerate(pages):
        lines += [
            rf"\begin{{{kind}}}[tp]",
            r"\centering",
            *([rf"{continued}\par"] if at else _caption(caption, label)),
            rf"\smallskip\footnotesize\setlength{{\tabcolsep}}{{{GAP / 2:g}pt}}",
            *(strip.code for strip in page),
            rf"\end{{{kind}}}",
        ]
        if at % _MOST_WAITING == _MOST_WAITING - 1:
            lines.append(r"\clearpage")
    return "\n".join(lines) + "\n"


def _notes(notes: Sequence[str]) -> Iterator[Strip]:
    for note in notes:
        lines = wrapped(note, _NOTE_WIDTH)
        for start in range(0, len(lines), _NOTE_LINES):
            piece = lines[start : start + _NOTE_LINES]
            text = note if len(piece) == len(lines) else " ".join(piece)
            yield Strip(rf"\par\smallskip{{\raggedright {prose(text)}\par}}", LINE * len(piece) + 4)


def _tabular(head: Strip, strips: Sequence[Strip]) -> Strip:
    lines = [head.code, *(strip.code for strip in strips), r"\bottomrule", r"\end{tabular}"]
    return Strip("\n".join(lines), head.height + sum(strip.height for strip in strips))


def _cell(cell: Cell, width: float, alignment: str, baseline: str = "t") -> Strip:
    lines = [escaped(line) for line in layout.lines_of(cell.text, width, cell.best)]
    if cell.best:
        lines = [rf"\textbf{{{line}}}" for line in lines]
    if cell.mark:
        lines[-1] += rf"\rlap{{{_superscript(cell.mark)}}}"
    if len(lines) == 1:
        return Strip(lines[0], LINE)
    stacked = r"\\".join(lines)
    return Strip(
        rf"\begin{{tabular}}[{baseline}]{{@{{}}{alignment}@{{}}}}{stacked}\end{{tabular}}", LINE * len(lines)
    )


def _superscript(mark: str) -> str:
    if set(mark) == {"*"}:
        return f"$^{{{mark}}}$"
    # Daggers are raised wherever they stand.
    return escaped(mark) if set(mark) <= set("†‡") else rf"\textsuperscript{{{escaped(mark)}}}"


def _joined(cells: Sequence[Strip]) -> Strip:
    return Strip(" & ".join(cell.code for cell in cells) + r" \\", max(cell.height for cell in cells))


def _row(
    row: Sequence[Cell], labels: Sequence[Measured], values: Sequence[Measured], baseline: str = "t"
) -> Strip:
    return _joined(
        [
            _cell(row[one.place], one.width, alignment, baseline)
            for columns, alignment in ((labels, "l"), (values, "r"))
            for one in columns
        ]
    )


def _block_heading(heading: str, labels: Sequence[Measured], values: Sequence[Measured]) -> Strip:
    """With the rule above it, which for the first block is the one under the table's head."""
    if not heading:
        return Strip(r"\midrule", _RULE)
    # The width is that of bold text, which is wider than italics.
    lines = layout.lines_of(heading, max(layout.table_width(labels, values), layout.COLUMN_WIDTH), bold=True)
    across = rf"\multicolumn{{{len(labels) + len(values)}}}{{@{{}}l@{{}}}}"
    rows = [rf"{across}{{\rlap{{\textit{{{escaped(line)}}}}}}} \\" for line in lines]
    return Strip("\n".join([r"\midrule", *rows]), _RULE + LINE * len(lines))


def _after(column: Measured, is_last: bool) -> str:
    """The space after a column. Superscripts hang into it, so that the digits stay aligned."""
    if column.marks:
        return rf"@{{\hspace{{{column.marks + (0 if is_last else GAP):.1f}pt}}}}"
    return "@{}" if is_last else ""


def _head(labels: Sequence[Measured], values: Sequence[Measured]) -> Strip:
    columns = [*labels, *values]
    alignments = "".join(("l" if one in labels else "r") + _after(one, one is columns[-1]) for one in columns)
    headings = [Cell("")] * (columns[-1].place + 1)
    for one in columns:
        headings[one.place] = Cell(one.column.heading)
    strips = [Strip(rf"\begin{{tabular}}{{@{{}}{alignments}}}" + "\n" + r"\toprule", 2 * _RULE)]
    if any(one.column.group for one in values):
        strips += _group_headings(len(labels), values)
    strips.append(_row(headings, labels, values, "b"))
    if any(one.column.under for one in values):
        for one in columns:
            headings[one.place] = Cell(one.column.under)
        strips.append(_row(headings, labels, values))
    return Strip("\n".join(strip.code for strip in strips), sum(strip.height for strip in strips))


def _group_headings(n_labels: int, values: Sequence[Measured]) -> list[Strip]:
    cells = [Strip("", LINE)] * n_labels
    rules = []
    first = n_labels + 1
    for group in layout.groups_of(values):
        room = layout.group_width(group) - group[-1].marks
        heading = _cell(Cell(group[0].column.group), room, "c", "b")
        is_last = group[-1] is values[-1]
        alignment = "c" + _after(group[-1], is_last)
        cells.append(Strip(rf"\multicolumn{{{len(group)}}}{{{alignment}}}{{{heading.code}}}", heading.height))
        if heading.code:
            rules.append(rf"\cmidrule({'l' if is_last else 'lr'}){{{first}-{first + len(group) - 1}}}")
        first += len(group)
    return [_joined(cells), Strip("".join(rules), _RULE)]
