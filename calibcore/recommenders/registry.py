"""Every built-in recommender. An entry here appears in the form, the command line, TOML and the charts."""

from calibcore.recommenders.algorithms import (
    als,
    bpr,
    co_clustering,
    ease,
    from_surprise,
    knn,
    listrank,
    nmf,
    popularity,
    slope_one,
    svd,
)

ALGORITHMS = {
    "user-knn": knn.USER_KNN,
    "item-knn": knn.ITEM_KNN,
    "slope-one": slope_one.SLOPE_ONE,
    "nmf": nmf.NMF,
    "svd": svd.SVD,
    "svdpp": svd.SVD_PLUS_PLUS,
    "co-clustering": co_clustering.CO_CLUSTERING,
    "popularity": popularity.POPULARITY,
    "als": als.ALS,
    "ease": ease.EASE,
    "listrank-mf": listrank.LISTRANK,
    "user-knn-rank": knn.USER_KNN_RANK,
    "item-knn-rank": knn.ITEM_KNN_RANK,
    "bpr": bpr.BPR,
    "knn-with-means": from_surprise.KNN_WITH_MEANS,
    "knn-with-z-score": from_surprise.KNN_WITH_Z_SCORE,
    "knn-baseline": from_surprise.KNN_BASELINE,
    "baseline-only": from_surprise.BASELINE_ONLY,
    "normal-predictor": from_surprise.NORMAL_PREDICTOR,
}
PAPER_SEVEN = ("user-knn", "item-knn", "slope-one", "nmf", "svd", "svdpp", "co-clustering")
FOR_CLICKS = ("popularity", "als")
RUN_BY_SURPRISE = ("knn-with-means", "knn-with-z-score", "knn-baseline", "baseline-only", "normal-predictor")
# Users' own models could have these names before they were built in, and their runs must keep opening.
SHARED_NAMES = ("bpr", *RUN_BY_SURPRISE)
