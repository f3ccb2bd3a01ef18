"""A user's own model: any Surprise algorithm, or an object with `fit` and `score`."""

import copy
from typing import Any, Protocol, runtime_checkable

import numpy as np
import pandas as pd

from calibcore.errors import InputError
from calibcore.ragged import Array, Ragged
from calibcore.recommenders.training import Scorer, Training


@runtime_checkable
class Model(Protocol):
    def fit(self, train: pd.DataFrame) -> object:
        """Learn from the columns user, item (both text) and rating."""

    def score(self, users: list[str], items: list[str]) -> Any:
        """A users × items array of finite numbers; higher is better."""


def _lists(table: Ragged) -> dict[int, list[tuple[int, float]]]:
    pairs = list(zip(table.index.tolist(), table.value.tolist(), strict=True))
    return {row: pairs[table.start[row] : table.start[row + 1]] for row in range(len(table))}


def _trainset(training: Training, users: Array, items: Array) -> Any:
    from surprise import Trainset

    ratings = training.by_user
    by_user = Ragged(ratings.start, training.appearance[ratings.index], ratings.value)
    return Trainset(
        _lists(by_user),
        _lists(by_user.transposed(training.n_items)),
        training.n_users,
        training.n_items,
        len(ratings.value),
        (ratings.value.min(), ratings.value.max()),
        {user: number for number, user in enumerate(users)},
        dict(zip(items, training.appearance.tolist(), strict=True)),
    )


def is_surprise(model: object) -> bool:
    return any(base.__module__.startswith("surprise.") for base in type(model).__mro__)


def check_model(name: str, model: object) -> None:
    if isinstance(model, type) or not (is_surprise(model) or isinstance(model, Model)):
        raise InputError(
            f"Model {name} must be an instance of a Surprise algorithm, "
            "or an object with fit(train) and score(users, items)."
        )


def fit_own(training: Training, seed: int, *, model: Any, user_ids: Array, item_ids: Array) -> Scorer:
    """Fit a copy of `model`, which sees ids as text."""
    model, users, items = copy.deepcopy(model), user_ids[training.users], item_ids[training.items]
    if is_surprise(model):
        return _fit_surprise(model, _trainset(training, users, items), users, items, seed)
    ratings = training.by_user
    model.fit(
        pd.DataFrame({"user": users[ratings.rows], "item": items[ratings.index], "rating": ratings.value})
    )

    def scores(rows: Array) -> Array:
        tile = np.array(model.score(users[rows].tolist(), items.tolist()), dtype=np.float64)
        if tile.shape != (len(rows), len(items)):
            raise InputError(
                f"score(users, items) must return {len(rows)} × {len(items)} numbers, not {tile.shape}."
            )
        return tile

    return Scorer(scores)


def _fit_surprise(model: Any, trainset: Any, users: Array, items: Array, seed: int) -> Scorer:
    if getattr(model, "random_state", 0) is None:
        model.random_state = seed
    model.fit(trainset)
    return Scorer(
        lambda rows: np.array(
            [[model.predict(user, item, clip=False).est for item in items] for user in users[rows]]
        )
    )
