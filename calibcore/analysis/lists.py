"""A run's lists. Most are too many to store, so they are made again, by the same kernel, on demand."""

import importlib.metadata
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np
import pandas as pd

from calibcore.analysis.evaluation import Outcome, checksums, evaluate, select
from calibcore.analysis.remembering import remembered
from calibcore.analysis.results import Results
from calibcore.calibration.divergences import BUILT_IN
from calibcore.calibration.problem import Problem
from calibcore.errors import InputError
from calibcore.experiment.configuration import Configuration
from calibcore.metrics.names import LOST, USER_FLAGS, USER_METRICS
from calibcore.planning.machine import usable_cores
from calibcore.ragged import Array
from calibcore.rerankers.selection import Calibration, divergences_of
from calibcore.storage import queries
from calibcore.storage.loading import UserBlock, blocks, load_users

T = TypeVar("T")


def users_of(results: Results, split: int, recommender: str, user: int | None = None) -> UserBlock:
    """A split's measured users, or the one with the key `user`, and one recommender's candidates."""
    with results.store.held_open():
        return load_users(results.store, results.grid, split, recommender, results.items(split), user, True)


def in_blocks(results: Results, block: UserBlock) -> Iterator[UserBlock]:
    """The users in pieces that are small enough to re-rank at once."""
    return map(block.take, blocks(len(block.users), results.grid))


def map_blocks(results: Results, block: UserBlock, work: Callable[[UserBlock], T]) -> Iterator[T]:
    """What `work` gives for each piece of the block, in order, computed on all cores."""
    threads = ThreadPoolExecutor(usable_cores())  # kernels release the GIL
    try:
        for result in threads.map(
            lambda rows: work(block.take(rows)), blocks(len(block.users), results.grid)
        ):
            yield result
            results.heartbeat()
    finally:
        threads.shutdown(cancel_futures=True)


def evaluate_again(results: Results, block: UserBlock, calibrations: Sequence[Calibration]) -> list[Outcome]:
    """The outcome of each piece of the block."""
    divergences = divergences_of(calibrations)
    return list(
        map_blocks(results, block, lambda block: evaluate(block, results.grid, calibrations, divergences))
    )


def metric_rows(outcomes: Sequence[Outcome], split: int, users: Array, keys: Array) -> pd.DataFrame:
    """Rows like those of `user_metrics`."""
    per_user = np.concatenate([outcome.per_user for outcome in outcomes])
    table = pd.DataFrame(per_user.reshape(-1, len(USER_METRICS)), columns=USER_METRICS)
    for name in USER_FLAGS:
        table[name] = np.concatenate([outcome.flags[name] for outcome in outcomes]).ravel().astype(np.float32)
    return table.assign(
        split=split, user_key=np.repeat(users, len(keys)), configuration_key=np.tile(keys, len(users))
    )


def checked_picks(
    results: Results, split: int, block: UserBlock, configurations: Sequence[Configuration]
) -> tuple[Problem, Array]:
    """Re-rank one recommender's candidates, and make sure that the lists are those that the run measured."""
    calibrations = [results.calibration(one) for one in configurations]
    problem, (picks, *_) = select(block, results.grid, calibrations, divergences_of(calibrations))
    column_of = {key: at for at, one in enumerate(configurations) if (key := results.key(one)) is not None}
    if column_of and len(block.users):
        stored = queries.user_metrics(results.store, ["checksum"], split, block.users, column_of).to_pandas()
        stored = stored[stored["configuration_key"].isin(column_of) & stored["user_key"].isin(block.users)]
        rows = np.searchsorted(block.users, stored["user_key"])
        columns = stored["configuration_key"].map(column_of)
        if (checksums(picks)[rows, columns] != stored["checksum"]).any():
            raise InputError(
                "The recomputed lists differ from those that the run measured, so they are not shown. "
                + _why_lists_differ(results, calibrations)
            )
    return problem, picks


def _why_lists_differ(results: Results, calibrations: Sequence[Calibration]) -> str:
    made_with = results.meta["versions"]["calibcore"]
    if own := [name for name, one in divergences_of(calibrations).items() if one not in BUILT_IN]:
        return f"Define the divergence {own[0]} as it was defined for the run."
    if made_with != importlib.metadata.version("calibcore"):
        return f"The run was made with calibcore {made_with}; open it with that version."
    return "Its file may have been changed. Copy it again, or repeat the run."


def measure_again(
    results: Results, recommender: str, calibrations: Sequence[Calibration], users: Array | None = None
) -> pd.DataFrame:
    """Rows like those of `user_metrics`, for any calibrations; `configuration_key` counts them from 0."""
    tables = []
    for split in results.splits_of(recommender):
        block = users_of(results, split, recommender)
        if users is not None:
            block = block.take(np.flatnonzero(np.isin(block.users, users)))
        outcomes = evaluate_again(results, block, calibrations)
        tables.append(metric_rows(outcomes, split, block.users, np.arange(len(calibrations))))
    return pd.concat(tables, ignore_index=True)


def user_metrics(results: Results, configuration: Configuration, needs_flags: bool = False) -> pd.DataFrame:
    """A row per split and user, at any λ. With `needs_flags`, those are measured if the run lacks them."""
    if (key := results.key(configuration)) is None or (needs_flags and LOST not in results.metrics):
        return _measured_metrics(results.stored, configuration)
    return _stored_metrics(results.stored, configuration.recommender, key)


@remembered
def _measured_metrics(results: Results, configuration: Configuration) -> pd.DataFrame:
    if configuration == results.deployed and len(stored := results.store.frame("deployed_metrics")):
        return stored
    return measure_again(results, configuration.recommender, [configuration.calibration])


@remembered
def _stored_metrics(results: Results, recommender: str, key: int) -> pd.DataFrame:
    columns = ("split", "user_key", "configuration_key", *USER_METRICS, *USER_FLAGS)
    rows = results.store.frame("user_metrics", *columns, configuration_key=key)
    return rows[rows["split"].isin(results.splits_of(recommender))]


def per_user(rows: pd.DataFrame, metrics: Sequence[str] = USER_METRICS) -> pd.DataFrame:
    """`user_metrics` averaged over each user's splits."""
    users = rows["user_key"].to_numpy()
    counts = np.bincount(users)
    keys = np.flatnonzero(counts)
    means = {name: np.bincount(users, rows[name].to_numpy())[keys] / counts[keys] for name in metrics}
    return pd.DataFrame(means, pd.Index(keys, name="user_key"))
