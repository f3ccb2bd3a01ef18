"""Fitting one of Surprise's models on a training set, and asking it for scores."""

from typing import Any

import numpy as np

from calibcore.ragged import Array, Ragged
from calibcore.recommenders.training import Scorer, Training


def surprise_scorer(model: Any, training: Training, users: Array, items: Array) -> Scorer:
    """Fit `model`, which knows the training set's users and items by the ids `users` and `items`."""
    model.fit(_trainset(training, users, items))
    item_ids = items.tolist()

    def scores(rows: Array) -> Array:
        tile = np.empty((len(rows), len(item_ids)))
        for row, user in enumerate(users[rows].tolist()):
            tile[row] = [model.predict(user, item, clip=False).est for item in item_ids]
        return tile

    return Scorer(scores)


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
