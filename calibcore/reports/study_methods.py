"""A study's methods, as paragraphs of LaTeX that cite what was used."""

from collections.abc import Callable, Sequence

from calibcore.analysis.main_table import MainTable
from calibcore.analysis.results import Results
from calibcore.experiment.design import Design
from calibcore.reports import latex
from calibcore.reports.citations import Citation
from calibcore.reports.methods import data_sentences, method_sentences
from calibcore.reports.sentences import listed
from calibcore.reports.sheet_notes import how_it_was_tested, how_lambda_was_chosen
from calibcore.reports.sheets import factor_in_words, sheets


def methods_latex(design: Design, table: MainTable, cited: Sequence[Citation]) -> str:
    """The data, the systems, what was varied, and how the main table was made."""
    first = table.runs[0].ablation
    runs = [run.results for run in table.runs if run.ablation == first]
    own_data, common_data = _own_and_common(runs, data_sentences)
    own_systems, common_systems = _own_and_common(runs, method_sentences)
    data = [sentence for sentences in own_data for sentence in sentences]
    if data and common_data:
        data.append("The rest holds for every dataset.")
    systems = [
        f"On {results.grid.dataset}: {' '.join(sentences)}"
        for results, sentences in zip(runs, own_systems, strict=True)
        if sentences
    ]
    metrics = {one.metric.label: one.metric.help for sheet in sheets(table) for one in sheet.measures}
    comparison = [
        *_what_was_varied(design),
        *how_lambda_was_chosen(table, table.runs),
        f"Each system was tested against {how_it_was_tested(table)}.",
    ]
    paragraphs = {
        "Data": latex.prose(" ".join([*data, *common_data])),
        "Systems": latex.prose(" ".join([*systems, *common_systems])),
        "Metrics": " ".join(
            rf"\emph{{{latex.prose(label)}.}} {latex.prose(text)}" for label, text in metrics.items()
        ),
        "Comparison": latex.prose(" ".join(comparison)),
        "Sources": _sources(cited),
    }
    return "\n".join(f"\\paragraph{{{title}}}\n{text}\n" for title, text in paragraphs.items())


def _own_and_common(
    runs: Sequence[Results], sentences_of: Callable[[Results], list[str]]
) -> tuple[list[list[str]], list[str]]:
    """The sentences that hold for each run alone, and those that hold for all."""
    each = [sentences_of(results) for results in runs]
    common = [sentence for sentence in each[0] if all(sentence in others for others in each)]
    return [[sentence for sentence in own if sentence not in common] for own in each], common


def _what_was_varied(design: Design) -> list[str]:
    if not design.varied:
        return []
    varied = [
        f"{factor_in_words(name)} ∈ {{{', '.join(map(str, values))}}}"
        for name, values in design.varied.items()
    ]
    every = "every combination of " if len(varied) > 1 else ""
    sentences = [
        f"The experiment was run with {every}{listed(varied)}, and is described above with the first values."
    ]
    if "list_size" in design.varied:
        sentences.append("A metric's cut-off is the list size, unless its heading states another.")
    return sentences


def _sources(cited: Sequence[Citation]) -> str:
    keys: dict[str, list[str]] = {}
    for citation in cited:
        if citation.subjects:
            keys.setdefault(listed(citation.subjects), []).append(citation.key)
    sources = [
        rf"{latex.prose(subjects)}~\cite{{{','.join(its_keys)}}}" for subjects, its_keys in keys.items()
    ]
    return (
        r"Calibration is that of Steck~\cite{steck2018calibrated}, the evaluation follows da Silva and "
        r"Dur{\~a}o~\cite{silva2022framework}, the correction is Holm's~\cite{holm1979simple}, and the "
        r"software is calibcore~\cite{calibcore}."
        + (f" We also draw on {listed(sources)}." if sources else "")
    )
