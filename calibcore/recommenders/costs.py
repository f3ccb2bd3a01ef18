"""What fitting a recommender and scoring every user takes. The constants are seconds per basic step."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from calibcore.ragged import Array
from calibcore.recommenders.rankers import check_ease_size


class Cost(NamedTuple):
    seconds: float
    bytes: float


@dataclass(frozen=True)
class Shape:
    """The expected size of a training set."""

    user_sizes: Array
    item_sizes: Array
    scored_users: int

    @property
    def users(self) -> int:
        return len(self.user_sizes)

    @property
    def items(self) -> int:
        return len(self.item_sizes)

    @property
    def ratings(self) -> float:
        return float(self.user_sizes.sum())

    def shrunk(self, share: float) -> Self:
        return type(self)(self.user_sizes * share, self.item_sizes * share, self.scored_users)


def scoring(shape: Shape, n_factors: int = 0, seconds: float = 0.0, extra_bytes: float = 0.0) -> Cost:
    """Finding the best of every user's scores, plus what the model adds."""
    per_user = shape.items * (1.0e-9 + 4e-11 * n_factors) + 25e-6
    return Cost(seconds + shape.scored_users * per_user, extra_bytes + 60 * shape.ratings)


def factors(shape: Shape, n_factors: int, n_epochs: int, passes: float = 1.0, **_: float) -> Cost:
    seconds = passes * n_epochs * shape.ratings * (n_factors + 10) * 4.5e-10
    return scoring(shape, n_factors, seconds, 32 * passes * n_factors * (shape.users + shape.items))


def als(shape: Shape, factors: int, iterations: int, **_: float) -> Cost:
    seconds = iterations * (
        shape.ratings * (factors + 20) * 1.7e-9 + (shape.users + shape.items) * factors**2 * 1e-9
    )
    return scoring(shape, factors, seconds, 24 * factors * (shape.users + shape.items))


def co_clustering(shape: Shape, n_cltr_u: int, n_cltr_i: int, n_epochs: int) -> Cost:
    seconds = min(n_epochs, 25) * shape.ratings * (n_cltr_u + n_cltr_i + 6) * 1.3e-9
    return scoring(
        shape, n_cltr_u, seconds, 40 * n_cltr_u * n_cltr_i + 16 * n_cltr_u * (shape.users + shape.items)
    )


def _chance_to_meet(subjects: Array, objects: Array) -> float:
    """About what share of the pairs of subjects have an object in common, weighing large peers more."""
    quantiles = np.sort(subjects)[np.linspace(0, len(subjects) - 1, 200).astype(int)]
    expected_overlap = np.outer(quantiles, quantiles) * (objects**2).sum() / subjects.sum() ** 2
    return float(np.average(-np.expm1(-expected_overlap).mean(axis=0), weights=quantiles))


def knn(shape: Shape, by_item: bool, k: int, **_: object) -> Cost:
    subjects, objects = (
        (shape.item_sizes, shape.user_sizes) if by_item else (shape.user_sizes, shape.item_sizes)
    )
    meet = _chance_to_meet(subjects, objects)
    fed = np.minimum(objects * meet * (0.5 if by_item else 1), 3 * k).sum()
    each = (
        (objects**2).sum() / len(subjects) * 1.5e-9
        + len(subjects) * meet * 1.6e-8
        + (fed + len(objects)) * 1.3e-9
    )
    return scoring(shape, 0, each * (shape.items if by_item else shape.scored_users), 60 * shape.ratings)


def slope_one(shape: Shape) -> Cost:
    fed = shape.items * (
        shape.ratings * _chance_to_meet(shape.item_sizes, shape.user_sizes) + 2 * shape.users
    )
    return scoring(shape, 0, fed * 6e-10, 20 * shape.ratings)


def ease(shape: Shape, **_: float) -> Cost:
    check_ease_size(shape.items)
    per_user = shape.ratings / shape.users * shape.items * 4e-10
    seconds = shape.items**3 * 2e-11 + (shape.user_sizes**2).sum() * 5e-9 + shape.scored_users * per_user
    return scoring(shape, 0, seconds, 8.5 * shape.items**2)
