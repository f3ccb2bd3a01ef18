"""The units that re-rank and measure one recommender's candidates, and the means that they add up to."""

import shutil
from collections.abc import Iterator
from functools import partial

import numpy as np

from calibcore.errors import RunError
from calibcore.evaluation.names import LIST_METRICS, USER_METRICS
from calibcore.ragged import Array
from calibcore.runs.grid import Grid
from calibcore.runs.loading import Cohort, blocks
from calibcore.runs.preparing import part_name
from calibcore.runs.progress import RERANKING, Tracker
from calibcore.runs.scheduling import Unit
from calibcore.runs.store import Store
from calibcore.runs.units import Outcome, divergences_of, evaluate
from calibcore.workspace import atomically


class Measuring:
    def __init__(
        self, store: Store, grid: Grid, split: int, recommender: str, cohort: Cohort, catalogue: Array
    ) -> None:
        """`catalogue` holds the training items, of which coverage is a share."""
        self._store = store
        self._grid = grid
        self._split = split
        self._cohort = cohort
        self._catalogue = catalogue
        index, n_lists = grid.names.index(recommender), len(grid.calibrations)
        self._part, self._keys = part_name(split, index), index * n_lists + np.arange(n_lists)
        self._blocks = blocks(len(cohort.users), grid)
        self._sums = [
            store.path(f"sums-{self._part}", part_name(block), ".npz") for block in range(len(self._blocks))
        ]

    def units(self, seconds: float, tracker: Tracker) -> Iterator[Unit]:
        """Its blocks that are not stored yet."""
        waiting = [block for block, path in enumerate(self._sums) if not path.exists()]
        tracker.add(RERANKING, seconds * (1 - len(waiting) / len(self._blocks)), skipped=True)
        if not waiting:
            self._write_means()
        calibrations = self._grid.calibrations
        for block in waiting:
            cohort = self._cohort.take(self._blocks[block])
            work = partial(evaluate, cohort, self._grid, calibrations, divergences_of(calibrations))
            yield Unit(RERANKING, seconds / len(self._blocks), work, partial(self._write_block, block))

    def _write_block(self, block: int, outcome: Outcome) -> None:
        if not np.isfinite(outcome.per_user).all():
            raise RunError(
                "A metric is not finite. Check that scores are of ordinary size, and any divergence of "
                "your own."
            )
        users = self._cohort.users[self._blocks[block]]
        self._store.write(
            "user_metrics",
            f"{self._part}-{part_name(block)}",
            split=self._split,
            user_key=np.repeat(users, len(self._keys)),
            configuration_key=np.tile(self._keys, len(users)),
            checksum=outcome.checksums.ravel(),
            **{metric: outcome.per_user[:, :, at].ravel() for at, metric in enumerate(USER_METRICS)},
        )
        self._sums[block].parent.mkdir(exist_ok=True)
        with atomically(self._sums[block]) as partial_path, partial_path.open("wb") as file:
            np.savez(file, allow_pickle=False, **outcome.sums)
        if all(path.exists() for path in self._sums):
            self._write_means()

    def _added_up(self) -> dict[str, Array]:
        total: dict[str, Array] = {}
        for path in self._sums:
            with np.load(path) as block:
                for name, array in block.items():
                    combine = np.minimum if name == "first_listed" else np.add
                    total[name] = combine(total[name], array) if name in total else array
        return total

    def _write_means(self) -> None:
        """`position_means` comes last and marks the recommender as measured on this split."""
        total, n_users, keys = self._added_up(), len(self._cohort.users), self._keys
        names, size = self._cohort.items.class_names, self._grid.list_size
        self._store.write(
            "class_means",
            self._part,
            split=self._split,
            configuration_key=np.repeat(keys, len(names)),
            target=np.tile(total["target_sums"] / n_users, len(keys)),
            realized=total["class_sums"].ravel() / n_users,
            **{"class": list(names) * len(keys)},
        )
        listed = [
            np.bincount(first[self._catalogue], minlength=size)[:size].cumsum()
            for first in total["first_listed"]
        ]
        self._store.write(
            "position_means",
            self._part,
            split=self._split,
            configuration_key=np.repeat(keys, size),
            position=np.tile(np.arange(1, size + 1), len(keys)),
            coverage=np.ravel(listed) / len(self._catalogue),
            **{
                metric: total["position_sums"][:, :, at].ravel() / n_users
                for at, metric in enumerate(LIST_METRICS)
            },
        )
        shutil.rmtree(self._sums[0].parent)
