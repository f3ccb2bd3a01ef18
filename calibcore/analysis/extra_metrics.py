"""The metrics that not every run holds: read where they are stored, and else measured from the lists."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from calibcore.analysis.from_lists import batches_of
from calibcore.analysis.results import Results
from calibcore.experiment.configuration import Configuration
from calibcore.metrics.names import CONFIGURATION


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
    means = values.groupby([*by, "metric"])["value"].mean().unstack()[list(names)]
    labels = [column for column in ("warning", *results.labels) if column in table]
    return table.join(means, on=by)[[*table.columns.drop(labels), *names, *labels]]


def _values(
    results: Results, configurations: pd.DataFrame, names: Sequence[str], by_position: bool
) -> pd.DataFrame:
    keys = results.means[CONFIGURATION].reset_index().merge(configurations)
    stored = keys.merge(results.store.frame("metric_means"))
    held = stored[stored["metric"].isin(names)].groupby(CONFIGURATION)["metric"].nunique()
    is_held = pd.MultiIndex.from_frame(configurations).isin(held.index[held == len(names)])
    if is_held.all():
        return stored
    measured = measure(results, configurations[~is_held], names, by_position)
    return pd.concat([stored.merge(configurations[is_held]), measured])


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
