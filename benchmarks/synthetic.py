"""Seeded datasets with the shape of real ones: long-tailed users and items, and tastes for genres."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from calibcore.ragged import Array


@dataclass(frozen=True)
class Shape:
    users: int
    items: int
    classes: int
    profile: tuple[int, int, int]  # the median, the mean and the largest
    top_share: float  # of users who have the most popular item, roughly
    tail: float  # the exponent with which popularity falls
    classes_an_item: float
    are_plays: bool = False


ML_20M = Shape(80_672, 15_400, 19, (72, 112, 3_163), 0.55, 2.3, 2.2)
TASTE_PROFILE = Shape(94_611, 98_305, 16, (42, 51, 547), 0.15, 0.85, 1.3, are_plays=True)
_SMALLEST_PROFILE = 30
_TASTES = 40


def _profile_sizes(shape: Shape, random: np.random.Generator) -> Array:
    median, mean, largest = (size - _SMALLEST_PROFILE for size in shape.profile)
    sizes = random.lognormal(np.log(median), np.sqrt(2 * np.log(mean / median)), shape.users).clip(
        max=largest
    )
    sizes[0] = largest
    return _SMALLEST_PROFILE + sizes.round().astype(int)


def _popularity(shape: Shape) -> Array:
    """Zipf-Mandelbrot, with the offset at which the top item has its share."""
    wanted = -np.log1p(-shape.top_share) / shape.profile[1]
    curves = [(np.arange(shape.items) + offset) ** -shape.tail for offset in np.geomspace(1, 3000, 200)]
    return min((curve / curve.sum() for curve in curves), key=lambda curve: abs(curve[0] - wanted))


def make(shape: Shape, seed: int = 0) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Ratings and items, as they are after the paper's filters."""
    random = np.random.default_rng(seed)
    class_weights = 1 / np.arange(1, shape.classes + 1)
    n_classes = (1 + random.poisson(shape.classes_an_item - 1, shape.items)).clip(max=shape.classes)
    classes = [
        random.choice(shape.classes, n, replace=False, p=class_weights / class_weights.sum())
        for n in n_classes
    ]
    sizes = _profile_sizes(shape, random)
    popularity = _popularity(shape)
    first_class = np.array([each[0] for each in classes])
    chosen = []
    for users in np.array_split(np.arange(shape.users), _TASTES):
        odds = np.cumsum(popularity * random.gamma(3, size=shape.classes)[first_class])
        for size in sizes[users]:
            drawn = np.empty(0, dtype=np.int64)
            while len(drawn) < size:
                more = np.searchsorted(odds, odds[-1] * random.random(2 * size))
                drawn = pd.unique(
                    np.concatenate([drawn, more, random.integers(shape.items, size=size // 50)])
                )
            chosen.append(drawn[:size])
    user = np.repeat(np.arange(shape.users), sizes)
    item = np.concatenate(chosen)
    # No item is left unrated.
    item[random.choice(len(item), 3 * shape.items, replace=False)] = np.tile(np.arange(shape.items), 3)
    if shape.are_plays:
        value = np.floor(3 / random.random(len(item)) ** 0.6).clip(max=5000)
    else:
        liking = random.normal(0, 0.6, shape.users)[user] + random.normal(0, 0.5, shape.items)[item]
        value = 4 + np.digitize(liking + random.normal(size=len(item)), [0.15, 0.7]) / 2
    ratings = pd.DataFrame({"user": user, "item": item, "plays" if shape.are_plays else "rating": value})
    genres = ["|".join(f"genre {g}" for g in each) for each in classes]
    return ratings, pd.DataFrame({"item": np.arange(shape.items), "genres": genres})
