"""A run's table as a file, in the format that the file's ending names."""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

import pyarrow as pa

from calibcore.analysis.results import Results
from calibcore.analysis.tables import TableFilter, batches
from calibcore.errors import InputError
from calibcore.io.writing import WRITERS, write_table
from calibcore.reports import caveats, latex, sentences
from calibcore.workspace import export_text

LATEX_TABLES: dict[str, Callable[..., str]] = {
    "ranking": latex.ranking_latex,
    "frontier": latex.frontier_latex,
    "curves": latex.means_latex,
    "baselines": latex.means_latex,
}


def as_latex(results: Results, table: str, table_filter: TableFilter) -> str:
    """One of the summary tables as a LaTeX table, with its caveats."""
    if table not in LATEX_TABLES:
        raise InputError(
            f"LaTeX is for the tables {', '.join(LATEX_TABLES)}. Export {table} as .csv or .parquet."
        )
    rows = pa.concat_tables(batches(results, table, table_filter)).to_pandas()
    return LATEX_TABLES[table](rows, sentences.names_of(results), caveats.footnotes(results))


def export(results: Results, table: str, table_filter: TableFilter, path: Path) -> None:
    """Write the narrowed `table` to `path`, in the format that its ending names."""
    asked = results, table, table_filter
    write(path, partial(batches, *asked), partial(as_latex, *asked))


def write(path: Path, make_batches: Callable[[], Iterable[pa.Table]], make_latex: Callable[[], str]) -> None:
    """Make only what the ending of `path` calls for."""
    if path.suffix.lower() == ".tex":
        export_text(path, make_latex())
    elif path.suffix.lower() in WRITERS:
        write_table(make_batches(), path)
    else:
        raise InputError(f"Cannot tell the format of {path.name}. End it in {', '.join(WRITERS)} or .tex.")
