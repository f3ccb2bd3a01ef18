"""A run's configuration as a `Calibrator` that needs no workspace."""

import pandas as pd

from calibcore.calibration.calibrator import Calibrator
from calibcore.calibration.serving import Serving
from calibcore.errors import InputError
from calibcore.recommenders.registry import ALGORITHMS
from calibcore.runs.results import Configuration, Results


def calibrator_of(results: Results, configuration: Configuration, split: int = 1) -> Calibrator:
    """Classes and biases are those of one split's training set."""
    if split not in results.splits_of(configuration.recommender):
        raise InputError(f"This run has no results for {configuration.recommender} on split {split}.")
    grid, method = results.grid, results.grid.method
    algorithm = ALGORITHMS.get(grid.entries[grid.names.index(configuration.recommender)].algorithm)
    (summary,) = results.store.arrow("FROM splits WHERE split = $split", split=split).to_pylist()
    on_scale = method.scores == "clipped" and algorithm is not None
    serving = Serving(
        recommender=configuration.recommender,
        calibration=configuration.calibration,
        rules=grid.rules,
        depth=grid.depth,
        calibrate_on=grid.calibrate_on,
        feedback=results.meta["dataset"]["feedback"],
        log_counts=method.play_counts == "log",
        min_rating=grid.filters.min_rating,
        bar_disliked=method.never_recommend != "seen",
        profile_weights=grid.profile_weights,
        half_life_days=grid.half_life_days,
        scores=("clipped" if algorithm.predicts_ratings else "stretched")
        if algorithm and on_scale
        else "as given",
        rating_range=(summary["lowest_rating"], summary["highest_rating"]),
    )
    return Calibrator(
        serving, pd.Index(results.store.frame("SELECT id FROM items")["id"]), results.items(split)
    )
