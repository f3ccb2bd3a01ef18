"""KNN without an n × n array: one row of similarities at a time, used and forgotten.

User and item KNN are one kernel. It takes a *subject* (a user, or an item), finds its *peers* (other users,
or other items), and estimates the subject's rating with every *object* (an item, or a user).
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from calibcore.compiled import LANES, kernel, kernel_using, prefetch, strict_inner
from calibcore.ragged import Array, Ragged
from calibcore.recommenders.algorithm import Algorithm, Parameter
from calibcore.recommenders.costs import Cost, Shape, chance_to_meet, lazy_scoring, scoring
from calibcore.recommenders.sorting import rank_descending, room_to_rank
from calibcore.recommenders.training import Scorer, Training, ranks
from calibcore.vectors import aligned_zeros, count_leading, filled, load, load_2, store, times_plus, vector_of

SIMILARITIES = ("msd", "cosine", "pearson")
_MSD, _COSINE, _PEARSON = range(3)
_CACHED_ENTRIES = 40_000
_AHEAD = 16  # peers come in no order that the processor could foresee, so their rows are fetched early
_CACHED_ENTRIES = 40_000
_PACKED_BITS = 31
_QUEUED = 256


class _Tiers(NamedTuple):
    """Each subject's ratings, rarest object first; then copies that hold only ever rarer objects.

    Most peers are read for rare objects alone, and a packed copy of those fits into the processor's cache.
    """

    limits: Array  # the number of objects in each tier
    start: Array  # of each subject's row, tier after tier
    entry: Array  # the object, shifted left, plus the rating's place in `levels`
    shift: int
    levels: Array  # a row of 1 and the rating, for each distinct rating


class _Fed(NamedTuple):
    """What one subject's peers have given to each object, and what they are about to."""

    counts: Array  # of the peers that have had the object
    gates: Array  # for each count: 1 if another peer is wanted, and else 0
    sums: Array  # objects × (Σ sim, Σ sim·r)
    queued_entry: Array
    queued_similarity: Array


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
    tiers = _tiers(_renumbered(objects, place, len(subjects)), np.sort(objects.lengths))
    # Surprise adds up in the order of its own numbering, and the last bit decides between near ties.
    if not by_item:
        subjects = _renumbered(objects, training.appearance, len(subjects))
        objects = subjects.transposed(len(objects))
    tables = subjects.arrays, objects.arrays, tiers
    settings = k, SIMILARITIES.index(similarity), shrinkage, summed, training.mean
    return Scorer(lambda rows: _knn(rows, *tables, place, *settings), by_item)


def _renumbered(objects: Ragged, place: Array, n_subjects: int) -> Ragged:
    """Each subject's ratings, with objects called, and sorted, by `place`."""
    return objects.take(np.argsort(place)).transposed(n_subjects)


def _tiers(rarest_first: Ragged, sizes: Array) -> _Tiers:
    """`sizes` are the objects', in ascending order."""
    levels = np.unique(rarest_first.value)
    shift = (len(levels) - 1).bit_length()
    # Doubles hold the whole numbers that are too wide for 32 bits.
    kind: type = np.int32 if len(sizes) << shift < 2**_PACKED_BITS else np.float64
    places: Array = np.searchsorted(levels, rarest_first.value).astype(kind)
    entries: list[Array] = [rarest_first.index.astype(kind) * (1 << shift) + places]
    starts = [rarest_first.start]
    limits = [len(sizes)]
    n_entries = len(places) // 3
    while n_entries > max(len(rarest_first), _CACHED_ENTRIES):
        limits.append(int(np.searchsorted(sizes.cumsum(), n_entries)))
        kept = np.flatnonzero(entries[-1] < limits[-1] << shift)
        entries.append(entries[-1][kept])
        starts.append(np.searchsorted(kept, starts[-1]))
        n_entries //= 2
    start = np.concatenate([[0], *map(np.diff, starts)]).cumsum().astype(np.uint32)
    padding: Array = np.zeros(LANES, kind)  # rows are read a whole vector at a time
    pairs = np.column_stack([np.ones(len(levels)), levels])
    return _Tiers(np.array(limits, np.int64), start, np.concatenate([*entries, padding]), shift, pairs)


@kernel_using(aligned_zeros, rank_descending)
def _knn(
    rows: Array,
    subjects: tuple[Array, ...],
    objects: tuple[Array, ...],
    tiers: _Tiers,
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
    sums = aligned_zeros(n_peers * (2 if kind == _MSD else LANES)).reshape(n_peers, -1)
    similarity = np.empty((2, n_peers))
    peers = np.empty((2, n_peers), np.uint32)
    room = room_to_rank(n_peers)
    queue = np.zeros((2, _QUEUED + n_objects + LANES))
    gates = np.zeros(n_peers)
    gates[:k] = 1.0
    fed = _Fed(np.zeros(n_objects, np.uint32), gates, np.zeros((n_objects, 2)), queue[0], queue[1])
    for row in range(len(rows)):
        _accumulate(rows[row], subjects, objects, kind, sums)
        n_similar = _similarities(sums, kind, shrinkage, similarity[0], peers[0])
        rank_descending(similarity, peers, n_similar, room)
        _feed(similarity[1, :n_similar], peers[1], tiers, k, fed)
        for one in range(n_objects):
            at = np.uint32(place[one])
            weight = fed.sums[at, 0]
            out[row, one] = weight if summed else fed.sums[at, 1] / weight if weight > 0 else mean
        fed.sums.reshape(-1)[:] = 0.0
        fed.counts[:] = 0
    return out


@strict_inner
def _accumulate(
    subject: int, subjects: tuple[Array, ...], objects: tuple[Array, ...], kind: int, sums: Array
) -> None:
    """For each peer, over common objects: 1 and (x − y)², or else 1, xy, x², y², x and y."""
    start, index, value = objects
    for entry in range(subjects[0][subject], subjects[0][subject + 1]):
        one = subjects[1][entry]
        own = subjects[2][entry]
        entries = range(np.uint64(start[one]), np.uint64(start[one + 1]))
        if kind == _MSD:
            for at in entries:
                cell = np.int64(index[at]) * 2
                gap = own - value[at]
                store(sums, cell, load_2(sums, cell) + vector_of((1.0, gap * gap)))
        else:
            square = vector_of((0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0))
            linear = vector_of((0.0, own, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0))
            constant = vector_of((1.0, 0.0, own * own, 0.0, own, 0.0, 0.0, 0.0))
            for at in entries:
                cell = np.int64(index[at]) * LANES
                terms = times_plus(times_plus(square, value[at], linear), value[at], constant)
                store(sums, cell, load(sums, cell) + terms)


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
        similarity[np.uint64(n_similar)] = above / below
        if shrinkage:
            similarity[np.uint64(n_similar)] *= n / (n + shrinkage)
        peers[np.uint64(n_similar)] = peer
        n_similar += (above > 0) & (below > 0)
    sums.reshape(-1)[:] = 0.0
    return n_similar


@strict_inner
def _feed(similarity: Array, peers: Array, tiers: _Tiers, k: int, fed: _Fed) -> None:
    """Give each object its first k peers. Popular objects fill first, and from then on are not even read.

    The processor cannot foresee where a peer's row ends, so rows are first joined into one queue.
    """
    n_open = len(fed.counts)
    tier = n_queued = 0
    for rank in range(np.uint64(len(similarity))):
        first_row = np.uint64(tier * len(peers))
        if rank + np.uint64(2 * _AHEAD) < np.uint64(len(similarity)):
            prefetch(tiers.start, first_row + peers[rank + np.uint64(2 * _AHEAD)])
            soon = np.int64(tiers.start[first_row + peers[rank + np.uint64(_AHEAD)]])
            prefetch(tiers.entry, soon)
            prefetch(tiers.entry, soon + LANES - 1)
        row = first_row + peers[rank]
        at = np.int64(tiers.start[row])
        end = np.int64(tiers.start[row + np.uint64(1)])
        while True:
            entries = load(tiers.entry, at)
            store(fed.queued_entry, n_queued, entries)
            store(fed.queued_similarity, n_queued, filled(similarity[rank]))
            n_taken = min(count_leading(n_open << tiers.shift > entries), end - at)
            if n_taken < LANES:
                break
            n_queued += LANES
            at += LANES
        n_queued += int(n_taken)
        if n_queued >= _QUEUED:
            _take_in(tiers, fed, n_queued)
            n_queued = 0
            while n_open and fed.counts[n_open - 1] >= k:
                n_open -= 1
                tier += tier + 1 < len(tiers.limits) and n_open <= tiers.limits[tier + 1]
    _take_in(tiers, fed, n_queued)


@strict_inner
def _take_in(tiers: _Tiers, fed: _Fed, n_queued: int) -> None:
    for at in range(np.uint64(n_queued)):
        entry = np.int64(fed.queued_entry[at])
        one = entry >> tiers.shift
        count = fed.counts[np.uint64(one)]
        fed.counts[np.uint64(one)] = count + 1
        terms = fed.queued_similarity[at] * load_2(tiers.levels, 2 * (entry & (1 << tiers.shift) - 1))
        store(fed.sums, 2 * one, times_plus(fed.gates[count], terms, load_2(fed.sums, 2 * one)))


def _cost(shape: Shape, by_item: bool, k: int, **_: object) -> Cost:
    subjects, objects = (
        (shape.item_sizes, shape.user_sizes) if by_item else (shape.user_sizes, shape.item_sizes)
    )
    meet = chance_to_meet(subjects, objects)
    fed = np.minimum(objects * meet * (0.5 if by_item else 1), 3 * k).sum()
    each = (
        (objects**2).sum() / len(subjects) * 1.1e-9
        + len(subjects) * meet * 1.1e-8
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
