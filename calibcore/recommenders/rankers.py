"""Models that rank items and do not predict ratings: popularity, ALS and EASE."""

import numpy as np

from calibcore.errors import InputError
from calibcore.ragged import Array
from calibcore.recommenders.training import Scorer, Training, factor_scorer

EASE_MAX_ITEMS = 20_000  # its items × items array is then 3.2 GB
_EASE_BLOCK = 512


def fit_popularity(training: Training, seed: int) -> Scorer:
    """Score = the item's number of training ratings."""
    counts = training.item_counts.astype(np.float64)
    return Scorer(lambda users: np.tile(counts, (len(users), 1)))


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


def check_ease_size(n_items: int) -> None:
    if n_items > EASE_MAX_ITEMS:
        raise InputError(
            f"EASE handles up to {EASE_MAX_ITEMS:,} items, and this data has {n_items:,}. "
            "Raise the smallest item count (--min-item), or leave EASE out."
        )


def fit_ease(training: Training, seed: int, *, regularization: float) -> Scorer:
    """Scores = X·B, with B = I − P/diag(P) and P = (XᵀX + λI)⁻¹ on the 0/1 matrix X (Steck, 2019)."""
    from scipy.linalg import inv

    n_items = training.n_items
    seen = training.by_user.with_values(np.ones(len(training.by_user.index))).matrix(n_items)
    by_item = seen.T.tocsr()
    gram = np.empty((n_items, n_items))
    for first in range(0, n_items, _EASE_BLOCK):
        gram[first : first + _EASE_BLOCK] = (by_item[first : first + _EASE_BLOCK] @ seen).toarray()
    gram[np.diag_indices(n_items)] += regularization
    # Column order inverts in place.
    weights = inv(gram.T, overwrite_a=True, check_finite=False, assume_a="pos").T
    weights /= -weights.diagonal().copy()
    np.fill_diagonal(weights, 0.0)

    def scores(users: Array) -> Array:
        return seen[users] @ weights

    return Scorer(scores)
