"""Co-clustering (George and Merugu, 2005), assigning clusters in the order that Surprise does."""

import numpy as np

from calibcore.compiled import kernel
from calibcore.ragged import Array
from calibcore.recommenders.algorithm import Algorithm, Parameter
from calibcore.recommenders.costs import Cost, Shape, scoring
from calibcore.recommenders.training import Scorer, Training, factor_scorer, row_means


def fit_co_clustering(
    training: Training, seed: int, *, n_cltr_u: int, n_cltr_i: int, n_epochs: int
) -> Scorer:
    """r̂ = the co-cluster's mean + (the user's mean − their cluster's) + (the item's mean − its cluster's)."""
    random = np.random.RandomState(seed)
    of_user = random.randint(n_cltr_u, size=training.n_users).astype(np.int64)
    of_item = random.randint(n_cltr_i, size=training.n_items).astype(np.int64)[training.appearance]
    by_user = training.by_user
    by_item = training.by_item
    user_mean = row_means(by_user)
    item_mean = row_means(by_item)

    def means() -> tuple[Array, Array, Array]:
        """Of co-clusters, user clusters and item clusters."""
        sums, counts = _totals(by_user.arrays, of_user, of_item, n_cltr_u, n_cltr_i)
        both, users, items = (
            np.where(counts.sum(axis) > 0, sums.sum(axis) / np.maximum(counts.sum(axis), 1), training.mean)
            for axis in ((), 1, 0)
        )
        return both, users, items

    for _ in range(n_epochs):
        before = (of_user, of_item)
        cluster_means = means()
        of_user = _nearest(by_user.arrays, of_item, user_mean, item_mean, *cluster_means, False)
        of_item = _nearest(by_item.arrays, of_user, user_mean, item_mean, *cluster_means, True)
        if all(map(np.array_equal, before, (of_user, of_item))):
            break
    both, users, items = means()
    return factor_scorer(
        np.eye(n_cltr_u)[of_user], both.T[of_item], user_mean - users[of_user], item_mean - items[of_item]
    )


@kernel
def _totals(
    by_user: tuple[Array, ...], of_user: Array, of_item: Array, n_cltr_u: int, n_cltr_i: int
) -> tuple[Array, Array]:
    """The sum and the number of each co-cluster's ratings."""
    start, index, value = by_user
    sums = np.zeros((n_cltr_u, n_cltr_i))
    counts = np.zeros((n_cltr_u, n_cltr_i), np.int64)
    for user in range(len(of_user)):
        for at in range(np.uint64(start[user]), np.uint64(start[user + 1])):
            cell = np.uint64(of_user[user]), np.uint64(of_item[np.uint32(index[at])])
            sums[cell] += value[at]
            counts[cell] += 1
    return sums, counts


@kernel
def _nearest(
    ratings: tuple[Array, ...],
    cluster_of_other: Array,
    user_mean: Array,
    item_mean: Array,
    both: Array,
    users: Array,
    items: Array,
    by_item: bool,
) -> Array:
    """The cluster of least squared error for each row of `ratings`."""
    start, index, value = ratings
    nearest = np.zeros(len(start) - 1, np.int64)
    for row in range(len(nearest)):
        least = np.inf
        for cluster in range(len(items) if by_item else len(users)):
            error = 0.0
            for at in range(np.uint64(start[row]), np.uint64(start[row + 1])):
                other = np.int64(index[at])
                user, item = (other, row) if by_item else (row, other)
                u, i = (cluster_of_other[other], cluster) if by_item else (cluster, cluster_of_other[other])
                miss = value[at] - (both[u, i] + user_mean[user] - users[u] + item_mean[item] - items[i])
                error += miss * miss
            if error < least:
                least, nearest[row] = error, cluster
    return nearest


def _cost(shape: Shape, n_cltr_u: int, n_cltr_i: int, n_epochs: int) -> Cost:
    seconds = min(n_epochs, 25) * shape.ratings * (n_cltr_u + n_cltr_i + 6) * 1.3e-9
    return scoring(
        shape, n_cltr_u, seconds, 40 * n_cltr_u * n_cltr_i + 16 * n_cltr_u * (shape.users + shape.items)
    )


CO_CLUSTERING = Algorithm(
    "Co-clustering",
    fit_co_clustering,
    {
        "n_cltr_u": Parameter(3, search=(3, 5, 7)),
        "n_cltr_i": Parameter(7, for_counts=3, search=(3, 5, 7)),
        "n_epochs": Parameter(50, for_counts=10),
    },
    predicts_ratings=True,
    cost=_cost,
)
