"""Who is served how well: the per-user tables behind groups of users, and genre shares."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, Self

import pandas as pd

from calibcore.analysis.measuring import Measured, measure_users
from calibcore.analysis.off_grid import including
from calibcore.analysis.remembering import remembered
from calibcore.analysis.results import Results
from calibcore.errors import InputError
from calibcore.experiment.configuration import Configuration
from calibcore.metrics.measures import Measure
from calibcore.metrics.names import CONFIGURATION, FIRST_HIT
from calibcore.metrics.registry import LOWER_IS_BETTER
from calibcore.stats.groups import gaps

TRAITS = {
    "inconsistency": "Inconsistency",
    "size": "Profile size",
    "entropy": "Rating entropy",
    "popularity": "Taste for popular items",
}


@remembered
def user_traits(results: Results) -> pd.DataFrame:
    """A row per measured user: the traits of their profile, averaged over splits."""
    return results.measured.groupby("user_key")[list(TRAITS)].mean()


def telling_trait(results: Results) -> str:
    """The trait to look at first. Users can hardly disagree in clicks, or in ratings above a cut."""
    is_flat = results.grid.min_rating or results.meta["dataset"]["feedback"] == "clicks"
    return "popularity" if is_flat else "inconsistency"


def usual_bins(n_users: int) -> int:
    """How many quantiles leave each with enough users to tell them apart."""
    return 10 if n_users >= 1000 else 5


@remembered
def _stored_attributes(results: Results) -> pd.DataFrame:
    return results.store.frame("user_attributes").pivot(index="user_key", columns="name", values="value")


def user_attributes(results: Results, more: pd.DataFrame | None = None) -> pd.DataFrame:
    """Text columns by user key: the dataset's own, and `more`, which is indexed by user id."""
    stored = _stored_attributes(results)
    if more is None:
        return stored
    if not more.index.isin(results.user_ids).any():
        raise InputError("None of the file's users is in this run. Check its column of user ids.")
    added = more.reindex(results.user_ids).set_axis(results.user_ids.index)
    return added.join(stored.drop(columns=added.columns, errors="ignore"))


def with_baseline(
    results: Results, configuration: Configuration, label: Callable[..., str]
) -> dict[str, Configuration]:
    """The configuration after its uncalibrated lists, by their labels. An audit has only what is served."""
    both = [configuration] if results.grid.is_audit else [configuration.uncalibrated, configuration]
    return {label(*one): one for one in both}


def side_by_side(traits: pd.DataFrame, attributes: pd.DataFrame) -> pd.DataFrame:
    """All that the users in `traits` can be grouped by."""
    known = attributes.reindex(traits.index).dropna(axis=1, how="all")
    return traits.join(known.rename(columns={name: f"{name} (attribute)" for name in traits}))


class UserValues(NamedTuple):
    """One measure, with a row for each user key and a column for each series."""

    values: pd.DataFrame  # averaged over the user's splits
    weights: pd.DataFrame  # in a group's mean

    @classmethod
    def of(cls, series: Mapping[Any, Measured], measure: Measure) -> Self:
        """From each series' measures."""
        values = pd.DataFrame({name: one.own_values(measure) for name, one in series.items()})
        return cls(values, pd.DataFrame({name: one.weights(measure) for name, one in series.items()}))


def user_measure(text: str) -> Measure:
    """A measure that each user has a value of. Raises InputError for any other."""
    measure = Measure("precision", 1) if text == FIRST_HIT else Measure.of(text)
    if not measure.is_per_user:
        raise InputError(f"{measure.name} is a figure of all lists together, so no user has a value of it.")
    return measure


def weighted_values(results: Results, series: Mapping[str, Configuration], *metrics: str) -> list[UserValues]:
    """Each of `metrics` under each of `series`. Any λ will do."""
    measures = list(map(user_measure, metrics))
    measured = dict(zip(series, measure_users(results, list(series.values()), measures), strict=True))
    return [UserValues.of(measured, measure) for measure in measures]


def user_values(results: Results, series: Mapping[str, Configuration], metric: str) -> pd.DataFrame:
    """Each user's `metric`, averaged over splits, in a column for each of `series`."""
    return weighted_values(results, series, metric)[0].values


def worst_and_best(means: pd.DataFrame, metric: str) -> pd.DataFrame:
    """For each series of `group_means` that has a gap, the groups at its two ends with their means."""
    ends = gaps(means)
    of_group = means.set_index(["series", "label"])["mean"]
    worst, best = ("highest", "lowest") if metric in LOWER_IS_BETTER else ("lowest", "highest")
    table = ends[["series"]].copy()
    for name, end in (("worst", worst), ("best", best)):
        table[f"{name}_served"] = ends[end]
        table[f"{name}_mean"] = [of_group[one] for one in zip(ends["series"], ends[end], strict=True)]
    return table.assign(gap=ends["gap"])


def genre_shares(results: Results, configuration: Configuration) -> pd.DataFrame:
    """Each genre's mean value in profiles, in uncalibrated lists and in calibrated lists.

    Where the run knows them, it has its viewers too, and the shares of them who get none. An audit has no
    uncalibrated lists.
    """
    results = including(results, configuration)
    keys = results.means.reset_index().set_index(CONFIGURATION)["configuration_key"]
    means = results.class_means.groupby(["configuration_key", "class"]).mean().drop(columns="split")
    before, after = (means.loc[keys[tuple(one)]] for one in (configuration.uncalibrated, configuration))
    shares = pd.DataFrame(
        {"target": before["target"], "before": before["realized"], "after": after["realized"]}
    )
    if "viewers" in means:
        shares["viewers"] = before["viewers"].round().astype(int)
        shares["get_none_before"] = before["get_none"]
        shares["get_none_after"] = after["get_none"]
    if results.grid.is_audit:
        shares = shares.drop(columns=["before", "get_none_before"])
    return shares.sort_values("target", ascending=False, kind="stable").rename_axis("genre").reset_index()
