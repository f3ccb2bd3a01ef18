"""The algorithms of Surprise that have no kernel here. Surprise runs them itself, with its own defaults."""

from functools import partial
from typing import Any

import numpy as np

from calibcore.errors import InputError
from calibcore.ragged import Array
from calibcore.recommenders.algorithm import Algorithm, Parameter
from calibcore.recommenders.costs import Cost, Shape, scoring
from calibcore.recommenders.surprise_models import surprise_scorer
from calibcore.recommenders.training import Scorer, Training

_SIMILARITIES = ("msd", "cosine", "pearson", "pearson_baseline")
_BASELINES = {
    "n_epochs": Parameter(10),
    "reg_u": Parameter(15.0, may_be_zero=True),
    "reg_i": Parameter(10.0, may_be_zero=True),
}
_NEIGHBOURS = {
    "k": Parameter(40, search=(20, 40)),
    "min_k": Parameter(1),
    "similarity": Parameter("msd", choices=_SIMILARITIES, search=("msd", "pearson_baseline")),
    "user_based": Parameter(True),
    "min_support": Parameter(1),
    "shrinkage": Parameter(100, may_be_zero=True),
}


def _fitted(kind: str, training: Training, **options: Any) -> Scorer:
    import surprise

    model = getattr(surprise, kind)(**options)
    try:
        return surprise_scorer(model, training, training.users, training.items)
    except ZeroDivisionError:
        raise InputError(
            f"Surprise's {kind} divided by zero, as its cosine similarity does where ratings are 0. Choose "
            "another similarity, or a rating cut above 0."
        ) from None


def fit_neighbours(
    training: Training,
    seed: int,
    *,
    kind: str,
    k: int,
    min_k: int,
    similarity: str,
    user_based: bool,
    min_support: int,
    shrinkage: int,
    **baselines: float,
) -> Scorer:
    """The similarity-weighted mean of k neighbours' ratings, less their means, z-scored or less baselines."""
    options = {
        "name": similarity,
        "user_based": user_based,
        "min_support": min_support,
        "shrinkage": shrinkage,
    }
    return _fitted(
        kind, training, k=k, min_k=min_k, sim_options=options, bsl_options=baselines, verbose=False
    )


def fit_baseline_only(training: Training, seed: int, **baselines: float) -> Scorer:
    """μ + b_u + b_i, with the biases fitted by alternating least squares."""
    return _fitted("BaselineOnly", training, bsl_options=baselines, verbose=False)


def fit_normal_predictor(training: Training, seed: int) -> Scorer:
    """A draw from the normal distribution that has the training ratings' mean and variance."""
    drawing = _fitted("NormalPredictor", training)

    def draws_for(user: int) -> Array:
        # Surprise draws from the global generator. With a seed for each user, their order does not matter.
        np.random.seed([seed, user])
        return drawing.scores(np.array([user]))

    return Scorer(lambda users: np.vstack([draws_for(user) for user in users]))


def _asking_cost(shape: Shape, seconds_a_pair: float = 2e-6, **_: object) -> Cost:
    """Surprise holds each rating as Python objects, and is asked for one pair at a time."""
    seconds = 2e-6 * shape.ratings + shape.scored_users * shape.items * seconds_a_pair
    return scoring(shape, 0, seconds, 300 * shape.ratings)


def _neighbours_cost(shape: Shape, user_based: bool, similarity: str, **_: object) -> Cost:
    n_subjects, object_sizes = (
        (shape.users, shape.item_sizes) if user_based else (shape.items, shape.user_sizes)
    )
    asking = _asking_cost(shape, 4e-6 + 7e-7 * object_sizes.mean())
    n_matrices = {"msd": 3, "pearson": 7}.get(similarity, 5)
    seconds = 5e-8 * float((object_sizes**2).sum()) + 1e-8 * n_matrices * n_subjects**2
    return Cost(asking.seconds + seconds, asking.bytes + 8.0 * n_matrices * n_subjects**2)


_predictor = partial(Algorithm, predicts_ratings=True, needs_process=True)

KNN_WITH_MEANS = _predictor(
    "KNN with means", partial(fit_neighbours, kind="KNNWithMeans"), _NEIGHBOURS, cost=_neighbours_cost
)
KNN_WITH_Z_SCORE = _predictor(
    "KNN with z-score", partial(fit_neighbours, kind="KNNWithZScore"), _NEIGHBOURS, cost=_neighbours_cost
)
KNN_BASELINE = _predictor(
    "KNN baseline",
    partial(fit_neighbours, kind="KNNBaseline"),
    _NEIGHBOURS | _BASELINES,
    cost=_neighbours_cost,
)
BASELINE_ONLY = _predictor(
    "Baseline only",
    fit_baseline_only,
    _BASELINES | {"reg_i": Parameter(10.0, may_be_zero=True, search=(1.0, 10.0, 100.0))},
    cost=_asking_cost,
)
NORMAL_PREDICTOR = _predictor("Normal predictor", fit_normal_predictor, cost=_asking_cost)
