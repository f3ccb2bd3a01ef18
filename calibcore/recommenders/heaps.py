"""The kernels that keep each user's best-scored items in a heap, while tiles of scores stream past.

Nearly every score is below its user's *floor*, under which nothing can enter the heap. So scores are compared
with the floor many at a time, and only the few that reach it are looked at one by one.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from calibcore.compiled import LANES, inner, kernel, larger, prefetch, strict_inner
from calibcore.ragged import Array

_BITS = 64  # scores that are compared at a time, a bit for each
_GROUPS_A_PLACE = 4  # see `_reached_by_enough`
_HALVINGS = 12
_ROWS_AHEAD = 4
_lowest_bit: Any = trailing_zeros  # callers leave out the first argument, which numba supplies


class Order(NamedTuple):
    """How scores are put in order."""

    tie_rank: Array  # of each item; of equal scores, the lower comes first
    low: float  # scores are clipped to this range,
    high: float
    decimals: float  # after rounding to multiples of its inverse, unless it is 0


class Heaps(NamedTuple):
    """A row for each user, with the worst entry first. An empty place has the score −∞."""

    scores: Array
    ranks: Array  # the items, as their tie ranks
    floor: Array


@kernel
def offer(
    tile: Array,
    first_row: int,
    first_column: int,
    by_item: bool,
    barred: tuple[Array, ...],
    order: Order,
    heaps: Heaps,
) -> tuple[float, float]:
    """Returns the tile's lowest and highest score, or NaN if one is not finite. The tile is overwritten.

    Its rows are users and its columns items, or the reverse if `by_item`. `barred` is laid out likewise.
    Columns past the last item are padding.
    """
    width = tile.shape[1] if by_item else min(tile.shape[1], len(order.tie_rank) - first_column)
    maxima = np.empty(_GROUPS_A_PLACE * heaps.scores.shape[1])
    lowest = np.inf
    highest = -np.inf
    for row in range(len(tile)):
        scores = tile[row, :width]
        at = first_row + row
        its_lowest, its_highest, is_finite = _extremes(scores)
        if not is_finite:
            return np.nan, np.nan
        lowest = min(lowest, its_lowest)
        highest = max(highest, its_highest)
        for entry in range(barred[0][at], barred[0][at + 1]):
            if 0 <= barred[1][entry] - first_column < len(scores):
                scores[barred[1][entry] - first_column] = np.nan  # which passes no comparison
        if by_item:
            continue
        if first_column == 0 and len(scores) >= len(maxima):
            _raise_floor(heaps, at, _reached_by_enough(scores, maxima, its_lowest, its_highest), order)
        for begin in range(0, width, _BITS):
            reaching = _reaching(scores, begin, min(_BITS, width - begin), heaps.floor[at])
            while reaching:
                column = np.uint64(begin + np.int64(_lowest_bit(reaching)))
                reaching &= reaching - np.uint64(1)
                _enter(heaps, np.uint64(at), scores[column], np.uint64(first_column) + column, order)
    if by_item:
        _offer_items(tile, first_row, order, heaps)
    return lowest, highest


@strict_inner
def _offer_items(tile: Array, first_item: int, order: Order, heaps: Heaps) -> None:
    """A few users at a time, whose heaps then stay in the cache for all of the tile's items."""
    for begin in range(0, tile.shape[1], _BITS):
        for row in range(len(tile)):
            for line in range(0, _BITS, LANES):
                prefetch(tile, (row + _ROWS_AHEAD) * tile.shape[1] + begin + line)
            reaching = _reaching_each(tile[row], begin, min(_BITS, tile.shape[1] - begin), heaps.floor)
            while reaching:
                user = np.uint64(begin + np.int64(_lowest_bit(reaching)))
                reaching &= reaching - np.uint64(1)
                _enter(heaps, user, tile[row, user], np.uint64(first_item + row), order)


@inner
def _extremes(scores: Array) -> tuple[float, float, bool]:
    negated_lowest = highest = -np.inf
    zero = 0.0  # unless a score is not finite
    for at in range(np.uint64(len(scores))):
        negated_lowest = larger(negated_lowest, -scores[at])
        highest = larger(highest, scores[at])
        zero += 0.0 * scores[at]
    return -negated_lowest, highest, zero == 0


@inner
def _reached_by_enough(scores: Array, maxima: Array, lowest: float, highest: float) -> float:
    """A high score that enough of `scores` reach to fill a heap, or −∞. It spares the heap most entries.

    The scores are dealt into groups, and what so many groups' `maxima` reach, so many scores do.
    """
    maxima[:] = -np.inf
    for begin in range(0, len(scores), len(maxima)):
        for group in range(np.uint64(min(len(maxima), len(scores) - begin))):
            score = scores[np.uint64(begin) + group]
            maxima[group] = score if score > maxima[group] else maxima[group]
    reached = -np.inf
    for _ in range(_HALVINGS):
        middle = lowest / 2 + highest / 2
        n_reaching = 0
        for group in range(np.uint64(len(maxima))):
            n_reaching += maxima[group] >= middle
        if n_reaching * _GROUPS_A_PLACE >= len(maxima):
            reached = lowest = middle
        else:
            highest = middle
    return reached


@inner
def _reaching(scores: Array, begin: int, count: int, floor: float) -> np.uint64:
    bits = np.uint64(0)
    for bit in range(np.uint64(count)):
        bits |= np.uint64(scores[np.uint64(begin) + bit] >= floor) << bit
    return bits


@inner
def _reaching_each(scores: Array, begin: int, count: int, floors: Array) -> np.uint64:
    bits = np.uint64(0)
    for bit in range(np.uint64(count)):
        at = np.uint64(begin) + bit
        bits |= np.uint64(scores[at] >= floors[at]) << bit
    return bits


@strict_inner
def _as_ordered(score: float, order: Order) -> float:
    if order.decimals:
        score = np.rint(score * order.decimals) / order.decimals
    return min(max(score, order.low), order.high)


@strict_inner
def _raise_floor(heaps: Heaps, user: int, reached: float, order: Order) -> None:
    """Given a score that a full heap's worth of items reach. Rounding and clipping let lower ones tie."""
    slack = 1 / order.decimals if order.decimals else 0.0
    if reached - slack > order.low:
        heaps.floor[user] = max(heaps.floor[user], min(reached, order.high) - 2 * slack)


@strict_inner
def _enter(heaps: Heaps, user: int, score: float, item: int, order: Order) -> None:
    score = _as_ordered(score, order)
    if _is_worse(heaps.scores[user, 0], heaps.ranks[user, 0], score, order.tie_rank[item]):
        _sink(heaps.scores, heaps.ranks, user, heaps.scores.shape[1], score, order.tie_rank[item])
        _raise_floor(heaps, user, heaps.scores[user, 0], order)


@inner
def _is_worse(score: float, rank: int, other_score: float, other_rank: int) -> bool:
    return (score < other_score) | ((score == other_score) & (rank > other_rank))


@inner
def _sink(scores: Array, ranks: Array, user: int, size: int, score: float, rank: int) -> None:
    """Put an entry in place of the heap's worst, which is at its root."""
    at = 0
    while 2 * at + 1 < size:
        left = np.uint64(2 * at + 1)
        right = np.uint64(min(2 * at + 2, size - 1))
        is_right = _is_worse(scores[user, right], ranks[user, right], scores[user, left], ranks[user, left])
        child = left + np.uint64(is_right)
        if not _is_worse(scores[user, child], ranks[user, child], score, rank):
            break
        scores[user, at], ranks[user, at] = scores[user, child], ranks[user, child]
        at = int(np.int64(child))
    scores[user, at], ranks[user, at] = score, rank


@kernel
def sort_heaps(scores: Array, ranks: Array) -> None:
    """Put each row in order, best first."""
    for user in range(len(scores)):
        for last in range(scores.shape[1] - 1, 0, -1):
            worst = scores[user, 0], ranks[user, 0]
            _sink(scores, ranks, user, last, scores[user, last], ranks[user, last])
            scores[user, last], ranks[user, last] = worst
