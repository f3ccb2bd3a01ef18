"""Which group of users is worse off, in plain sentences."""

import pandas as pd

from calibcore.analysis.fairness import TRAITS, worst_and_best
from calibcore.charts.labels import metric_in_prose
from calibcore.stats.groups import SMALL_GROUP


def who_is_worse_off(means: pd.DataFrame, lists: str, trait: str, metric: str) -> str:
    """From one series of `group_means`, which is that of the configuration named `lists`."""
    ends = worst_and_best(means, metric)
    if ends.empty:
        return f"Fewer than two groups have {SMALL_GROUP} users, so there is no gap to tell."
    ((_, worst, worst_mean, best, best_mean, gap),) = ends.to_numpy()
    if not gap:
        return f"Under {lists}, every group has the same {metric_in_prose(metric)}."
    trait = trait.lower() if trait in TRAITS.values() else trait
    text = (
        f"Under {lists}, the users whose {trait} is {worst} are served worst: their "
        f"{metric_in_prose(metric)} is {worst_mean:.3f}, against {best_mean:.3f} where it is {best}."
    )
    both = means[means["label"].isin([worst, best])]
    if both["low"].max() <= both["high"].min():
        text += " The two groups' intervals overlap, so this may be chance."
    return text


def popularity_bias(lift: pd.DataFrame, miscalibration: pd.DataFrame, lists: str) -> str:
    """From one series each of `group_means` by taste, which is that of the configuration named `lists`."""
    if len(lift) < 2:
        return "All users have the same taste for popular items, so there are no groups to compare."
    niche, mainstream = (_against_profiles(mean) for mean in lift["mean"].iloc[[0, -1]])
    ends = miscalibration.iloc[[0, -1]]
    text = (
        f"Under {lists}, the most niche users get items that are {niche} than those in their profiles, and "
        f"the most mainstream users {mainstream}. Their miscalibration is {ends['mean'].iloc[0]:.3f} and "
        f"{ends['mean'].iloc[1]:.3f}."
    )
    if not ends["low"].max() > ends["high"].min() or ends["users"].min() < SMALL_GROUP:
        text += " That difference may be chance."
    return text


def _against_profiles(lift: float) -> str:
    return f"{abs(lift):.0%} {'less' if lift < 0 else 'more'} popular"
