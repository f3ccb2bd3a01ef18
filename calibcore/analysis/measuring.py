"""Each user's value of any metric at any cut-off: read where the run holds it, and else from its lists."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, reduce
from operator import and_
from typing import NamedTuple

import numpy as np
import pandas as pd

from calibcore.analysis.from_lists import batches_of
from calibcore.analysis.lists import user_metrics
from calibcore.analysis.results import Results
from calibcore.errors import InputError
from calibcore.experiment.configuration import Configuration
from calibcore.metrics.measures import Measure
from calibcore.metrics.names import FIRST_HIT
from calibcore.metrics.own import require_defined
from calibcore.ragged import Array
from calibcore.storage import queries

_MOST_ROWS = 5_000_000  # of `user_metrics`, at a time


class Values(NamedTuple):
    """One measure of some users on one split."""

    users: Array
    values: Array
    weights: Array  # in the mean

    def of(self, users: Array) -> "Values":
        """Of those who are among `users`."""
        is_kept = np.isin(self.users, users)
        return Values(self.users[is_kept], self.values[is_kept], self.weights[is_kept])


@dataclass(frozen=True)
class Measured:
    """One configuration's measures."""

    by_split: dict[Measure, dict[int, Values]] = field(default_factory=dict)  # the means over users
    overall: dict[Measure, dict[int, float]] = field(default_factory=dict)  # the others, on each split

    @cached_property
    def means(self) -> dict[Measure, float]:
        """Over users and then over splits, as on the curves. NaN if no user has a value."""
        of_splits = {measure: list(splits.values()) for measure, splits in self.overall.items()} | {
            measure: [
                np.average(one.values, weights=one.weights) for one in splits.values() if len(one.users)
            ]
            for measure, splits in self.by_split.items()
        }
        return {measure: float(np.mean(means)) if means else np.nan for measure, means in of_splits.items()}

    @cached_property
    def per_user(self) -> dict[Measure, pd.Series]:
        """By user key, averaged over the user's splits, and times their weight, which is 1 on average.

        So the mean of these is the measure, and a paired test on them is a test of it.
        """
        return {measure: terms for measure, (terms, _) in self._over_splits.items()}

    def weights(self, measure: Measure) -> pd.Series:
        """Those that `per_user` is multiplied by. Only popularity lift and UPD have any other than 1."""
        return self._over_splits[measure][1]

    def own_values(self, measure: Measure) -> pd.Series:
        """Like `per_user`, without the weights: what each user's own lists come to."""
        return self.per_user[measure] / self.weights(measure)

    @cached_property
    def _over_splits(self) -> dict[Measure, tuple[pd.Series, pd.Series]]:
        return {measure: _averaged(splits.values()) for measure, splits in self.by_split.items()}


def _averaged(splits: Iterable[Values]) -> tuple[pd.Series, pd.Series]:
    """Each user's mean of their weighted values, and of their weights."""
    splits = [one for one in splits if len(one.users)]
    n_keys = max((one.users.max() + 1 for one in splits), default=0)
    term_sums, weight_sums, counts = np.zeros((3, n_keys))
    for users, values, weights in splits:
        scaled = weights / weights.mean()
        term_sums += np.bincount(users, scaled * values, n_keys)
        weight_sums += np.bincount(users, scaled, n_keys)
        counts += np.bincount(users, minlength=n_keys)
    keys = pd.Index(np.flatnonzero(counts), name="user_key")
    return pd.Series(term_sums[keys] / counts[keys], keys), pd.Series(weight_sums[keys] / counts[keys], keys)


def measure_users(
    results: Results,
    configurations: Sequence[Configuration],
    measures: Sequence[Measure],
    users: Array | None = None,
) -> list[Measured]:
    """Measure each configuration, at any λ, on all users or on those with the keys in `users`."""
    require_defined([measure.name for measure in measures], results.grid.is_audit)
    size = results.grid.list_size
    if too_long := [measure for measure in measures if (measure.cutoff or size) > size]:
        raise InputError(f"The lists of {results.name} have {size} items, so there is no {too_long[0]}.")
    columns = {measure: column for measure in measures if (column := _stored_column(results, measure))}
    measured = {one: Measured() for one in configurations}
    for configuration, rows in (
        _rows(results, list(measured), set(columns.values()), users) if columns else ()
    ):
        splits = results.splits_of(configuration.recommender)
        measured[configuration].by_split.update(_by_split(rows, splits, columns))
    lacking = defaultdict(list)
    for configuration, its_own in measured.items():
        lacking[tuple(one for one in dict.fromkeys(measures) if one not in its_own.by_split)].append(
            configuration
        )
    for wanted, which in lacking.items():
        if wanted:
            _add_from_lists(results, {one: measured[one] for one in which}, wanted, users)
    return [measured[one] for one in configurations]


def in_common(each: Sequence[Measured]) -> list[Measured]:
    """The same measures, on only the splits and users that all of them have."""
    common = [Measured() for _ in each]
    for measure in each[0].by_split:
        splits = reduce(and_, (one.by_split[measure].keys() for one in each))
        users = {split: _shared([one.by_split[measure][split].users for one in each]) for split in splits}
        for one, kept in zip(each, common, strict=True):
            kept.by_split[measure] = {
                split: one.by_split[measure][split].of(users[split]) for split in sorted(splits)
            }
    for measure in each[0].overall:
        splits = reduce(and_, (one.overall[measure].keys() for one in each))
        for one, kept in zip(each, common, strict=True):
            kept.overall[measure] = {split: one.overall[measure][split] for split in sorted(splits)}
    return common


def _shared(users: Sequence[Array]) -> Array:
    return np.flatnonzero(np.bincount(np.concatenate(users)) == len(users))


def _stored_column(results: Results, measure: Measure) -> str | None:
    """The column of `user_metrics` that gives the measure. A list has a hit if its recall is not 0."""
    cutoff = measure.cutoff or results.grid.list_size
    column = None
    if cutoff == results.grid.list_size:
        column = "recall" if measure.name == "hit_rate" else measure.name
    elif cutoff == 1 and measure.name in ("precision", "hit_rate"):
        column = FIRST_HIT
    return column if column in results.user_metrics else None


def _rows(
    results: Results, configurations: Sequence[Configuration], columns: set[str], users: Array | None
) -> Iterator[tuple[Configuration, dict[str, Array]]]:
    """The columns of `user_metrics` for those configurations that need no re-ranking of their own."""
    by_key = {key: one for one in configurations if (key := results.key(one)) is not None}
    keys = list(by_key)
    step = max(1, _MOST_ROWS // len(results.measured))
    for first in range(0, len(keys), step):
        table = queries.metrics_of_configurations(results.store, sorted(columns), keys[first : first + step])
        rows = _of_users({name: table[name].to_numpy() for name in table.column_names}, users)
        for key, at in (
            pd.Series(rows["configuration_key"]).groupby(rows["configuration_key"]).indices.items()
        ):
            yield by_key[key], {name: column[at] for name, column in rows.items()}
    # The verdict and every page ask for this one, so they share it.
    deployed = results.deployed
    if deployed and deployed in configurations and results.key(deployed) is None:
        frame = user_metrics(results, deployed)
        yield deployed, _of_users({name: frame[name].to_numpy() for name in frame}, users)


def _of_users(rows: dict[str, Array], users: Array | None) -> dict[str, Array]:
    if users is None:
        return rows
    is_wanted = np.isin(rows["user_key"], users)
    return {name: column[is_wanted] for name, column in rows.items()}


def _by_split(
    rows: dict[str, Array], splits: list[int], columns: dict[Measure, str]
) -> dict[Measure, dict[int, Values]]:
    read: dict[Measure, dict[int, Values]] = {measure: {} for measure in columns}
    for split in splits:
        at = np.flatnonzero(rows["split"] == split)
        for measure, column in columns.items():
            values = rows[column][at] > 0 if measure.name == "hit_rate" else rows[column][at]
            read[measure][split] = Values(rows["user_key"][at], values.astype(float), np.ones(len(at)))
    return read


def _add_from_lists(
    results: Results,
    measured: dict[Configuration, Measured],
    measures: Sequence[Measure],
    users: Array | None,
) -> None:
    cutoffs, cutoff_of = np.unique(
        [one.cutoff or results.grid.list_size for one in measures], return_inverse=True
    )
    names = list(dict.fromkeys(measure.name for measure in measures))
    each = list(measured.values())
    for its_own in each:
        its_own.by_split.update({one: {} for one in measures if one.is_per_user})
        its_own.overall.update({one: {} for one in measures if not one.is_per_user})
    for batch in batches_of(results, list(measured), names, cutoffs, users, per_user=True):
        for measure, at in zip(measures, cutoff_of, strict=True):
            weights = batch.weights.get(measure.name, np.ones(len(batch.users)))
            for column, place in enumerate(batch.places):
                if not measure.is_per_user:
                    each[place].overall[measure][batch.split] = batch.means[measure.name][column, at]
                    continue
                values = batch.values[measure.name][:, column, at]
                counts = ~np.isnan(values)
                each[place].by_split[measure][batch.split] = Values(
                    batch.users[counts], values[counts], weights[counts]
                )
