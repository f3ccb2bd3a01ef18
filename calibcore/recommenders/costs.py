"""What fitting a recommender and scoring every user takes. The constants are seconds per basic step."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from calibcore.ragged import Array

SECONDS_A_PART = 10.0  # long enough that sending a worker the model hardly counts


class Cost(NamedTuple):
    """CPU time and peak memory."""

    seconds: float
    bytes: float
    divisible: float = 0.0  # of the seconds: those that can be taken in parts, some users at a time
    has_factors: bool = False  # if not, each part fits the model anew

    @property
    def n_parts(self) -> int:
        return max(1, int(self.divisible / SECONDS_A_PART))


@dataclass(frozen=True)
class Shape:
    """The expected size of a training set."""

    user_sizes: Array
    item_sizes: Array
    scored_users: int

    @classmethod
    def of(cls, user_sizes: Array, item_sizes: Array, scored_users: int) -> Self:
        """Without the users and items that have no rating."""
        return cls(user_sizes[user_sizes > 0], item_sizes[item_sizes > 0], scored_users)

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
        """With only this `share` of its ratings."""
        return type(self)(self.user_sizes * share, self.item_sizes * share, self.scored_users)


def scoring(shape: Shape, n_factors: int = 0, seconds: float = 0.0, extra_bytes: float = 0.0) -> Cost:
    """Finding the best of every user's scores, plus what the model adds."""
    per_item = 3e-10 + 4e-11 * n_factors if n_factors else 1e-9
    searching = shape.scored_users * (shape.items * per_item + 15e-6)
    n_bytes = extra_bytes + 60 * shape.ratings
    return Cost(seconds + searching, n_bytes, searching if n_factors else 0.0, has_factors=n_factors > 0)


def lazy_scoring(shape: Shape, seconds: float, extra_bytes: float) -> Cost:
    """For a model whose fit takes next to no time, because it does its work user by user as it scores."""
    cost = scoring(shape, 0, seconds, extra_bytes)
    return cost._replace(divisible=cost.seconds)


def only_scoring(shape: Shape, **_: object) -> Cost:
    """For a model that takes no time to fit, or does not say."""
    return scoring(shape)


def factorisation(shape: Shape, n_factors: int, n_epochs: int, passes: float = 1.0, **_: float) -> Cost:
    """For a model whose epoch takes as long as so many `passes` of SVD's."""
    seconds = passes * n_epochs * shape.ratings * (n_factors + 10) * 4.5e-10
    return scoring(shape, n_factors, seconds, 24 * passes * n_factors * (shape.users + shape.items))


def chance_to_meet(subjects: Array, objects: Array) -> float:
    """About what share of the pairs of subjects have an object in common, weighing large peers more."""
    quantiles = np.sort(subjects)[np.linspace(0, len(subjects) - 1, 200).astype(int)]
    expected_overlap = np.outer(quantiles, quantiles) * (objects**2).sum() / subjects.sum() ** 2
    return float(np.average(-np.expm1(-expected_overlap).mean(axis=0), weights=quantiles))
