"""SVD and SVD++ by stochastic gradient descent, step for step as Surprise trains them."""

from dataclasses import replace
from functools import partial

import numpy as np

from calibcore.compiled import inner, kernel
from calibcore.ragged import Array
from calibcore.recommenders.algorithm import Algorithm, Parameter
from calibcore.recommenders.costs import factorisation
from calibcore.recommenders.training import Scorer, Training, factor_scorer

_START_DEVIATION = 0.1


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

    p = start(training.n_users)
    q = start(training.n_items)[training.appearance]
    y = start(training.n_items)[training.appearance] if implicit else start(0)
    user_bias = np.zeros(training.n_users)
    item_bias = np.zeros(training.n_items)
    ratings = training.by_user
    for _ in range(n_epochs):
        _epoch(ratings.arrays, training.mean, user_bias, item_bias, p, q, y, lr_all, reg_all)
    if implicit:
        p = p + ratings.with_values(ratings.lengths[ratings.rows] ** -0.5).matrix(training.n_items) @ y
    return factor_scorer(p, q, training.mean + user_bias, item_bias)


@kernel
def _epoch(
    ratings: tuple[Array, ...],
    mean: float,
    user_bias: Array,
    item_bias: Array,
    p: Array,
    q: Array,
    y: Array,
    rate: float,
    penalty: float,
) -> None:
    """Each step applies one affine map to all of a user's y_j, so the maps are composed and written once."""
    start, items, values = ratings
    n_factors = p.shape[1]
    decay = 1 - rate * penalty
    feedback, initial = np.zeros(n_factors), np.zeros(n_factors)  # Σ y_j/√n, now and before the user's steps
    for user in range(len(p)):
        first = start[user]
        end = start[user + 1]
        root = np.sqrt(end - first)
        if len(y):
            initial[:] = 0.0
            for at in range(first, end):
                _mix(initial, 1.0, y[items[at]], 1 / root)
            _mix(feedback, 0.0, initial, 1.0)
        for at in range(first, end):
            item = items[at]
            error = values[at] - (mean + user_bias[user] + item_bias[item] + _dot(p, q, user, item, feedback))
            user_bias[user] += rate * (error - penalty * user_bias[user])
            item_bias[item] += rate * (error - penalty * item_bias[item])
            _step(p, q, user, item, feedback, decay, rate * error, len(y) > 0)
        if len(y):
            scale = decay ** (end - first)
            _mix(feedback, 1.0, initial, -scale)  # what is left is √n times the composed map's shift
            for at in range(first, end):
                _mix(y[items[at]], scale, feedback, 1 / root)


@inner
def _mix(into: Array, keep: float, other: Array, add: float) -> None:
    for factor in range(len(into)):
        into[factor] = keep * into[factor] + add * other[factor]


@inner
def _dot(p: Array, q: Array, user: int, item: int, feedback: Array) -> float:
    total = 0.0
    for factor in range(len(feedback)):
        total += q[item, factor] * (p[user, factor] + feedback[factor])
    return total


@inner
def _step(
    p: Array, q: Array, user: int, item: int, feedback: Array, decay: float, push: float, implicit: bool
) -> None:
    for factor in range(len(feedback)):
        of_user = p[user, factor]
        of_item = q[item, factor]
        implied = feedback[factor]
        p[user, factor] = decay * of_user + push * of_item
        q[item, factor] = decay * of_item + push * (of_user + implied)
        feedback[factor] = decay * implied + push * implicit * of_item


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
