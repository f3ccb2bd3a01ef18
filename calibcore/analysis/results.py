"""A run's means: per position, per configuration and per system. Works while the run is under way, too."""

import json
import time
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from calibcore.analysis.resampling import resample_stored
from calibcore.calibration.items import Items
from calibcore.calibration.lambdas import lambda_name
from calibcore.errors import InputError
from calibcore.experiment.configuration import EVERYTHING, Configuration, Subset, is_uncalibrated
from calibcore.experiment.grid import Grid
from calibcore.metrics.names import (
    CONFIGURATION,
    CORE_METRICS,
    FIRST_HIT,
    LOST,
    NEED_A_TEST,
    PROTOCOL_METRICS,
    SYSTEM,
    USER_FLAGS,
    USER_METRICS,
)
from calibcore.metrics.own import declare
from calibcore.metrics.registry import BUILT_IN
from calibcore.ragged import Array
from calibcore.rerankers.selection import Calibration
from calibcore.stats.protocol import per_map, rank_systems
from calibcore.stats.uncertainty import score_uncertainty
from calibcore.storage import queries
from calibcore.storage.facts import SplitFacts, facts_name
from calibcore.storage.folder import RunFolder
from calibcore.storage.loading import load_items
from calibcore.storage.store import Store, flat


def baseline_columns(grid: Grid) -> list[str]:
    """Those to show of `Results.baselines`, whose divergence matters only where it is MRMC's."""
    labels = ["recommender", "divergence"] if grid.method.mrmc == "own" else ["recommender"]
    return [*labels, *CORE_METRICS, *grid.metrics]


class Results:
    """A snapshot: what a method has read once stays as it was. Make another to see a run's later parts."""

    def __init__(
        self, folder: RunFolder, is_complete: bool = False, heartbeat: Callable[[], None] = lambda: None
    ) -> None:
        """The coordinator sets `is_complete` before sealing, and `heartbeat` to cancel long work."""
        self.heartbeat = heartbeat
        self.folder = folder
        self.store = Store(folder.path)
        self.grid = folder.grid
        self.is_complete = is_complete or self.store.is_sealed
        self.made_at = time.time_ns()
        self._items: dict[int, Items] = {}
        self._replicates: dict[tuple[str, str], Array] = {}
        self.declare_own_metrics()

    @cached_property
    def own_metrics(self) -> dict[str, dict[str, Any]]:
        """The user's own metrics that the grid names, each with what the run keeps of it once it is done."""
        names = [name for name in self.grid.metrics if name not in BUILT_IN]
        stored = self.store.meta().get("own_metrics", {}) if names else {}
        return {name: stored.get(name, {}) for name in names}

    def declare_own_metrics(self) -> None:
        """Give them their labels and directions, in a process that lacks their functions."""
        for name, description in self.own_metrics.items():
            declare(name, description)

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def stored(self) -> "Results":
        """These results without any configuration that was added since the run."""
        return self

    @cached_property
    def meta(self) -> dict[str, Any]:
        return self.store.meta()

    @cached_property
    def deployed(self) -> Configuration | None:
        """The configuration that the run chose to deploy as it finished, under its own limit."""
        stored = self.meta.get("deployment")
        return Configuration.of(stored["configuration"], self.grid) if stored else None

    @cached_property
    def fits(self) -> pd.DataFrame:
        return self.store.frame("fits")

    @cached_property
    def failures(self) -> dict[str, str]:
        """Why each recommender that failed on some split is left out."""
        return dict(self.fits.loc[self.fits["failed"], ["recommender", "warning"]].to_numpy())

    @cached_property
    def warnings(self) -> dict[str, str]:
        """What casts doubt on a recommender's candidates."""
        warned = self.fits[self.fits["warning"] != ""].drop_duplicates("recommender")
        warnings = dict(warned[["recommender", "warning"]].to_numpy())
        for name in self.suspects:
            warnings[name] = "; ".join(filter(None, ["it may have seen the test rows", warnings.get(name)]))
        return {name: text for name, text in warnings.items() if name not in self.failures}

    @cached_property
    def suspects(self) -> dict[str, tuple[int, float, float]]:
        """Models of the user's that are too accurate: a split, their MAP on it, and the best built-in's."""
        return {
            name: (split, own, built_in)
            for split in reversed(self.grid.split_numbers)
            for name, (own, built_in) in self.meta.get(f"suspects {split}", {}).items()
        }

    @cached_property
    def split_facts(self) -> list[SplitFacts]:
        names = map(facts_name, self.grid.split_numbers)
        return [SplitFacts(**self.meta[name]) for name in names if self.meta.get(name)]

    @cached_property
    def per_split(self) -> pd.DataFrame:
        """Means for each configuration, split and position, with the uncalibrated lists in any case."""
        means = queries.position_means(self.store)
        means["weight"] = means["weight"].map(self._lambda_names).astype("str")
        unknown = list(NEED_A_TEST) if self.grid.is_audit else []
        unknown += [LOST] if means[LOST].isna().any() else []
        return means[~means["recommender"].isin(self.failures)].drop(columns=unknown, errors="ignore")

    @cached_property
    def metrics(self) -> list[str]:
        """Those that the run holds without its grid naming them. An audit has none of accuracy."""
        return [name for name in (*CORE_METRICS, LOST) if name in self.per_split]

    @property
    def user_metrics(self) -> list[str]:
        """Those that it holds for each user."""
        held = [*self.metrics, FIRST_HIT] if {"map", LOST} <= {*self.metrics} else self.metrics
        return [
            name for name in dict.fromkeys([*PROTOCOL_METRICS, *USER_METRICS, *USER_FLAGS]) if name in held
        ]

    def require_accuracy(self) -> None:
        """Raise InputError for an audit."""
        if self.grid.is_audit:
            raise InputError(
                f"{self.name} is an audit. It has no test set, so it cannot weigh calibration against "
                "accuracy. Run a grid for that."
            )

    @cached_property
    def _lambda_names(self) -> dict[str, str]:
        """A λ may be stored with the noise of arithmetic, as 0.30000000000000004."""
        stored = self.store.frame("configurations", "weight")["weight"].unique()
        return {weight: weight and lambda_name(weight) for weight in stored}

    def calibration(self, configuration: Configuration) -> Calibration:
        """With the very λ that was measured, whose last digit can decide among very large scores."""
        if configuration.tradeoff not in self.grid.used_tradeoffs:
            self.grid.require_suited(configuration.tradeoff, self.items(1))
        stored = {name: weight for weight, name in self._lambda_names.items()}
        return configuration.calibration._replace(
            weight=stored.get(configuration.weight, configuration.weight)
        )

    @cached_property
    def class_means(self) -> pd.DataFrame:
        means = self.store.frame("class_means")
        return means if LOST in self.metrics else means.drop(columns=["viewers", "get_none"])

    @cached_property
    def effort(self) -> pd.DataFrame:
        """By configuration key: the CPU seconds that a list took, and the lists that ran out of time."""
        by_key = self.store.frame("effort").groupby("configuration_key")
        return by_key.agg({"seconds": "mean", "cut_short": "sum"})

    def best_accuracy(self) -> pd.Series:
        """MAP by split and recommender: of the uncalibrated list, or of the best in a file of lists."""
        rows = self.per_split[self.per_split["position"] == self.grid.list_size]
        has_lists = rows["recommender"].isin([one.name for one in self.grid.entries if one.has_lists])
        return rows[is_uncalibrated(rows) | has_lists].groupby(["split", "recommender"])["map"].max()

    @cached_property
    def positions(self) -> pd.DataFrame:
        by = ["configuration_key", *CONFIGURATION, "in_grid", "position"]
        return self.per_split.groupby(by, sort=False)[self.metrics].mean().reset_index()

    @cached_property
    def means(self) -> pd.DataFrame:
        """Of whole lists, indexed by configuration key."""
        whole = self.positions[self.positions["position"] == self.grid.list_size]
        return whole.drop(columns="position").set_index("configuration_key")

    @cached_property
    def _keys(self) -> dict[tuple[str, ...], int]:
        return {row[1:]: row[0] for row in self.means[CONFIGURATION].itertuples(name=None)}

    @property
    def recommenders(self) -> list[str]:
        """Those with results."""
        return self.means["recommender"].unique().tolist()

    @property
    def weights(self) -> tuple[str, ...]:
        """The λs that have results."""
        return self.grid.weights

    def key(self, configuration: Configuration) -> int | None:
        """None for a configuration that the run did not measure."""
        return self._keys.get(configuration)

    def splits_of(self, recommender: str) -> list[int]:
        """The splits on which `recommender` has results. Raises InputError if there are none."""
        splits = self.per_split.loc[self.per_split["recommender"] == recommender, "split"].unique().tolist()
        if not splits:
            raise InputError(
                f"This run has no results for {recommender}. It has {', '.join(self.recommenders)}."
            )
        return splits

    def require_split(self, recommender: str, split: int) -> None:
        """Raise InputError unless `recommender` has results on `split`."""
        if split not in self.splits_of(recommender):
            raise InputError(f"This run has no results for {recommender} on split {split}.")

    def items(self, split: int) -> Items:
        """The items' classes and biases on `split`."""
        if split not in self._items:
            self._items[split] = load_items(self.store, self.grid, split)
        return self._items[split]

    @cached_property
    def user_ids(self) -> pd.Series:
        return self.store.frame("users").set_index("user_key")["id"]

    @cached_property
    def profiles(self) -> pd.DataFrame:
        return self.store.frame("profiles")

    @cached_property
    def measured(self) -> pd.DataFrame:
        return self.profiles[self.profiles["left_out"].isna()]

    def user_key(self, user: object) -> int:
        """The key of the user with this id. Raises InputError if the run lacks them."""
        found = self.user_ids.index[self.user_ids == str(user).strip()]
        if not len(found):
            raise InputError(f"This run has no user {user}. The filters may have removed them.")
        return int(found[0])

    def user_rows(self, metrics: Sequence[str], split: int, users: Array, keys: pd.Index) -> pa.Table:
        """The metrics of these users under these configurations, and perhaps under others."""
        return queries.user_metrics(self.store, metrics, split, users, keys)

    def require_results(self) -> None:
        """Raise InputError, with any failures, if nothing has been measured."""
        if self.means.empty:
            failures = " ".join(f"{name} failed: {why}" for name, why in self.failures.items())
            raise InputError(
                f"The run {self.name} has no results{'' if self.is_complete else ' yet'}. {failures}".strip()
            )

    def labelled(self, table: pd.DataFrame) -> pd.DataFrame:
        """Add the columns that say when a result is not what it seems."""
        if "recommender" in table:
            table = table.assign(warning=table["recommender"].map(lambda name: self.warnings.get(name, "")))
        return table.assign(**self.labels).reset_index(drop=True)

    @property
    def labels(self) -> dict[str, Any]:
        return ({"sample": self.grid.sample} if self.grid.sample else {}) | (
            {} if self.is_complete else {"partial": True}
        )

    def configurations(self, subset: Subset = EVERYTHING) -> pd.DataFrame:
        """Those of a selection that have results, indexed by key."""
        return self.in_grid(subset)[CONFIGURATION]

    def in_grid(self, subset: Subset = EVERYTHING, table: pd.DataFrame | None = None) -> pd.DataFrame:
        """The rows of `table`, or else of `means`, that were asked for and are in `subset`."""
        self.require_results()
        subset.check(self.grid)
        table = self.means if table is None else table
        return subset.apply(table[table["in_grid"]]).drop(columns="in_grid")

    def curves(self, subset: Subset = EVERYTHING, split: int | None = None) -> pd.DataFrame:
        """A row per configuration: means over users, then over splits."""
        if split is None:
            return self.labelled(self.in_grid(subset))
        rows = self.per_split[
            (self.per_split["split"] == split) & (self.per_split["position"] == self.grid.list_size)
        ]
        return self.labelled(self.in_grid(subset, rows)[[*CONFIGURATION, *self.metrics]])

    def baselines(self) -> pd.DataFrame:
        """Each recommender's uncalibrated list; a row per divergence where MRMC is each system's own."""
        rows = self.means[is_uncalibrated(self.means)].drop(columns="in_grid")
        return self.labelled(rows if self.grid.method.mrmc == "own" else rows.drop_duplicates("recommender"))

    def replicates(self, users: str, metric: str) -> Array:
        """Bootstrap means, (1 + replicates) × configuration keys, over `all` users or the `choosing` half."""
        if (users, metric) not in self._replicates:
            means = self.store.rows("replicates", "means", users=users, metric=metric)["means"]
            self._replicates[users, metric] = (
                flat(means).reshape(len(means), -1).T
                if len(means)
                else resample_stored(self, users, [metric])[metric]
            )
        return self._replicates[users, metric]

    def ranking(self, subset: Subset = EVERYTHING, split: int | None = None) -> pd.DataFrame:
        """The decision protocol; for a finished run, with its uncertainty."""
        self.require_accuracy()
        ranking = rank_systems(self.curves(subset, split))
        if self.is_complete and split is None and len(ranking):
            keys = self.in_grid(subset).groupby(SYSTEM).groups
            systems = list(ranking[SYSTEM].itertuples(index=False, name=None))
            accuracy, mace, mrmc = (
                np.column_stack(
                    [
                        self.replicates("all", metric)[:, keys[one]].mean(axis=1, dtype=float)
                        for one in systems
                    ]
                )
                for metric in PROTOCOL_METRICS
            )
            ranking = ranking.join(score_uncertainty(per_map(mace + mrmc, accuracy)))
        return self.labelled(ranking)

    def split_winners(self, subset: Subset = EVERYTHING) -> pd.DataFrame:
        """The protocol's winner within `subset` on each split alone."""
        rankings = [
            rank_systems(self.curves(subset, split)).assign(split=split) for split in self.grid.split_numbers
        ]
        winners = pd.concat(rankings).query("rank == 1").drop_duplicates("split")
        return self.labelled(winners[["split", *SYSTEM, "score"]])

    def trials(self) -> pd.DataFrame:
        """A row per setting that tuning tried, with its mean over the folds and whether it was chosen."""
        folds = self.store.frame("trials").groupby(
            ["split", "recommender", "parameters", "metric"], sort=False
        )
        trials = folds["value"].agg(lambda values: values.mean(skipna=False)).reset_index()
        used = {
            (fit.split, fit.recommender): json.loads(fit.parameters).items() for fit in self.fits.itertuples()
        }
        chosen = [
            json.loads(one.parameters).items() <= used.get((one.split, one.recommender), set())
            for one in trials.itertuples()
        ]
        return trials.assign(chosen=np.array(chosen, dtype=bool))
