"""A paper's main table: each system at one λ, which is chosen without what it is then measured on."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import pandas as pd

from calibcore.analysis.measuring import Measured, measure_users
from calibcore.analysis.resampling import halves
from calibcore.analysis.study_runs import Reported
from calibcore.calibration.lambdas import lambda_order
from calibcore.errors import InputError
from calibcore.experiment.configuration import EVERYTHING, Configuration, Subset, is_uncalibrated
from calibcore.experiment.grid import Grid
from calibcore.experiment.table_settings import NOT_CALIBRATED, Baseline, TableSettings
from calibcore.metrics.measures import Measure
from calibcore.metrics.names import CONFIGURATION, SYSTEM
from calibcore.planning.machine import usable_cores
from calibcore.stats.constraint import Constraint
from calibcore.stats.paired import UNCHANGED, holm, p_value

ON_VALIDATION = "validation set"
ON_OTHER_USERS = "other half of the users"


@dataclass(frozen=True)
class MainTable:
    """A row for each run and system.

    A measure has three columns: its mean, `_p` for the corrected p-value of its difference from the
    baseline, and `_best` for whether no system of the run does better.
    """

    runs: Sequence[Reported]
    settings: TableSettings
    subset: Subset
    measures: list[Measure]
    parts: list[pd.DataFrame]  # for each run

    @property
    def rows(self) -> pd.DataFrame:
        return pd.concat(self.parts, ignore_index=True)

    def constraint_of(self, run: Reported) -> Constraint:
        """Under which its λs were chosen."""
        return _constraint(run, self.settings)


def main_table(runs: Sequence[Reported], settings: TableSettings, subset: Subset = EVERYTHING) -> MainTable:
    """Choose the λ of each system in `subset`, measure it, and test it against the baseline."""
    measures = settings.measures([run.results.grid for run in runs])
    with ThreadPoolExecutor(usable_cores()) as threads:
        parts = list(threads.map(lambda run: _of_run(run, settings, measures, subset), runs))
    return MainTable(runs, settings, subset, measures, parts)


def _constraint(run: Reported, settings: TableSettings) -> Constraint:
    return Constraint.of(run.results.grid, max_loss=settings.max_loss, keep_first_slot=False)


def _of_run(
    run: Reported, settings: TableSettings, measures: Sequence[Measure], subset: Subset
) -> pd.DataFrame:
    results = run.results
    grid = results.grid
    results.require_accuracy()
    results.require_results()
    baseline = settings.baseline_of(grid)
    _check_subset(subset, grid, baseline)
    users = None if run.validation else halves(results)[1]
    if users is not None and not len(users):
        raise InputError(f"{results.name} measured one user, so nobody is left to choose λ on.")

    with results.store.held_open():
        rows = _chosen(run, _constraint(run, settings), subset)
        configurations = [Configuration(*row) for row in rows[CONFIGURATION].to_numpy()]
        in_reach = [one for one in measures if (one.cutoff or 0) <= grid.list_size]
        measured = measure_users(results, configurations, in_reach, users)
    rows.loc[rows.pop("is_reference"), ["tradeoff", "divergence", "weight"]] = NOT_CALIBRATED, "", ""
    against = [_baseline_row(rows, at, baseline) for at in rows.index]
    rows["baseline"] = [
        ",".join(filter(None, rows.loc[at, SYSTEM])) if at is not None else "" for at in against
    ]
    rows["chosen_on"] = ON_VALIDATION if run.validation else ON_OTHER_USERS
    rows["users"] = results.measured["user_key"].nunique() if users is None else len(users)

    # Where each system's MRMC is by its own divergence, those of two divergences say nothing of each other.
    own_judges = (
        grid.method.mrmc == "own" and len({one.calibration.own_divergence for one in configurations}) > 1
    )
    for measure in measures:
        means = pd.Series([one.means.get(measure, np.nan) for one in measured])
        is_comparable = measure in in_reach and not (own_judges and measure.name == "mrmc")
        best = means.min() if measure.lower_is_better else means.max()
        rows[str(measure)] = means
        rows[f"{measure}_p"] = _p_values(measured, against, measure, settings) if is_comparable else np.nan
        rows[f"{measure}_best"] = is_comparable & np.isclose(means, best, rtol=UNCHANGED, atol=0)
    rows.insert(0, "list_size", grid.list_size)
    return run.labelled(results.labelled(rows).assign(run=results.name))


def _check_subset(subset: Subset, grid: Grid, baseline: Baseline) -> None:
    subset.check(grid)
    measured = {one.weight for name in grid.names for one in grid.chosen_of(name)}
    if others := [weight for weight in subset.weight if weight not in measured]:
        raise InputError(f"λ is chosen among the run's own, and {others[0]} is not one of those.")
    for part, name in baseline._asdict().items():
        if name not in (None, NOT_CALIBRATED) and getattr(subset, part) and name not in getattr(subset, part):
            raise InputError(f"This selection leaves out {name}, which the baseline needs.")


def _choosing_means(run: Reported, metrics: Sequence[str]) -> pd.DataFrame:
    """Of the run's configurations, on the rows or users that it is not reported on."""
    configurations = run.results.means[[*CONFIGURATION, "in_grid"]]
    if run.validation:
        return configurations.join(run.validation.means[list(metrics)], how="inner")
    means = {name: run.results.replicates("choosing", name)[0, configurations.index] for name in metrics}
    return configurations.assign(**means)


def _chosen(run: Reported, constraint: Constraint, subset: Subset) -> pd.DataFrame:
    """Each recommender's uncalibrated list, and then its systems, each at its best calibrated λ in the limit.

    A system that has no λ within the limit gets its most accurate one.
    """
    grid = run.results.grid
    accuracy, error = constraint.compared(grid.method.mrmc == "own")
    means = _choosing_means(run, [accuracy, error])
    references = means[is_uncalibrated(means)].drop_duplicates("recommender")
    floors = (1 - constraint.max_loss) * references.set_index("recommender")[accuracy]
    points = subset.apply(means[means["in_grid"]])
    if points.empty:
        raise InputError("No configuration of this selection has results.")
    points = points.assign(within_limit=points[accuracy] >= points["recommender"].map(floors))
    best_first = points.assign(
        shortfall=points[error].where(points["within_limit"], -points[accuracy]),
        order=points["weight"].map(lambda_order),
    ).sort_values(["within_limit", "shortfall", "order"], ascending=[False, True, True])
    chosen = best_first.drop_duplicates(SYSTEM).assign(is_reference=False)
    # The first lists of a file stand in for its uncalibrated ones, and are among its systems already.
    reranked = [name for name in points["recommender"].unique() if not grid.entry(name).has_lists]
    references = references[references["recommender"].isin(reranked)]
    rows = pd.concat([references.assign(within_limit=True, is_reference=True), chosen])
    places = [
        (
            grid.names.index(row.recommender),
            not row.is_reference,
            _place(row.tradeoff, grid.used_tradeoffs),
            key,
        )
        for key, row in zip(rows.index, rows.itertuples(), strict=True)
    ]
    in_order = sorted(range(len(rows)), key=places.__getitem__)
    return rows.iloc[in_order][[*CONFIGURATION, "within_limit", "is_reference"]].reset_index(drop=True)


def _place(name: str, names: Sequence[str]) -> int:
    return names.index(name) if name in names else 0


def _baseline_row(rows: pd.DataFrame, at: int, baseline: Baseline) -> int | None:
    """The row that the one `at` is tested against. None for a baseline, and where the run has none for it."""
    recommender, _, divergence = rows.loc[at, SYSTEM]
    fitting = rows[
        (rows["recommender"] == (baseline.recommender or recommender))
        & (rows["tradeoff"] == baseline.tradeoff)
    ]
    alike = fitting[fitting["divergence"] == (baseline.divergence or divergence)]
    found = [*alike.index, *fitting.index]
    return int(found[0]) if found and found[0] != at else None


def _p_values(
    measured: Sequence[Measured], against: Sequence[int | None], measure: Measure, settings: TableSettings
) -> pd.Series:
    """Holm's correction is over all of a run's systems, for one measure."""
    p = pd.Series(np.nan, range(len(measured)))
    for at, other in enumerate(against):
        if other is not None and measure.is_per_user:
            p[at] = p_value(measured[other].per_user[measure], measured[at].per_user[measure], settings.test)
    p[p.notna()] = holm(p.dropna().to_numpy())
    return p
