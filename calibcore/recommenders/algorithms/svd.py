"""SVD and SVD++ by stochastic gradient descent, step for step as Surprise trains them."""

from dataclasses import replace
from functools import partial

import numpy as np

from calibcore.compiled import LANES, kernel_using, prefetch, strict_inner
from calibcore.ragged import Array
from calibcore.recommenders.algorithm import Algorithm, Parameter
from calibcore.recommenders.costs import factorisation
from calibcore.recommenders.training import Scorer, Training, factor_scorer
from calibcore.vectors import aligned_zeros, filled, in_whole_vectors, load, store, sum_of_lanes, times_plus

_START_DEVIATION = 0.1
_AHEAD = 6  # ratings, by which an item's factors are fetched early


def fit_svd(
    training: Training,
    seed: int,
    *,
    implicit: bool,
    n_factors: int,
    n_epochs: int,
    lr_all: float,
    reg_all: float,
) -> Scorer:
    """r̂ = μ + b_u + b_i + q_i·(p_u + Σ y_j/√|I_u|) (Koren, 2008); without `implicit`, y is left out."""
    random = np.random.RandomState(seed)

    def start(n_rows: int) -> Array:
        return random.normal(0, _START_DEVIATION, (n_rows, n_factors))

    p = in_whole_vectors(start(training.n_users))
    q = in_whole_vectors(start(training.n_items)[training.appearance])
    y = in_whole_vectors(start(training.n_items)[training.appearance] if implicit else start(0))
    biases = np.zeros(training.n_users), np.zeros(training.n_items)
    ratings = training.by_user
    for _ in range(n_epochs):
        _epoch(ratings.arrays, training.mean, biases, p, q, y, lr_all, reg_all)
    if implicit:
        p = p + ratings.with_values(ratings.lengths[ratings.rows] ** -0.5).matrix(training.n_items) @ y
    return factor_scorer(p[:, :n_factors], q[:, :n_factors], training.mean + biases[0], biases[1])


@kernel_using(aligned_zeros)
def _epoch(
    ratings: tuple[Array, ...],
    mean: float,
    biases: tuple[Array, Array],
    p: Array,
    q: Array,
    y: Array,
    rate: float,
    penalty: float,
) -> None:
    """A step adds the same to p_u as to the feedback Σ y_j/√n, so only their sum is stepped.

    It also applies one affine map to all of a user's y_j, so the maps are composed and written once.
    """
    start, items, _ = ratings
    width = p.shape[1]
    taste = aligned_zeros(width)  # p_u plus the feedback
    before = aligned_zeros(width)
    for user in range(len(p)):
        rated = items[start[user] : start[user + 1]]
        if not len(y):
            _step_through(ratings, mean, biases, user, p[user], 1.0, q, rate, penalty)
            continue
        share = len(rated) ** -0.5
        scale = (1 - rate * penalty) ** len(rated)
        for at in range(0, width, LANES):
            feedback = filled(0.0)
            for item in rated:
                feedback = feedback + load(y, item * width + at)
            store(taste, at, times_plus(share, feedback, load(p, user * width + at)))
            store(before, at, load(taste, at))
        _step_through(ratings, mean, biases, user, taste, 2.0, q, rate, penalty)
        for at in range(0, width, LANES):
            shift = (load(taste, at) - scale * load(before, at)) / 2.0  # of p_u, and of the feedback
            store(p, user * width + at, times_plus(scale, load(p, user * width + at), shift))
            for item in rated:
                store(y, item * width + at, times_plus(scale, load(y, item * width + at), share * shift))


@strict_inner
def _step_through(
    ratings: tuple[Array, ...],
    mean: float,
    biases: tuple[Array, Array],
    user: int,
    taste: Array,
    pace: float,
    q: Array,
    rate: float,
    penalty: float,
) -> None:
    """Take a step for each of a user's ratings. Their `taste` moves `pace` times as far as p_u.

    The next item's product with the new taste follows from two products with what is known before the step.
    So the processor can work on those while it waits for this step's error.
    """
    start, items, values = ratings
    user_bias, item_bias = biases
    width = len(taste)
    decay = 1 - rate * penalty
    last = start[user + 1] - 1
    own_bias = user_bias[user]
    with_taste = filled(0.0)
    for at in range(0, width, LANES):
        with_taste = times_plus(load(q, items[start[user]] * width + at), load(taste, at), with_taste)
    product = sum_of_lanes(with_taste)
    for entry in range(start[user], last + 1):
        item = np.uint32(items[np.uint64(entry)])
        row = np.int64(item) * width
        next_row = items[np.uint64(min(entry + 1, last))] * width
        later_row = items[np.uint64(min(entry + _AHEAD, len(items) - 1))] * width
        error = values[np.uint64(entry)] - (mean + own_bias + item_bias[item] + product)
        own_bias += rate * (error - penalty * own_bias)
        item_bias[item] += rate * (error - penalty * item_bias[item])
        push = rate * error
        with_taste = with_item = filled(0.0)
        for at in range(0, width, LANES):
            prefetch(q, later_row + at)
            of_user = load(taste, at)
            of_item = load(q, row + at)
            of_next = load(q, next_row + at)
            with_taste = times_plus(of_next, of_user, with_taste)
            with_item = times_plus(of_next, of_item, with_item)
            store(taste, at, times_plus(pace * push, of_item, decay * of_user))
            store(q, row + at, times_plus(push, of_user, decay * of_item))
        product = decay * sum_of_lanes(with_taste) + pace * push * sum_of_lanes(with_item)
    user_bias[user] = own_bias


_PARAMETERS = {
    "n_factors": Parameter(50, for_counts=150, search=(50, 150)),
    "n_epochs": Parameter(50, for_counts=30, search=(10, 50)),
    "lr_all": Parameter(0.005, may_be_zero=True, for_counts=0.001, search=(0.001, 0.005)),
    "reg_all": Parameter(0.01, may_be_zero=True, for_counts=0.05, search=(0.01, 0.05)),
}
SVD = Algorithm(
    "SVD", partial(fit_svd, implicit=False), _PARAMETERS, predicts_ratings=True, cost=factorisation
)
SVD_PLUS_PLUS = Algorithm(
    "SVD++",
    partial(fit_svd, implicit=True),
    {name: replace(parameter, for_counts=None) for name, parameter in _PARAMETERS.items()},
    predicts_ratings=True,
    cost=partial(factorisation, passes=1.6),
)
