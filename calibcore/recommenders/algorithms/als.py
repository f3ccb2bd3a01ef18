"""Alternating least squares on implicit feedback."""

import numpy as np

from calibcore.recommenders.algorithm import Algorithm, Parameter
from calibcore.recommenders.costs import Cost, Shape, scoring
from calibcore.recommenders.training import Scorer, Training, factor_scorer


def fit_als(training: Training, seed: int, *, alpha: float, **parameters: float) -> Scorer:
    """Implicit-feedback ALS with confidence 1 + α·r (Hu, Koren and Volinsky, 2008), trained by `implicit`."""
    from implicit.cpu.als import AlternatingLeastSquares
    from scipy.sparse import csr_matrix

    ratings = training.by_user
    confidence = ratings.with_values(1 + alpha * np.maximum(ratings.value, 0))
    matrix = csr_matrix((confidence.value, ratings.index, ratings.start.astype(np.int32)), dtype=np.float32)
    model = AlternatingLeastSquares(num_threads=1, random_state=seed, **parameters)
    model.fit(matrix, show_progress=False)
    return factor_scorer(model.user_factors, model.item_factors)


def _cost(shape: Shape, factors: int, iterations: int, **_: float) -> Cost:
    seconds = iterations * (
        shape.ratings * (factors + 20) * 1.7e-9 + (shape.users + shape.items) * factors**2 * 1e-9
    )
    return scoring(shape, factors, seconds, 8 * factors * (shape.users + shape.items))


ALS = Algorithm(
    "ALS",
    fit_als,
    {
        "factors": Parameter(32, search=(16, 32, 64)),
        "regularization": Parameter(30.0, search=(3.0, 30.0, 100.0)),
        "alpha": Parameter(1.0, may_be_zero=True),
        "iterations": Parameter(15),
    },
    cost=_cost,
)
