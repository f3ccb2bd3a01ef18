"""Bayesian personalised ranking."""

from contextlib import suppress

import numpy as np

from calibcore.recommenders.algorithm import Algorithm, Parameter
from calibcore.recommenders.costs import Cost, Shape, scoring
from calibcore.recommenders.training import Scorer, Training, factor_scorer


def fit_bpr(training: Training, seed: int, **parameters: float) -> Scorer:
    """Maximise Σ ln σ(x_ui − x_uj) over a user's items i and others j (Rendle et al., 2009), by `implicit`.

    Every training row counts alike, whatever its value.
    """
    from implicit.cpu.bpr import BayesianPersonalizedRanking
    from implicit.recommender_base import ModelFitError
    from scipy.sparse import csr_matrix

    rows = training.by_user
    matrix = csr_matrix((np.ones(len(rows.index), np.float32), rows.index, rows.start.astype(np.int32)))
    # Several threads would update the factors without locks, in an order that no seed decides.
    model = BayesianPersonalizedRanking(num_threads=1, random_state=seed, **parameters)
    with suppress(ModelFitError):  # its scores are then not finite, and the run reports that it diverged
        model.fit(matrix, show_progress=False)
    return factor_scorer(model.user_factors, model.item_factors)


def _cost(shape: Shape, factors: int, iterations: int, **_: float) -> Cost:
    seconds = iterations * shape.ratings * (factors + 80) * 1.5e-9
    return scoring(shape, factors + 1, seconds, 8 * factors * (shape.users + shape.items))


BPR = Algorithm(
    "BPR",
    fit_bpr,
    {
        "factors": Parameter(100, search=(32, 100)),
        "learning_rate": Parameter(0.01, search=(0.003, 0.01, 0.03)),
        "regularization": Parameter(0.01, may_be_zero=True, search=(0.01, 0.05)),
        "iterations": Parameter(100),
    },
    cost=_cost,
)
