"""EASE, a linear model from items to items that has a closed form."""

import numpy as np

from calibcore.errors import InputError
from calibcore.ragged import Array
from calibcore.recommenders.algorithm import Algorithm, Parameter
from calibcore.recommenders.costs import Cost, Shape, scoring
from calibcore.recommenders.training import Scorer, Training

EASE_MAX_ITEMS = 20_000  # its items × items array is then 3.2 GB
_EASE_BLOCK = 512


def check_ease_size(n_items: int) -> None:
    """Refuse more items than its items × items array allows."""
    if n_items > EASE_MAX_ITEMS:
        raise InputError(
            f"EASE handles up to {EASE_MAX_ITEMS:,} items, and this data has {n_items:,}. "
            "Raise the smallest item count (--min-item), or leave EASE out."
        )


def fit_ease(training: Training, seed: int, *, regularization: float) -> Scorer:
    """Scores = X·B, with B = I − P/diag(P) and P = (XᵀX + λI)⁻¹ on the 0/1 matrix X (Steck, 2019)."""
    n_items = training.n_items
    seen = training.by_user.with_values(np.ones(len(training.by_user.index))).matrix(n_items)
    by_item = seen.T.tocsr()
    gram = np.empty((n_items, n_items))
    for first in range(0, n_items, _EASE_BLOCK):
        gram[first : first + _EASE_BLOCK] = (by_item[first : first + _EASE_BLOCK] @ seen).toarray()
    gram[np.diag_indices(n_items)] += regularization
    weights = _inverted(gram)
    weights /= -weights.diagonal().copy()
    np.fill_diagonal(weights, 0.0)

    def scores(users: Array) -> Array:
        return seen[users] @ weights

    return Scorer(scores)


def _inverted(gram: Array) -> Array:
    """The inverse of a positive definite array, in that array's memory."""
    from scipy.linalg import cho_factor, lapack

    # LAPACK works in place on column order, and fills one triangle: the lower one, in row order.
    factor, _ = cho_factor(gram.T, overwrite_a=True, check_finite=False)
    inverse = lapack.dpotri(factor, overwrite_c=True)[0].T
    for first in range(0, len(inverse), _EASE_BLOCK):
        end = first + _EASE_BLOCK
        square = inverse[first:end, first:end]
        square[:] = np.tril(square) + np.tril(square, -1).T
        inverse[:first, first:end] = inverse[first:end, :first].T
    return inverse


def _cost(shape: Shape, **_: float) -> Cost:
    check_ease_size(shape.items)
    per_user = shape.ratings / shape.users * shape.items * 4e-10
    seconds = shape.items**3 * 2e-11 + (shape.user_sizes**2).sum() * 5e-9 + shape.scored_users * per_user
    return scoring(shape, 0, seconds, 8.5 * shape.items**2)


EASE = Algorithm(
    "EASE",
    fit_ease,
    {"regularization": Parameter(500.0, search=(50.0, 200.0, 500.0, 2000.0))},
    cost=_cost,
)
