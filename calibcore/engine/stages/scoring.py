"""The units that score a recommender's users in parts, where scoring them at once would take long.

The workers share the parts, progress moves with each, and a stop loses only those that were under way.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

import numpy as np

from calibcore.engine.scheduler import Unit
from calibcore.ragged import Array, Ragged
from calibcore.recommenders.candidates import Fit, Recipe, checked_fit, find_top, order_of
from calibcore.recommenders.costs import Cost
from calibcore.recommenders.top import Top, top_candidates, top_of_product
from calibcore.recommenders.training import Factors, Training
from calibcore.storage.progress import FITTING, Tracker
from calibcore.storage.scoring import ScoringFolder


def _factors_or_top(recipe: Recipe, training: Training, users: Array, barred: Ragged) -> Factors | Top:
    """A model that keeps its factors to itself cannot leave its worker, and is scored there."""
    with np.errstate(all="ignore"):
        scorer = recipe.fit(training, recipe.seed)
        return scorer.factors or top_candidates(
            scorer, training, users, barred, order_of(recipe, training), recipe.depth
        )


class Scoring:
    """One recommender on one split. A factor model is fitted once, and any other anew for each part."""

    def __init__(
        self,
        folder: ScoringFolder,
        recipe: Recipe,
        cost: Cost,
        train: Ragged,
        users: Array,
        barred: Ragged,
        list_size: int,
        store_fit: Callable[[Fit], Iterable[Unit]],
    ) -> None:
        """`barred` has a row for each of `users`. `store_fit` is given the candidates of all."""
        self._folder = folder
        self._recipe = recipe
        self._cost = cost
        self._training = Training.of(train)
        self._users = np.searchsorted(self._training.users, users)
        self._barred = self._training.renumbered(barred)
        self._list_size = list_size
        self._store_fit = store_fit
        self._parts = np.array_split(np.arange(len(users)), min(cost.n_parts, len(users)))

    def units(self, seconds: float, tracker: Tracker) -> Iterator[Unit]:
        """Those whose results are not stored yet. All together are estimated at so many `seconds`."""
        scoring = seconds * self._cost.divisible / self._cost.seconds
        if self._cost.has_factors and not self._folder.has_factors:
            self._folder.discard()  # another processor's fit might not match its parts to the last bit
            work = partial(_factors_or_top, self._recipe, self._training, self._users, self._barred)
            yield Unit(FITTING, seconds - scoring, work, partial(self._after_fit, scoring, tracker))
        else:
            tracker.add(FITTING, seconds - scoring, skipped=True)
            yield from self._units_of_parts(
                self._folder.factors() if self._cost.has_factors else None, scoring, tracker
            )

    def _after_fit(self, seconds: float, tracker: Tracker, fitted: Factors | Top) -> Iterable[Unit]:
        if isinstance(fitted, Top):
            tracker.add(FITTING, seconds)
            return self._finish(fitted)
        self._folder.write_factors(fitted)
        return self._units_of_parts(fitted, seconds, tracker)

    def _units_of_parts(self, factors: Factors | None, seconds: float, tracker: Tracker) -> Iterator[Unit]:
        waiting = [rows for rows in self._parts if not self._folder.has_top(rows)]
        tracker.add(FITTING, seconds * (1 - len(waiting) / len(self._parts)), skipped=True)
        if not waiting:
            yield from self._join()
        recipe = self._recipe
        order = order_of(recipe, self._training)
        for rows in waiting:
            users = self._users[rows]
            barred = self._barred.take(rows)
            if factors:
                work = partial(top_of_product, factors.of_users(users), barred, order, recipe.depth)
            else:
                work = partial(find_top, recipe, self._training, users, barred)
            yield Unit(FITTING, seconds / len(self._parts), work, partial(self._write_part, rows))

    def _write_part(self, rows: Array, top: Top) -> Iterable[Unit]:
        self._folder.write_top(rows, top)
        return self._join() if all(map(self._folder.has_top, self._parts)) else ()

    def _join(self) -> Iterable[Unit]:
        return self._finish(Top.joined([self._folder.top(rows) for rows in self._parts]))

    def _finish(self, top: Top) -> Iterable[Unit]:
        units = self._store_fit(checked_fit(self._recipe, self._training, top, self._list_size))
        self._folder.discard()
        return units
