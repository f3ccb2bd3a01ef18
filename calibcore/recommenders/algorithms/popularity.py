"""The same most-rated items for everyone: the baseline that a personal model must beat."""

from functools import partial

import numpy as np

from calibcore.recommenders.algorithm import Algorithm
from calibcore.recommenders.costs import scoring
from calibcore.recommenders.training import Scorer, Training, factor_scorer


def fit_popularity(training: Training, seed: int) -> Scorer:
    """Score = the item's number of training ratings."""
    return factor_scorer(np.ones((training.n_users, 1)), training.item_counts[:, None].astype(np.float64))


POPULARITY = Algorithm("Popularity", fit_popularity, cost=partial(scoring, n_factors=1))
