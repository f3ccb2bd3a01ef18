"""The main table as LaTeX, as text and as HTML."""

from collections.abc import Sequence
from textwrap import fill

from calibcore.analysis.main_table import MainTable
from calibcore.reports import latex
from calibcore.reports.display import Display
from calibcore.reports.latex import Cell, Column
from calibcore.reports.sheet_notes import beyond_limit, doubts, legend
from calibcore.reports.sheets import Sheet, sheets

_LINE = 110
_FEW_COLUMNS = 4
_MOST_WAITING = 8  # LaTeX stops when too many floats wait for a page


def results_latex(table: MainTable, sheet: Sheet) -> str:
    """One sheet's values."""
    columns = sheet.columns()
    return latex.table(
        ["Re-ranker"],
        columns if len(columns) <= _FEW_COLUMNS else list(map(_narrow, columns)),
        sheet.blocks(),
        caption=f"Results with {sheet.title}." if sheet.ablation else "Results.",
        label=f"tab:results{sheet.key}",
        notes=[*legend(table, sheet), *doubts(sheet)],
    )


def _narrow(column: Column) -> Column:
    """With its cut-off on a line of its own, so that three metrics of three datasets fit a page."""
    metric, at, cutoff = column.heading.rpartition("@")
    return Column("Miscal." if metric == "Miscalibration" else metric, column.group, at + cutoff)


def lambdas_latex(sheet: Sheet) -> str:
    """The λs behind one sheet's values."""
    return latex.table(
        ["Re-ranker"],
        [run.results.grid.dataset for run in sheet.runs],
        sheet.lambda_blocks(),
        caption=f"The chosen λs with {sheet.title}." if sheet.ablation else "The chosen λs.",
        label=f"tab:lambdas{sheet.key}",
        notes=beyond_limit(sheet),
    )


def all_latex(table: MainTable) -> str:
    """Every sheet's values, and then their λs."""
    each = sheets(table)
    return one_after_another([*(results_latex(table, sheet) for sheet in each), *map(lambdas_latex, each)])


def one_after_another(floats: Sequence[str]) -> str:
    """The LaTeX of any number of floats, or of files that hold them."""
    groups = (floats[at : at + _MOST_WAITING] for at in range(0, len(floats), _MOST_WAITING))
    return "\\clearpage\n".join("".join(group) for group in groups)


def as_text(table: MainTable, is_short: bool = False) -> str:
    """For a terminal, where brackets stand in for bold. If it `is_short`, it has the first sheet alone."""

    def text(cell: Cell) -> str:
        return (f"[{cell.text}]" if cell.best else f"{cell.text} ") + (cell.mark or " ")

    each = sheets(table)[: 1 if is_short else None]
    parts = []
    for sheet in each:
        title = [f"With {sheet.title}:"] if sheet.ablation else []
        parts.append("\n".join([*title, sheet.cells().map(text).to_string()]))
    notes = [note for sheet in each for note in (*legend(table, sheet), *beyond_limit(sheet), *doubts(sheet))]
    wrapped = (fill(note.replace(" is bold.", " is in brackets."), _LINE) for note in dict.fromkeys(notes))
    return "\n\n".join([*parts, "\n".join(wrapped)])


def first_as_html(table: MainTable, title: str) -> str:
    """The first sheet with its notes, for a notebook."""
    sheet = sheets(table)[0]
    heading = Display(title, [f"With {sheet.title}:" if sheet.ablation else ""])
    notes = Display("", [*legend(table, sheet), *beyond_limit(sheet), *doubts(sheet)])
    return heading.html() + as_html(sheet) + notes.html()


def as_html(sheet: Sheet) -> str:
    """For a page or a notebook. Users' names stay text."""
    cells = sheet.cells()
    styles = cells.map(lambda cell: "font-weight: bold" if cell.best else "")
    styled = cells.map(lambda cell: cell.text + cell.mark).style.apply(lambda _: styles, axis=None)
    return (
        styled.format_index(escape="html").format_index(escape="html", axis=1).format(escape="html").to_html()
    )
