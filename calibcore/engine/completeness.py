"""Whether an unfinished run's parts are all there, and clearing the way to redo those that are not.

Each step of a run writes one part last, which marks the step as done. Where a step's other parts are
missing, its mark is discarded, so a resume takes the step again.
"""

import zipfile
from collections import deque
from pathlib import Path

import pyarrow as pa

from calibcore.analysis.evaluation import SUMS
from calibcore.engine.stages.fit import count_trials
from calibcore.experiment.entries import Recommender
from calibcore.experiment.grid import Grid
from calibcore.storage.facts import facts_name
from calibcore.storage.store import Store, checked_batches, part_name

_DESCRIPTION = ("users", "user_attributes", "items", "configurations")
_OF_A_SPLIT = ("histories", "split_items", "profiles", "splits")
RESULTS = "results"  # what the names of the last stage's `meta` parts start with


def discard_unusable(store: Store, grid: Grid) -> None:
    """Before a resume: read every part, and discard what is damaged or rests on what is missing."""
    store.discard("replicates")
    store.discard("metric_means")
    store.discard("deployed_metrics")
    store.discard("meta", RESULTS)
    for file in [*store.parts.glob("*/*.parquet"), *store.parts.glob("*/*.npz")]:
        if not _is_readable(file):
            file.unlink()
    discard_incomplete(store, grid)


def _is_readable(file: Path) -> bool:
    try:
        if file.suffix == ".parquet":
            deque(checked_batches(file), maxlen=0)
            return True
        with zipfile.ZipFile(file) as archive:
            return archive.testzip() is None and {Path(name).stem for name in archive.namelist()} == {*SUMS}
    except (pa.ArrowException, zipfile.BadZipFile, OSError, UnicodeError):
        return False


def discard_incomplete(store: Store, grid: Grid) -> bool:
    """Returns whether every step is done and whole."""
    is_described = (
        store.has("meta", "description")
        and all(store.has(table, "all") for table in _DESCRIPTION)
        and store.count_rows("configurations", "all") == grid.n_keys
    )
    if not is_described:
        store.discard("meta", "description")
    splits = [_check_split(store, grid, number) for number in grid.split_numbers]
    return is_described and all(splits)


def _check_split(store: Store, grid: Grid, number: int) -> bool:
    part = part_name(number)
    has_facts = facts_name(number) in store.meta()
    tables = [*_OF_A_SPLIT, *(["own_targets"] if grid.targets else [])]
    tables += ["item_attributes"] if store.meta().get("has_all_tables", True) else []
    is_whole = has_facts and all(store.has(table, part) for table in tables)
    n_measured = store.rows("profiles", "left_out", split=number)["left_out"].null_count
    failed = set(store.frame("fits", split=number, failed=True)["recommender"])
    is_measured = True
    for index, recommender in enumerate(grid.entries):
        its_part = part_name(number, index)
        if not _is_fitted(store, grid, recommender, its_part, recommender.name in failed):
            discard_fit(store, its_part)
            is_whole &= not recommender.file  # a file's candidates are stored with the split
            is_measured = False
        elif recommender.name not in failed and store.has("profiles", part):
            is_measured &= _check_measures(store, grid, recommender.name, its_part, n_measured)
    if not is_whole:
        store.discard("splits", part)
    return is_whole and is_measured


def _is_fitted(store: Store, grid: Grid, recommender: Recommender, part: str, has_failed: bool) -> bool:
    return (
        store.has("fits", part)
        and (has_failed or store.has("candidates", part))
        and (store.has("lists", part) or not recommender.has_lists)
        and store.count_rows("trials", part) == count_trials(grid, recommender)
    )


def _check_measures(store: Store, grid: Grid, recommender: str, part: str, n_users: int) -> bool:
    if not store.has("position_means", part):
        return False
    if (
        store.has("class_means", part)
        and (store.has("effort", part) or not store.meta().get("has_all_tables", True))
        and store.count_rows("user_metrics", part) == n_users * len(grid.calibrations_of(recommender))
        and store.count_rows("lists", part) == n_users * len(grid.stored_of(recommender))
    ):
        return True
    discard_measures(store, part)
    return False


def discard_fit(store: Store, part: str) -> None:
    """With all that was measured on its candidates. Trials that have a part each are kept."""
    discard_measures(store, part)
    for table in ("fits", "candidates", "lists", "trials"):
        store.path(table, part).unlink(missing_ok=True)


def discard_measures(store: Store, part: str = "?????-?????") -> None:
    """Of one recommender on one split, or else of all. Lists that came from a file are kept."""
    for table in ("position_means", "class_means", "effort", "user_metrics"):
        store.discard(table, part)
    store.discard("lists", f"{part}-")
