"""Biased NMF by multiplicative updates, with every operation in Surprise's order.

From a large random start it diverges, and any difference in the last bit grows with it.
"""

from functools import partial

import numpy as np

from calibcore.compiled import LANES, kernel_using, prefetch, strict_inner
from calibcore.ragged import Array
from calibcore.recommenders.algorithm import Algorithm, Parameter
from calibcore.recommenders.costs import factorisation
from calibcore.recommenders.training import Scorer, Training, factor_scorer
from calibcore.vectors import (
    Vector,
    aligned_zeros,
    filled,
    in_whole_vectors,
    load,
    maximum,
    store,
    transposed,
    where,
)


def fit_nmf(
    training: Training,
    seed: int,
    *,
    n_factors: int,
    n_epochs: int,
    init_high: float,
    lr_bu: float,
    lr_bi: float,
    reg_bu: float,
    reg_bi: float,
    reg_pu: float,
    reg_qi: float,
) -> Scorer:
    """r̂ = μ + b_u + b_i + q_i·p_u with non-negative factors (Luo et al., 2014)."""
    random = np.random.RandomState(seed)
    p = in_whole_vectors(random.uniform(0, init_high, (training.n_users, n_factors)))
    q = in_whole_vectors(random.uniform(0, init_high, (training.n_items, n_factors))[training.appearance])
    biases = np.zeros(training.n_users), np.zeros(training.n_items)
    ratings = training.by_user
    of_items = aligned_zeros(2 * q.size).reshape(len(q), -1)  # each epoch leaves it cleared
    penalties = reg_bu, reg_bi, reg_pu, reg_qi
    for _ in range(n_epochs):
        _epoch(ratings.arrays, training.mean, biases, p, q, of_items, (lr_bu, lr_bi), penalties)
    return factor_scorer(p[:, :n_factors], q[:, :n_factors], training.mean + biases[0], biases[1])


@kernel_using(aligned_zeros)
def _epoch(
    ratings: tuple[Array, ...],
    mean: float,
    biases: tuple[Array, Array],
    p: Array,
    q: Array,
    of_items: Array,
    rates: tuple[float, float],
    penalties: tuple[float, float, float, float],
) -> None:
    """Step the biases, gather each factor's numerator and denominator, and rescale it by their ratio."""
    start, items, values = ratings
    user_bias, item_bias = biases
    width = p.shape[1]
    of_user = aligned_zeros(2 * width)
    item_counts = np.zeros(len(q))
    products = aligned_zeros(LANES)
    for user in range(len(p)):
        end = start[user + 1]
        for first in range(start[user], end, LANES):
            store(products, 0, _products(p[user], q, items, first, end - 1))
            for at in range(first, min(first + LANES, end)):
                item = np.uint32(items[np.uint64(at)])
                rating = values[np.uint64(at)]
                estimate = mean + user_bias[user] + item_bias[item] + products[np.uint64(at - first)]
                user_bias[user] += rates[0] * (rating - estimate - penalties[0] * user_bias[user])
                item_bias[item] += rates[1] * (rating - estimate - penalties[1] * item_bias[item])
                item_counts[item] += 1
                later_row = items[np.uint64(min(at + LANES, len(items) - 1))] * width
                for factor in range(0, width, LANES):
                    prefetch(q, later_row + factor)
                    prefetch(of_items, 2 * (later_row + factor))
                    prefetch(of_items, 2 * (later_row + factor) + LANES)
                    _gather(of_user, 2 * factor, load(q[item], factor), rating, estimate)
                    _gather(of_items[item], 2 * factor, load(p[user], factor), rating, estimate)
        _rescale(p[user], of_user, (end - start[user]) * penalties[2])
    for row in range(len(q)):
        _rescale(q[row], of_items[row], item_counts[row] * penalties[3])


@strict_inner
def _products(of_user: Array, q: Array, items: Array, first: int, last: int) -> Vector:
    """q_i·p_u for the items from `first` on, each in a lane, so that its terms are added up one by one."""
    total = filled(0.0)
    for factor in range(0, len(of_user), LANES):
        taste = load(of_user, factor)
        terms = (
            taste * _factors(q, items, first, factor),
            taste * _factors(q, items, min(first + 1, last), factor),
            taste * _factors(q, items, min(first + 2, last), factor),
            taste * _factors(q, items, min(first + 3, last), factor),
            taste * _factors(q, items, min(first + 4, last), factor),
            taste * _factors(q, items, min(first + 5, last), factor),
            taste * _factors(q, items, min(first + 6, last), factor),
            taste * _factors(q, items, min(first + 7, last), factor),
        )
        for term in transposed(terms):
            total = total + term
    return total


@strict_inner
def _factors(q: Array, items: Array, at: int, factor: int) -> Vector:
    return load(q, items[np.uint64(at)] * q.shape[1] + factor)


@strict_inner
def _gather(sums: Array, at: int, others: Vector, rating: float, estimate: float) -> None:
    """`sums` holds a vector of numerators, then their denominators, and so on."""
    store(sums, at, load(sums, at) + others * rating)
    store(sums, at + LANES, load(sums, at + LANES) + others * estimate)


@strict_inner
def _rescale(factors: Array, sums: Array, penalty: float) -> None:
    """A factor of 0 stays so. `sums` is cleared."""
    for at in range(0, len(factors), LANES):
        old = load(factors, at)
        below = load(sums, 2 * at + LANES) + penalty * old
        store(factors, at, where(maximum(old, 0.0 - old) > 0.0, old * (load(sums, 2 * at) / below), old))
    sums[:] = 0.0


NMF = Algorithm(
    "NMF",
    fit_nmf,
    {
        "n_factors": Parameter(50, search=(50, 150)),
        "n_epochs": Parameter(50, for_counts=30, search=(10, 50)),
        "init_high": Parameter(0.1),
        "lr_bu": Parameter(0.005, may_be_zero=True, for_counts=0.003),
        "lr_bi": Parameter(0.005, may_be_zero=True),
        "reg_bu": Parameter(0.005, may_be_zero=True, for_counts=0.003),
        "reg_bi": Parameter(0.005, may_be_zero=True),
        "reg_pu": Parameter(0.005, may_be_zero=True, for_counts=0.003),
        "reg_qi": Parameter(0.05, may_be_zero=True, search=(0.01, 0.05)),
    },
    predicts_ratings=True,
    cost=partial(factorisation, passes=2.0),
)
