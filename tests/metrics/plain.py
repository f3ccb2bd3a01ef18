"""Every metric that is measured from lists, as plainly as it can be written. Lists are by user id."""

from itertools import combinations

import numpy as np
from scipy.spatial.distance import cosine, jensenshannon


def tiers(counts):
    """0 for the head, 1 for the middle and 2 for the tail."""
    drawn_before = counts.map(lambda count: counts[counts > count].sum() / counts.sum())
    return (drawn_before >= 0.2).astype(int) + (drawn_before >= 0.8)


def figures(lists, train, test, classes):
    """`train` and `test` have user, item and rating; `classes` is items × classes."""
    counts = train["item"].value_counts()
    tier = tiers(counts)
    profiles = dict(list(train.groupby("user")))
    held_out = test.groupby("user")["item"].agg(set)
    head_share = train["item"].map(tier).eq(0).groupby(train["user"]).mean()
    low, high = head_share.quantile([0.2, 0.8])
    deviations = {}
    for user, items in lists.items():
        p = np.bincount(tier[profiles[user]["item"]], profiles[user]["rating"], 3)
        q = np.bincount(tier[items], minlength=3)
        taste = (
            "niche" if head_share[user] <= low else "blockbuster" if head_share[user] > high else "diverse"
        )
        deviations.setdefault(taste, []).append(jensenshannon(p, q, 2) ** 2)

    def mean(of_user):
        return np.mean([of_user(user, items) for user, items in lists.items()])

    def distance(items):
        return np.mean([cosine(*pair) for pair in combinations(classes.loc[items].to_numpy(), 2)] or [0])

    listed = mean(lambda user, items: counts[items].mean())
    liked = mean(lambda user, items: counts[profiles[user]["item"]].mean())
    exposure = np.array([sum(item in items for items in lists.values()) for item in counts.index])
    return {
        "hit_rate": mean(lambda user, items: bool(held_out[user] & set(items))),
        "precision": mean(lambda user, items: len(held_out[user] & set(items)) / len(items)),
        "recall": mean(lambda user, items: len(held_out[user] & set(items)) / len(held_out[user])),
        "diversity": mean(lambda user, items: distance(items)),
        "novelty": mean(lambda user, items: -np.log2(counts[items] / len(profiles)).mean()),
        "average_popularity": listed,
        "long_tail": mean(lambda user, items: (tier[items] == 2).mean()),
        "popularity_lift": (listed - liked) / liked,
        "upd": np.mean([np.mean(group) for group in deviations.values()]),
        "gini": np.abs(exposure[:, None] - exposure).mean() / 2 / exposure.mean(),
        "coverage": (exposure > 0).mean(),
    }
