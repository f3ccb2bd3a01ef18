"""Cross-validation of one set of hyper-parameters. It is given training ratings and nothing else."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from calibcore.datasets.holding_out import in_fold
from calibcore.datasets.splitting import is_hit
from calibcore.ragged import Array, Ragged
from calibcore.recommenders.algorithm import Value
from calibcore.recommenders.candidates import Recipe, find_candidates, rating_range
from calibcore.recommenders.top import tiles
from calibcore.recommenders.training import Scorer, Training

FOLDS = 3
_PAIRS_AT_A_TIME = 8192


def combinations(search: Mapping[str, Sequence[Value]]) -> list[dict[str, Value]]:
    """Every setting of a search space. An empty space has one, which is empty."""
    return [dict(zip(search, values, strict=True)) for values in itertools.product(*search.values())]


def validate(
    recipe: Recipe, train: Ragged, fold: int, metric: str, list_size: int, min_hit: float = 0.0
) -> float:
    """Fit on all folds but one, and measure `mae` or `precision` on that one; NaN if the fit fails."""
    is_held_out = in_fold(train.rows, np.random.default_rng(recipe.seed), fold, FOLDS)
    fitted_on = train.where(~is_held_out)
    held_out = train.where(is_held_out if metric == "mae" else is_held_out & is_hit(train.value, min_hit))
    if not (fitted_on.lengths * held_out.lengths).any():
        return np.nan
    if metric == "mae":
        return _absolute_error(recipe, fitted_on, held_out)
    return _precision(recipe, fitted_on, held_out, list_size)


def _absolute_error(recipe: Recipe, fitted_on: Ragged, held_out: Ragged) -> float:
    """Estimates are clipped to the rating range; an unknown user or item gets the mean."""
    training = Training.of(fitted_on)
    known = training.renumbered(held_out.take(training.users))
    error = np.abs(held_out.value - training.mean).sum() - np.abs(known.value - training.mean).sum()
    with np.errstate(all="ignore"):
        for estimates, ratings in _estimates(recipe.fit(training, recipe.seed), training, known):
            if not np.isfinite(estimates).all():
                return np.nan
            error += np.abs(estimates.clip(*rating_range(fitted_on.value)) - ratings).sum()
    return float(error / len(held_out.value))


def _estimates(scorer: Scorer, training: Training, known: Ragged) -> Iterator[tuple[Array, Array]]:
    """Estimates of the `known` ratings, and those ratings, a part at a time."""
    if factors := scorer.factors:  # a product can be taken for single pairs
        users = known.rows
        for first in range(0, len(users), _PAIRS_AT_A_TIME):
            pairs = slice(first, first + _PAIRS_AT_A_TIME)
            left = factors.users[users[pairs]]
            right = factors.items[known.index[pairs]]
            yield np.einsum("ij,ij->i", left, right, dtype=np.float64), known.value[pairs]
        return
    wanted = known.transposed(training.n_items) if scorer.by_item else known
    for first, tile in tiles(scorer, training, np.arange(training.n_users)):
        part = wanted.take(first + np.arange(len(tile)))
        yield tile[part.rows, part.index], part.value


def _precision(recipe: Recipe, fitted_on: Ragged, held_out: Ragged, list_size: int) -> float:
    users = np.flatnonzero(fitted_on.lengths * held_out.lengths)
    fit = find_candidates(
        replace(recipe, depth=list_size), fitted_on, users, fitted_on.take(users), list_size
    )
    if fit.candidates is None:
        return np.nan
    return float(fit.candidates.also_in(held_out.take(users)).sum() / (len(users) * list_size))
