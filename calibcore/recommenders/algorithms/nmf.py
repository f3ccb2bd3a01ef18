"""Biased NMF by multiplicative updates, with every operation in Surprise's order.

From a large random start it diverges, and any difference in the last bit grows with it.
"""

from functools import partial

import numpy as np

from calibcore.compiled import kernel
from calibcore.ragged import Array
from calibcore.recommenders.algorithm import Algorithm, Parameter
from calibcore.recommenders.costs import factorisation
from calibcore.recommenders.training import Scorer, Training, factor_scorer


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
    p = random.uniform(0, init_high, (training.n_users, n_factors))
    q = random.uniform(0, init_high, (training.n_items, n_factors))[training.appearance]
    biases = np.zeros(training.n_users), np.zeros(training.n_items)
    ratings = training.by_user
    for _ in range(n_epochs):
        of_users, of_items = _epoch(
            ratings.arrays, training.mean, biases, p, q, (lr_bu, lr_bi), (reg_bu, reg_bi)
        )
        _rescale(p, of_users, ratings.lengths * reg_pu)
        _rescale(q, of_items, training.item_counts * reg_qi)
    return factor_scorer(p, q, training.mean + biases[0], biases[1])


@kernel
def _epoch(
    ratings: tuple[Array, ...],
    mean: float,
    biases: tuple[Array, Array],
    p: Array,
    q: Array,
    rates: tuple[float, float],
    penalties: tuple[float, float],
) -> tuple[Array, Array]:
    """Step the biases, and gather each factor's numerator and denominator."""
    (start, items, values), (user_bias, item_bias), n_factors = ratings, biases, p.shape[1]
    of_users = np.zeros((len(p), 2, n_factors))
    of_items = np.zeros((len(q), 2, n_factors))
    for user in range(len(p)):
        for at in range(start[user], start[user + 1]):
            item = np.uint32(items[at])
            rating = values[at]
            product = 0.0
            for factor in range(n_factors):
                product += q[item, factor] * p[user, factor]
            estimate = mean + user_bias[user] + item_bias[item] + product
            user_bias[user] += rates[0] * (rating - estimate - penalties[0] * user_bias[user])
            item_bias[item] += rates[1] * (rating - estimate - penalties[1] * item_bias[item])
            for factor in range(n_factors):
                of_users[user, 0, factor] += q[item, factor] * rating
                of_users[user, 1, factor] += q[item, factor] * estimate
            for factor in range(n_factors):
                of_items[item, 0, factor] += p[user, factor] * rating
                of_items[item, 1, factor] += p[user, factor] * estimate
    return of_users, of_items


@kernel
def _rescale(factors: Array, sums: Array, penalty: Array) -> None:
    for row in range(len(factors)):
        for factor in range(factors.shape[1]):
            if factors[row, factor] != 0:
                below = sums[row, 1, factor] + penalty[row] * factors[row, factor]
                factors[row, factor] *= sums[row, 0, factor] / below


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
