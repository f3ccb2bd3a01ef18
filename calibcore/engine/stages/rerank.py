"""The units that re-rank and measure one recommender's candidates, and the means that they add up to."""

import math
import shutil
from collections.abc import Iterator, Mapping
from functools import partial

import numpy as np

from calibcore.analysis.evaluation import Outcome, evaluate, mean_tables, select
from calibcore.calibration.divergences import Divergence
from calibcore.engine.compiling import compile_reranking
from calibcore.engine.scheduler import Unit
from calibcore.errors import RunError
from calibcore.experiment.grid import Grid
from calibcore.metrics.names import USER_METRICS
from calibcore.ragged import Array
from calibcore.rerankers.reranker import Reranker
from calibcore.rerankers.selection import Calibration, divergences_of
from calibcore.storage import queries
from calibcore.storage.loading import UserBlock, blocks, load_items, load_users, write_lists
from calibcore.storage.progress import RERANKING, Tracker
from calibcore.storage.store import Store, part_name
from calibcore.workspace import atomically

_USERS_CHECKED = 50
_SECONDS_A_BLOCK = 20  # so that progress shows, and a stop loses little, under a slow re-ranker


def _evaluate_warm(
    block: UserBlock,
    grid: Grid,
    calibrations: list[Calibration],
    divergences: Mapping[str, Divergence],
    own: Mapping[str, Reranker],
) -> Outcome:
    """A worker loads each kernel at its first call, which must not count as a re-ranker's time."""
    compile_reranking(grid, divergences)
    return evaluate(block, grid, calibrations, divergences, own)


def changed_rerankers(store: Store, grid: Grid, own: Mapping[str, Reranker]) -> list[str]:
    """Those of the user's functions that no longer make the lists that the run holds of its first users."""
    for recommender in (one.name for one in grid.entries if own and not one.has_lists):
        keys = {one: key for one, key in grid.stored_of(recommender).items() if one.tradeoff in own}
        stored = queries.first_lists(store, keys.values(), _USERS_CHECKED)
        if stored.empty:
            continue
        split = int(stored["split"].iloc[0])
        block = load_users(store, grid, split, recommender, load_items(store, grid, split))
        block = block.take(np.flatnonzero(np.isin(block.users, stored["user_key"])))
        picks = select(block, grid, list(keys), {}, own)[1].picks
        differs = (picks != np.stack(stored["picks"]).reshape(picks.shape)).any(axis=(0, 2))
        if differs.any():
            return [one.tradeoff for one, is_changed in zip(keys, differs, strict=True) if is_changed]
    return []


class Measuring:
    """The re-ranking of one recommender's candidates on one split, a block of users at a time."""

    def __init__(
        self,
        store: Store,
        grid: Grid,
        split: int,
        recommender: str,
        users: UserBlock,
        catalogue: Array,
        own: Mapping[str, Reranker],
    ) -> None:
        """Coverage is a share of the training items in `catalogue`. `own` are the user's functions."""
        self._store = store
        self._grid = grid
        self._split = split
        self._users = users
        self._catalogue = catalogue
        self._own = own
        self._part = part_name(split, grid.names.index(recommender))
        self._key_of = grid.keys_of(recommender)
        self._keys = np.array(list(self._key_of.values()))
        stored = grid.stored_of(recommender).keys() - users.lists.keys()
        self._tables = ("user_metrics", "lists") if stored else ("user_metrics",)
        seconds = sum(grid.reranker(one.tradeoff).seconds for one in stored)
        most = math.ceil(_SECONDS_A_BLOCK / seconds) if stored else len(users.users)
        self._blocks = blocks(len(users.users), grid, most)
        self._sums = [
            store.path(f"sums-{self._part}", part_name(block), ".npz") for block in range(len(self._blocks))
        ]

    def units(self, seconds: float, tracker: Tracker) -> Iterator[Unit]:
        """Its blocks that are not stored yet."""
        for block, path in enumerate(self._sums):
            if not all(self._store.has(table, f"{self._part}-{part_name(block)}") for table in self._tables):
                path.unlink(missing_ok=True)
        waiting = [block for block, path in enumerate(self._sums) if not path.exists()]
        tracker.add(RERANKING, seconds * (1 - len(waiting) / len(self._blocks)), skipped=True)
        if not waiting:
            self._write_means()
        calibrations = list(self._key_of)
        divergences = divergences_of([*calibrations, *self._grid.calibrations])
        for block in waiting:
            its_users = self._users.take(self._blocks[block])
            work = partial(_evaluate_warm, its_users, self._grid, calibrations, divergences, self._own)
            yield Unit(RERANKING, seconds / len(self._blocks), work, partial(self._write_block, block))

    def _write_block(self, block: int, outcome: Outcome) -> None:
        if not np.isfinite(outcome.per_user).all():
            raise RunError(
                "A metric is not finite. Check that scores are of ordinary size, and any divergence of "
                "your own."
            )
        users = self._users.users[self._blocks[block]]
        part = f"{self._part}-{part_name(block)}"
        if outcome.new_lists:
            keys = [self._key_of[one] for one in outcome.new_lists]
            write_lists(
                self._store, part, self._split, users, keys, np.stack([*outcome.new_lists.values()], 1)
            )
        self._store.write(
            "user_metrics",
            part,
            split=self._split,
            user_key=np.repeat(users, len(self._keys)),
            configuration_key=np.tile(self._keys, len(users)),
            checksum=outcome.checksums.ravel(),
            **{name: flags.ravel().astype(np.float32) for name, flags in outcome.flags.items()},
            **{metric: outcome.per_user[:, :, at].ravel() for at, metric in enumerate(USER_METRICS)},
        )
        self._sums[block].parent.mkdir(exist_ok=True)
        with atomically(self._sums[block], flush=False) as partial_path, partial_path.open("wb") as file:
            np.savez(file, allow_pickle=False, **outcome.sums)
        if all(path.exists() for path in self._sums):
            self._write_means()

    def _stored_sums(self) -> Iterator[dict[str, Array]]:
        for path in self._sums:
            with np.load(path) as block:
                yield dict(block)

    def _write_means(self) -> None:
        """`position_means` comes last and marks the recommender as measured on this split."""
        tables = mean_tables(self._stored_sums(), self._keys, self._users, self._catalogue)
        for table, columns in tables.items():
            self._store.write(table, self._part, split=self._split, **columns)
        shutil.rmtree(self._sums[0].parent)
