"""Fit a recommender and take each user's candidates, checking for a fit that failed quietly."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from calibcore.ragged import Array, Ragged
from calibcore.recommenders.heaps import Order
from calibcore.recommenders.scores import DECIMALS, stretched
from calibcore.recommenders.top import Top, top_candidates
from calibcore.recommenders.training import Scorer, Training, ranks

_FAR_OUTSIDE = 2  # widths of the rating range
DIVERGED = (
    "its estimates are not finite, so the fit diverged. Lower its learning rate or starting values, "
    "or take the logarithm of play counts, as the standard preset does."
)


@dataclass(frozen=True)
class Recipe:
    """A recommender, and the settings that turn its scores into candidates."""

    fit: Callable[[Training, int], Scorer]
    predicts_ratings: bool
    seed: int
    depth: int
    on_rating_scale: bool  # clip estimates, and stretch a ranking model's scores, to the ratings' range
    popular_first: bool  # among ties

    @property
    def clips(self) -> bool:
        return self.on_rating_scale and self.predicts_ratings


@dataclass(frozen=True)
class Fit:
    """A fitted recommender's candidates. If it failed they are None, and `warning` says why."""

    candidates: Ragged | None  # a row for each user asked for; None if the fit failed
    warning: str = ""


def rating_range(ratings: Array) -> tuple[float, float]:
    """The lowest and the highest rating; 1 and 2 if all are equal."""
    low = float(ratings.min())
    high = float(ratings.max())
    return (low, high) if high > low else (1.0, 2.0)


def find_candidates(recipe: Recipe, train: Ragged, users: Array, barred: Ragged, list_size: int) -> Fit:
    """`users` all have training ratings; `barred` has a row for each. Items keep the dataset's numbers."""
    training = Training.of(train)
    top = find_top(recipe, training, np.searchsorted(training.users, users), training.renumbered(barred))
    return checked_fit(recipe, training, top, list_size)


def find_top(recipe: Recipe, training: Training, users: Array, barred: Ragged) -> Top:
    """Fit, and score `users`. They and the items are in the training set's numbering."""
    with np.errstate(all="ignore"):
        scorer = recipe.fit(training, recipe.seed)
        return top_candidates(scorer, training, users, barred, order_of(recipe, training), recipe.depth)


def order_of(recipe: Recipe, training: Training) -> Order:
    """How the recipe rounds, clips and breaks ties."""
    low, high = rating_range(training.by_user.value) if recipe.clips else (-np.inf, np.inf)
    tie_rank = ranks(-training.item_counts * recipe.popular_first)
    return Order(tie_rank, low, high, DECIMALS if recipe.predicts_ratings else 0.0)


def checked_fit(recipe: Recipe, training: Training, top: Top, list_size: int) -> Fit:
    """The candidates on the recipe's scale and in the dataset's numbers, with any sign of a failed fit."""
    if not np.abs([top.lowest, top.highest]).max() < 1e290:  # beyond that, rounding and scaling overflow
        return Fit(None, DIVERGED)
    low, high = rating_range(training.by_user.value)
    items = training.items.astype(np.int32)[top.candidates.index]
    candidates = Ragged(top.candidates.start, items, top.candidates.value)
    if recipe.on_rating_scale and not recipe.clips:
        candidates = stretched(candidates, low, high)
    warnings = [tie_warning(candidates, list_size)]
    if recipe.predicts_ratings and max(low - top.lowest, top.highest - high) > _FAR_OUTSIDE * (high - low):
        warnings.append(
            f"estimates from {top.lowest:.3g} to {top.highest:.3g} on ratings of {low:.3g} to {high:.3g}"
        )
    return Fit(candidates, "; ".join(filter(None, warnings)))


def tie_warning(candidates: Ragged, list_size: int) -> str:
    """Say so if the tie rule, and not the model, decides most of the top lists."""
    heads = _heads(candidates, list_size + 1)
    place = heads.places
    ties_previous = (np.diff(heads.value, prepend=np.nan) == 0) & (place > 0)
    is_tied = (ties_previous | np.roll(ties_previous, -1))[place < list_size]
    return f"{is_tied.mean():.0%} of top scores tie" if is_tied.sum() > len(is_tied) / 2 else ""


def weightless_share(candidates: Ragged, list_size: int) -> float:
    """The share of the top lists whose scores, taken as weights, count for nothing."""
    top = _heads(candidates, list_size).value
    return float(np.mean(top <= 0)) if len(top) else 0.0


def _heads(table: Ragged, count: int) -> Ragged:
    """The first `count` entries of each row, without a pass over the others."""
    places = np.arange(count)
    is_there = places < table.lengths[:, None]
    entries = (table.start[:-1, None] + places)[is_there]
    return Ragged.from_lengths(is_there.sum(axis=1), table.index[entries], table.value[entries])
