"""Hit rate: whether a list has a test item."""

import numpy as np

from calibcore.metrics.catalogue import Catalogue
from calibcore.metrics.lists import Lists
from calibcore.metrics.metric import Metric
from calibcore.ragged import Array, Ragged


def _hit_rate(lists: Lists, catalogue: Catalogue) -> Array:
    problem = lists.problem
    is_test = np.isin(Ragged(problem.start, problem.item, problem.score).pairs, lists.test.pairs)
    is_hit = is_test[lists.entries] & lists.is_item
    return np.logical_or.accumulate(is_hit, axis=2)[:, :, lists.cutoffs - 1].astype(float)


HIT_RATE = Metric(
    label="Hit rate",
    help="The share of users whose list has at least one of their held-out items.",
    of_users=_hit_rate,
    uses=("test",),
)
