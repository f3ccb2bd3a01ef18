"""The metrics that not every run holds: read where they are stored, and else measured from the lists."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd

from calibcore.analysis.from_lists import batches_of
from calibcore.analysis.results import Results
from calibcore.experiment.configuration import Configuration
from calibcore.metrics.names import CONFIGURATION
from calibcore.metrics.own import descriptions, is_defined, is_outdated


def with_metrics(
    results: Results, table: pd.DataFrame, names: Sequence[str], split: int | None = None
) -> pd.DataFrame:
    """Add a column for each extra metric in `names` to a table that has a configuration in each row.

    Rows that name no position get the whole list's value. Those that name no split get the value on
    `split`, or else the mean over splits.
    """
    names = [name for name in names if name not in table]
    if not names or table.empty:
        return table
    values = _values(results, table[CONFIGURATION].drop_duplicates(), names, "position" in table)
    if "position" not in table:
        values = values[values["position"] == results.grid.list_size]
    if split is not None:
        values = values[values["split"] == split]
    by = [column for column in (*CONFIGURATION, "split", "position") if column in table]
    means = values.groupby([*by, "metric"])["value"].mean().unstack().reindex(columns=list(names))
    labels = [column for column in ("warning", *results.labels) if column in table]
    return table.join(means, on=by)[[*table.columns.drop(labels), *names, *labels]]


def _values(
    results: Results, configurations: pd.DataFrame, names: Sequence[str], by_position: bool
) -> pd.DataFrame:
    """An own metric whose function is not here has values only for the configurations of the run's grid."""
    own = results.own_metrics
    keys = results.means[CONFIGURATION].reset_index().merge(configurations)
    stored = keys.merge(results.store.frame("metric_means"))
    is_current = [name for name in names if not is_outdated(name, own.get(name, {}))]
    stored = stored[stored["metric"].isin(is_current)]
    wanted = pd.MultiIndex.from_frame(configurations)
    lacking: dict[tuple[bool, ...], list[str]] = defaultdict(list)
    for name in names:
        if name not in own or is_defined(name):
            held = pd.MultiIndex.from_frame(stored.loc[stored["metric"] == name, CONFIGURATION])
            lacking[tuple(~wanted.isin(held))].append(name)
    measured = [
        measure(results, configurations[list(is_lacking)], its_names, by_position)
        for is_lacking, its_names in lacking.items()
        if any(is_lacking)
    ]
    return pd.concat([stored, *measured])


def store_extra_metrics(results: Results, part: str) -> None:
    """Measure and write the metrics that a run's grid names. `part` is for the `meta` table."""
    if names := results.grid.metrics:
        configurations = results.means[CONFIGURATION].reset_index()
        results.store.write("metric_means", "all", **measure(results, configurations, names))
        results.store.write_meta(part, own_metrics=descriptions(names))


def measure(
    results: Results, configurations: pd.DataFrame, names: Sequence[str], by_position: bool = True
) -> pd.DataFrame:
    """The rows of `configurations`, each repeated with a split, a position, a metric and its value."""
    size = results.grid.list_size
    positions = pd.DataFrame({"position": np.arange(1 if by_position else size, size + 1)})
    wanted = [Configuration(*row) for row in configurations[CONFIGURATION].itertuples(index=False)]
    tables = []
    for batch in batches_of(results, wanted, names, positions["position"].to_numpy()):
        rows = configurations.iloc[batch.places].merge(positions, how="cross")
        tables += [
            rows.assign(split=batch.split, metric=name, value=values.ravel())
            for name, values in batch.means.items()
        ]
    return pd.concat(tables, ignore_index=True)
