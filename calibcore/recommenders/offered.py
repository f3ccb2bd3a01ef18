"""Candidates that come from outside: put in order, cleared of what may not be recommended, and cut."""

from typing import NamedTuple

import numpy as np

from calibcore.compiled import kernel
from calibcore.ragged import Array, Ragged


class Arranged(NamedTuple):
    """Candidates in their order, and how many were dropped for each reason."""

    candidates: Ragged
    entries: Array  # where each came from in the offer
    n_barred: int
    n_repeated: int


def grouped(rows: Array, index: Array, value: Array, n_rows: int) -> tuple[Ragged, Array | None]:
    """Entries in any order as a Ragged that keeps their order within a row; and the reordering, if any."""
    if (rows[1:] >= rows[:-1]).all():
        return Ragged.from_sorted(rows, index, value, n_rows), None
    order = np.argsort(rows, kind="stable")
    return Ragged.from_sorted(rows, index[order], value[order], n_rows), order


def arrange(
    offer: Ragged, barred: Ragged, n_items: int, depth: int, n_eligible: int | None = None
) -> Arranged:
    """Each row by falling score, ties as offered, without barred items or repeats, at most `depth` long.

    Items numbered from `n_eligible` on, and scores of −inf, are left out too.
    """
    start, entries, n_barred, n_repeated = _arrange(
        offer.arrays,
        barred.start,
        barred.index,
        n_items,
        depth,
        n_items if n_eligible is None else n_eligible,
    )
    return Arranged(Ragged(start, offer.index[entries], offer.value[entries]), entries, n_barred, n_repeated)


@kernel
def _arrange(
    offer: tuple[Array, ...], barred_start: Array, barred: Array, n_items: int, depth: int, n_eligible: int
) -> tuple[Array, Array, int, int]:
    first, items, scores = offer
    start = np.zeros(len(first), np.int64)
    entries = np.empty(len(items), np.int64)
    state = np.zeros(n_items, np.int8)  # 1 if barred, 2 if already kept
    n_kept = n_barred = n_repeated = 0
    for row in range(len(first) - 1):
        for at in range(barred_start[row], barred_start[row + 1]):
            state[barred[at]] = 1
        for place in np.argsort(-scores[first[row] : first[row + 1]], kind="mergesort"):
            item = items[first[row] + place]
            n_barred += state[item] == 1
            n_repeated += state[item] == 2
            is_eligible = item < n_eligible and scores[first[row] + place] > -np.inf
            if state[item] == 0 and is_eligible and n_kept - start[row] < depth:
                state[item], entries[n_kept] = 2, first[row] + place
                n_kept += 1
        start[row + 1] = n_kept
        for at in range(barred_start[row], barred_start[row + 1]):
            state[barred[at]] = 0
        for at in range(start[row], n_kept):
            state[items[entries[at]]] = 0
    return start, entries[:n_kept], n_barred, n_repeated
