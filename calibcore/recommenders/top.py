"""Each user's best-scored items, from tiles of scores that never take much memory."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from calibcore.ragged import Array, Ragged, packed
from calibcore.recommenders.heaps import Heaps, Order, offer, sort_heaps
from calibcore.recommenders.training import Factors, Scorer, Training, row_means

TILE_CELLS = 1 << 22  # 32 MB of scores at a time, whatever the data's size
_MOST_ROWS = 256
# A product's tile is high enough to make good use of each item's factors, and small enough to stay in cache.
PRODUCT_ROWS = 128
PRODUCT_COLUMNS = 4096
_BLAS_BLOCK = 64

Tile = tuple[int, int, Array]  # its first row, its first column, and its scores


@dataclass(frozen=True)
class Top:
    """Each user's best candidates, and the range of the scores."""

    candidates: Ragged  # a row for each user asked for, best first, in the training set's numbering
    lowest: float  # of all scores, before any clipping; NaN if any was not finite
    highest: float

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """The users of all `parts`, in turn."""
        columns = zip(*((one.candidates.lengths, *one.candidates.arrays[1:]) for one in parts), strict=True)
        return cls(
            Ragged.from_lengths(*map(np.concatenate, columns)),
            float(np.min([one.lowest for one in parts])),
            float(np.max([one.highest for one in parts])),
        )


def tiles(
    scorer: Scorer, training: Training, users: Array, items: Array | None = None
) -> Iterator[tuple[int, Array]]:
    """Yield (first row, scores): rows are `users` and columns items, or the reverse if `scorer.by_item`.

    Rows of items are in the order of `items`, if that is given.
    """
    items = np.arange(training.n_items) if items is None else items
    rows = packed(items if scorer.by_item else users, np.int64)
    height = min(_MOST_ROWS, max(1, TILE_CELLS // (training.n_users if scorer.by_item else training.n_items)))
    for first in range(0, len(rows), height):
        tile = scorer.scores(rows[first : first + height])
        yield (
            first,
            packed(tile[:, users] if scorer.by_item and len(users) < training.n_users else tile, float),
        )


def top_candidates(
    scorer: Scorer, training: Training, users: Array, barred: Ragged, order: Order, depth: int
) -> Top:
    """`barred` has a row for each of `users`."""
    if scorer.factors:
        return top_of_product(scorer.factors.of_users(users), barred, order, depth)
    if not scorer.by_item:
        whole_rows = ((first, 0, tile) for first, tile in tiles(scorer, training, users))
        return _top_of(whole_rows, barred, order, depth, by_item=False)
    # Once the best rated items are in the heaps, few of the others need to enter.
    items = np.argsort(-row_means(training.by_item), kind="stable")
    whole_rows = ((first, 0, tile) for first, tile in tiles(scorer, training, users, items))
    barred = Ragged(barred.start, np.argsort(items)[barred.index], barred.value)
    top = _top_of(whole_rows, barred, order._replace(tie_rank=order.tie_rank[items]), depth, by_item=True)
    found = top.candidates
    return replace(top, candidates=Ragged(found.start, items[found.index], found.value))


def top_of_product(factors: Factors, barred: Ragged, order: Order, depth: int) -> Top:
    """For all users of `factors`. `barred` has a row for each."""
    return _top_of(_product_tiles(factors), barred, order, depth, by_item=False)


def _product_tiles(factors: Factors) -> Iterator[Tile]:
    """Each tile overwrites the last.

    BLAS adds up in another order at a ragged edge, or in a small product. So all products have one shape, of
    whole blocks: equal items then tie exactly, and a user's scores do not depend on who is scored with them.
    """
    n_items, n_factors = factors.items.shape
    n_stretches = -(-n_items // PRODUCT_COLUMNS)
    width = -(-n_items // (n_stretches * _BLAS_BLOCK)) * _BLAS_BLOCK
    left = np.zeros((PRODUCT_ROWS, n_factors))
    right = np.zeros((n_factors, width))
    product = np.empty((PRODUCT_ROWS, width))
    for first_item in range(0, n_items, width):
        items = factors.items[first_item : first_item + width]
        right[:, : len(items)] = items.T
        for first_user in range(0, len(factors.users), PRODUCT_ROWS):
            users = factors.users[first_user : first_user + PRODUCT_ROWS]
            left[: len(users)] = users
            with np.errstate(all="ignore"):  # a fit that diverged is reported as such
                np.matmul(left, right, out=product)
            yield first_user, first_item, product[: len(users)]


def _top_of(all_tiles: Iterable[Tile], barred: Ragged, order: Order, depth: int, by_item: bool) -> Top:
    n_items = len(order.tie_rank)
    shape = len(barred), min(depth, n_items)
    heaps = Heaps(np.full(shape, -np.inf), np.zeros(shape, np.int32), np.full(len(barred), -np.inf))
    if by_item:
        barred = barred.transposed(n_items)
    lowest = np.inf
    highest = -np.inf
    for first_row, first_column, tile in all_tiles:
        its_lowest, its_highest = offer(tile, first_row, first_column, by_item, barred.arrays, order, heaps)
        if np.isnan(its_lowest):
            lowest = highest = np.nan
            break
        lowest = min(lowest, its_lowest)
        highest = max(highest, its_highest)
    sort_heaps(heaps.scores, heaps.ranks)
    is_filled = heaps.scores > -np.inf
    item_of_rank = np.empty(n_items, np.int32)
    item_of_rank[order.tie_rank] = np.arange(n_items)
    items = item_of_rank[heaps.ranks[is_filled]]
    return Top(Ragged.from_lengths(is_filled.sum(axis=1), items, heaps.scores[is_filled]), lowest, highest)
