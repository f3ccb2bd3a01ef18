"""Lists are too many to store, so they are made again, by the same kernel, when someone asks."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd

from calibcore.calibration.greedy import Problem
from calibcore.calibration.reranking import Calibration, pose, rerank
from calibcore.errors import InputError
from calibcore.evaluation.names import USER_METRICS
from calibcore.ragged import Array
from calibcore.runs.executors import local_workers
from calibcore.runs.loading import Cohort, blocks, load_cohort, load_user_metrics
from calibcore.runs.results import Results
from calibcore.runs.selection import Configuration
from calibcore.runs.units import checksums, divergences_of, evaluate


def cohort_of(results: Results, split: int, recommender: str, user: int | None = None) -> Cohort:
    with results.store.held_open():
        return load_cohort(results.store, results.grid, split, recommender, results.items(split), user)


def in_blocks(results: Results, cohort: Cohort) -> Iterator[Cohort]:
    return map(cohort.take, blocks(len(cohort.users), results.grid))


def _on_all_cores(results: Results, work: Callable[[Cohort], Array], cohort: Cohort) -> Array:
    threads, parts = ThreadPoolExecutor(local_workers(None)), []  # kernels release the GIL
    try:
        for part in threads.map(
            lambda rows: work(cohort.take(rows)), blocks(len(cohort.users), results.grid)
        ):
            parts.append(part)
            results.heartbeat()
    finally:
        threads.shutdown(cancel_futures=True)
    return np.concatenate(parts)


def checked_picks(
    results: Results, split: int, cohort: Cohort, configurations: Sequence[Configuration]
) -> tuple[Problem, Array]:
    """Re-rank one recommender's candidates, and make sure that the lists are those that the run measured."""
    calibrations = [one.calibration for one in configurations]
    problem = pose(cohort.profiles, cohort.candidates, cohort.items, results.grid.rules)
    picks = rerank(problem, calibrations, divergences_of(calibrations))
    column_of = {key: at for at, one in enumerate(configurations) if (key := results.key(one)) is not None}
    if column_of and len(cohort.users):
        stored = load_user_metrics(results.store, "checksum", split, cohort.users, column_of).to_pandas()
        stored = stored[stored["configuration_key"].isin(column_of)]
        rows = np.searchsorted(cohort.users, stored["user_key"])
        columns = stored["configuration_key"].map(column_of)
        if (checksums(picks)[rows, columns] != stored["checksum"]).any():
            raise InputError(
                "The recomputed lists differ from those that the run measured, so they are not shown. The "
                f"run was made with calibcore {results.meta['versions']['calibcore']}; open it with that "
                "version."
            )
    return problem, picks


def measure_again(
    results: Results, recommender: str, calibrations: Sequence[Calibration], users: Array | None = None
) -> pd.DataFrame:
    """Rows like those of `user_metrics`, for any calibrations; `configuration_key` counts them from 0."""
    divergences, tables = divergences_of(calibrations), []
    for split in results.splits_of(recommender):
        cohort = cohort_of(results, split, recommender)
        if users is not None:
            cohort = cohort.take(np.flatnonzero(np.isin(cohort.users, users)))
        per_user = _on_all_cores(
            results, lambda block: evaluate(block, results.grid, calibrations, divergences).per_user, cohort
        )
        table = pd.DataFrame(per_user.reshape(-1, len(USER_METRICS)), columns=USER_METRICS)
        keys = np.tile(np.arange(len(calibrations)), len(cohort.users))
        tables.append(
            table.assign(
                split=split, user_key=np.repeat(cohort.users, len(calibrations)), configuration_key=keys
            )
        )
    return pd.concat(tables, ignore_index=True)


def user_metrics(results: Results, configuration: Configuration) -> pd.DataFrame:
    """A row per split and user, at any λ."""
    if (key := results.key(configuration)) is None:
        return measure_again(results, configuration.recommender, [configuration.calibration])
    rows = results.store.frame(
        "SELECT * EXCLUDE (checksum) FROM user_metrics WHERE configuration_key = $key", key=key
    )
    return rows[rows["split"].isin(results.splits_of(configuration.recommender))]


def per_user(rows: pd.DataFrame) -> pd.DataFrame:
    """`user_metrics` averaged over each user's splits."""
    return rows[list(USER_METRICS)].astype(float).groupby(rows["user_key"]).mean()
