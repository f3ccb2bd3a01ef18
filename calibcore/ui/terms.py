"""The field's terms, explained where they appear."""

import streamlit as st

from calibcore.charts.labels import METRIC_LABELS

TERMS = {
    "MAP": (
        "Mean average precision: how many of a user's held-out items the list holds, and how near the top."
    ),
    "MACE": (
        "Mean average calibration error: the mean gap between a genre's place in the profile and in the "
        "list, over every prefix of the list."
    ),
    "MRMC": (
        "Mean rank miscalibration: the divergence of each prefix of the list from the profile, as a share "
        "of an empty list's."
    ),
    "Miscalibration": "The KL divergence of the whole list's genres from the profile's, in bits.",
    "nDCG": "Hits discounted by position, as a share of the best possible list's.",
    "Precision": "The share of the list that is held-out items.",
    "Recall": "The share of the held-out items that the list holds.",
    "MRR": "The mean of 1 / the position of the first hit.",
    "Coverage": "The share of the training items that reach at least one list.",
    "CCE": "Coefficient of calibration error: MACE / MAP.",
    "CMC": "Coefficient of miscalibration: MRMC / MAP.",
    "Score": "CCE + CMC, from means over a system's λs. The lowest wins.",
    "λ": "The weight of calibration against relevance: 0 ignores genres, 1 ignores relevance.",
    "VAR": "A λ for each user, higher the more even their genres are.",
    "CGR": "A λ for each user: the share of all genres that their profile has.",
    "Trade-off": (
        "LIN subtracts the weighted divergence from relevance. LOG takes the logarithm of that and adds a "
        "bias term, so it reorders even at λ = 0."
    ),
    "Divergence": (
        "How the distance between the profile's genres and the list's is measured while re-ranking."
    ),
    "System": "A recommender, a trade-off and a divergence. With a λ it is a configuration.",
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
    return TERMS[METRIC_LABELS[metric]]


def explain(*terms: str) -> None:
    st.caption(" ".join(f"**{term}.** {TERMS[term]}" for term in dict.fromkeys(terms)))
