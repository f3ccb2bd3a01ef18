"""A paper's experimental section as files: tables, figures, methods, references, settings and a main.tex."""

import io
import zipfile
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa

from calibcore.analysis.main_table import MainTable
from calibcore.analysis.study_runs import Reported
from calibcore.errors import InputError
from calibcore.experiment.design import Design
from calibcore.io.writing import write_csv
from calibcore.reports import caveats, latex, results_table, sentences
from calibcore.reports.citations import citations
from calibcore.reports.figures import figure
from calibcore.reports.results_table import one_after_another
from calibcore.reports.sheets import Sheet, in_words, sheets
from calibcore.reports.study_methods import methods_latex
from calibcore.workspace import exporting, slug, unused

MAIN = "main.tex"
Files = dict[str, bytes]
_DOCUMENT = r"""% Compile with: pdflatex main && bibtex main && pdflatex main && pdflatex main
\documentclass{article}
PREAMBLE\begin{document}
\sloppy

\section{Experiments}

\input{methods}

FLOATS\clearpage
\bibliographystyle{plain}
\bibliography{references}
\end{document}
"""


def paper_files(design: Design, table: MainTable) -> Files:
    """The content of each file, by its path within the paper's folder."""
    each = sheets(table)
    stems = _stems(design.datasets)
    floats = {f"tables/results{one.key}": results_table.results_latex(table, one) for one in each}
    floats |= {f"tables/lambdas{one.key}": results_table.lambdas_latex(one) for one in each}
    floats |= {
        f"tables/ranking-{stem}": _ranking(table, run) for run, stem in zip(each[0].runs, stems, strict=True)
    }
    pictures: Files = {}
    for sheet in each:
        for path, picture, placed in _figures(table, sheet, stems):
            pictures[f"{path}.pdf"] = picture
            floats[path] = placed

    cited = citations(run.results for run in table.runs)
    inputs = one_after_another([f"\\input{{{path}}}\n" for path in floats])
    texts = {
        MAIN: _DOCUMENT.replace("PREAMBLE", latex.PREAMBLE).replace("FLOATS", inputs),
        "methods.tex": methods_latex(design, table, cited),
        "references.bib": "\n".join(citation.entry for citation in cited),
        "study.toml": design.without_paths().model_copy(update={"table": table.settings}).to_toml(),
        **{f"{path}.tex": text for path, text in floats.items()},
    }
    rows = io.BytesIO()
    write_csv([pa.Table.from_pandas(table.rows, preserve_index=False)], rows)
    data = {"tables/results.csv": rows.getvalue()}
    return {path: text.encode() for path, text in texts.items()} | data | pictures


def _stems(datasets: list[str]) -> list[str]:
    """For their files' names. Two names may have one slug."""
    stems: list[str] = []
    for dataset in datasets:
        stems.append(unused(slug(dataset), stems))
    return [stem.replace(" ", "--") for stem in stems]


def _where(run: Reported) -> str:
    return ", ".join(filter(None, [run.results.grid.dataset, in_words(run.ablation)]))


def _ranking(table: MainTable, run: Reported) -> str:
    results = run.results
    ranking = results.ranking(table.subset)
    return latex.ranking_latex(ranking, sentences.names_of(results), caveats.footnotes(results), _where(run))


def _figures(table: MainTable, sheet: Sheet, stems: list[str]) -> Iterator[tuple[str, bytes, str]]:
    """For each dataset: a path without an ending, its curves as a PDF, and the float that shows them."""
    narrowed = {field: values for field, values in vars(table.subset).items() if values}
    for run, stem in zip(sheet.runs, stems, strict=True):
        path = f"figures/tradeoff-{stem}{sheet.key}"
        with run.results.store.held_open():
            curves = figure(run.results, "tradeoff", star=False, **narrowed)
        caption = f"{_where(run)}. {curves.caption} The curves are over all users."
        placed = latex.figure(f"{path}.pdf", caption=caption, label=f"fig:{stem}{sheet.key}")
        yield path, curves.printed("column"), placed


def write_paper(design: Design, table: MainTable, folder: Path, overwrite: bool = False) -> Path:
    """Write the files into `folder`, and return the path of the main one. Others are left alone."""
    files = {folder / path: content for path, content in paper_files(design, table).items()}
    changed = [path for path, content in files.items() if path.exists() and path.read_bytes() != content]
    if changed and not overwrite:
        raise InputError(
            f"{changed[0]} exists with other content, which may be your own. Choose another folder. To "
            "replace the paper's files, give --overwrite, or in Python overwrite=True."
        )
    for path, content in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        with exporting(path) as sink:
            sink.write(content)
    return folder / MAIN


def paper_zip(design: Design, table: MainTable) -> bytes:
    """The same files as one archive, which Overleaf takes as a project."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for path, its_bytes in paper_files(design, table).items():
            archive.writestr(path, its_bytes)
    return content.getvalue()
