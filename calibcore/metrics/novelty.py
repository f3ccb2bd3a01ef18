"""Novelty: the mean of −log₂(the share of training users who have the item) (Zhou et al., 2010)."""

import numpy as np

from calibcore.metrics.catalogue import Catalogue
from calibcore.metrics.metric import Metric
from calibcore.ragged import Array


def _novelty(lists: Array, catalogue: Catalogue) -> Array:
    # An item that nobody has would be infinitely novel, so it counts as one user's.
    surprise = np.log2(catalogue.n_users / np.maximum(catalogue.counts, 1))
    return surprise[lists].cumsum(axis=1) / np.arange(1, lists.shape[1] + 1)


NOVELTY = Metric(
    label="Novelty",
    help="The mean of −log₂ of the share of training users who have a listed item, in bits.",
    of_lists=_novelty,
)
