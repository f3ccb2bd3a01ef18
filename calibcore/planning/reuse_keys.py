"""The keys by which work is reused: digests that are equal for equal splits, and for equal candidates."""

from dataclasses import asdict, dataclass
from typing import Any

from calibcore.datasets.splitting import Filtered, Holdout
from calibcore.experiment.entries import Recommender
from calibcore.experiment.fingerprints import digest
from calibcore.experiment.grid import Grid
from calibcore.experiment.settings import Affects
from calibcore.planning.parameters import parameters, search_space
from calibcore.recommenders.registry import ALGORITHMS

# Raise when a change alters splits or candidates, so that earlier runs' are not reused.
_GENERATION = 1
# These enter the keys by their effect, so that a seed, say, does not set apart two splits by date. Any other
# setting that affects splits or candidates enters as it is.
_KEYED_BY_EFFECT = {
    *("min_rating", "min_user", "min_item", "split_by", "split_date", "splits", "test_share", "seed"),
    *("validation_share", "min_hit", "repeats", "never_recommend", "play_counts"),
    *("recommenders", "tuning", "nmf_init_high", "scores", "depth", "sample", "ties"),
}


@dataclass(frozen=True)
class ReuseKeys:
    """Of a plan, whose fields these are."""

    grid: Grid
    filtered: Filtered
    holdout: Holdout
    may_drop_test_rows: bool

    def rows_key(self, number: int) -> str:
        """Equal for two splits that train on the same rows, and hold out the same."""
        grid = self.grid
        info = self.filtered.dataset.info
        how = {
            "random": ("random", grid.test_share, grid.seed),
            "time": ("time", grid.test_share, True),
            "date": ("date", grid.split_date or grid.test_share),
            "leave-one-out": ("leave-one-out", grid.seed),
            "k-fold": ("k-fold", grid.splits, grid.seed),
            "nothing": None,
        }[self.holdout.by]
        filters: list[float | str] = [float(least) for least in asdict(grid.filters).values()]
        if self.filtered.is_peeled:
            filters.append("k-core")
        rows = digest(_GENERATION, info.fingerprint, filters, None if info.has_test else how, number)
        if grid.validation_share:
            share = grid.split_by == "leave-one-out" or grid.validation_share
            rows = digest(rows, grid.split_by, share, grid.split_by in ("time", "date") or grid.seed)
        return digest(rows, self.filtered.dataset.adds_up and grid.method.play_counts, *self._others("split"))

    def _others(self, affects: Affects) -> list[tuple[str, Any]]:
        """A default is left out, so that a new setting changes no key of the runs that users have."""
        defaults = Grid().affecting(affects)
        values = self.grid.affecting(affects).items()
        return [(name, one) for name, one in values if name not in _KEYED_BY_EFFECT and one != defaults[name]]

    def split_key(self, number: int) -> str:
        """Equal for two splits that have the same hits too."""
        key = self.rows_key(number)
        is_shaped = self.may_drop_test_rows or self.holdout.barring.set_aside
        hits: list[Any] = [self.grid.min_hit, self._barring] if is_shaped else []
        hits += self._others("hits")
        return digest(key, *hits) if hits else key

    @property
    def _barring(self) -> tuple[bool, bool]:
        barring = self.holdout.barring
        return barring.seen, barring.disliked

    def candidates_key(self, number: int, recommender: Recommender) -> str:
        """Equal for two fits that give the same candidates."""
        return self._fit_key(number, recommender, self.grid.depth)

    def fit_key(self, number: int, recommender: Recommender) -> str:
        """Equal for two fits of which the one with fewer candidates has the first ones of the other."""
        # Scores that are stretched over a user's candidates depend on how many there are.
        is_stretched = (
            self.grid.method.scores == "clipped" and not ALGORITHMS[recommender.algorithm].predicts_ratings
        )
        return self._fit_key(number, recommender, self.grid.depth if is_stretched else None)

    def _fit_key(self, number: int, recommender: Recommender, depth: int | None) -> str:
        grid = self.grid
        method = self.grid.method
        search = search_space(grid, recommender)
        scores = "scaled" if method.scores == "rank" else method.scores  # both leave candidates as they are
        barred = method.never_recommend if grid.repeats == "never" else self._barring
        return digest(
            self.split_key(number),
            (
                recommender.algorithm,
                parameters(grid, recommender, self.filtered.dataset.adds_up),
                search and (search, grid.tuning, grid.list_size),
            ),
            (grid.seed, depth, grid.sample, scores, method.ties, barred),
            *self._others("candidates"),
        )
