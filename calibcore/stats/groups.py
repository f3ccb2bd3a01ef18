"""Groups of users, and how well each is served."""

import itertools
from dataclasses import dataclass

import numpy as np
import pandas as pd

from calibcore.ragged import Array
from calibcore.stats.paired import half_width

MOST_CATEGORIES = 30
MOST_BINS = 20
SMALL_GROUP = 10  # a mean over fewer users is mostly noise


@dataclass(frozen=True)
class Grouping:
    """`users` has a row per user, with their `trait` and their `group`, a position in `labels`."""

    users: pd.DataFrame
    labels: tuple[str, ...]
    is_numeric: bool


def group_users(trait: pd.Series, bins: int = 10, quantiles: bool = False) -> Grouping:
    """Bin numbers by equal width or quantiles. Text, or an attribute of few values, has a group for each."""
    trait = trait.dropna()
    numbers = pd.to_numeric(trait, errors="coerce")
    is_text = not pd.api.types.is_numeric_dtype(trait)
    if is_text and (not np.isfinite(numbers).all() or trait.nunique() <= MOST_CATEGORIES):
        return _by_category(trait)
    low = numbers.min()
    high = numbers.max()
    edges = np.unique(
        np.quantile(numbers, np.linspace(0, 1, bins + 1)) if quantiles else np.linspace(low, high, bins + 1)
    )
    edges = edges if len(edges) > 1 else np.array([low, high])
    group = np.searchsorted(edges[1:-1], numbers, side="right")
    digits = next((n for n in range(3, 17) if len({f"{edge:.{n}g}" for edge in edges}) == len(edges)), 3)
    names = [np.format_float_positional(edge, digits, fractional=False, trim="-") for edge in edges]
    labels = tuple(f"{start} to {end}" for start, end in itertools.pairwise(names))
    return Grouping(pd.DataFrame({"trait": numbers, "group": group}), labels, True)


def _by_category(trait: pd.Series) -> Grouping:
    common = trait.value_counts().index[:MOST_CATEGORIES]
    numbers = pd.to_numeric(common, errors="coerce")
    labels = common[np.argsort(numbers if numbers.notna().all() else common)]
    group = labels.get_indexer(trait)
    rest = ("(all others)",) if (group < 0).any() else ()
    users = pd.DataFrame({"trait": trait, "group": np.where(group < 0, len(labels), group)})
    return Grouping(users, (*labels, *rest), False)


def group_means(
    grouping: Grouping, values: pd.DataFrame, weights: pd.DataFrame | None = None
) -> pd.DataFrame:
    """Each group's mean of each column of `values` (a row per user), with its size and 95% interval.

    With `weights`, shaped like `values`, a mean is a ratio of sums, and its interval linearises that.
    """
    users = grouping.users[grouping.users.index.isin(values.index)]
    rows = values.index.get_indexer(users.index)
    given = values.to_numpy(float)[rows]
    weighted = np.ones(given.shape) if weights is None else weights.to_numpy(float)[rows]
    groups = users["group"].to_numpy()
    tables = [
        _means_of_series(groups, given[:, column], weighted[:, column]).assign(series=series)
        for column, series in enumerate(values)
    ]
    table = pd.concat(tables).sort_values("group", kind="stable", ignore_index=True)
    table["label"] = [grouping.labels[group] for group in table["group"]]
    if grouping.is_numeric:
        table["trait"] = table["group"].map(users.groupby("group")["trait"].mean())
    return table.filter(["group", "series", "mean", "users", "label", "trait", "low", "high"])


def _means_of_series(groups: Array, values: Array, weights: Array) -> pd.DataFrame:
    has_value = ~np.isnan(values)
    groups, values, weights = (one[has_value] for one in (groups, values, weights))
    sizes = np.bincount(groups)
    totals = np.bincount(groups, weights)
    with np.errstate(all="ignore"):  # an empty group has no mean, and a single user no deviation
        means = np.bincount(groups, weights * values) / totals
        residuals = (values - means[groups]) * weights / (totals / sizes)[groups]
        width = half_width(np.sqrt(np.bincount(groups, residuals**2) / (sizes - 1)), sizes)
    columns = {"mean": means, "users": sizes, "low": means - width, "high": means + width}
    return pd.DataFrame({"group": np.arange(len(sizes)), **columns})[sizes > 0]


def correlations(grouping: Grouping, values: pd.DataFrame, means: pd.DataFrame | None = None) -> pd.DataFrame:
    """Pearson's r between the trait and each column, over users and over the groups' `means`."""
    means = group_means(grouping, values) if means is None else means
    means = means.pivot(index="trait", columns="series", values="mean")
    with np.errstate(all="ignore"):  # a constant has no correlation
        over_users = values.corrwith(grouping.users["trait"])
        over_groups = means.corrwith(means.index.to_series()) if len(means) > 2 else np.nan
    return pd.DataFrame({"over_users": over_users, "over_groups": over_groups}, index=values.columns)


def gaps(means: pd.DataFrame) -> pd.DataFrame:
    """For each series of `group_means`, its lowest and highest group among those large enough to tell.

    A series with fewer than two such groups has no gap, and no row.
    """
    large = means[means["users"] >= SMALL_GROUP]
    large = large[large.duplicated("series", keep=False)]
    by_series = large.groupby("series", sort=False)["mean"]
    lowest, highest = (large.loc[at].set_index("series") for at in (by_series.idxmin(), by_series.idxmax()))
    columns = {
        "lowest": lowest["label"],
        "highest": highest["label"],
        "gap": highest["mean"] - lowest["mean"],
    }
    return pd.DataFrame(columns).reset_index()
