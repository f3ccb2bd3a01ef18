"""A run's results at λs that its grid lacks, such as the one to deploy, measured from its candidates."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa

from calibcore.analysis.evaluation import mean_tables
from calibcore.analysis.lists import evaluate_again, metric_rows, users_of
from calibcore.analysis.resampling import resample_rows, users_named
from calibcore.analysis.results import Results
from calibcore.experiment.configuration import EVERYTHING, Configuration, Subset
from calibcore.metrics.names import CONFIGURATION, SYSTEM
from calibcore.ragged import Array
from calibcore.storage import queries


def covering(results: Results, subset: Subset) -> Results:
    """The results, with those of the subset's systems at any of its λs that were not in the grid."""
    subset.check(results.grid)
    weights = [weight for weight in dict.fromkeys(subset.weight) if weight and weight not in results.weights]
    if not weights:
        return results
    systems = results.in_grid(Subset(subset.recommender, subset.tradeoff, subset.divergence))[SYSTEM]
    grid = results.grid
    # A slow re-ranker is run again only for someone who has named it.
    can_add = [
        name
        for name, reranker in grid.rerankers.items()
        if grid.can_serve(name)
        and reranker.takes_lambda
        and (not reranker.is_stored or name in subset.tradeoff)
    ]
    systems = systems[systems["tradeoff"].isin(can_add)]
    added = systems.drop_duplicates().merge(pd.DataFrame({"weight": weights}), how="cross")
    return Widened(results, added) if len(added) else results


def including(results: Results, configuration: Configuration) -> Results:
    """The results, with one configuration more if they lack it."""
    is_there = configuration in results.means[CONFIGURATION].itertuples(index=False, name=None)
    return results if is_there else Widened(results, pd.DataFrame([configuration]))


class Widened(Results):
    """The added configurations have keys after the stored ones, and are measured only when needed."""

    def __init__(self, stored: Results, added: pd.DataFrame) -> None:
        super().__init__(stored.folder, stored.is_complete, stored.heartbeat)
        self._stored = stored
        self._first_key = self.grid.n_keys
        self._added = added.set_axis(
            pd.Index(self._first_key + np.arange(len(added)), name="configuration_key")
        )

    @property
    def stored(self) -> Results:
        return self._stored.stored

    @cached_property
    def _tables(self) -> dict[str, pd.DataFrame]:
        parts: dict[str, list[pd.DataFrame]] = defaultdict(list)
        catalogues: dict[int, Array] = {}
        for name, added in self._added.groupby("recommender", sort=False):
            keys = added.index.to_numpy()
            calibrations = [Configuration(*row).calibration for row in added.itertuples(index=False)]
            for split in self.splits_of(name):
                if split not in catalogues:
                    catalogues[split] = queries.training_items(self.store, split)
                block = users_of(self, split, name)
                outcomes = evaluate_again(self, block, calibrations)
                parts["user_metrics"].append(metric_rows(outcomes, split, block.users, keys))
                means = mean_tables((one.sums for one in outcomes), keys, block, catalogues[split])
                for table, columns in means.items():
                    parts[table].append(pd.DataFrame(columns).assign(split=split))
        return {table: pd.concat(frames, ignore_index=True) for table, frames in parts.items()}

    @cached_property
    def per_split(self) -> pd.DataFrame:
        added = self._added.assign(in_grid=True).reset_index().merge(self._tables["position_means"])
        return _appended(self._stored.per_split, added)

    @cached_property
    def class_means(self) -> pd.DataFrame:
        return _appended(self._stored.class_means, self._tables["class_means"])

    @property
    def weights(self) -> tuple[str, ...]:
        return (*self._stored.weights, *self._added["weight"].unique())

    def key(self, configuration: Configuration) -> int | None:
        return self._stored.key(configuration)

    def splits_of(self, recommender: str) -> list[int]:
        return self._stored.splits_of(recommender)

    def configurations(self, subset: Subset = EVERYTHING) -> pd.DataFrame:
        return pd.concat([self._stored.configurations(subset), subset.apply(self._added[CONFIGURATION])])

    def baselines(self) -> pd.DataFrame:
        return self._stored.baselines()

    def user_rows(self, metrics: Sequence[str], split: int, users: Array, keys: pd.Index) -> pa.Table:
        stored = self._stored.user_rows(metrics, split, users, keys)
        added = self._tables["user_metrics"]
        added = added[(added["split"] == split) & added["user_key"].between(users[0], users[-1])]
        return pa.concat_tables([stored, pa.Table.from_pandas(added, stored.schema, preserve_index=False)])

    def replicates(self, users: str, metric: str) -> Array:
        if (users, metric) not in self._replicates:
            rows = self._tables["user_metrics"]
            rows = rows.assign(configuration_key=rows["configuration_key"] - self._first_key)
            added = resample_rows(self, users_named(self, users), [metric], rows)
            self._replicates[users, metric] = np.hstack(
                [self._stored.replicates(users, metric), added[metric]]
            )
        return self._replicates[users, metric]


def _appended(stored: pd.DataFrame, added: pd.DataFrame) -> pd.DataFrame:
    return pd.concat([stored, added[stored.columns].astype(stored.dtypes)], ignore_index=True)
