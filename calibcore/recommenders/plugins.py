"""A user's own model: any Surprise algorithm, or an object with `fit` and `score`."""

import copy
import pickle
import random
import site
import sys
import sysconfig
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any, Protocol, runtime_checkable

import cloudpickle
import numpy as np
import pandas as pd

from calibcore.errors import InputError
from calibcore.ragged import Array
from calibcore.recommenders.surprise_models import surprise_scorer
from calibcore.recommenders.training import Scorer, Training


@runtime_checkable
class Model(Protocol):
    """What a model of the user's must offer, unless it is one of Surprise's."""

    def fit(self, train: pd.DataFrame) -> object:
        """Learn from the columns user, item (both text) and rating."""

    def score(self, users: list[str], items: list[str]) -> Any:
        """A users × items array of finite numbers; higher is better."""


@dataclass(frozen=True)
class Portable:
    """A model that travels to a worker with the current values of the globals that it reads.

    A worker that imported the model's module afresh would see the values in its file.
    """

    model: Any

    def __reduce__(self) -> tuple[Any, ...]:
        with suppress(TypeError, pickle.PicklingError), ExitStack() as registered:
            for module in _own_modules(self.model):
                cloudpickle.register_pickle_by_value(module)
                registered.callback(cloudpickle.unregister_pickle_by_value, module)
            return _arrived, (cloudpickle.dumps(self.model),)
        return Portable, (self.model,)  # it reads a connection or the like, which only an import can make


def _arrived(pickled: bytes) -> Portable:
    return Portable(pickle.loads(pickled))


def _own_modules(model: object) -> set[ModuleType]:
    """The modules of the model's classes, and the single files that those import, if the user wrote them."""
    installed = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]

    def is_own(module: object) -> bool:
        file = getattr(module, "__file__", None) if isinstance(module, ModuleType) else None
        return bool(file) and not any(Path(str(file)).is_relative_to(folder) for folder in installed)

    defined = [model] if isinstance(model, FunctionType) else type(model).__mro__
    homes = set(filter(is_own, (sys.modules.get(one.__module__) for one in defined)))
    imported = (one for home in homes for one in vars(home).values() if is_own(one))
    return {one for one in [*homes, *imported] if one and not hasattr(one, "__path__")}


def is_surprise(model: object) -> bool:
    """Told without importing Surprise."""
    return any(base.__module__.startswith("surprise.") for base in type(model).__mro__)


def check_model(name: str, model: object) -> None:
    """Raise InputError unless `model` can be fitted and asked for scores."""
    if isinstance(model, type) or not (is_surprise(model) or isinstance(model, Model)):
        raise InputError(
            f"Model {name} must be an instance of a Surprise algorithm, "
            "or an object with fit(train) and score(users, items)."
        )


def fit_own(training: Training, seed: int, *, own: Portable, user_ids: Array, item_ids: Array) -> Scorer:
    """Fit a copy of the model, which sees ids as text, and draws from seeded global generators."""
    random.seed(seed)
    np.random.seed(seed)
    model = copy.deepcopy(own.model)
    users = user_ids[training.users]
    items = item_ids[training.items]
    if is_surprise(model):
        if getattr(model, "random_state", 0) is None:
            model.random_state = seed
        return surprise_scorer(model, training, users, items)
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
