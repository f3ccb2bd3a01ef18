"""Lists and their accuracy in plain pandas, to hold runs against."""

import numpy as np
import pandas as pd

TEXT = {"user": str, "item": str}
PAIR = ["user", "item"]
ONE_SYSTEM = {"tradeoffs": "LIN", "divergences": "KL", "weights": [0, 0.5]}


def read(path):
    return pd.read_csv(path, dtype=TEXT)


def by_user(rows):
    return rows.astype(TEXT).groupby("user")["item"].agg(list).to_dict()


def top(scores, size=10):
    return scores.sort_values("score", ascending=False, kind="stable").groupby("user").head(size)


def without(rows, pairs):
    return rows[~pd.MultiIndex.from_frame(rows[PAIR]).isin(pd.MultiIndex.from_frame(pairs[PAIR]))]


def mean_average_precision(lists, hits, size=10):
    """Over the users who have a list and a hit to find."""
    lists, values = by_user(lists), []
    for user, wanted in by_user(hits).items():
        if user in lists:
            places = [place for place, item in enumerate(lists[user], start=1) if item in wanted]
            precisions = [found / place for found, place in enumerate(places, start=1)]
            values.append(sum(precisions) / min(size, len(set(wanted))))
    return np.mean(values)


def popular_for_all(train, users):
    """Every pair of user and item, scored by the item's popularity, without ties."""
    counts = train["item"].value_counts()
    scores = (counts + np.arange(len(counts), 0, -1) / 1e4).rename("score").reset_index()
    return pd.DataFrame({"user": pd.unique(users)}).merge(scores, how="cross")


def uncalibrated_map(run, recommender):
    return run.table("baselines", recommender=recommender)["map"].iloc[0]
