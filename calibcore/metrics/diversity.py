"""Intra-list diversity: the mean cosine distance between the class vectors of two listed items."""

import numpy as np

from calibcore.calibration.problem import NO_PICK, Problem
from calibcore.compiled import kernel
from calibcore.metrics.catalogue import Catalogue
from calibcore.metrics.lists import Lists
from calibcore.metrics.metric import Metric
from calibcore.ragged import Array, packed


def _diversity(lists: Lists, catalogue: Catalogue) -> Array:
    return lists.at_cutoffs(_of_prefixes(lists.problem, packed(lists.picks, np.int16)))


@kernel
def _of_prefixes(problem: Problem, picks: Array) -> Array:
    """An item's cosines to all earlier ones add up to its product with the sum of their unit vectors."""
    n_users, n_lists, size = picks.shape
    out = np.zeros((n_users, n_lists, size))
    earlier = np.zeros(problem.target.shape[1])
    for user in range(n_users):
        for one in range(n_lists):
            earlier[:] = 0.0
            cosines = 0.0
            for position in range(size):
                if picks[user, one, position] == NO_PICK:
                    break
                row = problem.class_row[problem.start[user] + picks[user, one, position]]
                squares = 0.0
                for entry in range(problem.class_start[row], problem.class_start[row + 1]):
                    squares += problem.class_share[entry] ** 2
                for entry in range(problem.class_start[row], problem.class_start[row + 1]):
                    unit = problem.class_share[entry] / np.sqrt(squares) if squares else 0.0
                    cosines += unit * earlier[problem.class_index[entry]]
                    earlier[problem.class_index[entry]] += unit
                if position:
                    out[user, one, position] = 1 - cosines / (position * (position + 1) / 2)
    return out


DIVERSITY = Metric(
    label="Diversity",
    help="The mean cosine distance between the genres of two items of a list: 0 if all have the same, and 1 "
    "if no two share any.",
    of_users=_diversity,
    uses=("classes",),
)
