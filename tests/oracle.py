"""Surprise's versions of the paper's seven recommenders, with calibcore's parameters."""

import pandas as pd
import surprise

from calibcore.recommenders.registry import ALGORITHMS


def surprise_trainset(training):
    ratings = training.by_user
    rows = pd.DataFrame({"user": ratings.rows, "item": ratings.index, "rating": ratings.value})
    reader = surprise.Reader(rating_scale=(ratings.value.min(), ratings.value.max()))
    return surprise.Dataset.load_from_df(rows, reader).build_full_trainset()


def surprise_algorithm(name, seed, **changes):
    values = {**ALGORITHMS[name].defaults, **changes}
    if name.endswith("knn"):
        options = {"name": values["similarity"], "user_based": name == "user-knn"}
        return surprise.KNNBasic(k=values["k"], sim_options=options, verbose=False)
    if name == "slope-one":
        return surprise.SlopeOne()
    kinds = {
        "nmf": surprise.NMF,
        "svd": surprise.SVD,
        "svdpp": surprise.SVDpp,
        "co-clustering": surprise.CoClustering,
    }
    extra = {"nmf": {"biased": True}, "svdpp": {"cache_ratings": True}}.get(name, {})
    return kinds[name](random_state=seed, **values, **extra)
