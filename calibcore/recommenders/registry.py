"""Every built-in recommender. An entry here appears in the form, the command line, TOML and the charts."""

from calibcore.recommenders.algorithms import (
    als,
    co_clustering,
    ease,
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
}
PAPER_SEVEN = ("user-knn", "item-knn", "slope-one", "nmf", "svd", "svdpp", "co-clustering")
FOR_CLICKS = ("popularity", "als")
