"""How well each group of users is served under each of a run's configurations, as tables to take away."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pandas as pd

from calibcore.analysis import fairness
from calibcore.analysis.measuring import measure_users
from calibcore.analysis.results import Results
from calibcore.errors import InputError
from calibcore.experiment.configuration import Configuration
from calibcore.metrics.measures import Measure
from calibcore.metrics.names import CONFIGURATION
from calibcore.stats.groups import MOST_BINS, Grouping, correlations, group_means, group_users

_BINNINGS = ("quantiles", "equal-width")
_MOST_VALUES = 20_000_000  # of users × splits × configurations × metrics, at a time


@dataclass(frozen=True)
class GroupBy:
    """How users are grouped. What is None is as on the Fairness page."""

    by: str | None = None  # a trait or an attribute of users
    bins: int | None = None
    binning: str | None = None

    def of(self, results: Results) -> tuple[str, Grouping]:
        """The name of the trait or attribute, and the groups of a run's users."""
        traits = fairness.side_by_side(fairness.user_traits(results), fairness.user_attributes(results))
        by = self.by or fairness.telling_trait(results)
        if by not in traits:
            raise InputError(f"Users cannot be grouped by {by}. Choose from {', '.join(traits)}.")
        bins = fairness.usual_bins(len(traits)) if self.bins is None else self.bins
        if bins not in range(2, MOST_BINS + 1):
            raise InputError(
                f"The number of bins must be a whole number from 2 to {MOST_BINS}, not {bins!r}."
            )
        if self.binning not in (None, *_BINNINGS):
            raise InputError(f"There is no binning {self.binning}. Choose from {', '.join(_BINNINGS)}.")
        return by, group_users(traits[by], int(bins), self.binning != "equal-width")


def groups(
    results: Results, configurations: pd.DataFrame, metrics: Sequence[str], group_by: GroupBy
) -> pd.DataFrame:
    """A row for each configuration, metric and group, with the group's mean and its 95% interval."""
    by, grouping = group_by.of(results)
    tables = [
        _named(group_means(grouping, *values), configurations, measure, by)
        for measure, values in _values(results, configurations, metrics)
    ]
    table = _in_order(tables).drop(columns="group")
    table = table.rename(columns={"label": "group"})
    columns = [*CONFIGURATION, "metric", "by", "group", "trait", "users", "mean", "low", "high"]
    return table[[name for name in columns if name in table]]


def gaps(
    results: Results, configurations: pd.DataFrame, metrics: Sequence[str], group_by: GroupBy
) -> pd.DataFrame:
    """A row for each configuration and metric, with the worst and the best served group."""
    by, grouping = group_by.of(results)
    tables = [
        _named(
            gap_summary(grouping, values, group_means(grouping, *values), measure.name),
            configurations,
            measure,
            by,
        )
        for measure, values in _values(results, configurations, metrics)
    ]
    return _in_order(tables)


def gap_summary(
    grouping: Grouping, values: fairness.UserValues, means: pd.DataFrame, metric: str
) -> pd.DataFrame:
    """For each series of `group_means`: its worst and best group, and how the metric follows the trait."""
    summary = fairness.worst_and_best(means, metric).set_index("series").reindex(values.values.columns)
    if grouping.is_numeric:
        summary = summary.join(correlations(grouping, values.values, means))
    return summary.rename_axis("series").reset_index()


def _values(
    results: Results, configurations: pd.DataFrame, metrics: Sequence[str]
) -> Iterator[tuple[Measure, fairness.UserValues]]:
    """The series are the configurations' places in their table."""
    measures = [fairness.user_measure(text) for text in dict.fromkeys(metrics or ["miscalibration"])]
    wanted = [Configuration(*row) for row in configurations[CONFIGURATION].itertuples(index=False)]
    step = max(1, _MOST_VALUES // (len(results.measured) * len(measures)))
    for first in range(0, len(wanted), step):
        measured = dict(enumerate(measure_users(results, wanted[first : first + step], measures), first))
        for measure in measures:
            yield measure, fairness.UserValues.of(measured, measure)


def _named(table: pd.DataFrame, configurations: pd.DataFrame, measure: Measure, by: str) -> pd.DataFrame:
    names = configurations[CONFIGURATION].iloc[table["series"]].reset_index(drop=True)
    return names.assign(metric=str(measure), by=by).join(table.reset_index(drop=True))


def _in_order(tables: list[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(tables).sort_values("series", kind="stable", ignore_index=True).drop(columns="series")
