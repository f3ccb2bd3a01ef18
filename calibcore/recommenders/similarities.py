"""One subject's similarity with each peer, over common objects, as Surprise computes it bit for bit."""

from typing import NamedTuple

import numpy as np

from calibcore.compiled import LANES, kernel, strict_inner
from calibcore.ragged import Array, Ragged
from calibcore.vectors import in_whole_vectors, load, load_2, store, times_plus, vector_of

SIMILARITIES = ("msd", "cosine", "pearson")
MSD, _COSINE, _PEARSON = range(3)
LEVEL_WIDTH = 4
_PACKED_BITS = 31


class Packed(NamedTuple):
    """A table of ratings in a third of the room, so that more of it stays in the processor's cache."""

    start: Array  # of each row
    entry: Array  # the column, shifted left, plus the rating's place in `levels`
    shift: int
    levels: Array  # a row of 1, the rating and zeros, for each distinct rating


def pack(table: Ragged, levels: Array, n_columns: int) -> Packed:
    """`levels` are its distinct ratings, ascending."""
    shift = (len(levels) - 1).bit_length()
    kind: type = np.int32 if n_columns << shift < 2**_PACKED_BITS else np.int64
    entry: Array = (table.index.astype(kind) << shift) + np.searchsorted(levels, table.value).astype(kind)
    rows = in_whole_vectors(np.column_stack([np.ones(len(levels)), levels]), LEVEL_WIDTH)
    return Packed(table.start, entry, shift, rows)


@strict_inner
def level_of(entry: int, shift: int) -> int:
    """Where the entry's row begins in `levels`."""
    return LEVEL_WIDTH * (entry & (1 << shift) - 1)


@strict_inner
def accumulate(subject: int, subjects: tuple[Array, ...], objects: Packed, kind: int, sums: Array) -> None:
    """For each peer, over common objects: 1 and (x − y)², or else 1, xy, x², y², x and y."""
    start, index, value = subjects
    for rated in range(start[subject], start[subject + 1]):
        one = index[rated]
        own = value[rated]
        entries = range(np.uint64(objects.start[one]), np.uint64(objects.start[one + 1]))
        if kind == MSD:
            zero_and_own = vector_of((0.0, own))
            for at in entries:
                entry = np.int64(objects.entry[at])
                cell = (entry >> objects.shift) * 2
                gap = zero_and_own - load_2(objects.levels, level_of(entry, objects.shift))
                store(sums, cell, load_2(sums, cell) + gap * gap)
        else:
            square = vector_of((0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0))
            linear = vector_of((0.0, own, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0))
            constant = vector_of((1.0, 0.0, own * own, 0.0, own, 0.0, 0.0, 0.0))
            for at in entries:
                entry = np.int64(objects.entry[at])
                cell = (entry >> objects.shift) * LANES
                other = objects.levels[np.uint64(entry & (1 << objects.shift) - 1), 1]
                terms = times_plus(times_plus(square, other, linear), other, constant)
                store(sums, cell, load(sums, cell) + terms)


@kernel
def similar_peers(sums: Array, kind: int, shrinkage: int, similarity: Array, peers: Array) -> int:
    """List the peers of positive similarity, and clear `sums`. Returns their number."""
    cells = sums.reshape(-1)
    n_peers = len(sums)
    # Without a common object, these come to NaN.
    if kind == MSD:
        for peer in range(n_peers):
            similarity[peer] = 1 / (cells[2 * peer + 1] / cells[2 * peer] + 1)
    else:
        for peer in range(n_peers):
            similarity[peer] = _correlation(cells, LANES * peer, kind)
    for peer in range(n_peers if shrinkage else 0):
        similarity[peer] *= sums[peer, 0] / (sums[peer, 0] + shrinkage)
    n_similar = 0
    for peer in range(n_peers):
        its_similarity = similarity[peer]
        similarity[np.uint64(n_similar)] = its_similarity
        peers[np.uint64(n_similar)] = peer
        n_similar += its_similarity > 0
    cells[:] = 0.0
    return n_similar


@strict_inner
def _correlation(cells: Array, at: int, kind: int) -> float:
    n = cells[at] if kind == _PEARSON else 1.0
    own = cells[at + 4] if kind == _PEARSON else 0.0
    other = cells[at + 5] if kind == _PEARSON else 0.0
    below = np.sqrt((n * cells[at + 2] - own * own) * (n * cells[at + 3] - other * other))
    return (n * cells[at + 1] - own * other) / below if below > 0 else 0.0
