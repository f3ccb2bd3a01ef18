"""Configurations of this run or of others, as options of a widget and as text in a URL."""

from collections.abc import Iterable
from contextlib import suppress
from urllib.parse import quote, unquote

import streamlit as st

from calibcore.analysis.comparable import differing_settings, why_not_comparable
from calibcore.analysis.comparison import Contender
from calibcore.analysis.results import Results
from calibcore.errors import InputError
from calibcore.experiment.configuration import Configuration
from calibcore.metrics.names import CONFIGURATION, SYSTEM
from calibcore.reports import sentences
from calibcore.storage.folder import RunFolder, all_folders
from calibcore.ui.state.current import BY_RESULTS, results_of


def spelled(results: Results, contender: Contender) -> str:
    """Such as "als/LIN/KL/0.5", after the name of its run if that is not the run of `results`."""
    its_results, configuration = contender
    parts = configuration if its_results.name == results.name else (its_results.name, *configuration)
    return "/".join(quote(part, safe=" ") for part in parts)


def other_runs(results: Results) -> dict[str, RunFolder]:
    """The workspace's other finished runs, by name. An audit has no accuracy to compare."""
    finished = (one for one in all_folders() if one.file.exists() and not one.grid.is_audit)
    return {one.name: one for one in finished if one.name != results.name}


def read(results: Results, text: str, in_part: bool = False) -> Contender | None:
    """What `spelled` wrote, if it can be shown beside the configurations of `results`.

    Its run must measure everything alike, unless it is to be compared `in_part`.
    """
    parts = [unquote(part) for part in text.split("/")]
    its_results = results
    if len(parts) > len(CONFIGURATION):
        if not (folder := other_runs(results).get(parts.pop(0))):
            return None
        its_results = results_of(folder)
        if why_not_comparable(results, its_results) or (
            not in_part and differing_settings([results, its_results])
        ):
            return None
    with suppress(InputError):
        configuration = Configuration.of(parts, its_results.grid)
        if can_show(its_results, configuration):
            return its_results, configuration
    return None


def takes_any_weight(results: Results, recommender: str, tradeoff: str) -> bool:
    """Whether lists are made on demand. Stored ones are there only at the λs that the run holds."""
    return not results.grid.reranker(tradeoff).is_stored and not results.grid.entry(recommender).has_lists


def can_show(results: Results, configuration: Configuration) -> bool:
    """Whether the run has measured it, or has its system and can make the lists at its λ."""
    if results.key(configuration) is not None:
        return True
    has_system = (results.means[SYSTEM] == list(configuration[: len(SYSTEM)])).all(axis=1).any()
    return has_system and takes_any_weight(results, *configuration[:2])


@st.cache_resource(max_entries=8, hash_funcs=BY_RESULTS, show_spinner=False)
def _measured(results: Results, its_results: Results) -> dict[str, str]:
    names = sentences.names_of(its_results)
    prefix = "" if its_results.name == results.name else f"{its_results.name}: "
    return {
        spelled(results, (its_results, Configuration(*row))): prefix + names.configuration(*row)
        for row in its_results.means[CONFIGURATION].to_numpy()
    }


def on_offer(
    results: Results, first: Iterable[str], others: Iterable[Results] = (), in_part: bool = False
) -> dict[str, str]:
    """Labels by spelling: those of `first` that can be shown, then all that this run and `others` hold."""
    found = {text: contender for text in first if (contender := read(results, text, in_part))}
    labels = {text: sentences.contender_name(results, contender) for text, contender in found.items()}
    # An uncalibrated list is measured under each divergence, and a widget tells its options by their labels.
    taken = set(labels.values())
    for its_results in (results, *others):
        for text, label in _measured(results, its_results).items():
            if label not in taken:
                taken.add(label)
                labels[text] = label
    return labels
