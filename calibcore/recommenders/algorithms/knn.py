"""KNN without an n × n array: one row of similarities at a time, used and forgotten.

User and item KNN are one kernel. It takes a *subject* (a user, or an item), finds its *peers* (other users,
or other items), and estimates the subject's rating with every *object* (an item, or a user).
"""

from functools import partial

import numpy as np

from calibcore.compiled import kernel, prefetch
from calibcore.ragged import Array, Ragged
from calibcore.recommenders.algorithm import Algorithm, Parameter
from calibcore.recommenders.costs import Cost, Shape, chance_to_meet, lazy_scoring, scoring
from calibcore.recommenders.training import Scorer, Training, ranks

SIMILARITIES = ("msd", "cosine", "pearson")
_MSD, _COSINE, _PEARSON = range(3)
_DIGIT_BITS = 11
_AHEAD = 12  # peers come in no order that the processor could foresee, so their rows are fetched early


def fit_knn(
    training: Training, seed: int, *, by_item: bool, summed: bool, k: int, similarity: str, shrinkage: int = 0
) -> Scorer:
    """r̂ = Σ sim·r / Σ sim over the k most similar peers that have the object and a positive similarity.

    With `summed`, the score is Σ sim itself. Similarities are over common ratings, times n/(n + shrinkage).
    """
    subjects, objects = (
        (training.by_item, training.by_user) if by_item else (training.by_user, training.by_item)
    )
    place = ranks(objects.lengths)
    rarest_first = _renumbered(objects, place, len(subjects))
    # Surprise adds up in the order of its own numbering, and the last bit decides between near ties.
    if not by_item:
        subjects = _renumbered(objects, training.appearance, len(subjects))
        objects = subjects.transposed(len(objects))
    tables = subjects.arrays, objects.arrays, rarest_first.arrays, place
    settings = k, SIMILARITIES.index(similarity), shrinkage, summed, training.mean
    return Scorer(lambda rows: _knn(rows, *tables, *settings), by_item)


def _renumbered(objects: Ragged, place: Array, n_subjects: int) -> Ragged:
    """Each subject's ratings, with objects called, and sorted, by `place`."""
    return objects.take(np.argsort(place)).transposed(n_subjects)


@kernel
def _knn(
    rows: Array,
    subjects: tuple[Array, ...],
    objects: tuple[Array, ...],
    rarest_first: tuple[Array, ...],
    place: Array,
    k: int,
    kind: int,
    shrinkage: int,
    summed: bool,
    mean: float,
) -> Array:
    n_peers = len(subjects[0]) - 1
    n_objects = len(place)
    out = np.empty((len(rows), n_objects))
    sums = np.zeros((n_peers, 2 if kind == _MSD else 6))
    similarity = np.empty((2, n_peers))
    peers = np.empty((2, n_peers), np.uint32)
    fed = np.zeros((n_objects, 3))
    for row in range(len(rows)):
        _accumulate(rows[row], subjects, objects, kind, sums)
        n_similar = _similarities(sums, kind, shrinkage, similarity[0], peers[0])
        _sort_descending(similarity, peers, n_similar)
        _feed(similarity[0], peers[0], n_similar, rarest_first, k, fed)
        for one in range(n_objects):
            at = np.uint32(place[one])
            weight = fed[at, 1]
            weighted = fed[at, 2]
            out[row, one] = weight if summed else weighted / weight if weight > 0 else mean
            fed[at, 0] = fed[at, 1] = fed[at, 2] = 0.0
    return out


@kernel
def _accumulate(
    subject: int, subjects: tuple[Array, ...], objects: tuple[Array, ...], kind: int, sums: Array
) -> None:
    start, index, value = objects
    for entry in range(subjects[0][subject], subjects[0][subject + 1]):
        one = subjects[1][entry]
        own = subjects[2][entry]
        for at in range(np.uint64(start[one]), np.uint64(start[one + 1])):
            peer = np.uint32(index[at])
            other = value[at]
            sums[peer, 0] += 1
            if kind == _MSD:
                sums[peer, 1] += (own - other) * (own - other)
            else:
                sums[peer, 1] += own * other
                sums[peer, 2] += own * own
                sums[peer, 3] += other * other
                sums[peer, 4] += own
                sums[peer, 5] += other


@kernel
def _similarities(sums: Array, kind: int, shrinkage: int, similarity: Array, peers: Array) -> int:
    """List the peers of positive similarity, as Surprise computes it bit for bit, and clear `sums`."""
    n_similar = 0
    for peer in range(len(sums)):
        n = sums[peer, 0]
        if n == 0:
            continue
        if kind == _MSD:
            above = 1.0
            below = sums[peer, 1] / n + 1
        elif kind == _COSINE:
            above = sums[peer, 1]
            below = np.sqrt(sums[peer, 2] * sums[peer, 3])
        else:
            own = sums[peer, 4]
            other = sums[peer, 5]
            above = n * sums[peer, 1] - own * other
            below = np.sqrt((n * sums[peer, 2] - own * own) * (n * sums[peer, 3] - other * other))
        similarity[n_similar] = above / below * (n / (n + shrinkage) if shrinkage else 1.0)
        peers[n_similar] = peer
        n_similar += (above > 0) & (below > 0)
    sums.reshape(-1)[:] = 0.0
    return n_similar


@kernel
def _sort_descending(similarity: Array, peers: Array, n: int) -> None:
    """Radix sort the first rows, using the second as scratch. It is stable, so ties keep id order."""
    bits = similarity.view(np.uint64)
    counts = np.empty(1 << _DIGIT_BITS, np.uint32)
    mask = np.uint64(len(counts) - 1)
    for digit in range(6):  # an even number of passes ends in the first rows
        source = digit % 2
        shift = np.uint64(digit * _DIGIT_BITS)
        counts[:] = 0
        for at in range(n):
            counts[~bits[source, at] >> shift & mask] += 1
        total = 0
        for bucket in range(len(counts)):
            counts[bucket], total = total, total + counts[bucket]
        for at in range(n):
            bucket = ~bits[source, at] >> shift & mask
            to = counts[bucket]
            bits[1 - source, to], peers[1 - source, to] = bits[source, at], peers[source, at]
            counts[bucket] = to + 1


@kernel
def _feed(
    similarity: Array, peers: Array, n_similar: int, rarest_first: tuple[Array, ...], k: int, fed: Array
) -> None:
    """Give each object its first k peers. Popular objects fill first, and from then on are not even read."""
    start, index, value = rarest_first
    last_open = len(fed) - 1
    for rank in range(n_similar):
        if rank + 2 * _AHEAD < n_similar:
            prefetch(start, peers[rank + 2 * _AHEAD])
            soon = start[peers[rank + _AHEAD]]
            for line in range(3):
                prefetch(index, soon + 16 * line)
                prefetch(value, soon + 8 * line)
        peer = peers[rank]
        weight = similarity[rank]
        for at in range(np.uint64(start[peer]), np.uint64(start[peer + 1])):
            one = np.uint32(index[at])
            if one > last_open:
                break
            is_open = np.float64(fed[one, 0] < k)
            fed[one, 0] += 1
            fed[one, 1] += weight * is_open
            fed[one, 2] += weight * is_open * value[at]
        while last_open >= 0 and fed[last_open, 0] >= k:
            last_open -= 1


def _cost(shape: Shape, by_item: bool, k: int, **_: object) -> Cost:
    subjects, objects = (
        (shape.item_sizes, shape.user_sizes) if by_item else (shape.user_sizes, shape.item_sizes)
    )
    meet = chance_to_meet(subjects, objects)
    fed = np.minimum(objects * meet * (0.5 if by_item else 1), 3 * k).sum()
    each = (
        (objects**2).sum() / len(subjects) * 1.5e-9
        + len(subjects) * meet * 1.6e-8
        + (fed + len(objects)) * 1.3e-9
    )
    if by_item:
        return scoring(shape, 0, each * shape.items, 60 * shape.ratings)
    return lazy_scoring(shape, each * shape.scored_users, 60 * shape.ratings)


def _predicting(label: str, by_item: bool, similarity: str) -> Algorithm:
    parameters = {
        "k": Parameter(30, search=(10, 20, 30)),
        "similarity": Parameter(similarity, choices=SIMILARITIES, search=SIMILARITIES),
    }
    fit = partial(fit_knn, by_item=by_item, summed=False)
    return Algorithm(label, fit, parameters, predicts_ratings=True, cost=partial(_cost, by_item=by_item))


def _ranking(label: str, by_item: bool) -> Algorithm:
    parameters = {
        "k": Parameter(50, search=(20, 50, 100)),
        "similarity": Parameter("cosine", choices=SIMILARITIES, search=SIMILARITIES),
        "shrinkage": Parameter(100, may_be_zero=True),
    }
    fit = partial(fit_knn, by_item=by_item, summed=True)
    return Algorithm(label, fit, parameters, cost=partial(_cost, by_item=by_item))


USER_KNN = _predicting("User KNN", by_item=False, similarity="msd")
ITEM_KNN = _predicting("Item KNN", by_item=True, similarity="pearson")
USER_KNN_RANK = _ranking("User KNN (rank)", by_item=False)
ITEM_KNN_RANK = _ranking("Item KNN (rank)", by_item=True)
