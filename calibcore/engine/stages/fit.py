"""The units that tune and fit one recommender on one split."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np

from calibcore.datasets.splitting import Split
from calibcore.engine.scheduler import Unit
from calibcore.engine.stages.scoring import Scoring
from calibcore.engine.stages.split import NO_TEST, NOT_SAMPLED, write_fit
from calibcore.experiment.entries import Recommender
from calibcore.experiment.fingerprints import digest
from calibcore.experiment.grid import Grid
from calibcore.planning.parameters import parameters, search_space
from calibcore.ragged import Array, Ragged
from calibcore.recommenders.algorithm import Value
from calibcore.recommenders.candidates import Fit, Recipe, find_candidates
from calibcore.recommenders.costs import Cost, Shape, only_scoring
from calibcore.recommenders.plugins import Portable, fit_own, is_surprise
from calibcore.recommenders.registry import ALGORITHMS
from calibcore.recommenders.tuning import FOLDS, combinations, validate
from calibcore.storage.loading import load_ids, load_split
from calibcore.storage.manifest import Manifest, Work
from calibcore.storage.progress import FITTING, TUNING, Tracker
from calibcore.storage.scoring import ScoringFolder
from calibcore.storage.store import Store, part_name, ragged


def _settings_to_try(grid: Grid, recommender: Recommender) -> list[dict[str, Value]]:
    return [one for one in combinations(search_space(grid, recommender)) if one]


def count_trials(grid: Grid, recommender: Recommender) -> int:
    """On one split."""
    return FOLDS * len(_settings_to_try(grid, recommender))


@dataclass(frozen=True)
class Fitting:
    """What the recommenders of one split have in common."""

    store: Store
    grid: Grid
    work: Work
    split: Split
    users: Array  # those to find candidates for
    barred: Ragged  # a row for each of them
    for_counts: bool
    models: Mapping[str, Any]

    @classmethod
    def of(cls, store: Store, manifest: Manifest, number: int, models: Mapping[str, Any]) -> Self:
        """For the stored split `number`. `models` are those that the user passed from Python."""
        grid = manifest.grid
        split = load_split(store, number)
        profiles = store.frame("profiles", "user_key", "size", "left_out", split=number)
        # Whoever another grid could measure gets candidates, so that it can reuse them.
        is_wanted = (profiles["size"] > 0) & ~profiles["left_out"].isin([NOT_SAMPLED, NO_TEST])
        users = profiles["user_key"][is_wanted].to_numpy()
        barred = split.barred(grid.barring(manifest.feedback)).take(users)
        return cls(
            store, grid, manifest.estimated_work, split, users, barred, manifest.feedback != "ratings", models
        )

    def units(
        self, recommender: Recommender, tracker: Tracker, then: Callable[[], Iterable[Unit]]
    ) -> Iterator[Unit]:
        """Its trials that are not stored yet, then its fit; `then` follows once the candidates are stored."""
        settings = _settings_to_try(self.grid, recommender)
        index = self.grid.names.index(recommender.name)
        seconds = self.work.trials[recommender.name]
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
            return None if waiting else self._fit(recommender, self._best(recommender, metric), tracker, then)

        if trials:
            tracker.add(TUNING, seconds * (1 - len(waiting) / len(trials)), skipped=True)
        if not waiting:
            yield from self._fit(
                recommender, self._best(recommender, metric) if trials else {}, tracker, then
            )
        for part in sorted(waiting):
            setting, fold = trials[part]
            work = partial(
                validate,
                self._recipe(recommender, setting),
                self.split.train,
                fold,
                metric,
                self.grid.list_size,
                self._min_hit,
            )
            yield Unit(TUNING, seconds / len(trials), work, partial(store_trial, part))

    def gives_stored_candidates(self, recommender: Recommender, submit: Callable[..., Future[Fit]]) -> bool:
        """Fit a model from Python again, as only what it returns can tell whether it has changed."""
        found = submit(self._work(self._recipe(recommender, {}))).result().candidates
        rows = self.store.rows("candidates", split=self.split.number, recommender=recommender.name)
        if found is None or not rows.num_rows:
            return found is None and not rows.num_rows
        stored = ragged(rows, "items", "scores")
        return np.array_equal(found.index, stored.index) and np.allclose(found.value, stored.value, 1e-9, 0)

    @property
    def _min_hit(self) -> float:
        """On the scale of the training rows."""
        is_logged = self.for_counts and self.grid.method.play_counts == "log"
        return np.log1p(self.grid.min_hit or 0) if is_logged else self.grid.min_hit or 0

    def _best(self, recommender: Recommender, metric: str) -> dict[str, Value]:
        """The first of the best settings, among those whose every fold gave a value."""
        trials = self.store.frame("trials", split=self.split.number, recommender=recommender.name)
        values = trials.groupby("parameters", sort=False)["value"]
        means = values.agg(lambda of_folds: of_folds.mean(skipna=False))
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
                own=Portable(model),
                user_ids=load_ids(self.store, "users", "user_key"),
                item_ids=load_ids(self.store, "items", "item_key"),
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

    def _fit(
        self,
        recommender: Recommender,
        tuned: Mapping[str, Value],
        tracker: Tracker,
        then: Callable[[], Iterable[Unit]],
    ) -> Iterator[Unit]:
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

        recipe = self._recipe(recommender, tuned)
        seconds = self.work.fits[recommender.name]
        cost = self._cost(recommender, tuned)
        if cost.n_parts == 1 or self._teaches_nothing(recipe):
            yield Unit(FITTING, seconds, self._work(recipe), store_fit)
            return
        part = part_name(self.split.number, self.grid.names.index(recommender.name))
        folder = ScoringFolder(self.store, f"{part}-{digest(dict(tuned))}")
        yield from Scoring(
            folder, recipe, cost, self.split.train, self.users, self.barred, self.grid.list_size, store_fit
        ).units(seconds, tracker)

    def _cost(self, recommender: Recommender, tuned: Mapping[str, Value]) -> Cost:
        shape = Shape.of(self.split.train.lengths, self.split.item_counts, len(self.users))
        if recommender.algorithm not in ALGORITHMS:
            return only_scoring(shape)
        return ALGORITHMS[recommender.algorithm].cost(shape, **self._parameters(recommender, tuned))

    def _teaches_nothing(self, recipe: Recipe) -> bool:
        return recipe.predicts_ratings and bool(np.ptp(self.split.train.value) == 0)

    def _work(self, recipe: Recipe) -> Callable[[], Fit]:
        if self._teaches_nothing(recipe):
            return partial(Fit, None, _NOTHING_TO_LEARN)
        return partial(
            find_candidates, recipe, self.split.train, self.users, self.barred, self.grid.list_size
        )


_NOTHING_TO_LEARN = (
    "all training ratings are equal, so a rating predictor learns nothing. Use a model that ranks."
)
