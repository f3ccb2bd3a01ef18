"""Slope One, which predicts from the mean differences between items' ratings."""

import numpy as np

from calibcore.compiled import LANES, kernel_using, strict_inner
from calibcore.ragged import Array
from calibcore.recommenders.algorithm import Algorithm
from calibcore.recommenders.costs import Cost, Shape, scoring
from calibcore.recommenders.training import Scorer, Training, new_tile, row_means
from calibcore.vectors import aligned_zeros, filled, load, load_2, maximum, store, vector_of, where


def fit_slope_one(training: Training, seed: int) -> Scorer:
    """r̂ = the user's mean + the mean of dev(i, j) over their items j that share a rater with i.

    dev(i, j) is the mean of r_i − r_j over those raters (Lemire and Maclachlan, 2005).
    """
    tables = training.by_item.arrays, training.by_user.arrays, row_means(training.by_user)
    return Scorer(lambda items: _slope_one(items, *tables, new_tile(items, training.users)), by_item=True)


@kernel_using(aligned_zeros)
def _slope_one(
    items: Array, by_item: tuple[Array, ...], by_user: tuple[Array, ...], user_mean: Array, out: Array
) -> Array:
    """Each item has a lane of a vector, so one pass over the ratings serves `LANES` items."""
    n_items = len(by_item[0]) - 1
    start, rated, _ = by_user
    sums = np.zeros((n_items, 2))
    deviations = aligned_zeros(n_items * LANES).reshape(n_items, LANES)
    estimates = np.empty(LANES)
    for first in range(0, len(items), LANES):
        n_lanes = min(LANES, len(items) - first)
        for lane in range(n_lanes):
            _add_up_differences(items[first + lane], by_item, by_user, sums)
            for other in range(n_items):
                deviations[other, lane] = sums[other, 1] / sums[other, 0]  # NaN without a common rater
                sums[other, 0] = sums[other, 1] = 0.0
        for user in range(len(user_mean)):
            total = count = filled(0.0)
            for at in range(np.uint64(start[user]), np.uint64(start[user + 1])):
                deviation = load(deviations, np.int64(rated[at]) * LANES)
                is_known = deviation >= -np.inf
                total = where(is_known, total + deviation, total)
                count = where(is_known, count + 1.0, count)
            store(estimates, 0, user_mean[user] + total / maximum(count, 1.0))
            for lane in range(n_lanes):
                out[first + lane, user] = estimates[lane]
    return out


@strict_inner
def _add_up_differences(
    item: int, by_item: tuple[Array, ...], by_user: tuple[Array, ...], sums: Array
) -> None:
    """For every other item: the number of common raters, and the sum of their differences."""
    item_start, raters, item_ratings = by_item
    user_start, rated, user_ratings = by_user
    for entry in range(item_start[item], item_start[item + 1]):
        user = raters[entry]
        own = item_ratings[entry]
        for at in range(np.uint64(user_start[user]), np.uint64(user_start[user + 1])):
            cell = np.int64(rated[at]) * 2
            store(sums, cell, load_2(sums, cell) + vector_of((1.0, own - user_ratings[at])))


def _cost(shape: Shape) -> Cost:
    seconds = shape.items * (shape.ratings * 1e-10 + (shape.users + shape.items) * 1.5e-9)
    return scoring(shape, 0, seconds + (shape.user_sizes**2).sum() * 8e-10, 20 * shape.ratings)


SLOPE_ONE = Algorithm("Slope One", fit_slope_one, predicts_ratings=True, cost=_cost)
