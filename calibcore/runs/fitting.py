"""The units that tune and fit one recommender on one split."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from calibcore.datasets.splitting import Split
from calibcore.ragged import Array, Ragged
from calibcore.recommenders.candidates import Fit, Recipe, find_candidates
from calibcore.recommenders.plugins import fit_own, is_surprise
from calibcore.recommenders.registry import ALGORITHMS, Value
from calibcore.recommenders.tuning import FOLDS, combinations, validate
from calibcore.runs.estimates import Work
from calibcore.runs.grid import Grid, Recommender
from calibcore.runs.planning import parameters, search_space
from calibcore.runs.preparing import part_name, write_fit
from calibcore.runs.progress import FITTING, TUNING, Tracker
from calibcore.runs.scheduling import Unit
from calibcore.runs.store import Store


@dataclass(frozen=True)
class Fitting:
    """What the recommenders of one split have in common."""

    store: Store
    grid: Grid
    work: Work
    tracker: Tracker
    split: Split
    users: Array  # those to find candidates for
    barred: Ragged  # a row for each of them
    for_counts: bool
    models: Mapping[str, Any]

    def units(self, recommender: Recommender, then: Callable[[], Iterable[Unit]]) -> Iterator[Unit]:
        """Its trials that are not stored yet, then its fit; `then` follows once the candidates are stored."""
        settings = [one for one in combinations(search_space(self.grid, recommender)) if one]
        index, seconds = self.grid.names.index(recommender.name), self.work.trials[recommender.name]
        trials = {
            part_name(self.split.number, index, number, fold): (setting, fold)
            for number, setting in enumerate(settings)
            for fold in range(FOLDS)
        }
        waiting = {part for part in trials if not self.store.has("trials", part)}
        metric = (
            self.grid.tuning
            if settings and ALGORITHMS[recommender.algorithm].predicts_ratings
            else "precision"
        )

        def store_trial(part: str, value: float) -> Iterator[Unit] | None:
            setting, fold = trials[part]
            where = {"split": self.split.number, "recommender": recommender.name, "fold": fold + 1}
            self.store.write(
                "trials", part, **where, parameters=json.dumps(setting), metric=metric, value=[value]
            )
            waiting.remove(part)
            return None if waiting else iter([self._fit(recommender, self._best(recommender, metric), then)])

        if trials:
            self.tracker.add(TUNING, seconds * (1 - len(waiting) / len(trials)), skipped=True)
        if not waiting:
            yield self._fit(recommender, self._best(recommender, metric) if trials else {}, then)
        for part in sorted(waiting):
            setting, fold = trials[part]
            work = partial(
                validate,
                self._recipe(recommender, setting),
                self.split.train,
                fold,
                metric,
                self.grid.list_size,
            )
            yield Unit(TUNING, seconds / len(trials), work, partial(store_trial, part))

    def _best(self, recommender: Recommender, metric: str) -> dict[str, Value]:
        """The first of the best settings, among those whose every fold gave a value."""
        trials = self.store.frame(
            "FROM trials WHERE split = $split AND recommender = $name",
            split=self.split.number,
            name=recommender.name,
        )
        means = trials.groupby("parameters", sort=False)["value"].mean(skipna=False)
        return json.loads((means if metric == "mae" else -means).fillna(np.inf).idxmin())

    def _parameters(self, recommender: Recommender, tuned: Mapping[str, Value]) -> dict[str, Value]:
        return {**parameters(self.grid, recommender, self.for_counts), **tuned}

    def _recipe(self, recommender: Recommender, tuned: Mapping[str, Value]) -> Recipe:
        if recommender.algorithm in ALGORITHMS:
            algorithm = ALGORITHMS[recommender.algorithm]
            fit = partial(algorithm.fit, **self._parameters(recommender, tuned))
            predicts = algorithm.predicts_ratings
        else:
            model = self.models[recommender.name]
            fit = partial(
                fit_own,
                model=model,
                user_ids=self._ids("users", "user_key"),
                item_ids=self._ids("items", "item_key"),
            )
            predicts = bool(getattr(model, "predicts_ratings", is_surprise(model)))
        method = self.grid.method
        return Recipe(
            fit,
            predicts,
            self.grid.seed,
            self.grid.depth,
            method.scores == "clipped",
            method.ties == "popular",
        )

    def _ids(self, table: str, key: str) -> Array:
        ids = self.store.frame(f"SELECT {key}, id FROM {table}").set_index(key)["id"]
        return ids.reindex(range(ids.index.max() + 1)).to_numpy(dtype=object)

    def _fit(
        self, recommender: Recommender, tuned: Mapping[str, Value], then: Callable[[], Iterable[Unit]]
    ) -> Unit:
        def store_fit(fit: Fit) -> Iterable[Unit]:
            used = (
                self._parameters(recommender, tuned)
                if recommender.algorithm in ALGORITHMS
                else {"predicts_ratings": recipe.predicts_ratings}
            )
            write_fit(
                self.store, self.grid, self.split.number, recommender.name, self.users, fit, json.dumps(used)
            )
            return then()

        recipe, train = self._recipe(recommender, tuned), self.split.train
        if recipe.predicts_ratings and np.ptp(train.value) == 0:
            work: Callable[[], Fit] = partial(Fit, None, _NOTHING_TO_LEARN)
        else:
            work = partial(find_candidates, recipe, train, self.users, self.barred, self.grid.list_size)
        return Unit(FITTING, self.work.fits[recommender.name], work, store_fit)


_NOTHING_TO_LEARN = (
    "all training ratings are equal, so a rating predictor learns nothing. Use a model that ranks."
)
