"""Every table that can be taken away, in batches: `lists` may have 10⁹ rows."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, fields
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from calibcore.analysis.attributes import by_attribute
from calibcore.analysis.extra_metrics import with_metrics
from calibcore.analysis.frontier import frontier
from calibcore.analysis.groups import GroupBy, gaps, groups
from calibcore.analysis.lists import checked_picks, in_blocks, users_of
from calibcore.analysis.off_grid import covering
from calibcore.analysis.results import Results
from calibcore.calibration.problem import picked_entries
from calibcore.calibration.targets import targets_of
from calibcore.errors import InputError
from calibcore.experiment.configuration import Configuration, Subset
from calibcore.metrics.names import CONFIGURATION
from calibcore.metrics.registry import extra_metrics
from calibcore.ragged import Array
from calibcore.storage.loading import blocks


@dataclass(frozen=True)
class TableFilter:
    """Which rows of a table are wanted, and which extra metrics."""

    subset: Subset = field(default_factory=Subset)
    split: int | None = None
    user: str | None = None
    metrics: tuple[str, ...] = ()  # extra ones to add, beside the grid's; or those of a table of groups
    group_by: GroupBy = field(default_factory=GroupBy)

    @classmethod
    def of(cls, split: int | None, user: str | None, metrics: Any = (), **narrow: Any) -> Self:
        """From what a caller gives: `metrics` is a list, or names with commas between them.

        `narrow` has the fields of a `Subset` and of a `GroupBy`.
        """
        names = metrics.split(",") if isinstance(metrics, str) else metrics or ()
        group_by = GroupBy(**{one.name: narrow.pop(one.name, None) for one in fields(GroupBy)})
        return cls(Subset.of(**narrow), split, user, tuple(filter(None, names)), group_by)


class _Tables:
    def __init__(self, results: Results, table_filter: TableFilter) -> None:
        self.subset = table_filter.subset
        self.split = table_filter.split
        self.results = covering(results, self.subset)
        if self.split is not None and self.split not in results.grid.split_numbers:
            raise InputError(f"This run has no split {self.split}. It has 1 to {results.grid.splits}.")
        self.user = None if table_filter.user is None else results.user_key(table_filter.user)
        self.asked = table_filter

    @property
    def metrics(self) -> tuple[str, ...]:
        return extra_metrics([*self.results.grid.metrics, *self.asked.metrics])

    def _chosen(self) -> pd.DataFrame:
        if (chosen := self.results.configurations(self.subset)).empty:
            raise InputError("No configuration of this selection has results.")
        return chosen

    def _of_split(self, table: pd.DataFrame) -> pd.DataFrame:
        return table if self.split is None else table[table["split"] == self.split]

    def ranking(self) -> pd.DataFrame:
        return self.results.ranking(self.subset, self.split)

    def frontier(self) -> pd.DataFrame:
        return frontier(self.results, self.subset)

    def curves(self) -> pd.DataFrame:
        return with_metrics(
            self.results, self.results.curves(self.subset, self.split), self.metrics, self.split
        )

    def baselines(self) -> pd.DataFrame:
        rows = Subset(self.subset.recommender).apply(self.results.baselines())
        return with_metrics(self.results, rows, self.metrics)

    def positions(self) -> pd.DataFrame:
        rows = self.results.in_grid(self.subset, self._of_split(self.results.per_split))
        rows = self.results.labelled(rows[[*CONFIGURATION, "split", "position", *self.results.metrics]])
        return with_metrics(self.results, rows, self.metrics)

    def genres(self) -> pd.DataFrame:
        shares = self._of_split(self.results.class_means).rename(columns={"class": "genre"})
        rows = self.results.configurations(self.subset).reset_index().merge(shares)
        return self.results.labelled(rows.drop(columns="configuration_key"))

    def attributes(self) -> pd.DataFrame:
        splits = [one for one in self.results.grid.split_numbers if self.split in (None, one)]
        return self.results.labelled(by_attribute(self.results, self._chosen(), splits))

    def groups(self) -> pd.DataFrame:
        return self.results.labelled(
            groups(self.results, self._chosen(), self.asked.metrics, self.asked.group_by)
        )

    def gaps(self) -> pd.DataFrame:
        return self.results.labelled(
            gaps(self.results, self._chosen(), self.asked.metrics, self.asked.group_by)
        )

    def fits(self) -> pd.DataFrame:
        return self.subset.apply(self._of_split(self.results.fits)).assign(**self.results.labels)

    def trials(self) -> pd.DataFrame:
        return self.subset.apply(self._of_split(self.results.trials())).assign(**self.results.labels)

    def profiles(self) -> pd.DataFrame:
        rows = self._of_split(self.results.profiles)
        rows = rows if self.user is None else rows[rows["user_key"] == self.user]
        return self.results.labelled(
            rows.assign(user_key=rows["user_key"].map(self.results.user_ids)).rename(
                columns={"user_key": "user"}
            )
        )

    def _fits(self) -> Iterator[tuple[int, str, pd.DataFrame]]:
        for name, configurations in self._chosen().groupby("recommender", sort=False):
            for split in self.results.splits_of(name):
                if self.split in (None, split):
                    yield split, name, configurations

    def _batch(
        self, names: pd.DataFrame, rows: Array, split: int, users: Array, **columns: object
    ) -> pa.Table:
        ids = self.results.user_ids
        batch = {name: pa.array(names[name]).take(rows) for name in names}
        batch |= {
            "split": np.full(len(rows), split),
            "user": pa.array(ids).take(ids.index.get_indexer(users)),
        }
        return pa.table(
            batch | columns | {name: np.full(len(rows), label) for name, label in self.results.labels.items()}
        )

    def _item_ids(self) -> pa.ChunkedArray:
        return self.results.store.rows("items", "id")["id"]

    def users(self) -> Iterator[pa.Table]:
        measured = self.results.measured
        order = self.results.user_metrics
        for split, _, configurations in self._fits():
            users = (
                measured.loc[measured["split"] == split, "user_key"].to_numpy()
                if self.user is None
                else np.array([self.user])
            )
            for block in blocks(len(users), self.results.grid):
                rows = self.results.user_rows(order, split, users[block], configurations.index)
                places = configurations.index.get_indexer(rows["configuration_key"].to_numpy())
                rows = rows.filter(places >= 0)
                metrics = {name: rows[name] for name in order}
                yield self._batch(
                    configurations, places[places >= 0], split, rows["user_key"].to_numpy(), **metrics
                )

    def lists(self) -> Iterator[pa.Table]:
        item_ids = self._item_ids()
        for split, name, configurations in self._fits():
            wanted = [Configuration(*row) for row in configurations.itertuples(index=False)]
            for block in in_blocks(self.results, users_of(self.results, split, name, self.user)):
                problem, picks = checked_picks(self.results, split, block, wanted)
                (users, places, positions), entries = picked_entries(problem, picks)
                items = item_ids.take(problem.item[entries])
                yield self._batch(
                    configurations, places, split, block.users[users], position=positions + 1, item=items
                )

    def candidates(self) -> Iterator[pa.Table]:
        item_ids = self._item_ids()
        for split, name, configurations in self._fits():
            for block in in_blocks(self.results, users_of(self.results, split, name, self.user)):
                offered = block.candidates
                users = block.users[block.candidates.rows]
                columns = {"item": item_ids.take(offered.index), "score": offered.value}
                yield self._batch(
                    configurations[["recommender"]], np.zeros_like(users), split, users, **columns
                )

    def _splits(self) -> Iterator[tuple[int, str]]:
        """Each split with a recommender that has results on it."""
        return iter({split: name for split, name, _ in self._fits()}.items())

    def targets(self) -> Iterator[pa.Table]:
        for split, name in self._splits():
            for block in in_blocks(self.results, users_of(self.results, split, name, self.user)):
                targets = targets_of(
                    block.profiles, block.items, self.results.grid.list_settings.per_class, block.targets
                )
                rows, classes = np.nonzero(targets)
                names = pa.array(block.items.class_names).take(classes)
                columns = {"class": names, "target": targets[rows, classes]}
                yield self._batch(pd.DataFrame(), rows, split, block.users[rows], **columns)

    def classes(self) -> Iterator[pa.Table]:
        for split, _ in self._splits():
            items = self.results.items(split)
            if items.has_personal_classes:
                raise InputError("This run's classes are each user's own sub-profiles, so items have none.")
            shares = items.classes
            yield pa.table(
                {
                    "split": np.full(len(shares.index), split),
                    "item": self._item_ids().take(shares.rows),
                    "class": pa.array(items.class_names).take(shares.index),
                    "share": shares.value,
                }
            )


OF_GROUPS = ("groups", "gaps")
WITH_METRICS = ("curves", "baselines", "positions", *OF_GROUPS)
_OVER_SPLITS = ("frontier", "baselines", *OF_GROUPS)
SUMMARIES = (
    "ranking",
    "frontier",
    "curves",
    "baselines",
    "positions",
    "genres",
    "attributes",
    *OF_GROUPS,
    "classes",
    "fits",
    "trials",
)
PER_USER = ("users", "lists", "profiles", "candidates", "targets")


def batches(results: Results, table: str, table_filter: TableFilter) -> Iterator[pa.Table]:
    """At least one batch. Mistakes are raised here, before the first."""
    if table not in (*SUMMARIES, *PER_USER):
        raise InputError(f"There is no table {table}. Choose from {', '.join((*SUMMARIES, *PER_USER))}.")
    if table_filter.user is not None and table in SUMMARIES:
        raise InputError(f"The table {table} has no row per user, so it cannot be narrowed to one.")
    if table_filter.metrics and table not in WITH_METRICS:
        raise InputError(
            f"More metrics can be added to the tables {', '.join(WITH_METRICS)}, not to {table}."
        )
    if table_filter.split is not None and table in _OVER_SPLITS:
        raise InputError(f"The table {table} is a mean over splits, and cannot be narrowed to one.")
    if table_filter.group_by != GroupBy() and table not in OF_GROUPS:
        raise InputError(f"Users are grouped in the tables {' and '.join(OF_GROUPS)}, not in {table}.")
    make: Callable[[], pd.DataFrame | Iterator[pa.Table]] = getattr(_Tables(results, table_filter), table)
    made = make()
    if isinstance(made, pd.DataFrame):
        return iter([pa.Table.from_pandas(made, preserve_index=False)])
    if (first := next(made, None)) is None:
        raise InputError("This selection has no results yet.")
    return itertools.chain([first], made)


def expected_rows(results: Results, table: str, table_filter: TableFilter) -> int:
    """About how many rows a per-user table has; 0 for a summary."""
    grid = results.grid
    chosen = results.configurations(table_filter.subset)
    per_user = {
        "profiles": 1,
        "targets": len(results.items(1).class_names),
        "users": len(chosen),
        "lists": len(chosen) * grid.list_size,
        "candidates": chosen["recommender"].nunique() * grid.depth,
    }
    users = len(grid.split_numbers) if table_filter.user else len(results.measured)
    return per_user.get(table, 0) * users // (len(grid.split_numbers) if table_filter.split else 1)
