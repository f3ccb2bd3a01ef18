"""The same most-rated items for everyone: the baseline that a personal model must beat."""

import numpy as np

from calibcore.recommenders.algorithm import Algorithm
from calibcore.recommenders.training import Scorer, Training


def fit_popularity(training: Training, seed: int) -> Scorer:
    """Score = the item's number of training ratings."""
    counts = training.item_counts.astype(np.float64)
    return Scorer(lambda users: np.tile(counts, (len(users), 1)))


POPULARITY = Algorithm("Popularity", fit_popularity)
