"""Default filters: the paper's, and milder ones for data that those would thin out."""

import numpy as np

from calibcore.datasets.filtering import kept_rows
from calibcore.datasets.model import Feedback, Filters, Rows
from calibcore.ragged import Array

PAPER_RATINGS = Filters(4, 30, 3)
PAPER_PLAYS = Filters(3, 30, 3)
USERS_TO_KEEP = 0.5
MEASURABLE_PROFILE = 2  # a row to train on and a row to test
SCALES = (1, 5, 10, 20, 100)
_LIKED = 4 / 5  # four stars of five, on whatever scale the ratings have
_MOST_STRAYS = 0.005  # of all ratings
_LIKES_A_STRAY = 10  # a scale's top is in common use, which the tail of play counts is not


def fitting_filters(rows: Rows, feedback: Feedback) -> Filters:
    """The strictest filters that leave at least half of the users who could be measured at all."""
    wanted = max(1, USERS_TO_KEEP * _measurable_users(rows, Filters(0, 0, 0)))
    sizes = [(5, 3), (5, 0)] if feedback == "clicks" else [(30, 3), (10, 3), (5, 3), (5, 0)]
    cuts = dict.fromkeys([usual_cut(rows, feedback), 0])
    choices = [Filters(cut, *size) for cut in cuts for size in sizes]
    choices += [Filters(0, MEASURABLE_PROFILE, 0)]
    return next((each for each in choices if _measurable_users(rows, each) >= wanted), Filters(0, 0, 0))


def usual_cut(rows: Rows, feedback: Feedback) -> float:
    """The lowest value that says that a user liked an item; 0 if that cannot be told."""
    if feedback != "ratings":
        return PAPER_PLAYS.min_rating if feedback == "plays" else 0
    return round(_LIKED * rating_scale(rows.rating), 9)


def rating_scale(ratings: Array) -> int:
    """The top of the scale that all ratings but a few strays are on; 0 if they are on none."""
    if not (ratings > 0).any():
        return 0
    for scale in SCALES:
        n_strays = np.count_nonzero(ratings > scale)
        if n_strays <= _MOST_STRAYS * len(ratings):
            n_liked = np.count_nonzero(ratings >= _LIKED * scale) - n_strays
            if n_liked >= _LIKES_A_STRAY * n_strays:
                return scale
    return 0


def _measurable_users(rows: Rows, filters: Filters) -> int:
    return int(np.count_nonzero(np.bincount(rows.user[kept_rows(rows, filters)]) >= MEASURABLE_PROFILE))
