"""Lost interests: whether a class with at least a tenth of a user's target has no item in their list."""

from typing import NamedTuple

import numpy as np

from calibcore.calibration.items import Items
from calibcore.calibration.problem import NO_PICK, TIE, Problem
from calibcore.compiled import kernel
from calibcore.metrics.catalogue import Catalogue
from calibcore.metrics.lists import Lists
from calibcore.metrics.metric import Metric
from calibcore.ragged import Array, packed

LEAST_SHARE = 0.1


class Lost(NamedTuple):
    """Of a block of users' lists."""

    per_user: Array  # users × calibrations
    position_sums: Array  # calibrations × positions: the users whose list has lost one up to there
    viewers: Array  # of each class: the users whose interest it is
    class_sums: Array  # calibrations × classes: those of them who get none of it


def lost_interests(problem: Problem, picks: Array, items: Items) -> Lost:
    """Each attribute's interests are shares of its own distribution."""
    is_interest = np.zeros(problem.target.shape, dtype=bool)
    for classes, _ in items.spans:
        shares = problem.target[:, classes]
        totals = shares.sum(axis=1, keepdims=True)
        is_interest[:, classes] = (shares > 0) & (shares >= (LEAST_SHARE - TIE) * totals)
    per_user, position_sums, class_sums = _lost(problem, packed(picks, np.int16), is_interest)
    return Lost(per_user, position_sums, is_interest.sum(axis=0), class_sums)


@kernel
def _lost(problem: Problem, picks: Array, is_interest: Array) -> tuple[Array, Array, Array]:
    """An attribute has at most ten interests, so a user's fit into the bits of one number."""
    n_users, n_lists, size = picks.shape
    n_classes = is_interest.shape[1]
    per_user = np.zeros((n_users, n_lists), np.bool_)
    position_sums = np.zeros((n_lists, size), np.int64)
    class_sums = np.zeros((n_lists, n_classes), np.int64)
    bit_of = np.zeros(n_classes, np.int64)
    interests = np.zeros(64, np.int64)
    meets = np.zeros(len(problem.item), np.int64)
    for user in range(n_users):
        n_interests = 0
        for g in range(n_classes):
            bit_of[g] = is_interest[user, g] << n_interests
            interests[n_interests] = g
            n_interests += is_interest[user, g]
        first = problem.start[user]
        for at in range(first, problem.start[user + 1]):
            row = problem.class_row[at]
            for entry in range(problem.class_start[row], problem.class_start[row + 1]):
                meets[at] |= bit_of[problem.class_index[entry]]
        for one in range(n_lists):
            unmet = (1 << n_interests) - 1
            for position in range(size):
                if picks[user, one, position] != NO_PICK:
                    unmet &= ~meets[first + picks[user, one, position]]
                if not unmet:
                    break
                position_sums[one, position] += 1
            per_user[user, one] = unmet != 0
            for bit in range(n_interests if unmet else 0):
                class_sums[one, interests[bit]] += unmet >> bit & 1
    return per_user, position_sums, class_sums


def _at_cutoffs(lists: Lists, catalogue: Catalogue) -> Array:
    each = (
        lost_interests(lists.problem, lists.picks[:, :, :cutoff], lists.known) for cutoff in lists.cutoffs
    )
    return np.dstack([lost.per_user for lost in each]).astype(float)


LOST_INTERESTS = Metric(
    label="Lost interests",
    help="The share of users whose list has no item of some genre that makes up a tenth of their profile.",
    lower_is_better=True,
    of_users=_at_cutoffs,
    uses=("classes", "target"),
)
