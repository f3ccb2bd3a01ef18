"""The peak memory of a run: the resident sizes of its processes, added up.

The constants follow from the arrays that each step holds, and `python -m benchmarks shapes` checks them.
"""

from collections.abc import Sequence

import numpy as np

from calibcore.calibration.items import POPULARITY_CLASSES
from calibcore.calibration.subprofiles import MOST_SUBPROFILES
from calibcore.experiment.attributes import column_of
from calibcore.experiment.entries import FROM_PYTHON
from calibcore.experiment.grid import Grid
from calibcore.planning.items import USERS_A_BLOCK
from calibcore.planning.plan import Plan
from calibcore.recommenders.costs import Cost, Shape
from calibcore.storage.loading import blocks

_COORDINATOR = 4e8
_WORKER_PROCESS = 2.6e8
_BYTES_A_ROW = 150
_BYTES_AN_ITEM = 100  # its id, title and classes
_BYTES_A_CANDIDATE = 40
_BYTES_A_CANDIDATE_AT_WORK = 80
_BYTES_A_TARGET = 12  # for each user of a block and each class
_BYTES_A_CLASS_MEAN = 100
_COPIES_OF_COVERAGE = 2  # which takes a byte for each calibration and item
_BYTES_A_PREFIX = 20  # for each class that a user's lists hold; about half of their prefixes are shared
_SEALING_A_STORED_BYTE = 2
_MOST_FOR_SEALING = 1e9
# These hold a table of one user's candidates by all classes. A user's function is given a copy of one.
_BYTES_A_CELL = {"EXACT": 48, "MMR": 12, "XQUAD": 12, FROM_PYTHON: 16}


def peak_memory(
    plan: Plan,
    shape: Shape,
    n_classes: int,
    fits: Sequence[Cost],
    disk: float,
    workers: int,
    in_threads: bool,
) -> float:
    """In bytes. `fits` has an entry for each fit that the run must make, and `disk` is what it stores."""
    grid = plan.grid
    n_items = len(plan.dataset.item_ids)
    depth = min(grid.depth, shape.items)
    candidates = shape.scored_users * depth * _BYTES_A_CANDIDATE
    user_blocks = blocks(shape.scored_users, grid)
    n_blocks = len(user_blocks) * len(grid.entries) * len(grid.split_numbers)
    units = [_block_bytes(grid, len(user_blocks[0]), n_items, depth, n_classes)] * min(workers, n_blocks)
    for fit in fits:
        units += [fit.bytes + candidates / fit.n_parts] * min(workers, fit.n_parts)
    working = (
        sum(sorted(units)[-workers:])
        + candidates
        + n_items * len(grid.calibrations) * _COPIES_OF_COVERAGE
        + max((fit.bytes for fit in fits if fit.has_factors and fit.n_parts > 1), default=0)
    )
    splitting = min(shape.users, USERS_A_BLOCK) * n_classes * _BYTES_A_TARGET
    class_means = grid.n_keys * len(grid.split_numbers) * n_classes * _BYTES_A_CLASS_MEAN
    sealing = min(_MOST_FOR_SEALING, disk * _SEALING_A_STORED_BYTE + class_means)
    processes = 0 if in_threads else workers * _WORKER_PROCESS
    data = len(plan.filtered.rows) * _BYTES_A_ROW + n_items * _BYTES_AN_ITEM
    return _COORDINATOR + data + max(processes + splitting, processes + working, sealing)


def count_classes(plan: Plan) -> int:
    """Of all attributes that lists are calibrated on, as far as that is known before the data is split."""
    dataset = plan.dataset
    is_used = np.bincount(plan.filtered.rows.item, minlength=len(dataset.item_ids)) > 0
    count = 0
    for name in plan.grid.attribute_weights:
        column = column_of(dataset, name, isinstance(plan.grid.calibrate_on, str))
        if column or name == "genres":
            shares = dataset.item_attributes[column][1] if column else dataset.item_classes
            count += int(np.count_nonzero(np.bincount(shares.index[is_used[shares.rows]])))
        else:
            count += MOST_SUBPROFILES if plan.grid.has_personal_classes else len(POPULARITY_CLASSES)
    return count


def _block_bytes(grid: Grid, n_users: int, n_items: int, depth: int, n_classes: int) -> float:
    """What a worker holds while it re-ranks a block of users, and then measures their lists."""
    n_calibrations = len(grid.calibrations)
    users = n_users * (depth * _BYTES_A_CANDIDATE_AT_WORK + n_classes * _BYTES_A_TARGET)
    methods = (
        grid.variants[name].reranker if name in grid.variants else name for name in grid.used_tradeoffs
    )
    selecting = max((_BYTES_A_CELL.get(method, 0) for method in methods), default=0) * depth * n_classes
    n_prefixes = n_calibrations * grid.list_size
    n_listed = min(n_classes, depth, n_prefixes)
    measuring = n_prefixes * n_listed * _BYTES_A_PREFIX + n_calibrations * n_items * _COPIES_OF_COVERAGE
    return users + max(selecting, measuring)
