"""The configuration to deploy: chosen on half of a run's users, and measured on the other half."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from calibcore.analysis.lists import measure_again, per_user, user_metrics
from calibcore.analysis.off_grid import covering
from calibcore.analysis.remembering import remembered
from calibcore.analysis.resampling import all_users, halves, resample_rows
from calibcore.analysis.results import Results
from calibcore.errors import InputError
from calibcore.experiment.configuration import EVERYTHING, Configuration, Subset, is_uncalibrated
from calibcore.experiment.grid import Grid
from calibcore.metrics.names import CONFIGURATION, FIRST_HIT, USER_FLAGS, USER_METRICS
from calibcore.ragged import Array
from calibcore.stats.constraint import (
    FEWEST_TO_CHOOSE_ON,
    Constraint,
    Feasibility,
    feasibility,
    finer_configurations,
    unproven_gain,
)
from calibcore.stats.paired import UNCHANGED, differences

NO_HITS = "No list holds a test item, so there is no configuration to deploy."


@dataclass(frozen=True)
class Deployment:
    """The configuration to deploy, what it does to the metrics, and how sure that is."""

    configuration: Configuration
    reference: Configuration  # the most accurate uncalibrated list
    constraint: Constraint
    calibration_metric: str
    basis: Literal["confidence bound", "too few users", "unfinished run"]  # only the first is a promise
    n_choosing: int
    n_checking: int
    means: dict[str, float]  # over all users, as on the curves
    effects: pd.DataFrame  # against `reference`; on the checking half if there is one
    unproven_gain: float | None = None  # a far larger cut in miscalibration, which too few users stand for

    @property
    def has_hits(self) -> bool:
        """False if no list was any use, so that there is nothing to deploy."""
        return self.means["map"] > 0

    @property
    def misses_limit(self) -> bool:
        """Whether the users who took no part in the choice fall short of what was asked."""
        if self.constraint.min_gain is None:
            return self.change(self.most_lost) < -self.constraint.max_loss - UNCHANGED
        return self.change(self.calibration_metric) > -self.constraint.min_gain + UNCHANGED

    @property
    def most_lost(self) -> str:
        """Of the accuracies that the limit holds for, the one that falls the most."""
        return min(self.constraint.limited, key=self.change)

    def change(self, metric: str) -> float:
        """As a share of the reference's value."""
        row = self.effects["metric"].tolist().index(metric)
        before = self.effects["before"].iloc[row]
        after = self.effects["after"].iloc[row]
        return (after - before) / abs(before) if before else 0.0

    def offered(self) -> Self:
        """Itself, for someone who means to serve it."""
        if not self.has_hits:
            raise InputError(NO_HITS)
        return self

    def stored(self) -> dict[str, Any]:
        """As plain values, for the run's `meta` table."""
        return asdict(self) | {"effects": self.effects.to_dict("list")}

    @classmethod
    def restored(cls, stored: dict[str, Any], grid: Grid) -> Self:
        """From what `stored` gave."""
        values: dict[str, Any] = {
            name: Configuration.of(stored[name], grid) for name in ("configuration", "reference")
        }
        values |= {
            "constraint": Constraint(**stored["constraint"]),
            "effects": pd.DataFrame(stored["effects"]),
        }
        return cls(**stored | values)


def _options(results: Results, subset: Subset) -> tuple[pd.DataFrame, int]:
    """The configurations to choose among, and the number of uncalibrated ones, which come first.

    So they win over a calibration that changes nothing. What cannot be served counts only if nothing can.
    """
    chosen = results.in_grid(subset)
    if chosen.empty:
        raise InputError("No configuration of this selection has results.")
    if (can_serve := chosen["tradeoff"].map(results.grid.can_serve)).any():
        chosen = chosen[can_serve]
    means = results.means
    baselines = means[is_uncalibrated(means) & means["recommender"].isin(chosen["recommender"])]
    return means.loc[baselines.index.append(chosen.index).unique()], len(baselines)


def _finer(
    results: Results, options: pd.DataFrame, feasible: Feasibility, metrics: Sequence[str], users: Array
) -> Iterator[tuple[pd.DataFrame, dict[str, Array]]]:
    """Configurations between the grid's, with their replicates. Stored lists are too slow to make again."""
    is_quick = [not results.grid.reranker(name).is_stored for name in options["tradeoff"]]
    for name, finer in finer_configurations(options, feasible, is_quick).groupby("recommender", sort=False):
        calibrations = [Configuration(*row).calibration for row in finer.itertuples(index=False)]
        yield finer, resample_rows(results, users, metrics, measure_again(results, name, calibrations, users))


def _mean_samples(results: Results, keys: pd.Index, metric: str) -> Array:
    """The means of all users, as one sample. The first slot's hit rate is the precision at 1."""
    if metric != FIRST_HIT:
        return results.means.loc[keys, metric].to_numpy()[None]
    first = results.positions[results.positions["position"] == 1].set_index("configuration_key")
    return first.loc[keys, "precision"].to_numpy()[None]


@remembered
def _effects(
    results: Results, before: Configuration, after: Configuration, on_checking_half: bool
) -> tuple[dict[str, float], pd.DataFrame]:
    """The means under `after` and its differences from `before`. Many limits and filters share a choice."""
    names = [*USER_METRICS, *USER_FLAGS]
    users = halves(results)[1] if on_checking_half else all_users(results)
    rows = [user_metrics(results, one) for one in (before, after)]
    both = [per_user(one[np.isin(one["user_key"], users)], names) for one in rows]
    means = rows[1][names].astype(float).groupby(rows[1]["split"]).mean().mean().dropna()
    return means.to_dict(), differences(*both[0].dropna(axis=1).align(both[1], join="inner"))


def deploy(
    results: Results, constraint: Constraint | None = None, subset: Subset = EVERYTHING, refine: bool = True
) -> Deployment:
    """Choose within `subset` under `constraint`. With `refine`, λs between the grid's are tried too."""
    results.require_accuracy()
    default = Constraint.of(results.grid)
    constraint = constraint or default
    if (constraint, subset) == (default, EVERYTHING) and "deployment" in results.meta:
        return Deployment.restored(results.meta["deployment"], results.grid)

    results = covering(results, subset)
    pool, n_baselines = _options(results, subset)
    metrics = constraint.compared(results.grid.method.mrmc == "own")
    choosing, checking = halves(results)
    is_promise = results.is_complete and len(choosing) >= FEWEST_TO_CHOOSE_ON
    if is_promise:
        samples = [results.replicates("choosing", one)[:, pool.index].astype(float) for one in metrics]
    else:
        choosing = all_users(results)
        samples = [_mean_samples(results, pool.index, one) for one in metrics]

    options = pool[CONFIGURATION]
    reference = int(samples[0][0, :n_baselines].argmax())
    feasible = feasibility(samples, reference, constraint)
    if is_promise and refine and not subset.weight:
        for finer, more in _finer(results, options, feasible, metrics, choosing):
            options = pd.concat([options, finer])
            samples = [np.hstack([one, more[name]]) for name, one in zip(metrics, samples, strict=True)]
        refined = feasibility(samples, reference, constraint)
        feasible = feasible if refined.best is None else refined
    if feasible.best is None:
        raise InputError(
            f"No configuration here is sure to cut miscalibration by {constraint.min_gain:.0%}. Ask for less."
        )

    best = Configuration(*options.iloc[feasible.best])
    before = best._replace(recommender=options["recommender"].iloc[reference]).uncalibrated
    means, effects = _effects(results, before, best, is_promise)
    return Deployment(
        best,
        before,
        constraint,
        metrics[-1],
        "confidence bound" if is_promise else "too few users" if results.is_complete else "unfinished run",
        len(choosing),
        len(checking) if is_promise else 0,
        dict(means),  # copies, since a caller may change what it is given
        effects.copy(),
        unproven_gain(samples, reference, constraint, feasible.best),
    )
