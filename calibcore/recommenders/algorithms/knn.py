"""KNN without an n × n array: one row of similarities at a time, used and forgotten.

User and item KNN are one kernel. It takes a *subject* (a user, or an item), finds its *peers* (other users,
or other items), and estimates the subject's rating with every *object* (an item, or a user).
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from calibcore.compiled import LANES, kernel_using, prefetch, strict_inner
from calibcore.ragged import Array, Ragged
from calibcore.recommenders.algorithm import Algorithm, Parameter
from calibcore.recommenders.costs import Cost, Shape, chance_to_meet, lazy_scoring, scoring
from calibcore.recommenders.similarities import (
    LEVEL_WIDTH,
    MSD,
    SIMILARITIES,
    Packed,
    accumulate,
    level_of,
    pack,
    similar_peers,
)
from calibcore.recommenders.sorting import rank_descending, room_to_rank
from calibcore.recommenders.training import Scorer, Training, new_tile, ranks
from calibcore.vectors import (
    WIDE,
    aligned_zeros,
    count_leading,
    in_lanes_like,
    load_4,
    load_wide,
    store,
    times_plus,
    upper_half,
    vector_of,
    where,
)

_AHEAD = 32  # peers come in no order that the processor could foresee, so their rows are fetched early
_CACHED_ENTRIES = 40_000
_QUEUED = 1024
_WEIGHT, _WEIGHTED, _COUNT = range(3)


class _Tiers(NamedTuple):
    """Each subject's ratings, rarest object first; then copies that hold only ever rarer objects.

    Most peers are read for rare objects alone, and a copy of those fits into the processor's cache.
    """

    limits: Array  # the number of objects in each tier
    rows: Packed  # each subject's, tier after tier


class _Fed(NamedTuple):
    """What one subject's peers have given to each object, and what they are about to."""

    sums: Array  # objects × (Σ sim, Σ sim·r, and twice over, the number of peers in those sums)
    queued_entry: Array
    queued_rank: Array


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
    levels = np.unique(objects.value)
    rarest_first = _renumbered(objects, place, len(subjects))
    tiers = _tiers(pack(rarest_first, levels, len(objects)), np.sort(objects.lengths))
    # Surprise adds up in the order of its own numbering, and the last bit decides between near ties.
    if not by_item:
        subjects = _renumbered(objects, training.appearance, len(subjects))
        objects = objects.take(np.argsort(training.appearance))
    tables = subjects.arrays, pack(objects, levels, len(subjects)), tiers, place
    settings = k, SIMILARITIES.index(similarity), shrinkage, summed, training.mean
    return Scorer(lambda rows: _knn(rows, *tables, *settings, new_tile(rows, objects)), by_item)


def _renumbered(objects: Ragged, place: Array, n_subjects: int) -> Ragged:
    """Each subject's ratings, with objects called, and sorted, by `place`."""
    return objects.take(np.argsort(place)).transposed(n_subjects)


def _tiers(rarest_first: Packed, sizes: Array) -> _Tiers:
    """`sizes` are the objects', in ascending order."""
    entries = [rarest_first.entry]
    starts = [rarest_first.start]
    limits = [len(sizes)]
    n_entries = len(rarest_first.entry) // 3
    while n_entries > max(len(rarest_first.start), _CACHED_ENTRIES):
        limits.append(int(np.searchsorted(sizes.cumsum(), n_entries)))
        kept = np.flatnonzero(entries[-1] < limits[-1] << rarest_first.shift)
        entries.append(entries[-1][kept])
        starts.append(np.searchsorted(kept, starts[-1]))
        n_entries //= 2
    start = np.concatenate([[0], *map(np.diff, starts)]).cumsum().astype(np.uint32)
    padding = np.zeros(WIDE, entries[0].dtype)  # rows are read a whole vector at a time
    rows = rarest_first._replace(start=start, entry=np.concatenate([*entries, padding]))
    return _Tiers(np.array(limits, np.int64), rows)


@kernel_using(aligned_zeros, rank_descending, accumulate)
def _knn(
    rows: Array,
    subjects: tuple[Array, ...],
    objects: Packed,
    tiers: _Tiers,
    place: Array,
    k: int,
    kind: int,
    shrinkage: int,
    summed: bool,
    mean: float,
    out: Array,
) -> Array:
    n_peers = len(subjects[0]) - 1
    n_objects = len(place)
    sums = aligned_zeros(n_peers * (2 if kind == MSD else LANES)).reshape(n_peers, -1)
    similarity = np.empty((2, n_peers))
    peers = np.empty((2, n_peers), np.uint32)
    room = room_to_rank(n_peers)
    queue = np.zeros((2, _QUEUED + n_objects + WIDE), tiers.rows.entry.dtype)
    fed = _Fed(aligned_zeros(n_objects * LEVEL_WIDTH).reshape(n_objects, -1), queue[0], queue[1])
    cells = fed.sums.reshape(-1)
    estimates = np.empty(n_objects)
    for row in range(len(rows)):
        accumulate(rows[row], subjects, objects, kind, sums)
        n_similar = similar_peers(sums, kind, shrinkage, similarity[0], peers[0])
        rank_descending(similarity, peers, n_similar, room)
        _feed(similarity[1, :n_similar], peers[1], tiers, k, fed)
        for one in range(n_objects):
            weight = cells[one * LEVEL_WIDTH + _WEIGHT]
            weighted = cells[one * LEVEL_WIDTH + _WEIGHTED]
            estimates[one] = weight if summed else weighted / weight if weight > 0 else mean
        cells[:] = 0.0
        for one in range(n_objects):
            out[row, one] = estimates[np.uint32(place[one])]
    return out


@strict_inner
def _feed(similarity: Array, peers: Array, tiers: _Tiers, k: int, fed: _Fed) -> None:
    """Give each object its first k peers. Popular objects fill first, and from then on are not even read.

    The processor cannot foresee where a peer's row ends, so rows are first joined into one queue.
    """
    start, entry, shift, _ = tiers.rows
    n_open = len(fed.sums)
    tier = n_queued = 0
    for rank in range(np.uint64(len(similarity))):
        first_row = np.uint64(tier * len(peers))
        if rank + np.uint64(2 * _AHEAD) < np.uint64(len(similarity)):
            prefetch(start, first_row + peers[rank + np.uint64(2 * _AHEAD)])
            soon = np.int64(start[first_row + peers[rank + np.uint64(_AHEAD)]])
            prefetch(entry, soon)
            prefetch(entry, soon + WIDE - 1)
        row = first_row + peers[rank]
        at = np.int64(start[row])
        end = np.int64(start[row + np.uint64(1)])
        while True:
            entries = load_wide(entry, at)
            store(fed.queued_entry, n_queued, entries)
            store(fed.queued_rank, n_queued, in_lanes_like(rank, entries))
            n_taken = min(count_leading(n_open << shift > entries), end - at)
            if n_taken < WIDE:
                break
            n_queued += WIDE
            at += WIDE
        n_queued += int(n_taken)
        if n_queued >= _QUEUED:
            _take_in(similarity, tiers.rows, k, fed, n_queued)
            n_queued = 0
            while n_open and fed.sums[n_open - 1, _COUNT] >= k:
                n_open -= 1
                tier += tier + 1 < len(tiers.limits) and n_open <= tiers.limits[tier + 1]
    _take_in(similarity, tiers.rows, k, fed, n_queued)


@strict_inner
def _take_in(similarity: Array, rows: Packed, k: int, fed: _Fed, n_queued: int) -> None:
    one_more = vector_of((0.0, 0.0, 1.0, 1.0))
    for at in range(np.uint64(n_queued)):
        entry = np.int64(fed.queued_entry[at])
        cell = (entry >> rows.shift) * LEVEL_WIDTH
        level = load_4(rows.levels, level_of(entry, rows.shift))
        before = load_4(fed.sums, cell)
        after = before + times_plus(similarity[np.uint32(fed.queued_rank[at])], level, one_more)
        store(fed.sums, cell, where(k > upper_half(before), after, before))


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
