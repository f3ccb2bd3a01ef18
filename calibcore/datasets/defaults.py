"""Default filters: the paper's, and milder ones for data that those would thin out."""

import numpy as np

from calibcore.datasets.filtering import kept_rows
from calibcore.datasets.model import Feedback, Filters, Rows

PAPER_RATINGS = Filters(4, 30, 3)
PAPER_PLAYS = Filters(3, 30, 3)
USERS_TO_KEEP = 0.5
MEASURABLE_PROFILE = 2  # a row to train on and a row to test


def fitting_filters(rows: Rows, feedback: Feedback) -> Filters:
    """The strictest filters that leave at least half of the users who could be measured at all."""
    wanted = max(1, USERS_TO_KEEP * _measurable_users(rows, Filters(0, 0, 0)))
    sizes = [(5, 3), (5, 0)] if feedback == "clicks" else [(30, 3), (10, 3), (5, 3), (5, 0)]
    cuts = dict.fromkeys([_usual_cut(rows, feedback), 0])
    choices = [Filters(cut, *size) for cut in cuts for size in sizes]
    choices += [Filters(0, MEASURABLE_PROFILE, 0)]
    return next((each for each in choices if _measurable_users(rows, each) >= wanted), Filters(0, 0, 0))


def _usual_cut(rows: Rows, feedback: Feedback) -> float:
    if feedback != "ratings":
        return PAPER_PLAYS.min_rating if feedback == "plays" else 0
    # Four stars of five, on whatever scale the ratings have.
    top = float(rows.rating.max())
    return next((scale * 4 / 5 for scale in (1, 5, 10, 20, 100) if 0 < top <= scale), 0)


def _measurable_users(rows: Rows, filters: Filters) -> int:
    return int(np.count_nonzero(np.bincount(rows.user[kept_rows(rows, filters)]) >= MEASURABLE_PROFILE))
