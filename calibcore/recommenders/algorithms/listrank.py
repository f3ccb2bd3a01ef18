"""ListRankMF (Shi, Larson and Hanjalic, 2010): matrix factorisation with a list-wise loss."""

from functools import partial

import numpy as np

from calibcore.compiled import kernel
from calibcore.ragged import Array
from calibcore.recommenders.algorithm import Algorithm, Parameter
from calibcore.recommenders.costs import factorisation
from calibcore.recommenders.training import Scorer, Training, factor_scorer

_START_DEVIATION = 0.1


def fit_listrank(training: Training, seed: int, *, n_factors: int, n_epochs: int, reg_all: float) -> Scorer:
    """Minimise `loss_and_gradient` by L-BFGS, for at most `n_epochs` iterations. Score = p_u·q_i."""
    from scipy.optimize import minimize

    shape = (training.n_users + training.n_items, n_factors)

    def objective(flat: Array) -> tuple[float, Array]:
        loss, gradient = loss_and_gradient(training.by_user.arrays, flat.reshape(shape), reg_all)
        return loss, gradient.ravel()

    start = np.random.default_rng(seed).uniform(0, _START_DEVIATION, shape).ravel()
    factors = minimize(objective, start, jac=True, method="L-BFGS-B", options={"maxiter": n_epochs}).x
    users, items = np.split(factors.reshape(shape), [training.n_users])
    return factor_scorer(users, items)


@kernel
def loss_and_gradient(ratings: tuple[Array, ...], factors: Array, penalty: float) -> tuple[float, Array]:
    """Σ_u cross-entropy(softmax(r_u), softmax(logistic(p_u·q))) + penalty/2·‖factors‖².

    `factors` holds the users' rows, then the items'.
    """
    start, items, values = ratings
    n_users = len(start) - 1
    n_factors = factors.shape[1]
    loss = penalty / 2 * (factors * factors).sum()
    gradient = penalty * factors
    logistic = np.empty(len(items))
    wanted = np.empty(len(items))
    predicted = np.empty(len(items))
    for user in range(n_users):
        first = start[user]
        end = start[user + 1]
        highest = values[first:end].max()  # play counts would overflow exp
        for at in range(first, end):
            product = 0.0
            for factor in range(n_factors):
                product += factors[user, factor] * factors[n_users + items[at], factor]
            logistic[at] = 1 / (1 + np.exp(-product))
            wanted[at], predicted[at] = np.exp(values[at] - highest), np.exp(logistic[at])
        all_wanted = wanted[first:end].sum()
        all_predicted = predicted[first:end].sum()
        loss += np.log(all_predicted)
        for at in range(first, end):
            item = n_users + items[at]
            share = wanted[at] / all_wanted
            loss -= share * logistic[at]
            slope = (predicted[at] / all_predicted - share) * logistic[at] * (1 - logistic[at])
            for factor in range(n_factors):
                gradient[user, factor] += slope * factors[item, factor]
                gradient[item, factor] += slope * factors[user, factor]
    return loss, gradient


LISTRANK = Algorithm(
    "ListRankMF",
    fit_listrank,
    {
        "n_factors": Parameter(10, search=(10, 50)),
        "n_epochs": Parameter(50),
        "reg_all": Parameter(0.01, may_be_zero=True, search=(0.001, 0.01, 0.1)),
    },
    cost=partial(factorisation, passes=7.0),
)
