"""Time, memory and disk of a plan, before it runs."""

import shutil
from dataclasses import dataclass

import numpy as np

from calibcore import workspace
from calibcore.errors import InputError
from calibcore.experiment.entries import Recommender
from calibcore.planning.machine import usable_memory
from calibcore.planning.memory import count_classes, peak_memory
from calibcore.planning.parameters import parameters, search_space
from calibcore.planning.placing import suits_threads
from calibcore.planning.plan import Plan
from calibcore.recommenders import costs
from calibcore.recommenders.registry import ALGORITHMS
from calibcore.recommenders.tuning import FOLDS, combinations
from calibcore.stats.bootstrap import REPLICATES
from calibcore.storage.manifest import Work
from calibcore.storage.progress import duration
from calibcore.storage.reuse import EarlierRuns

# What a unit of each kind takes on a reference machine. Recommenders and re-rankers declare their own.
STARTING_SECONDS = 2.0
_SECONDS_A_ROW = 4e-7  # to split and store it
_SECONDS_A_LIST = 5e-7  # to store, resample and seal its metrics
_SECONDS_A_PREDICTION = 3e-6  # by a model from Python, which is taken to be as slow as Surprise's SVD
_STORED_BYTES = 10  # of a row, a candidate, a list's metrics or a replicate, once compressed
_USUAL_PICKS = 10 * 100  # the list size times the depth, for which a re-ranker gives its time
_CLASSES_A_CANDIDATE = 4  # that take a re-ranker as long
_PATIENCE = 600  # seconds, beyond which a sample is offered
_MOST_OVERESTIMATE = 2  # a run that then runs out stops with its parts kept, and can be resumed


@dataclass(frozen=True)
class Estimate:
    """What a run is expected to take. Time is for a reference machine; a run corrects it as it goes."""

    work: Work
    seconds: float
    memory: float
    disk: float  # the finished file; the parts double it for a moment
    reused: int  # fits that an earlier run already holds
    quick_sample: int | None = None  # a number of users that would do, if re-ranking all takes long

    def __str__(self) -> str:
        sentences = [
            f"About {duration(self.seconds)}, {size(self.memory)} of memory and {size(self.disk)} on disk."
        ]
        if self.reused:
            fits = "1 fit" if self.reused == 1 else f"{self.reused} fits"
            sentences.append(f"{fits} will be reused from earlier runs.")
        if self.quick_sample:
            sentences.append(
                f"Most of that is re-ranking: a sample of {self.quick_sample:,} users (--sample) would cut "
                f"it to about {duration(_PATIENCE / 2)}."
            )
        if self.memory > usable_memory():
            sentences.append(f"This machine has {size(usable_memory())}, so fewer workers may be needed.")
        return " ".join(sentences)

    def check_fits(self, is_local: bool = True) -> None:
        """Refuse what would not fit even if the estimate were as far too high as it can be."""
        memory = usable_memory()
        disk = shutil.disk_usage(workspace.folder("runs")).free
        if is_local and self.memory / _MOST_OVERESTIMATE > memory:
            raise InputError(
                f"This grid needs about {size(self.memory)} of memory, and the machine has {size(memory)}. "
                "Use fewer workers, fewer candidates or factors, stricter filters, or a sample of users."
            )
        if 2 * self.disk / _MOST_OVERESTIMATE > disk:
            raise InputError(
                f"This grid needs about {size(2 * self.disk)} of disk at its peak, and {size(disk)} is "
                "free. Use fewer splits or configurations or a sample of users, or point CALIBCORE_HOME at "
                "a larger disk."
            )


def size(n_bytes: float) -> str:
    """A number of bytes for readers, in MB or GB."""
    return f"{n_bytes / 1e9:,.1f} GB" if n_bytes >= 1e9 else f"{max(1, n_bytes / 1e6):.0f} MB"


def estimate(plan: Plan, workers: int, earlier: EarlierRuns | None = None) -> Estimate:
    """What the plan will take on so many `workers`, without the fits that earlier runs hold."""
    grid = plan.grid
    n_rows = len(plan.filtered.rows)
    shape = _shape(plan)
    n_users = shape.scored_users
    n_classes = count_classes(plan)
    n_splits = len(grid.split_numbers)
    n_candidates = n_users * min(grid.depth, shape.items)
    n_lists = n_users * n_splits * grid.n_keys
    fits = {one.name: _fit_cost(plan, one, shape) for one in grid.entries}
    trial_costs = {one.name: _trial_costs(plan, one, shape) for one in grid.entries}
    trials = {name: sum(cost.seconds for cost in of_one) for name, of_one in trial_costs.items()}
    rerankers = (grid.reranker(one.tradeoff) for one in grid.calibrations)
    seconds_a_user = sum(one.seconds * one.slowdown(grid.list_settings) for one in rerankers)
    as_if_candidates = n_candidates + n_users * n_classes / _CLASSES_A_CANDIDATE
    reranking = seconds_a_user * as_if_candidates * grid.list_size / _USUAL_PICKS
    all_reranking = reranking * n_splits * sum(not one.has_lists for one in grid.entries)
    finishing = n_lists * _SECONDS_A_LIST
    if grid.metrics:  # they are measured last, from lists that are made again
        finishing += all_reranking / workers
    work = Work(
        splitting=n_rows * _SECONDS_A_ROW,
        trials=trials,
        fits={name: cost.seconds for name, cost in fits.items()},
        reranking=reranking,
        finishing=finishing,
    )
    to_fit = (earlier or EarlierRuns()).lacking(plan.keys, grid)
    shared = sum(work.fits[name] + trials[name] for name in to_fit) + all_reranking
    longest = max((work.fits[name] for name in to_fit), default=0.0)
    seconds = STARTING_SECONDS + work.splitting * n_splits + max(shared / workers, longest) + work.finishing
    n_stored = n_lists + n_splits * (n_rows + len(fits) * n_candidates) + 3 * REPLICATES * grid.n_keys
    disk = n_stored * _STORED_BYTES
    in_threads = grid.is_audit or suits_threads(grid, work)
    all_fits = [cost for name in to_fit for cost in (fits[name], *trial_costs[name])]
    memory = peak_memory(plan, shape, n_classes, all_fits, disk, workers, in_threads)
    quick_sample = None
    if all_reranking / workers > max(_PATIENCE, seconds / 2):
        quick_sample = max(1, int(float(f"{n_users * workers * _PATIENCE / 2 / all_reranking:.1g}")))
    n_reused = n_splits * len(fits) - len(to_fit)
    return Estimate(work, seconds, memory, disk, n_reused, quick_sample)


def _shape(plan: Plan) -> costs.Shape:
    rows = plan.filtered.rows
    return costs.Shape.of(np.bincount(rows.user), np.bincount(rows.item), len(plan.sampled)).shrunk(
        plan.training_share
    )


def _fit_cost(plan: Plan, recommender: Recommender, shape: costs.Shape, **changes: object) -> costs.Cost:
    if recommender.algorithm not in ALGORITHMS:
        return costs.scoring(
            shape, seconds=0 if recommender.file else shape.scored_users * shape.items * _SECONDS_A_PREDICTION
        )
    values = parameters(plan.grid, recommender, plan.dataset.info.feedback != "ratings")
    return ALGORITHMS[recommender.algorithm].cost(shape, **values | changes)


def _trial_costs(plan: Plan, recommender: Recommender, shape: costs.Shape) -> list[costs.Cost]:
    """Of each setting on each fold. A trial is never taken in parts."""
    space = search_space(plan.grid, recommender)
    fold = costs.Shape(shape.user_sizes, shape.item_sizes, shape.users).shrunk(1 - 1 / FOLDS)
    settings = filter(None, combinations(space))
    return FOLDS * [_fit_cost(plan, recommender, fold, **one)._replace(divisible=0.0) for one in settings]
