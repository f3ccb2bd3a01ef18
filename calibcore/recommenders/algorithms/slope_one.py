"""Slope One, which predicts from the mean differences between items' ratings."""

import numpy as np

from calibcore.compiled import kernel
from calibcore.ragged import Array
from calibcore.recommenders.algorithm import Algorithm
from calibcore.recommenders.costs import Cost, Shape, chance_to_meet, scoring
from calibcore.recommenders.training import Scorer, Training, row_means


def fit_slope_one(training: Training, seed: int) -> Scorer:
    """r̂ = the user's mean + the mean of dev(i, j) over their items j that share a rater with i.

    dev(i, j) is the mean of r_i − r_j over those raters (Lemire and Maclachlan, 2005).
    """
    tables = training.by_item.arrays, training.by_user.arrays, row_means(training.by_user)
    return Scorer(lambda items: _slope_one(items, *tables), by_item=True)


@kernel
def _slope_one(
    items: Array, by_item: tuple[Array, ...], by_user: tuple[Array, ...], user_mean: Array
) -> Array:
    item_start, raters, item_ratings = by_item
    user_start, rated, user_ratings = by_user
    out = np.empty((len(items), len(user_mean)))
    of_items = np.zeros((len(item_start) - 1, 2))
    of_users = np.zeros((len(user_mean), 2))
    for row in range(len(items)):
        for entry in range(item_start[items[row]], item_start[items[row] + 1]):
            user = raters[entry]
            own = item_ratings[entry]
            for at in range(np.uint64(user_start[user]), np.uint64(user_start[user + 1])):
                of_items[np.uint32(rated[at]), 0] += 1
                of_items[np.uint32(rated[at]), 1] += own - user_ratings[at]
        for other in range(len(of_items)):
            if of_items[other, 0]:
                deviation = of_items[other, 1] / of_items[other, 0]
                of_items[other, 0] = of_items[other, 1] = 0.0
                for at in range(np.uint64(item_start[other]), np.uint64(item_start[other + 1])):
                    of_users[np.uint32(raters[at]), 0] += 1
                    of_users[np.uint32(raters[at]), 1] += deviation
        for user in range(len(user_mean)):
            out[row, user] = user_mean[user] + of_users[user, 1] / max(of_users[user, 0], 1.0)
            of_users[user, 0] = of_users[user, 1] = 0.0
    return out


def _cost(shape: Shape) -> Cost:
    fed = shape.items * (shape.ratings * chance_to_meet(shape.item_sizes, shape.user_sizes) + 2 * shape.users)
    return scoring(shape, 0, fed * 6e-10, 20 * shape.ratings)


SLOPE_ONE = Algorithm("Slope One", fit_slope_one, predicts_ratings=True, cost=_cost)
