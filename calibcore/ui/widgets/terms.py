"""The field's terms, explained where they appear."""

from collections.abc import Iterable

import streamlit as st

from calibcore.calibration.lambdas import PERSONAL_LAMBDAS
from calibcore.charts.labels import METRIC_LABELS
from calibcore.experiment.grid import Grid
from calibcore.metrics.registry import BUILT_IN, METRICS
from calibcore.rerankers.registry import RERANKERS, find_reranker
from calibcore.ui.widgets.text import plain


def about_rerankers(names: Iterable[str], grid: Grid | None = None) -> str:
    """A sentence of Markdown on each of these re-rankers, which are built in or are those of `grid`."""
    find = grid.reranker if grid else find_reranker
    return " ".join(f"**{plain(name)}** {plain(find(name).help)}" for name in names)


TERMS = {
    **{metric.label: metric.help for metric in BUILT_IN.values()},
    **{name: rule.help for name, rule in PERSONAL_LAMBDAS.items()},
    "CCE": "Coefficient of calibration error: MACE / MAP.",
    "CMC": "Coefficient of miscalibration: MRMC / MAP.",
    "Score": "CCE + CMC, from means over a system's λs. The lowest wins.",
    "λ": "The weight of calibration against relevance: 0 ignores genres, 1 ignores relevance.",
    "Re-ranker": about_rerankers(RERANKERS),
    "Divergence": (
        "How the distance between the profile's genres and the list's is measured while re-ranking."
    ),
    "System": "A recommender, a re-ranker and any divergence that it takes. With a λ it is a configuration.",
    "Inconsistency": (
        "How far a user's ratings are, on average, from everyone's mean rating of the same items."
    ),
    "Profile size": "The user's number of training ratings.",
    "Rating entropy": "How varied the user's rating values are, in bits.",
    "Taste for popular items": "The mean share of all users who rated the items in the profile.",
    "Split": (
        "random: a share of each user's rows, several times. date: all rows from one moment on, as in "
        "production. time: each user's own latest rows, so training sees other users' future."
    ),
    "Repeats": (
        "Allow them if users come back to items and you recommend those again. Otherwise a test row whose "
        "item the user had already seen is dropped."
    ),
    "Hit": "Held-out rows below it are dropped. A value of 0 or below is never a hit.",
    "Preset": (
        "standard: distributions sum to 1, and relevance follows rank. paper: da Silva and Durão's method "
        "to the letter, for reproducing and citing."
    ),
}


def metric_help(metric: str) -> str:
    """The sentence that defines a metric or a coefficient."""
    return TERMS[METRIC_LABELS[metric]]


def definitions(*terms: str) -> str:
    """As Markdown for a tooltip."""
    return "\n\n".join(f"**{term}.** {TERMS[term]}" for term in terms)


def explain(*terms: str, metrics: Iterable[str] = ()) -> None:
    """Draw a caption that defines `metrics`, which may be the user's own, and `terms`."""
    meanings = {METRICS[name].label: plain(METRICS[name].help) for name in metrics}
    meanings |= {term: TERMS[term] for term in terms}
    st.caption(" ".join(f"**{term}.** {meaning}" for term, meaning in meanings.items()))
