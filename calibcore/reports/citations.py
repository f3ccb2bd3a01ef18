"""The BibTeX entries of what a study used. Each entry's keywords name what it is cited for."""

import re
from collections.abc import Iterable
from importlib import resources
from typing import NamedTuple

from calibcore.analysis.results import Results
from calibcore.recommenders.registry import ALGORITHMS

_ENTRY = re.compile(r"(@\w+\{(\w+),\n)  keywords = \{(.*?)\},\n(.*?\n\}\n)", re.DOTALL)


class Citation(NamedTuple):
    """An entry, and the datasets, recommenders and re-rankers that it is cited for."""

    key: str
    subjects: list[str]
    entry: str


def subjects_of(results: Results) -> dict[str, str]:
    """What the run used that may have an entry, each with the name that the run has for it."""
    grid = results.grid
    dataset = results.meta["dataset"]
    # The bundled data has no publisher's files, and its name is reserved.
    subjects = {dataset.get("publisher") or dataset["name"]: grid.dataset}
    for one in grid.entries:
        if algorithm := ALGORITHMS.get(one.algorithm):
            subjects[one.algorithm] = algorithm.label
            if algorithm.predicts_ratings:
                subjects["predicts-ratings"] = "the rating predictors"
    built_in = (grid.variants[name].reranker if name in grid.variants else name for name in grid.tradeoffs)
    return subjects | {name: name for name in built_in}


def citations(runs: Iterable[Results]) -> list[Citation]:
    """Those that every paper needs, and those of what the runs used."""
    runs = list(runs)
    used = [subjects_of(results) for results in runs]
    version = runs[0].meta["versions"]["calibcore"]
    library = resources.files("calibcore.reports").joinpath("templates/references.bib").read_text("utf-8")
    found = []
    for head, key, keywords, fields in _ENTRY.findall(library):
        cited_for = keywords.split(", ")
        subjects = list(dict.fromkeys(names[one] for names in used for one in cited_for if one in names))
        if subjects or "always" in cited_for:
            found.append(
                Citation(key, subjects, head + fields.replace("VERSION", re.sub(r"[^\w.]", "", version)))
            )
    return found
