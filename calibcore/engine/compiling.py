"""Compiling the kernels on a toy, so that the wait is a stage of its own."""

from collections.abc import Mapping, Sequence
from functools import cache, partial

import numpy as np

from calibcore.analysis.evaluation import evaluate
from calibcore.calibration.divergences import Divergence
from calibcore.calibration.items import Items
from calibcore.experiment.grid import Grid
from calibcore.ragged import Ragged
from calibcore.recommenders.candidates import Recipe, find_candidates
from calibcore.recommenders.registry import ALGORITHMS
from calibcore.storage.loading import UserBlock

_TOY = Ragged.from_lengths([2, 2, 2], np.array([0, 1, 1, 2, 0, 2]), np.array([5.0, 4.0, 3.0, 1.0, 5.0, 2.0]))
_COMPILED: set[tuple[object, ...]] = set()


def compile_recommenders(algorithms: Sequence[str]) -> None:
    """Later runs find the code on disk."""
    for name in algorithms:
        _compile_recommender(name)


@cache
def _compile_recommender(name: str) -> None:
    algorithm = ALGORITHMS[name]
    fit = partial(algorithm.fit, **algorithm.defaults)
    find_candidates(Recipe(fit, algorithm.predicts_ratings, 0, 1, True, True), _TOY, np.arange(3), _TOY, 1)


def compile_reranking(grid: Grid, divergences: Mapping[str, Divergence]) -> None:
    """Run the grid's built-in configurations and the metrics, unless this process has done so."""
    calibrations = tuple(one for one in grid.calibrations if grid.can_serve(one.tradeoff))
    settings = grid.list_settings, grid.has_personal_classes, grid.needs_neighbours
    key = (calibrations, settings, *divergences.values())
    if key in _COMPILED:
        return
    classes = Ragged.from_lengths([1, 1, 1], np.arange(3))
    items = Items(("a", "b", "c"), classes, 0.0, np.zeros(3), _TOY, grid.has_personal_classes)
    quick = [one for one in calibrations if not grid.reranker(one.tradeoff).is_stored]
    one_of_each = {one[:2]: one for one in calibrations}.values()
    # The greedy kernel for many configurations is another than that for few.
    for chosen in filter(None, (quick, list(one_of_each))):
        evaluate(UserBlock(np.arange(3), _TOY, _TOY, _TOY, items), grid, chosen, divergences)
    _COMPILED.add(key)
